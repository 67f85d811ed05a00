"""A finite alphabet of events for a few rules.

An event can match several selectors at once, so a letter is a consistent combination of them.
Letters are grown one path at a time, and drafts that no rule can tell apart are merged.

A *gap* is a value that leaves the first rule, the target, undecided. With gaps, the other rules
see the event as it stands, and the target sees it with each gap filled by some other value.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from traceguard.core.values import MISSING, Json, KeyPath, distinct
from traceguard.core.vocabulary import CARRIED_FIELDS, TOOL_TYPES
from traceguard.language.conditions.base import Test
from traceguard.language.predicates.base import Phase
from traceguard.language.predicates.machine import Move
from traceguard.language.rules import Rule
from traceguard.language.selectors import Selector
from traceguard.prover.budget import MOST_LETTERS, OutOfReach
from traceguard.prover.values import Answers

Moves: TypeAlias = tuple[tuple[int, Move], ...]
Fields: TypeAlias = tuple[tuple[KeyPath, Json], ...]
_SHARED_WITH_RESULT = (*CARRIED_FIELDS, "call_id")
_SLOTS = {Phase.JUDGE: 0, Phase.RESET: 1, Phase.RECORD: 2}


class Letter(NamedTuple):
    type: str | None
    moves: Moves
    counts: bool = True
    """Whether a violation reported on this event counts; see ProofAlphabet."""
    fields: Fields = ()
    fills: Fields = ()
    """The values that the target sees in the gaps."""

    def as_the_rules_see_it(self) -> Hashable:
        """Letters that agree in this are one letter to the search."""
        return self.type, self.moves, self.counts


class Invocation(NamedTuple):
    """One name with its arguments: the calls that have them, and the results of such a call."""

    calls: tuple[Letter, ...]
    results: tuple[Letter, ...]
    call_id: Hashable
    """None unless a rule looks at it."""


class SelectorUse(NamedTuple):
    """One selector of one rule."""

    rule: int
    """The rule's number. The target, if there is one, is 0."""
    phase: Phase
    selector: Selector
    key_paths: tuple[KeyPath, ...]


class View(NamedTuple):
    """Where a draft's masks say how a selector fares."""

    use: SelectorUse
    bit: int
    """For its simple tests and its key."""
    atoms: dict[Test, int]
    """For each simple test inside its other conditions."""


class Choice(NamedTuple):
    """One value for a path."""

    value: Json
    answers: Answers
    key: Hashable = None
    fill: "Choice | None" = None


class Effect(NamedTuple):
    """The bits that a choice makes false, and those that it leaves undecided."""

    false: int
    undecided: int
    choice: Choice


class TwoKeys(NamedTuple):
    """The key at a gap."""

    as_it_stands: Hashable
    filled: Hashable


class Draft(NamedTuple):
    """Part of an event. The masks have a bit for each use of a selector."""

    alive: int
    undecided: int = 0
    keys: tuple[tuple[KeyPath, Hashable], ...] = ()
    fields: Fields = ()
    fills: Fields = ()

    def as_the_rules_see_it(self) -> Hashable:
        return self.alive, self.undecided, self.keys, bool(self.fills)


