"""The IR. Spans and descriptions take no part in equality: equal nodes mean the same."""

from collections.abc import Hashable, Iterator
from typing import ClassVar, Literal, TypeAlias

from attrs import field, frozen

from traceguard.core.codes import Code
from traceguard.core.spans import NOWHERE, Span
from traceguard.core.values import Json, Path, json_key
from traceguard.core.vocabulary import ANY_TYPE

Ordering: TypeAlias = Literal["<", "<=", ">", ">="]
Comparison: TypeAlias = Literal["==", "!=", "<", "<=", ">", ">="]
TextOperator: TypeAlias = Literal["contains", "icontains", "starts_with", "ends_with"]


def _as_set(values: tuple[Json, ...]) -> Hashable:
    return frozenset(map(json_key, values))


@frozen
class Node:
    span: Span = field(default=NOWHERE, eq=False, repr=False, kw_only=True)


@frozen
class OneOf(Node):
    """The value is one of these or, negated, none of them."""

    path: Path
    values: tuple[Json, ...] = field(eq=_as_set)
    negated: bool = False


class Stated(OneOf):
    """Like OneOf, but undecided where the event does not state the field."""

    __slots__ = ()


@frozen
class Compare(Node):
    path: Path
    operator: Ordering
    value: int | float | str


@frozen
class Length(Node):
    path: Path
    operator: Comparison
    value: int


@frozen
class Text(Node):
    path: Path
    operator: TextOperator
    values: tuple[str, ...] = field(eq=frozenset)
    negated: bool = False


@frozen
class Exists(Node):
    path: Path
    negated: bool = False


Test: TypeAlias = OneOf | Stated | Compare | Length | Text | Exists


def literals(test: Test) -> tuple[Json, ...]:
    """The values that a test compares the event's value with."""
    if isinstance(test, (OneOf, Text)):
        return test.values
    return (test.value,) if isinstance(test, Compare) else ()


def lists_tools(test: Test) -> bool:
    """Whether a test holds for certain tool names, and for nothing else."""
    return (
        type(test) is OneOf
        and test.path == ("name",)
        and not test.negated
        and all(isinstance(value, str) for value in test.values)
    )


@frozen(cache_hash=True)
class Selector(Node):
    types: tuple[str, ...] = field(eq=frozenset)
    """Stated or implied. Empty: any event, even one of unknown type."""
    tests: tuple[Test, ...] = field(eq=frozenset)

    def possible_types(self) -> tuple[str | None, ...]:
        return self.types or ANY_TYPE

    def tool_names(self) -> frozenset[str] | None:
        """The only tools that this can match, or None if it does not narrow them."""
        lists = [frozenset(literals(test)) for test in self.tests if lists_tools(test)]
        return frozenset.intersection(*lists) if lists else None


class _Predicate:
    """What each predicate declares about itself. Its selectors are named by their roles."""

    __slots__ = ()
    tag: ClassVar[str]
    code: ClassVar[Code]
    roles: ClassVar[tuple[str, ...]]
    culprit: ClassVar[str]
    """The role of the event that a violation is reported on."""
    subject: ClassVar[str | None] = None
    """The role without which the rule passes untested."""


@frozen
class Before(_Predicate):
    tag, code, roles = "before", Code.BEFORE, ("earlier", "later")
    culprit = subject = "later"
    earlier: Selector
    later: Selector
    causal: bool = False


@frozen
class After(_Predicate):
    tag, code, roles = "after", Code.AFTER, ("earlier", "later")
    culprit = subject = "earlier"
    earlier: Selector
    later: Selector


@frozen
class NeverAfter(_Predicate):
    tag, code, roles = "never_after", Code.NEVER_AFTER, ("trigger", "forbidden")
    culprit, subject = "forbidden", "trigger"
    trigger: Selector
    forbidden: Selector


@frozen
class MaxCount(_Predicate):
    tag, code, roles = "max_count", Code.MAX_COUNT, ("match",)
    culprit = "match"
    match: Selector
    max: int


@frozen
class WithinEvents(_Predicate):
    tag, code, roles = "within_events", Code.WITHIN, ("start", "end")
    culprit = subject = "start"
    start: Selector
    end: Selector
    window: int


# The rest come only from contract keys, which have codes and messages of their own.


@frozen
class Required(_Predicate):
    tag, code, roles = "required", Code.REQUIRED, ("match",)
    culprit = "match"
    match: Selector


@frozen
class Forbidden(_Predicate):
    tag, code, roles = "forbidden", Code.FORBIDDEN, ("forbidden",)
    culprit = "forbidden"
    forbidden: Selector


class NoSideEffect(Forbidden):
    __slots__ = ()
    tag, code = "no_side_effect", Code.SIDE_EFFECT


class CallBudget(MaxCount):
    __slots__ = ()
    tag = "call_budget"


@frozen
class Order(_Predicate):
    tag, code, roles = "order", Code.ORDER, ("earlier", "later")
    culprit = subject = "later"
    earlier: Selector
    later: Selector


RulePredicate: TypeAlias = Before | After | NeverAfter | MaxCount | WithinEvents
Predicate: TypeAlias = RulePredicate | Required | Forbidden | NoSideEffect | CallBudget | Order


@frozen
class Key(Node):
    """Where one selector's event holds the rule's `per` key."""

    role: str
    paths: tuple[Path, ...]


@frozen(cache_hash=True)
class Rule(Node):
    id: str
    predicate: Predicate
    per: tuple[Key, ...] = field(default=(), eq=frozenset)
    reset: Selector | None = None
    advisory: bool = False
    description: str | None = field(default=None, eq=False)

    def selectors(self) -> Iterator[tuple[str, Selector]]:
        for role in self.predicate.roles:
            yield role, getattr(self.predicate, role)
        if self.reset:
            yield "reset", self.reset

    def key_paths(self, role: str) -> tuple[Path, ...]:
        return next((key.paths for key in self.per if key.role == role), ())

    @property
    def causal(self) -> bool:
        return isinstance(self.predicate, Before) and self.predicate.causal


@frozen
class Program:
    rules: tuple[Rule, ...] = field(eq=frozenset)
    file: str | None = field(default=None, eq=False)
    text: str = field(default="", eq=False, repr=False)
    """The source, where there is one: lint shows its lines and reads its comments."""
