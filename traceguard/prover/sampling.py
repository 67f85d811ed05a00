"""Looking for a witness by trial, where conditions are opaque to the search. It proves nothing.

A trace is a list of drafts, one for each event that some selector asks for. Their values are
redrawn one at a time, and a change is kept unless it leads further from the goal.
"""

import copy
import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from traceguard.core.values import MISSING, Json, KeyPath, distinct, is_number, json_key, kind_of
from traceguard.core.vocabulary import ALL_FIELDS, CARRIED_FIELDS, TERMINAL_TYPES, TOOL_TYPES
from traceguard.engine.index import Index
from traceguard.language.expressions import nodes as n
from traceguard.language.expressions.operands import ANY, NUMBER
from traceguard.language.expressions.reads import EACH, in_the_event, readings
from traceguard.language.rules import Program, Rule
from traceguard.language.selectors import Selector
from traceguard.prover.replay import Events, replay
from traceguard.prover.values import PLAIN_VALUES, examples, is_valid
from traceguard.prover.witness_alphabet import event_of

_RESTARTS, _TRIES, _MOST_DRAFTS = 16, 90, 12
_Pools = dict[KeyPath, list[Json]]


class _Draft(NamedTuple):
    selector: Selector
    values: dict[KeyPath, Json]


def sample_witness(holders: Index, target: Rule) -> Events | None:
    """A trace that passes the holders, and breaks the target without leaving it undecided."""
    sampler = _Sampler(holders, target)
    return next(filter(None, (sampler.climb() for _ in range(_RESTARTS))), None)


class _Sampler:
    def __init__(self, holders: Index, target: Rule) -> None:
        self._holders, self._target = holders, Index(Program((target,)))
        self._rng = random.Random(0)  # the answer must be the same each time
        self._own = [selector for _, selector in target.selectors()]
        near = [rule for rule in holders.program.rules if self._is_near(rule)]
        facts = (fact for rule in (*near, target) for fact in rule.facts())
        self._facts = list(dict.fromkeys(fact.match for fact in facts))
        self._pools = _pools([target, *holders.program.rules])
        self._read = {path for _, path, _ in _wants(target)}
        trees = (condition.expression for _, condition in target.conditions())
        bounds = (value for tree in trees for value in _literals(tree) if is_number(value))
        self._numbers = [1, *(bound + step for bound in bounds for step in (1, 1, 0, -1))]
        self._favourite: Json = 1

    def _is_near(self, rule: Rule) -> bool:
        return any(_may_meet(own, other) for own in self._own for _, other in rule.selectors())

    def _is_judged(self, selector: Selector) -> bool:
        tools = selector.tool_names()
        return bool(tools) and any(tools == own.tool_names() for own in self._own)

    def climb(self) -> Events | None:
        # Values that are compared across events must often change together.
        self._favourite = self._rng.choice([1, self._rng.choice(self._numbers)])
        # An event that rules judge in its turn comes after what they need, if at all.
        judged = [each for each in self._facts if self._is_judged(each)]
        wanted = [each for each in self._facts if each not in judged]
        wanted += [each for each in judged if self._rng.random() < 0.5]
        drafts = [self._draw(selector) for selector in (*wanted, *self._own)]
        cost = self._cost(drafts)
        for _ in range(_TRIES):
            if not cost:
                break
            changed = self._changed(drafts)
            if (new_cost := self._cost(changed)) <= cost:
                drafts, cost = changed, new_cost
        return None if cost else _events(self._shortest(drafts))

    def _cost(self, drafts: list[_Draft]) -> float:
        events = _events(drafts)
        own = [breach.undecided for _, breach in replay(self._target, events)]
        others = sum(1 + bool(breach.undecided) for _, breach in replay(self._holders, events))
        # Keeping the holders comes first, or the climb would settle on breaking both policies.
        return 2 * others + sum(map(bool, own)) + all(own)

    def _shortest(self, drafts: list[_Draft]) -> list[_Draft]:
        for at in reversed(range(len(drafts))):
            if not self._cost(rest := drafts[:at] + drafts[at + 1 :]):
                drafts = rest
        return drafts

    def _changed(self, drafts: list[_Draft]) -> list[_Draft]:
        rng, drafts = self._rng, list(drafts)
        at, move = rng.choice([rng.randrange(len(drafts)), len(drafts) - 1]), rng.random()
        if move < 0.06 and len(drafts) > 1:
            del drafts[at]
        elif move < 0.14 and len(drafts) < _MOST_DRAFTS:
            drafts.insert(at, rng.choice([drafts[at], self._draw(rng.choice(list(self._pools)))]))
        elif pools := self._pools[drafts[at].selector]:
            paths = [path for path in pools if path in self._read or rng.random() < 0.3] or [*pools]
            redrawn = rng.sample(paths, min(len(paths), rng.randint(1, 2)))
            values = drafts[at].values | {path: self._another(pools[path]) for path in redrawn}
            drafts[at] = drafts[at]._replace(values=values)
        return drafts

    def _another(self, values: list[Json]) -> Json:
        """Mostly of the likeliest kind, since a wrong one only leaves a rule undecided."""
        alike = [value for value in values if kind_of(value) == kind_of(values[0])]
        return self._rng.choice(alike if self._rng.random() < 0.8 else values)

    def _likely(self, values: list[Json]) -> Json:
        if self._rng.random() < 0.05:
            return self._rng.choice(values)
        return self._favourite if is_number(values[0]) and self._favourite in values else values[0]

    def _draw(self, selector: Selector) -> _Draft:
        return _Draft(selector, {p: self._likely(v) for p, v in self._pools[selector].items()})


