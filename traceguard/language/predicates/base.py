"""What every predicate must provide."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple, Self, TypeAlias

from traceguard.core.codes import Code
from traceguard.core.message import Message, Quoted
from traceguard.language.predicates.machine import Cell, Machine
from traceguard.language.predicates.monitor import Breach, Monitor
from traceguard.language.selectors import Selector
from traceguard.trace.events import Event

Implies: TypeAlias = Callable[[Selector, Selector], bool]
"""Whether it is proved that whatever matches the first selector matches the second."""


class Phase(enum.IntEnum):
    """The order in which one event plays its parts in a rule."""

    JUDGE = 0
    RESET = 1
    OBSERVE = 2
    RECORD = 3


class Phrases(NamedTuple):
    """The parts of a rule in words."""

    of: Mapping[str, Message]
    """Each selector, by its role."""
    key: str
    """Such as ` for the same arguments.id`, or empty."""

    def reset(self, word: str, breach: Breach) -> Message:
        if not breach.reset:
            return ()
        return (f" {word} ", *self.of["reset"], f" at line {breach.reset.line}")


class Predicate(ABC):
    """A frozen attrs class, with a field for each role's selector and for each bound."""

    __slots__ = ()
    tag: ClassVar[str]
    code: ClassVar[Code]
    roles: ClassVar[Mapping[str, Phase]]
    culprit: ClassVar[str]
    """The role of the event that a violation is reported on."""
    takes_scope: ClassVar[bool]
    """Whether `per` and `reset` apply. A key's monitor exists only once an event has matched."""

    bounds: ClassVar[Mapping[str, int]] = {}
    """Its integer keys, each with its least value."""
    is_contract_key: ClassVar[bool] = False
    """It is not written under `rules`."""
    is_obligation: ClassVar[bool] = False
    """An event leaves something owed, which a reset cuts short."""
    shows_an_act: ClassVar[bool] = False
    """A violation shows what was done, whatever else the trace has lost."""
    tested_by: ClassVar[str | None] = None
    """The role without which the rule passes untested."""
    expects: ClassVar[str | None] = None
    """A role whose event the author must mean to be possible."""
    machine_type: ClassVar[type[Machine] | None] = None
    """Without one the prover assumes nothing, and skips the methods below. Never inherited."""

    def __init_subclass__(cls) -> None:
        cls.machine_type = vars(cls).get("machine_type")

    @abstractmethod
    def monitor(self) -> Monitor: ...

    @abstractmethod
    def words(self, breach: Breach, culprit: Event, phrases: Phrases) -> Message:
        """What went wrong. Payloads never enter a message."""

    @property
    def needs_ancestry(self) -> bool:
        """Its monitor is then shown every event, in the role `any_event`."""
        return False

    def machine(self, is_target: bool) -> Machine | None:
        return self.machine_type(self) if self.machine_type else None

    def in_general_form(self) -> "Predicate":
        """One that breaks on the same traces, so that `covers` can compare the two."""
        return self

    def covers(self, other: Self, implies: Implies) -> bool:
        """Whether it plainly rejects all that the other does, in the same scope."""
        return self == other

    def covers_any_scope(self) -> bool:
        """Whether `per` and `reset` can only weaken it."""
        return False

    def needs(self) -> Selector | None:
        """What every passing trace must hold. Its machine's cell is false until then."""
        return None

    def bans(self) -> tuple[Cell, Selector] | None:
        """A cell that its machine never leaves, and what would then break it."""
        return None


def tool_of(event: Event) -> Quoted:
    return Quoted(event.name or "(no name)", ("name",))
