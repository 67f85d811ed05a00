"""`contains`, `icontains`, `starts_with` and `ends_with`."""

from collections.abc import Iterator
from typing import Any, Literal, Self, TypeAlias, get_args

from attrs import field, frozen

from traceguard.core.message import Message
from traceguard.core.values import MISSING, Json, KeyPath, text_of
from traceguard.language.conditions.base import Answer, BadOperand, Model, Test, ValueTest
from traceguard.language.phrases import operand_phrase, path_phrase

TextOperator: TypeAlias = Literal["contains", "icontains", "starts_with", "ends_with"]


@frozen
class Text(Test):
    """The prover knows these four operators and no others, so a new one is a class of its own."""

    tag, operators, model = "text", get_args(TextOperator), Model.NEEDLES
    operator: TextOperator
    values: tuple[str, ...] = field(eq=frozenset)
    negated: bool = False

    @classmethod
    def written(cls, path: KeyPath, operator: Any, literal: Json, negated: bool) -> Self:
        values = literal if isinstance(literal, list) else [literal]
        if not values or not all(isinstance(value, str) for value in values):
            raise BadOperand(f"'{operator}' needs a string or a non-empty list of strings")
        return cls(path, operator, tuple(values), negated)

    def on_value(self) -> ValueTest:
        fold = self.operator == "icontains"
        needles = tuple(needle.casefold() for needle in self.values) if fold else self.values

        def holds(value: Json) -> Answer:
            if value is MISSING:
                return False
            text = text_of(value).casefold() if fold else text_of(value)
            if self.operator == "starts_with":
                return text.startswith(needles) != self.negated
            if self.operator == "ends_with":
                return text.endswith(needles) != self.negated
            return any(needle in text for needle in needles) != self.negated

        return holds

    def phrase(self) -> Message:
        operator = f" not {self.operator} " if self.negated else f" {self.operator} "
        return (path_phrase(self.path), operator, *operand_phrase(self.values, self.path))

    def literals(self) -> tuple[Json, ...]:
        return self.values

    def faults(self) -> Iterator[str]:
        if not self.values:
            yield "a test has no values"

    def is_hit_whenever(self, operator: TextOperator, needle: str) -> bool:
        """Whether it finds one of its own needles in every text where `operator` finds this one."""
        if self.operator == "icontains":
            return any(own.casefold() in needle.casefold() for own in self.values)
        if self.operator == "contains":
            return operator != "icontains" and any(own in needle for own in self.values)
        holds = needle.startswith if operator == "starts_with" else needle.endswith
        return operator == self.operator and holds(self.values)