def _pools(rules: Sequence[Rule]) -> dict[Selector, _Pools]:
    """For each selector, the values to try at each path that any rule reads of its events."""
    wanted: dict[Selector, _Pools] = defaultdict(dict)
    for rule in rules:
        for selector, path, values in _wants(rule):
            wanted[selector].setdefault(path, []).extend(values)
        for selector in (*dict(rule.selectors()).values(), *(f.match for f in rule.facts())):
            wanted.setdefault(selector, {})
    pools = {}
    for selector in wanted:
        merged: _Pools = defaultdict(list)
        for other, paths in wanted.items():
            for path, values in paths.items() if _may_meet(selector, other) else ():
                merged[path] += values
        once = {path: [*distinct(values, _key), MISSING] for path, values in merged.items()}
        pools[selector] = once | _matching(selector)
    return pools


def _key(value: Json) -> Hashable:
    return value if value is MISSING else json_key(value)


def _may_meet(one: Selector, other: Selector) -> bool:
    tools, others = one.tool_names(), other.tool_names()
    if tools is not None and others is not None:
        return not tools.isdisjoint(others)
    return not set(one.possible_types()).isdisjoint(other.possible_types())


def _matching(selector: Selector) -> _Pools:
    pools = {}
    for path in dict.fromkeys(test.path for test in selector.tests):
        tests = tuple(test for test in selector.tests if test.path == path)
        tried = [*examples(path, tests, 3), MISSING]
        pools[path] = [v for v in tried if all(t.judge()(v) is True for t in tests)] or [MISSING]
    return pools


def _wants(rule: Rule) -> Iterator[tuple[Selector, KeyPath, list[Json]]]:
    trees = [(selector, condition.expression) for selector, condition in rule.conditions()]
    for role, selector in rule.selectors():
        yield from ((selector, path, ["A", "B"]) for path in rule.key_paths(role))
        yield from ((selector, t.path, examples(t.path, (t,), 1)) for t in selector.tests)
    literals = [value for _, tree in trees for value in _literals(tree)]
    for fact in rule.facts():
        yield from ((fact.match, path, ["A", "B"]) for path in fact.per)
        if not isinstance(fact.value, n.Read):
            trees.append((fact.match, fact.value))
    for selector, tree in trees:
        for place, _, reader, kinds in readings(tree):
            if (path := in_the_event(place)) and not isinstance(reader, n.Fold):
                if place.fact and place.fact.keeps != "last":
                    kinds = NUMBER if place.fact.keeps == "sum" else ANY
                near = [] if reader is None else list(_literals(reader))
                values = [v for v in _candidates(kinds, near, literals) if is_valid(path, v)]
                plain = PLAIN_VALUES[path[0]] if len(path) == 1 and path != ("output",) else ()
                yield (
                    place.fact.match if place.fact else selector,
                    path,
                    [*values, *plain] or [MISSING],
                )
            elif path:
                yield place.fact.match if place.fact else selector, path, [["A"], ["A", "B"], []]


