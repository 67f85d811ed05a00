"""The prover's view of a predicate: a finite machine. A *cell* is its state for one `per` key."""

from collections.abc import Hashable
from typing import Any, Final, TypeAlias

BROKEN: Final = "broken"
Cell: TypeAlias = Any
Move: TypeAlias = tuple[Hashable, Hashable, Hashable]
"""The keys for which an event makes one rule judge, reset and record; None where it does not."""


class Machine:
    """`counts` says whether a violation that is reported on this event would count."""

    start: Cell = False
    is_timed = False
    """It moves on every event, not only on those that match."""

    def __init__(self, predicate: Any) -> None:
        self.predicate = predicate

    def step(self, cell: Cell, move: Move, counts: bool) -> Cell:
        judges, resets, records = (key is not None for key in move)
        cell = self.tick(cell)
        if judges and cell is not BROKEN:
            cell = self.judge(cell, counts)
        if resets and cell is not BROKEN:
            cell = BROKEN if self.is_open(cell) else self.start
        return self.record(cell, counts) if records and cell is not BROKEN else cell

    def tick(self, cell: Cell) -> Cell:
        return cell

    def judge(self, cell: Cell, counts: bool) -> Cell:
        return cell

    def record(self, cell: Cell, counts: bool) -> Cell:
        return True

    def is_open(self, cell: Cell) -> bool:
        """Whether stopping here breaks the rule."""
        return False

    def is_unbreakable(self, cell: Cell) -> bool:
        return False

    # The last two only steer the search; a poor estimate cannot make an answer wrong.

    def events_to_break(self, cell: Cell) -> float:
        return 0 if self.is_open(cell) else 1

    def events_to_keep(self, cell: Cell) -> float:
        return self.is_open(cell)
