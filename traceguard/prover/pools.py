"""The values that sampling tries: for each selector, a pool at each path that some rule reads."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from traceguard.core.values import MISSING, Json, KeyPath, distinct, is_number, json_key
from traceguard.language.expressions import nodes as n
from traceguard.language.expressions.operands import ANY, NUMBER
from traceguard.language.expressions.reads import in_the_event, readings
from traceguard.language.rules import Rule
from traceguard.language.selectors import Selector
from traceguard.prover.values import PLAIN_VALUES, examples, is_valid

_Pools = dict[KeyPath, list[Json]]


def pools_for(rules: Sequence[Rule]) -> dict[Selector, _Pools]:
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
            for path, values in paths.items() if may_meet(selector, other) else ():
                merged[path] += values
        once = {path: [*distinct(values, _key), MISSING] for path, values in merged.items()}
        pools[selector] = once | _matching(selector)
    return pools


def paths_read(rule: Rule) -> set[KeyPath]:
    return {path for _, path, _ in _wants(rule)}


def _key(value: Json) -> Hashable:
    return value if value is MISSING else json_key(value)


def may_meet(one: Selector, other: Selector) -> bool:
    tools, others = one.tool_names(), other.tool_names()
    if tools is not None and others is not None:
        return not tools.isdisjoint(others)
    return not set(one.possible_types()).isdisjoint(other.possible_types())


def _matching(selector: Selector) -> _Pools:
    """At the paths that the selector tests, only values that pass."""
    pools = {}
    for path in dict.fromkeys(test.path for test in selector.tests):
        tests = tuple(test for test in selector.tests if test.path == path)
        tried = [*examples(path, tests, 3), MISSING]
        pools[path] = [v for v in tried if all(t.judge()(v) is True for t in tests)] or [MISSING]
    return pools


def _wants(rule: Rule) -> Iterator[tuple[Selector, KeyPath, list[Json]]]:
    """Each path that the rule reads, with the selector of its event and the values to try."""
    trees = [(selector, condition.expression) for selector, condition in rule.conditions()]
    for role, selector in rule.selectors():
        yield from ((selector, path, ["A", "B"]) for path in rule.key_paths(role))
        yield from ((selector, t.path, examples(t.path, (t,), 1)) for t in selector.tests)
    literals = [value for _, tree in trees for value in literals_in(tree)]
    for fact in rule.facts():
        yield from ((fact.match, path, ["A", "B"]) for path in fact.per)
        if not isinstance(fact.value, n.Read):
            trees.append((fact.match, fact.value))
    for selector, tree in trees:
        for place, _, reader, kinds in readings(tree):
            if not (path := in_the_event(place)):
                continue
            owner = place.fact.match if place.fact else selector
            if isinstance(reader, n.Fold):
                yield owner, path, [["A"], ["A", "B"], []]
                continue
            if place.fact and place.fact.keeps != "last":
                kinds = NUMBER if place.fact.keeps == "sum" else ANY
            near = [] if reader is None else list(literals_in(reader))
            values = [v for v in _candidates(kinds, near, literals) if is_valid(path, v)]
            plain = PLAIN_VALUES[path[0]] if len(path) == 1 and path != ("output",) else ()
            yield owner, path, [*values, *plain] or [MISSING]


def literals_in(tree: n.Expression) -> Iterator[Json]:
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
    globbed = [word.replace("*", "x") for word in words]
    texts = ["A", "B", *words, *globbed, "/A", "http://a.example"]
    if not near:  # it may be searched for several words
        texts += [" ".join(words[start:end]) for start, end in ((0, 2), (0, 3), (1, 3))]
    by_kind: dict[str, list[Json]] = {
        "string": texts,
        "number": numbers,
        "array": [["A"], ["B"], [], ["A", "B"]],
        "object": [{"A": 1}],
    }
    numbers_first = kinds != ANY or any(map(is_number, near))
    order = ["number", "string"] if numbers_first else ["string", "number"]
    values = [v for kind in (*order, "array", "object") if kind in kinds for v in by_kind[kind]]
    return values + [value for value in near if value is None or isinstance(value, bool)]
