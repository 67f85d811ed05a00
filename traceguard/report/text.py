"""The text report: one line per violation."""

from collections.abc import Iterable, Sequence

from traceguard.core.redaction import shown_path
from traceguard.report.document import MaskedViolation, TraceReport

RED, GREEN, YELLOW = "31", "32", "33"


def paint(text: str, colour: str, enabled: bool) -> str:
    return f"\x1b[{colour}m{text}\x1b[0m" if enabled else text


def as_text(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def entry_line(entry: MaskedViolation, colour: bool) -> str:
    code = paint(entry.code, YELLOW if entry.advisory else RED, colour)
    return code + str(entry).removeprefix(entry.code)


def render(reports: Sequence[TraceReport], name_paths: bool, colour: bool) -> str:
    return as_text(
        (f"{shown_path(report.label)}: " if name_paths or report.run else "")
        + entry_line(entry, colour)
        for report in reports
        for entry in report.entries
    )


def render_slices(entries: Iterable[tuple[str, MaskedViolation]], colour: bool) -> str:
    """Each entry comes with its run's label, or with none."""
    return as_text(
        line
        for label, entry in entries
        for line in (
            (label and f"{shown_path(label)}: ") + entry_line(entry, colour),
            *entry.slice_lines(),
        )
    )
