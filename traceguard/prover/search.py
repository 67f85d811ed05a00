"""The one search behind lint and diff: is there a trace that keeps some rules and breaks another?

Rules that must hold join lazily. A candidate is replayed through the real evaluator, and a rule
that it breaks joins the search. A proof over the few that have joined holds for them all.
"""

import contextlib
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

from traceguard.engine.index import Index
from traceguard.language.predicates.max_count import MaxCount
from traceguard.language.predicates.order import Order
from traceguard.language.predicates.required import Required
from traceguard.language.predicates.within_events import WithinEvents
from traceguard.language.rules import Program, Rule
from traceguard.prover.budget import (
    LONGEST_WITNESS,
    MOST_STEPS,
    MOST_STEPS_TO_SHORTEN,
    Budget,
    OutOfReach,
)
from traceguard.prover.dominance import covers
from traceguard.prover.exploration import Product, explore
from traceguard.prover.machines import has_model
from traceguard.prover.proof_alphabet import ProofAlphabet
from traceguard.prover.replay import Events, call_numbers, replay, trace_of, with_gaps_filled
from traceguard.prover.runs import AnySequence, BoundedOverlap, Pick, UncountedCalls
from traceguard.prover.witness_alphabet import WitnessAlphabet

_USUAL_OVERLAP = 2
_LONGEST_SHRUNK = 80
_INCOMPLETE = "no witness turned up among the values tried, and they do not cover every case"


class Witness(NamedTuple):
    events: Events
    picks: list[Pick]


class Proof(NamedTuple):
    rules: tuple[Rule, ...]
    """With these alone kept, there is no such trace."""


class Unknown(NamedTuple):
    reason: str


Conclusion: TypeAlias = Witness | Proof | Unknown


