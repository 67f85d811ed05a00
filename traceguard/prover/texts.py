"""Which combinations of text tests one string could satisfy, with a guess at such a string."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from traceguard.language.conditions.text import Text
from traceguard.prover.budget import MOST_LETTERS, OutOfReach


class Combination(NamedTuple):
    hits: frozenset[Text]
    """The tests that find one of their needles, whether or not they are negated."""
    prefix: str
    middle: tuple[str, ...]
    suffix: str

    def guess(self, length: int = 0) -> str:
        head = " ".join([self.prefix or "~", *self.middle])
        tail = f" {self.suffix or '~'}"
        return head.ljust(length - len(tail), "~") + tail


def combinations(tests: Sequence[Text]) -> list[Combination]:
    """Every real string's hits are among these, though some of these may have no string.

    A string's hits are the union of what its needles imply, and of its prefixes and suffixes
    only the longest counts.
    """
    needles = dict.fromkeys((test.operator, needle) for test in tests for needle in test.values)
    if len(needles) > MOST_LETTERS // 10:
        raise OutOfReach("too many text conditions on one path")
    implied = {
        needle: frozenset(t for t in tests if t.is_hit_whenever(*needle)) for needle in needles
    }
    starts, ends = (
        {"": frozenset[Text]()} | {text: hits for (op, text), hits in implied.items() if op == side}
        for side in ("starts_with", "ends_with")
    )
    found: dict[frozenset[Text], Combination] = {}
    for (prefix, first), (suffix, last) in product(starts.items(), ends.items()):
        found.setdefault(first | last, Combination(first | last, prefix, (), suffix))
    for needle in (needle for needle in needles if needle[0].endswith("contains")):
        for base in list(found.values()):
            hits = base.hits | implied[needle]
            found.setdefault(hits, base._replace(hits=hits, middle=(*base.middle, needle[1])))
        if len(found) > MOST_LETTERS:
            raise OutOfReach("too many text conditions on one path")
    return list(found.values())
