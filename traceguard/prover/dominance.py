"""Proofs that need no search, which large budgets and windows would swamp."""

from functools import lru_cache
from itertools import permutations

from traceguard.core.values import MISSING
from traceguard.language.conditions.base import Test
from traceguard.language.predicates.forbidden import Forbidden
from traceguard.language.rules import Rule
from traceguard.language.selectors import Selector
from traceguard.prover.budget import OutOfReach
from traceguard.prover.machines import has_model
from traceguard.prover.proof_alphabet import ProofAlphabet, opaque_atoms


def occurs(selector: Selector) -> Rule:
    """A rule that breaks exactly where the selector matches."""
    return Rule("", Forbidden(selector))


def covers(holder: Rule, target: Rule) -> bool:
    """Whether `holder` plainly rejects all that `target` does. False proves nothing."""
    same_scope = (set(holder.per), holder.reset) == (set(target.per), target.reset)
    if not has_model(holder) or not has_model(target):
        return same_scope and holder.predicate == target.predicate
    if _gap_reaches_across(target) and (not same_scope or _selectors(holder) != _selectors(target)):
        return False
    mine, theirs = holder.predicate.in_general_form(), target.predicate.in_general_form()
    is_wider = mine.covers_any_scope() and not holder.per and not holder.reset
    return type(mine) is type(theirs) and (same_scope or is_wider) and mine.covers(theirs, implies)


def _selectors(rule: Rule) -> list[Selector]:
    return [selector for _, selector in rule.selectors()]


@lru_cache(maxsize=4096)
def _gap_reaches_across(rule: Rule) -> bool:
    """Whether filling one selector's gap could change another's answer on the same event."""
    for (role, one), (_, other) in permutations(rule.selectors(), 2):
        gaps = {*(test.path for test in one.tests), *rule.key_paths(role)} - {("name",)}
        tools, others = _tools(one), _tools(other)
        meet = tools is None or others is None or not tools.isdisjoint(others)
        if meet and (one.conditions or other.conditions):
            return True
        if meet and any(test.path in gaps for test in other.tests):
            return True
    return False


@lru_cache(maxsize=4096)
def _tools(selector: Selector) -> frozenset[str] | None:
    return selector.tool_names()


def implies(narrow: Selector, wide: Selector) -> bool:
    """Whether it is proved that every event that matches `narrow` matches `wide`.

    That includes an event that leaves one of them undecided, whatever value its gap stands for.
    """
    mine, theirs = _tools(narrow), _tools(wide)
    if mine and theirs and mine.isdisjoint(theirs):
        return False
    if not set(opaque_atoms(wide)) <= set(opaque_atoms(narrow)):
        return False  # seldom provable, and each such condition doubles the work
    return narrow == wide or (_never_alone(0, narrow, wide) and _never_alone(1, wide, narrow))


@lru_cache(maxsize=4096)
def _never_alone(number: int, *selectors: Selector) -> bool:
    """Whether it is proved that no event matches just this one. The first may have gaps."""
    try:
        alphabet = ProofAlphabet(list(map(occurs, selectors)), False, with_gaps=True)
        letters = alphabet.letters(selectors[number].possible_types())
        return not any([rule for rule, _ in letter.moves] == [number] for letter in letters)
    except OutOfReach:
        return False


def never_matches(selector: Selector) -> bool:
    """Whether it is proved that no event matches."""
    pairs = permutations(selector.tests[:100], 2)
    return any(_shuts_out(*pair) for pair in pairs) or _never_alone(0, selector)


def _shuts_out(outer: Test, inner: Test) -> bool:
    """`a.b == 1` needs `a` to be an object. The alphabet, taking paths apart, cannot see that."""
    goes_inside = len(inner.path) > len(outer.path) and inner.path[: len(outer.path)] == outer.path
    needs_a_value = goes_inside and inner.judge()(MISSING) is not True
    return needs_a_value and outer.rules_out_objects()