class Search:
    """One question. `index` holds the rules to keep, but for those `excused`.

    With no `target` it asks whether any trace keeps them. With `well_formed` it considers only
    traces that pass `check` and answer each call once; else any sequence of events.
    """

    def __init__(
        self,
        index: Index,
        target: Rule | None,
        budget: Budget,
        well_formed: bool = False,
        excused: Collection[Rule] = (),
    ) -> None:
        self._index, self._target, self._excused = index, target, excused
        self._well_formed, self._budget, self._with_gaps = well_formed, budget, False
        budget.start_question()
        self._targets = [target] if target else []
        self._target_index = Index(Program(tuple(self._targets)))
        self._joined: list[Rule] = []

    def find(self, first: Sequence[Rule] = ()) -> Conclusion:
        """`first` are rules likely to matter, which join at once."""
        if self._target and not self._well_formed:
            for rule in self._index.program.rules:
                if rule not in self._excused and covers(rule, self._target):
                    return Proof((rule,))
        self._joined = list(filter(has_model, first))
        reason = _INCOMPLETE
        try:
            if witness := self._witness(_USUAL_OVERLAP if self._well_formed else 0):
                return witness
        except OutOfReach as limit:
            reason = str(limit)
        # Many required tools make too many states together, yet a clash involves few of them.
        for rules in dict.fromkeys([self._near_latest(), tuple(self._joined)]):
            if self._proves(rules):
                return Proof(rules)
        return Unknown(reason)

    def find_with_gaps(self) -> Witness | None:
        """A trace that leaves the target undecided, where some value would have broken it."""
        self._with_gaps = True
        with contextlib.suppress(OutOfReach):
            return self._witness(0)
        return None

    def fewest(self, proof: Proof) -> Proof:
        """The proof without the rules that it does not need."""
        rules = proof.rules
        for rule in proof.rules:
            if self._proves(rest := tuple(other for other in rules if other is not rule)):
                rules = rest
        return Proof(rules)

    def best(self, witness: Witness) -> Witness:
        """A witness to show to a person: well-formed if possible, and then as short as possible."""
        overlap = 0
        for most_open in dict.fromkeys([_USUAL_OVERLAP, max(_USUAL_OVERLAP, len(witness.picks))]):
            with contextlib.suppress(OutOfReach):
                if run := self._witness(most_open):
                    witness, overlap = run, most_open
                    break
        with contextlib.suppress(OutOfReach):
            if shortest := self._witness(overlap, shortest=True):
                return shortest
        return self._shrunk(witness, keep_ends=overlap > 0)

    def _witness(self, most_open: int, shortest: bool = False) -> Witness | None:
        """Looks among runs with this many overlapping calls; with 0, among all sequences."""
        while True:
            rules = [*self._targets, *self._joined]
            self._spend_on_alphabet(rules)
            alphabet = WitnessAlphabet(rules, most_open > 0, self._with_gaps)
            runs = BoundedOverlap(alphabet, most_open) if most_open else AnySequence(alphabet)
            limit = MOST_STEPS_TO_SHORTEN if shortest else self._step_limit()
            picks = explore(Product(rules, bool(self._target)), runs, limit, self._budget, shortest)
            if picks is None:
                return None
            events = trace_of(picks, self._joined, self._target)
            broken = self._broken_by(events)
            if not broken:
                return Witness(events, picks) if self._breaks_target(picks, events) else None
            if not (new := [rule for rule in broken if rule not in self._joined]):
                return None
            if not any(map(has_model, new)):
                raise OutOfReach(f"the prover has no model of '{new[0].predicate.tag}'")
            self._join(list(filter(has_model, new)))

    def _join(self, broken: list[Rule]) -> None:
        """Bans come first: they cut the search down, where each required tool doubles it."""
        if bans := [rule for rule in broken if not rule.predicate.needs()]:
            self._joined.append(bans[0])
            return
        # Required tools come with their orders, or each order would cost a round of its own.
        orders = (rule for rule in self._index.program.rules if isinstance(rule.predicate, Order))
        new = [rule for rule in orders if rule not in self._joined and rule not in self._excused]
        self._joined += [*broken, *new]

    def _step_limit(self) -> int:
        """A witness must count up to the target's budget, or may have to wait out its window."""
        match self._target and self._target.predicate:
            case MaxCount(max=length) if length > LONGEST_WITNESS:
                raise OutOfReach(f"a witness would take over {LONGEST_WITNESS:,} events")
            case MaxCount(max=length) | WithinEvents(window=length) if length <= LONGEST_WITNESS:
                return MOST_STEPS + 20 * length
        return MOST_STEPS

    def _broken_by(self, events: Events) -> list[Rule]:
        broken = dict.fromkeys(rule for rule, _ in replay(self._index, events))
        return [rule for rule in broken if rule not in self._excused]

    def _breaks_target(self, picks: list[Pick], events: Events) -> bool:
        if any(pick.letter.fills for pick in picks):
            if not replay(self._target_index, events):
                return False
            events = trace_of(with_gaps_filled(picks), self._joined, self._target)
        breaches = [breach for _, breach in replay(self._target_index, events)]
        return bool(breaches or not self._target) and not any(b.undecided for b in breaches)

    def _proves(self, holders: Sequence[Rule]) -> bool:
        rules = [*self._targets, *holders]
        for runs in [AnySequence, UncountedCalls] if self._well_formed else [AnySequence]:
            with contextlib.suppress(OutOfReach):
                self._spend_on_alphabet(rules)
                words = runs(ProofAlphabet(rules, self._well_formed, not self._well_formed))
                product = Product(rules, bool(self._target))
                if explore(product, words, MOST_STEPS, self._budget) is None:
                    return True
        return False

    def _spend_on_alphabet(self, rules: Sequence[Rule]) -> None:
        """Each rule adds letters, and each letter is held against every rule."""
        self._budget.spend(len(rules) * (20 + 2 * len(rules)) + len(self._index.program.rules) / 2)

    def _near_latest(self) -> tuple[Rule, ...]:
        """The joined rules, less those of the contract that are far from the latest trouble."""
        named = {name for rule in (*self._targets, *self._joined[-1:]) for name in _tools(rule)}
        return tuple(
            rule
            for rule in self._joined
            if not isinstance(rule.predicate, (Required, Order)) or named & _tools(rule)
        )

    def _shrunk(self, witness: Witness, keep_ends: bool) -> Witness:
        """Drops events for as long as it stays a witness."""
        if len(witness.picks) > _LONGEST_SHRUNK:
            return witness
        margin = 1 if keep_ends else 0
        at = len(witness.picks) - 1 - margin
        while at >= margin:
            rest = _without(witness.picks, at)
            events = trace_of(rest, self._joined, self._target)
            known = any(pick.letter.type for pick in rest)
            if known and not self._broken_by(events) and self._breaks_target(rest, events):
                witness = Witness(events, rest)
            at = min(at, len(witness.picks) - margin) - 1
        return witness


def _without(picks: list[Pick], at: int) -> list[Pick]:
    """A call and its result go together."""
    calls = call_numbers(picks)
    if calls[at] is None:
        return picks[:at] + picks[at + 1 :]
    return [pick for pick, call in zip(picks, calls, strict=True) if call != calls[at]]


def _tools(rule: Rule) -> set[str]:
    return {name for _, selector in rule.selectors() for name in selector.tool_names() or ()}


def blocking_index(program: Program) -> Index:
    """Advisory rules reject nothing."""
    return Index(Program(tuple(rule for rule in program.rules if not rule.advisory)))