def _literals(tree: n.Expression) -> Iterator[Json]:
    for node in tree.walk():
        given = node.test.literals() if isinstance(node, n.Simple) else ()
        for value in [node.value] if isinstance(node, n.Constant) else given:
            yield from value if isinstance(value, list) else [value]


def _candidates(kinds: frozenset[str], near: list[Json], others: list[Json]) -> list[Json]:
    """Likeliest first. `near` are the literals of the test that reads the value."""
    literals = near + others[:40]
    numbers = [1, 2, *(v + step for v in literals if is_number(v) for step in (0, 1, -1))]
    words = [value for value in literals if isinstance(value, str)]
    words += [word[:-1] for word in words[:2]]  # just before it, in an ordering
    texts = [
        "A",
        "B",
        *words,
        *(word.replace("*", "x") for word in words),
        "/A",
        "http://a.example",
    ]
    spans = ((start, end) for start in range(4) for end in range(start + 2, len(near) + 4))
    texts += [" ".join(words[start:end]) for start, end in spans] if not near else []
    by_kind: dict[str, list[Json]] = {
        "string": texts,
        "number": numbers,
        "array": [["A"], ["B"], [], ["A", "B"]],
        "object": [{"A": 1}],
    }
    order = (
        ["number", "string"] if kinds != ANY or any(map(is_number, near)) else ["string", "number"]
    )
    values = [v for kind in (*order, "array", "object") if kind in kinds for v in by_kind[kind]]
    return values + [value for value in near if value is None or isinstance(value, bool)]


def _events(drafts: Sequence[_Draft]) -> Events:
    body = [event for number, draft in enumerate(drafts, 1) for event in _events_of(draft, number)]
    start = [] if body and body[0]["type"] == "run_start" else [{"type": "run_start"}]
    end = [] if body and body[-1]["type"] in TERMINAL_TYPES else [{"type": "run_end"}]
    plain = {"ts": PLAIN_VALUES["ts"][0], "run_id": PLAIN_VALUES["run_id"][0]}
    return [{"seq": seq, **plain, **e} for seq, e in enumerate([*start, *body, *end], 1)]


def _events_of(draft: _Draft, number: int) -> Events:
    kind = draft.selector.types[0] if draft.selector.types else "tool_call"
    fields: dict[str, Json] = {}
    for path, value in sorted(draft.values.items(), key=lambda item: len(item[0])):
        if value is not MISSING and path[0] in ALL_FIELDS and path != ("type",):
            _put(fields, path, copy.deepcopy(value))
    if kind not in TOOL_TYPES:
        return [event_of(kind, ()) | fields]
    call, result = (event_of(each, ()) | {"call_id": f"call-{number}"} for each in TOOL_TYPES)
    for name, value in fields.items():
        for event in (call, result) if name in ("ts", "agent", "metadata") else ():
            event[name] = value
        (call if name in CARRIED_FIELDS else result)[name] = value
    return [call, result]


def _put(holder: Json, path: KeyPath, value: Json) -> Json:
    """The holder, or a new one, with the value in it. It goes into each of a list's elements."""
    if not path:
        return value
    if path[0] == EACH:
        items = holder if isinstance(holder, list) and holder else [None]
        return [_put(item, path[1:], copy.deepcopy(value)) for item in items]
    holder = holder if isinstance(holder, dict) else {}
    holder[path[0]] = _put(holder.get(path[0]), path[1:], value)
    return holder
