"""One pass over a trace: its events, and an account of whatever could not be used."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from traceguard.core.message import counted
from traceguard.core.values import Json
from traceguard.core.violation import Violation, in_print_order
from traceguard.trace.events import Event, StepEvent, read_events
from traceguard.trace.lines import BadLine, Fault, Row, open_binary, read_rows, rows_of
from traceguard.trace.structure import StructureCheck, bad_line_violation

Trace: TypeAlias = str | os.PathLike[str] | Iterable[dict[str, Json]]


class UnusableTraceError(ValueError):
    """Rules cannot be judged on this trace, and it must not pass for want of input."""


@contextmanager
def open_trace(trace: Trace) -> Iterator[Iterator[Row]]:
    if isinstance(trace, (str, os.PathLike)):
        with open_binary(trace) as stream:
            yield read_rows(stream)
    else:
        yield rows_of(trace)


class Reading:
    """Iterate over it once for the events, then ask what went wrong.

    `strict` runs the structural checks on the way. `tolerant` reads on past bytes that are
    not UTF-8, so that the gate still sees a forbidden act in a damaged file. `payloads` is
    for callers that will look at the `event` of a structural slice.
    """

    def __init__(
        self,
        rows: Iterable[Row],
        strict: bool = False,
        tolerant: bool = False,
        payloads: bool = False,
    ) -> None:
        self._rows = rows
        self._structure = StructureCheck(payloads) if strict else None
        self._tolerant = tolerant
        self._past_limit: list[Violation] = []
        self._unusable_row: str | None = None
        self._any_known = False
        self._skipped = 0
        self._first_skipped = ""
        self.first_bad_line: BadLine | None = None
        self.metadata: dict[str, Json] | None = None
        """That of the first run_start."""

    def __iter__(self) -> Iterator[Event]:
        feed = self._structure.feed if self._structure else None
        for event in read_events(self._rows, self._skip):
            if event.type is None:
                self._note_skipped(event.line, _why_unknown(event.data))
            elif self.metadata is None:
                self._observe(event)
            if feed:
                feed(event)
            yield event

    def violations(self) -> list[Violation]:
        """Without `strict`, only the lines past a limit: each may be a valid event."""
        return self._structure.finish() if self._structure else self._past_limit

    def why_unusable(self) -> str | None:
        if self._unusable_row or self._any_known or self._past_limit:
            return self._unusable_row
        return f"no event to check: {self._first_skipped or 'the trace is empty'}"

    def require_usable(self) -> None:
        if reason := self.why_unusable():
            raise UnusableTraceError(reason)

    def note(self) -> str | None:
        if not self._skipped:
            return None
        lines = counted(self._skipped, "line")
        return f"{lines} held no event of a known type; first, {self._first_skipped}"

    def _observe(self, event: Event) -> None:
        """Sees every event up to the first run_start, and so every row of a step log."""
        self._any_known = True
        if isinstance(event, StepEvent):
            self._unusable_row = self._unusable_row or _why_no_step(event)
        elif event.type == "run_start":
            metadata = event.data.get("metadata")
            self.metadata = metadata if isinstance(metadata, dict) else {}

    def _skip(self, bad: BadLine) -> None:
        if bad.fault is Fault.NOT_UTF8 and not self._tolerant:
            raise OSError(f"line {bad.line} is not UTF-8; save the file as UTF-8")
        self.first_bad_line = self.first_bad_line or bad
        if self._structure:
            self._structure.skip(bad)
        if bad.fault is Fault.PAST_LIMIT:
            self._past_limit.append(bad_line_violation(bad))
        else:
            self._note_skipped(bad.line, bad.reason.removeprefix("line "))

    def _note_skipped(self, line: int, reason: str) -> None:
        self._skipped += 1
        self._first_skipped = self._first_skipped or f"line {line} {reason}"


def check_structure(rows: Iterable[Row], payloads: bool = False) -> list[Violation]:
    reading = Reading(rows, strict=True, payloads=payloads)
    for _ in reading:
        pass
    return in_print_order(reading.violations())


def _why_unknown(data: dict[str, Json]) -> str:
    if "role" in data or "messages" in data:
        return "looks like a raw chat log; convert it with an adapter"
    if "resourceSpans" in data or "batches" in data:
        return "looks like an OpenTelemetry export; convert it with an adapter"
    return "has an unknown 'type'" if "type" in data else "has no 'type'"


def _why_no_step(event: StepEvent) -> str | None:
    if "type" in event.row:
        return f"line {event.line} has a 'type', but the file began as a step log"
    return None if event.name else f"line {event.line} of this step log has no 'name'"
