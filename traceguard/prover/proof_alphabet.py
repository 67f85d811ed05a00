"""The alphabet for proofs: every real event has a letter, so what no word does, no trace does.

Paths are taken as independent of each other, which can only add letters.

A trace may hold any number of `per` keys, so one value is tracked for each group of linked
paths, and a key is either that value or not. Ignoring the other keys only weakens the rules that
must hold. The tracked values are chosen to be those of the event on which the target's violation
is reported, so only a violation at such an event needs to count.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import chain, product

from traceguard.core.values import MISSING, KeyPath
from traceguard.core.vocabulary import VISIBLE_FIELDS
from traceguard.language.conditions.base import Answer, Condition, Test, Undecided
from traceguard.language.expressions.evaluator import combined
from traceguard.language.rules import Rule
from traceguard.language.selectors import Selector
from traceguard.prover.alphabet import (
    Alphabet,
    Choice,
    Draft,
    Letter,
    SelectorUse,
    TwoKeys,
    View,
    linked_paths,
    moves_of,
)
from traceguard.prover.budget import OutOfReach
from traceguard.prover.values import Option, answerer, possibilities

_MOST_OPAQUE = 8
_UNSURE = Undecided((), "")


class ProofAlphabet(Alphabet):
    """The target, if there is one, must be the first rule."""

    def __init__(self, rules: Sequence[Rule], well_formed: bool, with_gaps: bool) -> None:
        super().__init__(rules, well_formed, with_gaps)
        if len({key.closely for rule in rules for key in rule.per}) > 1:
            raise OutOfReach("only one of the policies takes a value and its JSON text for one key")
        linked = linked_paths(rules)
        leaders: dict[frozenset[KeyPath], KeyPath] = {}
        for number, rule in enumerate(rules):
            for path in rule.key_paths(rule.predicate.culprit):
                if leaders.setdefault(linked[path], path) != path and number == 0:
                    raise OutOfReach("two parts of one 'per' key are compared with each other")
        self._leaders = list(leaders.values())

    def choices(self, path: KeyPath, kind: str | None) -> Iterator[Choice]:
        for value, answers in self._options(path, kind):
            has_key = self.keyed[path] and value is not MISSING
            for key in (True, False) if has_key else (None,):  # is it the tracked value?
                yield Choice(value, answers, key)

    def letters_of(self, kind: str | None, draft: Draft) -> Iterator[Letter]:
        if draft.fills and all(isinstance(_answer(v, draft, {}), bool) for v in self.unfilled):
            return
        keys = {p: key if isinstance(key, TwoKeys) else TwoKeys(key, key) for p, key in draft.keys}
        counts = all(keys[path].filled is not False for path in self._leaders if path in keys)
        alive = [view for view in self.views if draft.alive & view.bit]
        slots = (_slot(v, draft, atom) for v in alive for atom in opaque_atoms(v.use.selector))
        opaque = list(dict.fromkeys(slots))
        if len(opaque) > _MOST_OPAQUE:
            raise OutOfReach("too many conditions that the prover cannot see into")
        for guesses in product((True, False), repeat=len(opaque)):
            guessed = dict(zip(opaque, guesses, strict=True))
            answers = [(view.use, _answer(view, draft, guessed)) for view in alive]
            # The target may break even so: to it, an event that is undecided does not match.
            if all(isinstance(a, bool) or (self.unfilled and use.rule == 0) for use, a in answers):
                matches = (
                    (use, (True,) if use.key_paths else ())
                    for use, answer in answers
                    if answer is True and _has_the_tracked_key(use, keys)
                )
                yield Letter(kind, moves_of(matches), counts)

    def _options(self, path: KeyPath, kind: str | None) -> list[Option]:
        tests, field = tuple(self.tests[path]), VISIBLE_FIELDS[kind].get(path[0])
        if field is None or (path == ("type",) and kind):
            only = kind if field else MISSING
            return [Option(only, answerer(tests)(only))]
        # A missing name leaves every test undecided, which tells no two rules apart.
        always_there = (path == ("name",) and kind) or (
            self.well_formed and len(path) == 1 and (field.required or path[0] == "outcome")
        )
        options = [o for o in possibilities(tests) if not (always_there and o.value is MISSING)]
        if self.keyed[path]:  # null is no key, in a close reading
            options.append(Option(None, answerer(tests)(None)))
        if len(path) > 1 and any(test.closely for test in tests):  # the path runs into a list
            answers = zip(tests, answerer(tests)(MISSING), strict=True)
            options.append(Option(MISSING, tuple(None if t.closely else a for t, a in answers)))
        return options


def opaque_atoms(selector: Selector) -> Iterator[Condition]:
    """The conditions that a proof cannot see into, and so tries both ways."""
    atoms = (atom for condition in selector.conditions for atom in condition.atoms())
    return (atom for atom in atoms if isinstance(atom, Condition))


def _has_the_tracked_key(use: SelectorUse, keys: Mapping[KeyPath, TwoKeys]) -> bool:
    return all(keys[p].filled if use.rule == 0 else keys[p].as_it_stands for p in use.key_paths)


def _slot(view: View, draft: Draft, atom: Condition) -> Hashable:
    """Equal atoms have one answer, unless the target sees other values than the rest."""
    return atom, bool(draft.fills and view.use.rule == 0)


def _answer(view: View, draft: Draft, guessed: Mapping[Hashable, bool]) -> Answer:
    def of_bit(bit: int) -> Answer:
        return _UNSURE if draft.undecided & draft.alive & bit else bool(draft.alive & bit)

    def of_atom(atom: Test | Condition) -> Answer:
        if isinstance(atom, Test):
            return of_bit(view.atoms[atom])
        return guessed.get(_slot(view, draft, atom), _UNSURE)

    others = (condition.answer(of_atom) for condition in view.use.selector.conditions)
    return combined(chain([of_bit(view.bit)], others), False)
