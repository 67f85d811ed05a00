"""The state that a predicate keeps while a run goes by. It knows nothing of `per` or `reset`."""

import copy
import enum
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, Self, TypeAlias, TypeVar

from traceguard.language.conditions.base import Undecided
from traceguard.trace.events import Event

T = TypeVar("T")


class Standing(enum.Enum):
    FINAL = "it goes into the report as it is"
    EARLY = "it is certain, and closing will give it again with its total"
    REPEAT = "the event breaks the rule too, but the report names only the first that did"


class Breach(NamedTuple):
    culprit: Event | None
    """None: the trace as a whole."""
    evidence: Sequence[tuple[str, Event]]
    """Roles and events, in file order."""
    observed: int = 0
    reset: Event | None = None
    """The reset that cut an obligation short, or else the last one before the culprit."""
    undecided: Undecided | None = None
    standing: Standing = Standing.FINAL


Breaches: TypeAlias = Sequence[Breach] | None


class Monitor(ABC):
    """It replaces its attributes and never changes them in place, unless it overrides `fork`."""

    settled = False
    """No later event can change the outcome."""

    @abstractmethod
    def update(self, role: str, event: Event) -> Breaches:
        """Called when the event matches the selector of this role."""

    @abstractmethod
    def close(self) -> Sequence[Breach]:
        """What a reset, or the end of the run, would now add. It changes nothing."""

    @property
    def idle(self) -> bool:
        """It remembers nothing, so it may be dropped."""
        return False

    def fork(self) -> Self:
        """A copy to try one event on, at a cost that does not grow with the run."""
        return copy.copy(self)


class Backlog(Generic[T]):
    """A queue whose changes are new values, in constant time.

    Versions share one list, so after `plus` only the result and its ancestors may be used.
    """

    __slots__ = ("_end", "_items", "_start")

    def __init__(self, items: list[T] | None = None, start: int = 0, end: int = 0) -> None:
        self._items, self._start, self._end = items or [], start, end

    def __len__(self) -> int:
        return self._end - self._start

    def __iter__(self) -> Iterator[T]:
        return map(self._items.__getitem__, range(self._start, self._end))

    def plus(self, item: T) -> "Backlog[T]":
        self._items[self._end :] = (item,)
        return Backlog(self._items, self._start, self._end + 1)

    def less_first(self, count: int) -> "Backlog[T]":
        start = self._start + count
        if 2 * start < self._end:
            return Backlog(self._items, start, self._end)
        return Backlog(self._items[start : self._end], 0, self._end - start)
