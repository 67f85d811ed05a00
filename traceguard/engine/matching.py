"""Whether one event matches one selector: True, False, or undecided with a reason."""

import operator
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeAlias

from traceguard.core.values import (
    MISSING,
    Json,
    Path,
    describe_kind,
    is_number,
    json_key,
    text_of,
)
from traceguard.ir.nodes import Compare, Exists, Length, OneOf, Selector, Stated, Test, Text
from traceguard.trace.events import Event, Unreadable


class Undecided(NamedTuple):
    """An event does not give what a test needs in a usable form."""

    path: Path
    problem: str
    """Follows the path in a sentence. Names kinds, never values."""


Verdict: TypeAlias = bool | Undecided
Matcher: TypeAlias = Callable[[Event], Verdict]
ValueTest: TypeAlias = Callable[[Json], Verdict]

OPERATORS: dict[str, Callable[[Json, Json], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Raised for a date, a set or a cycle, which only events passed in from Python can hold.
_NOT_JSON = (TypeError, ValueError, RecursionError)
_IN_A_STRING = "JSON inside a string (decode it when writing the trace)"


def resolve(event: Event, path: Path) -> Json:
    """The value at a path, MISSING, or Undecided if text stands where an object should."""
    root = path[0]
    value = event.get(root)
    if type(value) is Unreadable:
        return Undecided(path, value.problem)
    if root == "arguments" and value is not MISSING and not isinstance(value, dict):
        found = _IN_A_STRING if _looks_like_json(value) else describe_kind(value)
        return Undecided(path, f"cannot be read: arguments is not an object but {found}")
    for key in path[1:]:
        if isinstance(value, dict):
            value = value.get(key, MISSING)
        elif root == "output" and _looks_like_json(value):
            return Undecided(path, f"cannot be read: the output holds {_IN_A_STRING}")
        else:
            return MISSING
    return value


def _looks_like_json(value: Json) -> bool:
    return isinstance(value, str) and value.startswith("{")


def read_key(event: Event, paths: tuple[Path, ...]) -> Hashable:
    """The event's `per` key, or Undecided."""
    parts = []
    for path in paths:
        value = resolve(event, path)
        if type(value) is Undecided:
            return value
        if value is MISSING:
            return Undecided(path, "is missing, and 'per' needs it")
        try:
            parts.append(json_key(value))
        except _NOT_JSON:
            return Undecided(path, "holds a value that is not JSON")
    return tuple(parts)


def all_of(tests: Iterable[Test]) -> Matcher:
    steps = [(test.path, value_test(test)) for test in tests]

    def match(event: Event) -> Verdict:
        result: Verdict = True
        for path, holds in steps:
            value = resolve(event, path)
            try:
                verdict = value if type(value) is Undecided else holds(value)
            except _NOT_JSON:
                verdict = Undecided(path, "holds a value that is not JSON")
            if verdict is False:
                return False
            if result is True:
                result = verdict
        return result

    return match


def matcher(selector: Selector) -> Matcher:
    """The whole selector, for callers that have no index to settle the type."""
    tests = all_of(selector.tests)
    return lambda event: (not selector.types or event.type in selector.types) and tests(event)


def value_test(test: Test) -> ValueTest:
    """A test as a function of the value at its path, which may be MISSING."""
    match test:
        case Stated():
            return _stated(test)
        case OneOf():
            return _one_of(test)
        case Compare():
            return _compare(test)
        case Length():
            return _length(test)
        case Text():
            return _text(test)
        case Exists():
            return lambda value: (value is MISSING) == test.negated


def _one_of(test: OneOf) -> ValueTest:
    keys, negated = frozenset(map(json_key, test.values)), test.negated
    return lambda value: value is not MISSING and (json_key(value) in keys) != negated


def _stated(test: Stated) -> ValueTest:
    one_of, needs_boolean = _one_of(test), isinstance(test.values[0], bool)

    def holds(value: Json) -> Verdict:
        if value is MISSING:
            return Undecided(test.path, "is not stated")
        if needs_boolean and not isinstance(value, bool):
            return Undecided(test.path, f"is {describe_kind(value)}, not true or false")
        return one_of(value)

    return holds


def _compare(test: Compare) -> ValueTest:
    compare, limit, as_text = OPERATORS[test.operator], test.value, isinstance(test.value, str)

    def holds(value: Json) -> Verdict:
        if value is MISSING:
            return False
        if isinstance(value, str) if as_text else is_number(value) and value == value:
            return compare(value, limit)
        needed = "a string" if as_text else "a number"
        return Undecided(test.path, f"is {describe_kind(value)}, not {needed}")

    return holds


def _length(test: Length) -> ValueTest:
    compare = OPERATORS[test.operator]

    def holds(value: Json) -> Verdict:
        if value is MISSING:
            return False
        if isinstance(value, (str, list, dict)):
            return compare(len(value), test.value)
        return Undecided(test.path, f"is {describe_kind(value)}, which has no length")

    return holds


def _text(test: Text) -> ValueTest:
    fold = test.operator == "icontains"
    needles = tuple(needle.casefold() for needle in test.values) if fold else test.values

    def holds(value: Json) -> Verdict:
        if value is MISSING:
            return False
        text = text_of(value).casefold() if fold else text_of(value)
        if test.operator == "starts_with":
            return text.startswith(needles) != test.negated
        if test.operator == "ends_with":
            return text.endswith(needles) != test.negated
        return any(needle in text for needle in needles) != test.negated

    return holds
