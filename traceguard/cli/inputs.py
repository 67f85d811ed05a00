"""Opening the files that commands are given, with errors that name the file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from traceguard.cli.arguments import UsageError
from traceguard.cli.output import Refusal, complain
from traceguard.core.redaction import shown_path
from traceguard.trace.files import STANDARD_INPUT, TRACE_SUFFIXES, failure_reason, open_argument
from traceguard.trace.lines import Row
from traceguard.trace.reading import UnusableTraceError


@contextmanager
def trace_or_refusal(path: str) -> Iterator[Iterator[Row]]:
    try:
        with open_argument(path) as rows:
            yield rows
    except (OSError, UnusableTraceError) as error:
        raise Refusal(f"{shown_path(path)}: {failure_reason(error)}") from None


def note_on(path: str, note: str | None) -> None:
    if note:
        complain(f"{shown_path(path)}: {note}")


def refuse_trace(path: str, expected: str) -> None:
    """Read as YAML, a trace would give a baffling error."""
    if path.endswith(TRACE_SUFFIXES):
        raise UsageError(f"{path} looks like a trace, but {expected} belongs there")


def refuse_second_stdin(paths: Sequence[str]) -> None:
    if paths.count(STANDARD_INPUT) > 1:
        raise UsageError("standard input can be read only once")


def jobs_for(paths: Sequence[str], jobs: int) -> int:
    """A worker cannot read this process's standard input."""
    return 1 if STANDARD_INPUT in paths else jobs
