"""One run's rows, wherever they come from."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from traceguard.trace.lines import Row


class UnusableTraceError(ValueError):
    """Rules cannot be judged on this input, and it must not pass for want of events."""


class Run(NamedTuple):
    rows: Iterable[Row]
    number: int | None = None
    """From 1, if its file holds several."""
    from_log: bool = False
    """An adapter made the rows. Their lines are in no order, and each bad one is a lost record."""
    allow_gaps: bool = False
    diagnose: Callable[[], str | None] | None = None
    """Says what else the file is, once it has proved to be no trace."""


def run_label(path: str, number: int | None) -> str:
    return path if number is None else f"{path}#{number}"
