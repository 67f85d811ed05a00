"""Telling apart the sessions in a line-based log, so that one's approval covers no other's call."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Protocol, TypeAlias

from traceguard.adapters.documents import LogError
from traceguard.adapters.log import Log
from traceguard.core.values import Json
from traceguard.trace.files import open_binary
from traceguard.trace.lines import MAX_LINE_BYTES, Row

Batches: TypeAlias = Iterator[list[Row]]
"""Events, some at a time: passing them up through generators one by one is slow."""
BATCH = 100
_HELD_OF_A_PIPE = 20_000


class Sessions(Protocol):
    """Follows one pass over a log."""

    def may_be_several(self, lines: bytes) -> bool:
        """Takes the file piece by piece. A quick look that spares most logs a second parsing."""

    def run_of(self, record: dict[str, Json]) -> int:
        """Numbered from 0, in order of appearance."""


def session_runs(
    log: Log, sessions: Sessions, read: Callable[[Iterable[Row], int], Batches]
) -> Iterator[Iterable[Row]]:
    """`read` takes a run's rows and its number. A lone run streams; several are held in memory."""
    rows = log.rows()
    if log.path is not None and os.path.isfile(log.path):
        is_one = not _holds_several(log, log.path, type(sessions)())
        runs: list[Iterable[Row]] = [rows] if is_one else _grouped(rows, sessions)
    elif len(start := list(islice(rows, _HELD_OF_A_PIPE))) < _HELD_OF_A_PIPE:
        runs = _grouped(start, sessions)
    else:  # runs are numbered before they are read, and a pipe cannot be read twice
        runs = [_only_run(chain(start, rows), sessions)]
    return (unbatched(read(run, number)) for number, run in enumerate(runs))


def unbatched(batches: Batches) -> Iterator[Row]:
    return chain.from_iterable(_within_stack(batches))


def _within_stack(batches: Batches) -> Batches:
    try:
        yield from batches
    except RecursionError:
        raise LogError("it nests too deeply") from None


def _holds_several(log: Log, path: str, sessions: Sessions) -> bool:
    if not any(map(sessions.may_be_several, _pieces(path))):
        return False
    with suppress(OSError, LogError), log.open(path) as again:
        return any(sessions.run_of(row) for _, row in again.rows() if isinstance(row, dict))
    return True


def _pieces(path: str) -> Iterator[bytes]:
    # What cannot be read is reported by the pass that follows.
    with suppress(OSError), open_binary(path) as stream:
        while lines := stream.read(1 << 16) + stream.readline(MAX_LINE_BYTES):
            yield lines


def _only_run(rows: Iterable[Row], sessions: Sessions) -> Iterable[Row]:
    for row in rows:
        if isinstance(row[1], dict) and sessions.run_of(row[1]):
            raise LogError(f"another session starts at line {row[0]}; read this log from a file")
        yield row


def _grouped(rows: Iterable[Row], sessions: Sessions) -> list[Iterable[Row]]:
    runs: dict[int, list[Row]] = defaultdict(list)
    number = 0
    for row in rows:
        if isinstance(row[1], dict):
            number = sessions.run_of(row[1])
        runs[number].append(row)
    return list(runs.values()) or [[]]
