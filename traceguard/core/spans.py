"""Positions in a source file. Lines and columns start at 1; line 0 means no position."""

from typing import NamedTuple

from attrs import frozen


@frozen(order=True)
class Span:
    line: int
    column: int
    end_line: int
    end_column: int
    """One past the last character."""


NOWHERE = Span(0, 0, 0, 0)


class Source(NamedTuple):
    """Where a rule was written."""

    file: str | None
    line: int
    column: int
