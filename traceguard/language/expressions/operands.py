"""What operators and functions share."""

import decimal
import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Final

from traceguard.core.values import JSON_KINDS, Json, describe_kind, is_number
from traceguard.language.equality import Members

ANY: Final = JSON_KINDS
NUMBER, STRING, LIST, OBJECT = (frozenset([k]) for k in ("number", "string", "array", "object"))
TRUTH: Final = frozenset(["condition"])
"""The kind of a condition, which is no value."""
_EXACT = decimal.Context(prec=10_000, traps=[decimal.Inexact, decimal.InvalidOperation])
ARITHMETIC: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "+": _EXACT.add,
    "-": _EXACT.subtract,
    "*": _EXACT.multiply,
}


class Unusable(Exception):
    """An operand that leaves a test undecided. `problem` follows its name, and quotes no value."""

    def __init__(self, operand: int, problem: str) -> None:
        self.operand, self.problem = operand, problem


class Collected(list[Json]):
    """A list that can say what it holds without being scanned."""

    def __init__(self, values: Iterable[Json] = ()) -> None:
        super().__init__(values)
        self.members = Members(self)


def exact(value: Json, operand: int = 0) -> Decimal:
    """A number as the decimal that it prints as."""
    if isinstance(value, Decimal):
        return value
    if not is_number(value) or (isinstance(value, float) and not math.isfinite(value)):
        raise Unusable(operand, f"is {describe_kind(value)}, not a finite number")
    return Decimal(repr(value)) if isinstance(value, float) else Decimal(value)


def computed(operator: str, left: Json, right: Json) -> Json:
    """An int or a float where one is exact, and else a Decimal."""
    try:
        result = ARITHMETIC[operator](exact(left, 0), exact(right, 1))
    except decimal.DecimalException:
        raise Unusable(0, "gives a number with too many digits") from None
    if result == result.to_integral_value() and result.adjusted() < 4000:
        return int(result)
    return float(result) if Decimal(repr(float(result))) == result else result


def need(value: Json, cls: type | tuple[type, ...], words: str, operand: int = 0) -> Json:
    if not isinstance(value, cls):
        raise Unusable(operand, f"is {describe_kind(value)}, not {words}")
    return value
