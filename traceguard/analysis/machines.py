"""Each rule as a small machine over letters. A *cell* is its state for one `per` key."""

from collections.abc import Hashable
from typing import Any, Final

from traceguard.analysis.alphabet import Move
from traceguard.ir import nodes

BROKEN: Final = "broken"
REVERSED: Final = "reversed"
"""The cell of an order whose second tool has come first."""
NO_MOVE: Final[Move] = (None, None, None)
Cell = Any


class Machine:
    start: Cell = False
    is_timed = False
    """It moves on every event, not only on those that match."""

    def __init__(self, predicate: Any) -> None:
        self.predicate = predicate

    def step(self, cell: Cell, move: Move, focus: bool) -> Cell:
        """Judge, reset, record. A violation counts only if its culprit is in focus."""
        judges, resets, records = (key is not None for key in move)
        cell = self.tick(cell)
        if judges and cell is not BROKEN:
            cell = self.judge(cell, focus)
        if resets and cell is not BROKEN:
            cell = BROKEN if self.is_open(cell) else self.start
        return self.record(cell, focus) if records and cell is not BROKEN else cell

    def tick(self, cell: Cell) -> Cell:
        return cell

    def judge(self, cell: Cell, focus: bool) -> Cell:
        return cell

    def record(self, cell: Cell, focus: bool) -> Cell:
        return True

    def is_open(self, cell: Cell) -> bool:
        """Whether stopping here breaks the rule."""
        return False

    def is_unbreakable(self, cell: Cell) -> bool:
        return False

    # The last two only steer the search; a poor estimate cannot make an answer wrong.

    def distance(self, cell: Cell) -> float:
        """About how many more events it takes to break the rule."""
        return 0 if self.is_open(cell) else 1

    def debt(self, cell: Cell) -> float:
        """About how much is in the way of keeping it."""
        return self.is_open(cell)


class _Before(Machine):
    def judge(self, cell: Cell, focus: bool) -> Cell:
        return BROKEN if focus and not cell else cell

    def distance(self, cell: Cell) -> float:
        return 2 if cell else 1


class _After(Machine):
    def judge(self, cell: Cell, focus: bool) -> Cell:
        return False

    def record(self, cell: Cell, focus: bool) -> Cell:
        return cell or focus

    def is_open(self, cell: Cell) -> bool:
        return bool(cell)


class _NeverAfter(Machine):
    def judge(self, cell: Cell, focus: bool) -> Cell:
        return BROKEN if focus and cell else cell

    def distance(self, cell: Cell) -> float:
        return 1 if cell else 2

    def debt(self, cell: Cell) -> float:
        return 0.5 if cell else 0


class _MaxCount(Machine):
    start = 0

    def record(self, cell: Cell, focus: bool) -> Cell:
        most = self.predicate.max
        return BROKEN if focus and cell == most else min(cell, most) + 1

    def distance(self, cell: Cell) -> float:
        return int(self.predicate.max + 1 - cell)


class _Within(Machine):
    """The cell holds each open start's age, oldest first, and whether it is in focus."""

    start = ()
    is_timed = True

    def tick(self, cell: Cell) -> Cell:
        if cell and cell[0][0] == self.predicate.window:
            if cell[0][1]:
                return BROKEN
            cell = cell[1:]
        return tuple((age + 1, focus) for age, focus in cell)

    def judge(self, cell: Cell, focus: bool) -> Cell:
        return cell[1:]

    def record(self, cell: Cell, focus: bool) -> Cell:
        return (*cell, (0, focus))

    def is_open(self, cell: Cell) -> bool:
        return any(focus for _, focus in cell)

    def distance(self, cell: Cell) -> float:
        return int(self.predicate.window + 1 - (cell[0][0] if cell else -1))

    def debt(self, cell: Cell) -> float:
        return len(cell)


class _Required(Machine):
    def is_open(self, cell: Cell) -> bool:
        return not cell

    def is_unbreakable(self, cell: Cell) -> bool:
        return bool(cell)


class _Forbidden(Machine):
    def judge(self, cell: Cell, focus: bool) -> Cell:
        return BROKEN if focus else cell

    def record(self, cell: Cell, focus: bool) -> Cell:
        return cell


class _Order(Machine):
    start = "neither"

    def judge(self, cell: Cell, focus: bool) -> Cell:
        return cell if cell != self.start else REVERSED if focus else "safe"

    def record(self, cell: Cell, focus: bool) -> Cell:
        return BROKEN if cell == REVERSED else "safe"

    def is_unbreakable(self, cell: Cell) -> bool:
        return bool(cell == "safe")

    def distance(self, cell: Cell) -> float:
        return 1 if cell == REVERSED else 2


class _PerKey(Machine):
    """Another machine, run for each key. The cell is the set of keys and cells not at start."""

    start = frozenset[tuple[Hashable, Cell]]()

    def __init__(self, inner: Machine) -> None:
        self._inner, self.is_timed = inner, inner.is_timed

    def step(self, cell: Cell, move: Move, focus: bool) -> Cell:
        inner, (judged, reset, recorded) = self._inner, move
        cells = {key: inner.start for key in (judged, recorded) if key is not None} | dict(cell)
        for key, before in cells.items():
            own = (
                key if key == judged else None,
                key if reset in (key, ()) else None,
                key if key == recorded else None,
            )
            cells[key] = inner.step(before, own, focus)
            if cells[key] is BROKEN:
                return BROKEN
        return frozenset(item for item in cells.items() if item[1] != inner.start)

    def is_open(self, cell: Cell) -> bool:
        return any(self._inner.is_open(each) for _, each in cell)

    def distance(self, cell: Cell) -> float:
        return min(map(self._inner.distance, [self._inner.start, *dict(cell).values()]))

    def debt(self, cell: Cell) -> float:
        return sum(self._inner.debt(each) for _, each in cell)


_MACHINES: dict[type, type[Machine]] = {
    nodes.Before: _Before,
    nodes.After: _After,
    nodes.NeverAfter: _NeverAfter,
    nodes.MaxCount: _MaxCount,
    nodes.CallBudget: _MaxCount,
    nodes.WithinEvents: _Within,
    nodes.Required: _Required,
    nodes.Forbidden: _Forbidden,
    nodes.NoSideEffect: _Forbidden,
    nodes.Order: _Order,
}


def machine_for(rule: nodes.Rule, is_target: bool) -> Machine:
    # Letters carry no ancestry. Keeping a causal rule takes at least file order, and any `later`
    # may break one: each errs on the side that keeps proofs sound.
    kind = _Forbidden if rule.causal and is_target else _MACHINES[type(rule.predicate)]
    return _PerKey(kind(rule.predicate)) if rule.per else kind(rule.predicate)
