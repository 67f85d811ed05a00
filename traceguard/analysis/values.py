"""A finite stand-in for all the values that one path could hold, given the tests on it.

`examples` gives real values, for witnesses. `possibilities` leaves out no way in which a value
could answer the tests, for proofs; it may hold ways that no value has.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count, pairwise, product
from typing import NamedTuple, TypeAlias

from traceguard.analysis.budget import LONGEST_WITNESS, MOST_LETTERS, OutOfBudget
from traceguard.analysis.texts import combinations
from traceguard.core.values import MISSING, Json, Path, distinct, is_number, json_key
from traceguard.core.vocabulary import ALL_FIELDS, STATUSES, USUAL_OUTCOMES
from traceguard.engine.matching import OPERATORS, value_test
from traceguard.ir.nodes import Compare, Length, OneOf, Test, Text, literals
from traceguard.trace.schema import fits

Answers: TypeAlias = tuple[bool | None, ...]
"""One per test; None is undecided."""


class Option(NamedTuple):
    value: Json
    answers: Answers


_OBJECTS: tuple[Json, ...] = ({}, {"variant": 2})
PLAIN_VALUES: dict[str, tuple[Json, ...]] = {
    "seq": (1, 2),
    "ts": ("2000-01-01T00:00:00Z", "2999-01-01T00:00:00Z"),
    "run_id": ("witness", "other-run"),
    "type": ("other_type", "another_type"),
    "agent": ("other_agent", "another_agent"),
    "parents": ([], [1]),
    "call_id": ("id-1", "id-2", "id-3"),
    "name": ("other_tool", "another_tool"),
    "outcome": USUAL_OUTCOMES,
    "status": STATUSES,
    **dict.fromkeys(("arguments", "output", "metadata"), _OBJECTS),
    **dict.fromkeys(("is_error", "side_effect"), (False, True)),
    **dict.fromkeys(("content", "message", "code", "from", "to"), ("text", "more text")),
}
"""Unremarkable values for each field, which witnesses prefer."""


@lru_cache(maxsize=4096)
def answerer(tests: tuple[Test, ...]) -> Callable[[Json], Answers]:
    functions = list(map(value_test, tests))

    def answers(value: Json) -> Answers:
        verdicts = (holds(value) for holds in functions)
        return tuple(verdict if isinstance(verdict, bool) else None for verdict in verdicts)

    return answers


def is_valid(path: Path, value: Json) -> bool:
    return len(path) > 1 or fits(ALL_FIELDS[path[0]], value)


@lru_cache(maxsize=4096)
def examples(path: Path, tests: tuple[Test, ...], each: int) -> list[Json]:
    """Up to `each` values for every way of answering the tests, the valid ones first."""
    plain = PLAIN_VALUES[path[0]] if len(path) == 1 else ("A", "B")
    values = [*plain, *_boundaries(tests), *_guesses(path, tests)]
    if path == ("arguments",):  # anything but an object is undecided there
        values = [value if isinstance(value, dict) else {"text": value} for value in values]
    taken: Counter[Answers] = Counter()
    chosen = []
    answers = answerer(tests)
    for value in sorted(distinct(values, json_key), key=lambda value: not is_valid(path, value)):
        way = answers(value)
        taken[way] += 1
        if taken[way] <= each:
            chosen.append(value)
    return chosen


@lru_cache(maxsize=4096)
def possibilities(tests: tuple[Test, ...]) -> list[Option]:
    """Each option's value is a literal, MISSING, or the representative of a range."""
    exact = {json_key(value) for value in (*_literals(tests), True, False)}
    texts = [test for test in tests if isinstance(test, Text)]
    text_ways = [{t: (t in c.hits) != t.negated for t in texts} for c in combinations(texts)]
    length_ways = _length_ways([test for test in tests if isinstance(test, Length)])
    options: dict[Answers, Json] = {}
    answers = answerer(tests)
    for value in distinct(_boundaries(tests), json_key):
        is_exact = json_key(value) in exact
        # Equal numbers and objects can still differ in their text: 1 and 1.0, or key order.
        has_one_text = is_exact and (value is None or isinstance(value, (str, bool)))
        own = dict(zip(tests, answers(value), strict=True))
        for text, length in product(
            [{}] if has_one_text else text_ways, [{}] if is_exact else length_ways
        ):
            options.setdefault(tuple((own | text | length)[test] for test in tests), value)
        if len(options) > MOST_LETTERS:
            raise OutOfBudget("too many conditions on one path")
    return [Option(MISSING, answers(MISSING)), *(Option(v, a) for a, v in options.items())]


def _literals(tests: tuple[Test, ...]) -> list[Json]:
    return [v for test in tests if isinstance(test, (OneOf, Compare)) for v in literals(test)]


def _boundaries(tests: tuple[Test, ...]) -> Iterator[Json]:
    """Each literal, a value in every gap that literals leave, and one unlike them all."""
    values = _literals(tests)
    strings = [value for value in values if isinstance(value, str)]
    numbers = [value for value in values if is_number(value)]
    yield from values
    taken = set(strings)
    yield next(fresh for n in count(1) if (fresh := f"other-{n}") not in taken)
    if any(isinstance(test, Compare) for test in tests):
        # The readable neighbours first; the closest ones make the set complete.
        yield from (n for x in numbers for n in (math.floor(x) + 1, math.ceil(x) - 1))
        yield from ((a + b) / 2 for a, b in pairwise(sorted(n for n in numbers if abs(n) < 1e15)))
        yield from (n for x in numbers for n in _floats_from(x))
        yield from (near for text in strings for near in (text + "z", text[:-1]))
        yield from (text + "\0" for text in strings)
    yield from ("", False, True)


def _floats_from(number: float) -> Iterator[float]:
    """Among these is the least float above the number, if there is one."""
    try:
        nearest = float(number)
    except OverflowError:
        nearest = math.inf if number > 0 else -math.inf
    return filter(math.isfinite, (nearest, math.nextafter(nearest, math.inf)))


def _lengths(tests: Iterable[Test]) -> list[int]:
    near = {test.value + step for test in tests if isinstance(test, Length) for step in (-1, 0, 1)}
    return sorted(length for length in near if length >= 0)


def _length_ways(tests: list[Length]) -> list[dict[Length, bool]]:
    return [
        {t: OPERATORS[t.operator](length, t.value) for t in tests}
        for length in [0, *_lengths(tests)]
    ]


def _guesses(path: Path, tests: tuple[Test, ...]) -> Iterator[Json]:
    lengths = [length for length in _lengths(tests) if length <= 10 * LONGEST_WITNESS]
    for length in lengths:
        if path == ("arguments",):
            yield {f"key{n}": n for n in range(length)}
        yield "~" * length if len(path) == 1 else [0] * length
    texts = [test for test in tests if isinstance(test, Text)]
    yield from (needle for test in texts for needle in test.values)
    for combination in combinations(texts) if texts else ():
        for text in (combination.guess(length) for length in (0, *lengths)):
            yield from (text, text.swapcase())
