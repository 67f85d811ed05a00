"""One log as a series of JSON values, whether it is a document or has one on each line."""

import codecs
import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO

from traceguard.adapters.builder import Builder
from traceguard.adapters.documents import LogError, line_of, parse_documents
from traceguard.core.values import Json
from traceguard.trace.files import open_binary
from traceguard.trace.lines import BadLine, Fault, Row, as_row, read_rows

MAX_DOCUMENT_BYTES = 512 * 1024 * 1024
_HEAD = 1000
"""How many values may come before the first that shows the format."""


class Log:
    """It can be read once, through `rows` or `values`; `head` may be looked at first."""

    def __init__(
        self,
        rows: Iterable[Row],
        path: str | None,
        record_lists: Collection[str],
        error_prefixes: tuple[str, ...] = (),
    ) -> None:
        self.path = path
        """None for standard input and for data in memory, which can refer to no file."""
        self._record_lists, self._error_prefixes = record_lists, error_prefixes
        self._unread, self._seen = iter(rows), list[Row]()

    def builder(self, run_id: Json = None, metadata: Json = None) -> Builder:
        return Builder(self._error_prefixes, run_id, metadata)

    def head(self) -> Iterator[Json]:
        """The first values, read only as far as they are asked for."""
        if (items := self._only_list()) is not None:
            yield from items
            return
        for index in range(_HEAD):
            self._read_ahead(index + 1)
            if index < len(self._seen):
                yield _value(self._seen[index][1])

    def rows(self) -> Iterator[Row]:
        """A log that is one list stands for that list's items."""
        items, seen = self._only_list(), self._seen
        self._seen = []
        if items is None:
            return chain(_drained(seen), self._unread)
        return (as_row(_first_line(item, seen[0][0]), item) for item in items)

    def values(self) -> Iterator[tuple[int, Json]]:
        """Each with its line. A line that cannot be parsed comes as a BadLine."""
        return ((line, _value(row)) for line, row in self.rows())

    @contextmanager
    def open(self, path: str) -> Iterator["Log"]:
        """Another file of the same run. Raises OSError or LogError."""
        with open_binary(path) as stream:
            rows = parse_rows(stream, self._record_lists)
            yield Log(rows, path, self._record_lists, self._error_prefixes)

    def _read_ahead(self, count: int) -> None:
        self._seen += islice(self._unread, max(0, count - len(self._seen)))

    def _only_list(self) -> list[Json] | None:
        self._read_ahead(2)  # to see whether there is a second value
        value = _value(self._seen[0][1]) if len(self._seen) == 1 else None
        return value if isinstance(value, list) else None


def _value(row: dict[str, Json] | BadLine) -> Json:
    return row.value if isinstance(row, BadLine) and row.fault is Fault.NOT_OBJECT else row


def _drained(rows: list[Row]) -> Iterator[Row]:
    """Lets go of each row as it is read, since one may be a whole document."""
    rows.reverse()
    while rows:
        yield rows.pop()


def _first_line(item: Json, default: int) -> int:
    return line_of(item[0] if isinstance(item, list) and item else item, default)


def parse_rows(stream: IO[bytes], record_lists: Collection[str]) -> Iterable[Row]:
    """If the first line is whole, the rest are streamed. Anything else is parsed in one piece."""
    first = _within_limit(stream.readline(MAX_DOCUMENT_BYTES + 1))
    try:
        rows = _parse(first, ())
    except LogError:
        rows = []
    if len(rows) == 1:
        return chain(rows, read_rows(stream, first=2))
    data = _within_limit(first + stream.read(MAX_DOCUMENT_BYTES + 1 - len(first)))
    try:
        return _parse(data, record_lists)
    except LogError:
        if not _is_line_based(data):
            raise
    return read_rows(io.BytesIO(data))


def _within_limit(data: bytes) -> bytes:
    if len(data) > MAX_DOCUMENT_BYTES:
        raise LogError("it is one document, and larger than the limit of 512 MiB")
    return data


def _parse(data: bytes, record_lists: Collection[str]) -> list[Row]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        if data.startswith(b"\x1f\x8b"):
            raise LogError("it is gzip data, so its name must end in .gz") from None
        raise LogError("it is not UTF-8; save the file as UTF-8") from None
    return [as_row(line, value) for line, value in parse_documents(text, record_lists)]


def _is_line_based(data: bytes) -> bool:
    """Whether a file whose first line is blank or damaged goes on with an object on each line."""
    words = data.removeprefix(codecs.BOM_UTF8)[:1000].split()
    if words and words[0] in (b"[", b"{"):  # how an indented document starts
        return False
    rows = islice(read_rows(io.BytesIO(data)), 1, 20)
    return any(isinstance(row, dict) for _, row in rows)
