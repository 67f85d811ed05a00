"""A finite stand-in for all the values that one path could hold, given the tests on it.

`examples` gives real values, for witnesses. `possibilities` leaves out no way in which a value
could answer the tests, for proofs; it may hold ways that no value has.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count, pairwise, product
from typing import Any, NamedTuple, TypeAlias, assert_never

from traceguard.core.values import MISSING, Json, KeyPath, compact, distinct, is_number, json_key
from traceguard.core.vocabulary import ALL_FIELDS, STATUSES, USUAL_OUTCOMES
from traceguard.language.conditions.base import COMPARISONS, Model, Test
from traceguard.language.conditions.exists import Exists
from traceguard.language.conditions.length import Length
from traceguard.language.conditions.one_of import OneOf
from traceguard.language.conditions.text import Text
from traceguard.language.equality import decoded
from traceguard.prover.budget import LONGEST_WITNESS, MOST_LETTERS, OutOfReach
from traceguard.prover.texts import combinations
from traceguard.trace.schema import fits

Answers: TypeAlias = tuple[bool | None, ...]
"""One per test; None is undecided."""


class Option(NamedTuple):
    value: Json
    answers: Answers


_UNORDERED = [math.nan]
"""Stands for the values that equal no literal and that no ordering can take."""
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
    functions = [test.judge() for test in tests]

    def answers(value: Json) -> Answers:
        given = (holds(value) for holds in functions)
        return tuple(answer if isinstance(answer, bool) else None for answer in given)

    return answers


def is_valid(path: KeyPath, value: Json) -> bool:
    return len(path) > 1 or fits(ALL_FIELDS[path[0]], value)


@lru_cache(maxsize=4096)
def examples(path: KeyPath, tests: tuple[Test, ...], each: int) -> list[Json]:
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
    ways = {model: _ways(model, [t for t in tests if t.model is model]) for model in (*Model, None)}
    options: dict[Answers, Json] = {}
    answers = answerer(tests)
    for value in distinct([*_boundaries(tests), _UNORDERED], json_key):
        is_exact = json_key(value) in exact
        # Equal numbers and objects can still differ in their text: 1 and 1.0, or key order.
        has_one_text = is_exact and (value is None or isinstance(value, (str, bool)))
        own = dict(zip(tests, answers(value), strict=True))
        for alike, text, length, opaque in product(
            [{}] if is_exact or not isinstance(value, str) else ways[Model.LITERALS],
            [{}] if has_one_text else ways[Model.NEEDLES],
            [{}] if is_exact else ways[Model.LENGTH],
            ways[None],
        ):
            merged = own | alike | text | length | opaque
            options.setdefault(tuple(merged[test] for test in tests), value)
        if len(options) > MOST_LETTERS:
            raise OutOfReach("too many conditions on one path")
    return [Option(MISSING, answers(MISSING)), *(Option(v, a) for a, v in options.items())]


def _ways(model: Model | None, tests: list[Any]) -> list[dict[Test, bool | None]]:
    """How the tests of one model can answer together, whatever value stands for the range."""
    match model:
        case Model.LITERALS:  # a string may be some spelling of a literal's JSON text
            close = tuple(test for test in tests if test.closely and isinstance(test, OneOf))
            spellings = (f" {compact(value)}" for test in close for value in test.literals())
            ways: list[dict[Test, bool | None]] = [{}]
            for answers in dict.fromkeys(map(answerer(close), spellings)):
                ways.append({t: None for t, a in zip(close, answers, strict=True) if a is None})
            return ways
        case Model.NEEDLES:
            return [{t: (t in c.hits) != t.negated for t in tests} for c in combinations(tests)]
        case Model.LENGTH:
            lengths = [0, *_lengths(tests), None] if tests else [0]
            return [
                {t: None if n is None else COMPARISONS[t.operator](n, t.value) for t in tests}
                for n in lengths
            ]
        case None:
            if 3 ** len(tests) > MOST_LETTERS:
                raise OutOfReach("too many conditions on one path")
            free = product((True, False, None), repeat=len(tests))
            return [dict(zip(tests, answers, strict=True)) for answers in free]
        case _:
            assert_never(model)


def _literals(tests: tuple[Test, ...]) -> list[Json]:
    values = [value for test in tests if test.model is Model.LITERALS for value in test.literals()]
    close = [v for test in tests if test.closely and isinstance(test, OneOf) for v in test.values]
    alike = (decoded(value) if isinstance(value, str) else compact(value) for value in close)
    return values + [value for value in alike if value is not MISSING]


def _boundaries(tests: tuple[Test, ...]) -> Iterator[Json]:
    """Each literal, a value in every gap that literals leave, and one unlike them all."""
    values = _literals(tests)
    strings = [value for value in values if isinstance(value, str)]
    numbers = [value for value in values if is_number(value)]
    yield from values
    taken = set(strings)
    yield next(fresh for n in count(1) if (fresh := f"other-{n}") not in taken)
    if any(t.model is Model.LITERALS and not isinstance(t, (OneOf, Exists)) for t in tests):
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


def _guesses(path: KeyPath, tests: tuple[Test, ...]) -> Iterator[Json]:
    lengths = [length for length in _lengths(tests) if length <= 10 * LONGEST_WITNESS]
    for length in lengths:
        if path == ("arguments",):
            yield {f"key{n}": n for n in range(length)}
        yield "~" * length if len(path) == 1 else [0] * length
    texts = [test for test in tests if isinstance(test, Text)]
    yield from (v for test in tests if test.model is not Model.LITERALS for v in test.literals())
    for combination in combinations(texts) if texts else ():
        for text in (combination.guess(length) for length in (0, *lengths)):
            yield from (text, text.swapcase())
