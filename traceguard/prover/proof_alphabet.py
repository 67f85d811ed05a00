"""The alphabet for proofs: every real event has a letter, so what no word does, no trace does.

Paths are taken as independent of each other, which can only add letters.

A trace may hold any number of `per` keys, so one value is tracked for each group of linked
paths, and a key is either that value or not. Ignoring the other keys only weakens the rules that
must hold. The tracked values are chosen to be those of the event on which the target's violation
is reported, so only a violation at such an event needs to count.
"""

from collections.abc import Iterator, Sequence

from traceguard.core.values import MISSING, KeyPath
from traceguard.core.vocabulary import VISIBLE_FIELDS
from traceguard.language.rules import Rule
from traceguard.prover.alphabet import Alphabet, Choice, Draft, Letter, TwoKeys, linked_paths
from traceguard.prover.budget import OutOfReach
from traceguard.prover.values import Option, answerer, possibilities


class ProofAlphabet(Alphabet):
    """The target, if there is one, must be the first rule."""

    def __init__(self, rules: Sequence[Rule], well_formed: bool, with_gaps: bool) -> None:
        super().__init__(rules, well_formed, with_gaps)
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
            yield from (
                Choice(value, answers, key) for key in ((True, False) if has_key else (None,))
            )

    def letter(self, kind: str | None, draft: Draft) -> Letter | None:
        if draft.undecided & draft.alive:
            return None
        keys = {p: key if isinstance(key, TwoKeys) else TwoKeys(key, key) for p, key in draft.keys}
        matches = (
            (use, (True,) if use.key_paths else ())
            for index, use in enumerate(self.uses)
            if draft.alive >> index & 1
            and all(keys[p].as_it_stands if use.rule else keys[p].filled for p in use.key_paths)
        )
        counts = all(keys[path].filled is not False for path in self._leaders if path in keys)
        return Letter(kind, self.moves(matches), counts)

    def _options(self, path: KeyPath, kind: str | None) -> list[Option]:
        tests, field = tuple(self.tests[path]), VISIBLE_FIELDS[kind].get(path[0])
        if field is None or (path == ("type",) and kind):
            only = kind if field else MISSING
            return [Option(only, answerer(tests)(only))]
        # A missing name leaves every test undecided, which tells no two rules apart.
        always_there = (path == ("name",) and kind) or (
            self.well_formed and len(path) == 1 and (field.required or path[0] == "outcome")
        )
        return [o for o in possibilities(tests) if not (always_there and o.value is MISSING)]
