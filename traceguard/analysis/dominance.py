"""Proofs that need no search, which large budgets and windows would swamp."""

from functools import lru_cache
from itertools import permutations

from traceguard.analysis.budget import OutOfBudget
from traceguard.analysis.proof_alphabet import ProofAlphabet
from traceguard.ir import nodes
from traceguard.ir.nodes import Rule, Selector


def occurs(selector: Selector) -> Rule:
    """A rule that breaks exactly where the selector matches."""
    return Rule("", nodes.Forbidden(selector))


def covers(holder: Rule, target: Rule) -> bool:
    """Whether `holder` plainly rejects all that `target` does. False proves nothing."""
    mine, theirs = _as_count(holder.predicate), _as_count(target.predicate)
    if type(mine) is not type(theirs):
        return False
    unscoped_count = isinstance(mine, nodes.MaxCount) and not holder.per and not holder.reset
    if not unscoped_count and (set(holder.per), holder.reset) != (set(target.per), target.reset):
        return False
    match mine, theirs:
        case nodes.MaxCount(), nodes.MaxCount():
            return mine.max <= theirs.max and implies(theirs.match, mine.match)
        case nodes.WithinEvents(), nodes.WithinEvents():
            # Oldest-first pairs every start whenever any pairing does, so fewer starts, more
            # ends and more time can only help.
            return (
                mine.window <= theirs.window
                and implies(theirs.start, mine.start)
                and implies(mine.end, theirs.end)
            )
        case nodes.Before(causal=True), nodes.Before():
            return implies(theirs.later, mine.later) and implies(mine.earlier, theirs.earlier)
    return mine == theirs


def _as_count(predicate: nodes.Predicate) -> nodes.Predicate:
    if isinstance(predicate, nodes.Forbidden):
        return nodes.MaxCount(predicate.forbidden, 0)
    if isinstance(predicate, nodes.CallBudget):
        return nodes.MaxCount(predicate.match, predicate.max)
    return predicate


@lru_cache(maxsize=4096)
def _tools(selector: Selector) -> frozenset[str] | None:
    return selector.tool_names()


def implies(narrow: Selector, wide: Selector) -> bool:
    """Whether it is proved that every event that matches `narrow` matches `wide`."""
    mine, theirs = _tools(narrow), _tools(wide)
    if mine and theirs and mine.isdisjoint(theirs):
        return False
    return narrow == wide or _never_alone(narrow, wide)


@lru_cache(maxsize=4096)
def _never_alone(selector: Selector, *others: Selector) -> bool:
    """Whether it is proved that no event matches the selector and none of the others."""
    try:
        alphabet = ProofAlphabet([occurs(each) for each in (selector, *others)], False)
        letters = alphabet.letters(selector.possible_types())
        return not any([rule for rule, _ in letter.moves] == [0] for letter in letters)
    except OutOfBudget:
        return False


def never_matches(selector: Selector) -> bool:
    """Whether it is proved that no event matches."""
    pairs = permutations(selector.tests[:100], 2)
    return any(_shuts_out(*pair) for pair in pairs) or _never_alone(selector)


def _shuts_out(outer: nodes.Test, inner: nodes.Test) -> bool:
    """`a.b == 1` needs `a` to be an object. The alphabet, taking paths apart, cannot see that."""
    goes_inside = len(inner.path) > len(outer.path) and inner.path[: len(outer.path)] == outer.path
    if not goes_inside or (isinstance(inner, nodes.Exists) and inner.negated):
        return False
    if isinstance(outer, nodes.OneOf):
        return not outer.negated and not any(isinstance(value, dict) for value in outer.values)
    return isinstance(outer, nodes.Compare) or (isinstance(outer, nodes.Exists) and outer.negated)