class Alphabet(ABC):
    def __init__(self, rules: Sequence[Rule], well_formed: bool, with_gaps: bool) -> None:
        self.well_formed = well_formed
        self.uses = [
            SelectorUse(
                number,
                rule.phase(role),
                rule.predicate.as_the_machine_sees(selector),
                rule.key_paths(role),
            )
            for number, rule in enumerate(rules)
            for role, selector in rule.selectors()
        ]
        self.tests: dict[KeyPath, dict[Test, int]] = defaultdict(dict)
        """For each path, its tests and the uses that hold them."""
        self.keyed: dict[KeyPath, int] = defaultdict(int)
        """For each path, the uses that have it in their `per` key."""
        self._readers: dict[KeyPath, int] = defaultdict(int)
        self._by_type: dict[str | None, int] = defaultdict(int)
        self._bit_count = 0
        self.views = [self._view(use) for use in self.uses]
        own = [view for view in self.views if with_gaps and view.use.rule == 0]
        self._target_bits = sum(view.bit + sum(view.atoms.values()) for view in own)
        self.unfilled = [self._view(view.use) for view in own]
        """The target's selectors once more, on the event as it stands."""
        self._closely_keyed = {p for rule in rules for k in rule.per if k.closely for p in k.paths}
        self._effects: dict[tuple[KeyPath, str | None], list[Effect]] = {}
        self._paths = sorted(self._readers, key=lambda path: (path != ("name",), len(path), path))

    @abstractmethod
    def choices(self, path: KeyPath, kind: str | None) -> Iterable[Choice]:
        """What an event of this type could hold at the path."""

    @abstractmethod
    def letters_of(self, kind: str | None, draft: Draft) -> Iterable[Letter]:
        """Empty if the event would leave a rule undecided."""

    def letters(self, kinds: Iterable[str | None]) -> Iterator[Letter]:
        for kind in kinds:
            yield from self._finish(kind, Draft(self._by_type[kind]), self._paths)

    def invocations(self) -> list[Invocation]:
        shared = [path for path in self._paths if path[0] in _SHARED_WITH_RESULT]
        own = [path for path in self._paths if path not in shared]
        either = Draft(self._by_type["tool_call"] | self._by_type["tool_result"])
        found: dict[Hashable, Invocation] = {}
        for draft in self._grow("tool_call", either, shared):
            calls, results = (
                self._finish(kind, draft._replace(alive=draft.alive & self._by_type[kind]), own)
                for kind in TOOL_TYPES
            )
            call_id = dict(draft.keys).get(("call_id",))
            seen = tuple(tuple(map(Letter.as_the_rules_see_it, side)) for side in (calls, results))
            if calls and results:
                found.setdefault((seen, call_id), Invocation(calls, results, call_id))
        return list(found.values())

    def _view(self, use: SelectorUse) -> View:
        atoms = (atom for condition in use.selector.conditions for atom in condition.atoms())
        host, bits = use.selector, {}
        for atom in dict.fromkeys(atom for atom in atoms if isinstance(atom, Test)):
            narrowed = Selector(host.types, (*host.tests, atom))
            bits[atom] = self._new_bit(use._replace(selector=narrowed, key_paths=()))
        return View(use, self._new_bit(use), bits)

    def _new_bit(self, use: SelectorUse) -> int:
        bit, self._bit_count = 1 << self._bit_count, self._bit_count + 1
        for test in use.selector.tests:
            self.tests[test.path][test] = self.tests[test.path].get(test, 0) | bit
            self._readers[test.path] |= bit
        for path in use.key_paths:
            self.keyed[path] |= bit
            self._readers[path] |= bit
        for kind in use.selector.possible_types():
            self._by_type[kind] |= bit
        return bit

    def _finish(self, kind: str | None, start: Draft, paths: list[KeyPath]) -> tuple[Letter, ...]:
        drafts = self._grow(kind, start, paths)
        letters = (letter for draft in drafts for letter in self.letters_of(kind, draft))
        return tuple(distinct(letters, Letter.as_the_rules_see_it))

    def _grow(self, kind: str | None, start: Draft, paths: list[KeyPath]) -> list[Draft]:
        drafts = [start]
        for path in paths:
            if start.alive & self._readers[path]:
                grown: dict[Hashable, Draft] = {}
                for draft in drafts:
                    for longer in self._extend(draft, path, kind):
                        grown.setdefault(longer.as_the_rules_see_it(), longer)
                    if len(grown) > MOST_LETTERS:
                        raise OutOfReach("the selectors combine in too many ways")
                drafts = list(grown.values())
        return drafts

    def _extend(self, draft: Draft, path: KeyPath, kind: str | None) -> Iterator[Draft]:
        if not draft.alive & self._readers[path]:
            yield draft
            return
        if (path, kind) not in self._effects:
            self._effects[path, kind] = self._all_effects(path, kind)
        for false, undecided, choice in self._effects[path, kind]:
            alive = draft.alive & ~false
            keys = (*draft.keys, (path, choice.key)) if choice.key is not None else draft.keys
            yield Draft(
                alive,
                (draft.undecided | undecided) & alive,
                tuple(key for key in keys if self.keyed[key[0]] & alive),
                (*draft.fields, (path, choice.value)),
                (*draft.fills, (path, choice.fill.value)) if choice.fill else draft.fills,
            )

    def _all_effects(self, path: KeyPath, kind: str | None) -> list[Effect]:
        plain = [self._effect(path, choice) for choice in self.choices(path, kind)]
        gaps = [effect for effect in plain if effect.undecided & self._target_bits]
        if len(gaps) * len(plain) > 10 * MOST_LETTERS:
            raise OutOfReach("too many conditions on one path")
        return plain + [_filled(gap, fill, self._target_bits) for gap in gaps for fill in plain]

    def _effect(self, path: KeyPath, choice: Choice) -> Effect:
        is_null_key = choice.value is None and path in self._closely_keyed
        false = 0
        undecided = self.keyed[path] if choice.value is MISSING or is_null_key else 0
        for answer, uses in zip(choice.answers, self.tests[path].values(), strict=True):
            false |= uses if answer is False else 0
            undecided |= uses if answer is None else 0
        return Effect(false, undecided, choice)


def _filled(gap: Effect, fill: Effect, target_bits: int) -> Effect:
    """The target's bits fare as with `fill`, and all the others as with `gap`."""
    keys = TwoKeys(gap.choice.key, fill.choice.key)
    return Effect(
        (gap.false & ~target_bits) | (fill.false & target_bits),
        (gap.undecided & ~target_bits) | (fill.undecided & target_bits),
        gap.choice._replace(key=None if keys == (None, None) else keys, fill=fill.choice),
    )


def moves_of(matches: Iterable[tuple[SelectorUse, Hashable]]) -> Moves:
    """From the selectors that an event matches, each with its key."""
    moves: dict[int, list[Hashable]] = {}
    for use, key in matches:
        moves.setdefault(use.rule, [None] * 3)[_SLOTS[use.phase]] = key
    return tuple((rule, (move[0], move[1], move[2])) for rule, move in moves.items())


def linked_paths(rules: Sequence[Rule]) -> dict[KeyPath, frozenset[KeyPath]]:
    """For each `per` path, all those whose values some chain of rules compares with its own."""
    groups: dict[KeyPath, frozenset[KeyPath]] = {}
    for rule in rules:
        for column in zip(*(key.paths for key in rule.per), strict=True):
            merged = frozenset(column).union(*(groups.get(path, ()) for path in column))
            groups |= dict.fromkeys(merged, merged)
    return groups
