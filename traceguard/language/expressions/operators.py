"""The table of operators. The type check, the evaluator and the manual all follow it."""

from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from traceguard.core.values import Json, describe_kind, is_number, text_of
from traceguard.language.conditions.base import COMPARISONS, NOT_RECORDED
from traceguard.language.conditions.text import FINDERS
from traceguard.language.equality import Members, decoded, shows_a_mark
from traceguard.language.expressions import texts
from traceguard.language.expressions.operands import (
    ANY,
    LIST,
    NUMBER,
    OBJECT,
    STRING,
    Collected,
    Unusable,
    exact,
    need,
)


class Setting(NamedTuple):
    """What an operator may need to know besides its operands."""

    closely: bool
    has_brackets: bool
    """The policy itself writes the right side as a list."""
    cwd: Json = None


Implementation = Callable[[Json, Json, Setting], bool]


class Operator(NamedTuple):
    left: frozenset[str]
    right: frozenset[str]
    holds: Implementation
    missing_is_false: bool = False
    """Even in a close reading: an optional flag that was not sent."""


def _among(value: Json, members: Members, setting: Setting) -> bool:
    if isinstance(answer := members.holds(value, setting.closely), str):
        raise Unusable(0, answer)
    return answer


def _equal(left: Json, right: Json, setting: Setting) -> bool:
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        return exact(left, 0) == exact(right, 1)
    return _among(left, Members([right]), setting)


def _is_in(value: Json, holder: Json, setting: Setting) -> bool:
    need(holder, (list, dict), "a list or an object", 1)
    if isinstance(holder, dict) and isinstance(value, str) and value in holder:
        return True
    return _among(
        value, holder.members if isinstance(holder, Collected) else Members(holder), setting
    )


def _sorts_otherwise_as_numbers(symbol: str, left: str, right: str) -> bool:
    if not is_number(first := decoded(left)) or not is_number(second := decoded(right)):
        return False
    return COMPARISONS[symbol](first, second) != COMPARISONS[symbol](left, right)


def _ordering(symbol: str) -> Operator:
    def holds(left: Json, right: Json, setting: Setting) -> bool:
        if isinstance(left, Decimal) or isinstance(right, Decimal):
            left, right = exact(left, 0), exact(right, 1)
        elif isinstance(right, str):
            need(left, str, "a string")
            if setting.closely and _sorts_otherwise_as_numbers(symbol, left, right):
                raise Unusable(
                    0, "is a number's text, which sorts in another order than the number"
                )
        else:
            for operand, value in ((1, right), (0, left)):
                if not is_number(value) or value != value:
                    raise Unusable(operand, f"is {describe_kind(value)}, not a number")
        return COMPARISONS[symbol](left, right)

    return Operator(NUMBER | STRING, NUMBER | STRING, holds)


def _any_of(holds: Callable[[str], bool], right: Json, may_be_list: bool) -> bool:
    """True wins over an alternative that cannot be used."""
    if isinstance(right, list) and not may_be_list:
        raise Unusable(1, "is a list; to mean any of its elements, write [x for x in ...]")
    doubt = None
    for each in right if isinstance(right, list) else [right]:
        try:
            if not need(each, str, "a string", 1):
                raise Unusable(1, "is empty")
            if holds(each):
                return True
        except Unusable as unusable:
            doubt = doubt or unusable
    if doubt:
        raise doubt
    return False


def _unless_hidden(is_found: bool, searched: Json) -> bool:
    """A miss proves nothing if a part of what was searched is not recorded."""
    parts = searched if isinstance(searched, list) else [searched]
    if not is_found and any(not isinstance(p, str) and shows_a_mark(text_of(p)) for p in parts):
        raise Unusable(0, f"holds a value that {NOT_RECORDED}")
    return is_found


def _text_test(word: str) -> Operator:
    def holds(left: Json, right: Json, setting: Setting) -> bool:
        text = text_of(left)
        found = _any_of(lambda each: FINDERS[word](text, (each,)), right, setting.has_brackets)
        return _unless_hidden(found, left)

    return Operator(ANY, STRING | LIST, holds)


def _mentions(left: Json, right: Json, setting: Setting) -> bool:
    said = list(map(text_of, left if isinstance(left, list) else [left]))
    found = _any_of(lambda w: any(texts.mentions(t, w) for t in said), right, setting.has_brackets)
    return _unless_hidden(found, left)


def _matches(left: Json, right: Json, _: Setting) -> bool:
    need(left, str, "a string")
    return _any_of(lambda glob: texts.fits_glob(left, glob), right, True)


def _inside(left: Json, right: Json, setting: Setting) -> bool:
    need(left, str, "a string")
    return _any_of(lambda directory: texts.is_inside(left, directory, setting.cwd), right, True)


OPERATORS: dict[str, Operator] = {
    "==": Operator(ANY, ANY, _equal, missing_is_false=True),
    "!=": Operator(ANY, ANY, lambda *operands: not _equal(*operands)),
    **{symbol: _ordering(symbol) for symbol in ("<", "<=", ">", ">=")},
    "in": Operator(ANY, LIST | OBJECT, _is_in, missing_is_false=True),
    **{word: _text_test(word) for word in FINDERS},
    "mentions": Operator(ANY, STRING | LIST, _mentions),
    "matches": Operator(STRING, STRING | LIST, _matches),
    "inside": Operator(STRING, STRING | LIST, _inside),
}
