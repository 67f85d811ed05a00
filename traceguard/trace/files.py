"""Finding the trace files that an argument stands for, and opening one."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from traceguard.core.redaction import shown
from traceguard.trace.lines import Row, open_binary, read_rows

STANDARD_INPUT = "-"
TRACE_SUFFIXES = (".jsonl", ".ndjson")


class NoTraceFiles(FileNotFoundError):
    """A directory that holds no trace."""


def trace_files(path: str) -> list[str]:
    """A directory's traces at any depth, sorted; anything else stands for itself."""
    if path == STANDARD_INPUT or not os.path.isdir(path):
        return [path]
    if found := sorted(_walk(path, ())):
        return found
    raise NoTraceFiles(errno.ENOENT, "no *.jsonl or *.ndjson file in this directory", path)


def _walk(directory: str, above: tuple[str, ...]) -> Iterator[str]:
    # Links are followed and errors raised: a folder passed over in silence would be a false pass.
    real = os.path.realpath(directory)
    if real in above:
        return
    for entry in list(os.scandir(directory)):
        if entry.is_dir():
            yield from _walk(entry.path, (*above, real))
        elif entry.name.lower().endswith(TRACE_SUFFIXES):
            yield entry.path


@contextmanager
def open_argument(path: str) -> Iterator[Iterator[Row]]:
    if path != STANDARD_INPUT:
        with open_binary(path) as stream:
            yield read_rows(stream)
    elif sys.stdin is None:
        raise OSError("standard input is closed")
    else:
        yield read_rows(sys.stdin.buffer)


def failure_reason(error: Exception) -> str:
    """Why a file could not be used, without its path."""
    return shown(getattr(error, "strerror", None) or str(error), 400)
