"""From bytes to one JSON object per line, or to the reason why a line is not one."""

import codecs
import enum
import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple, TypeAlias

from traceguard.core.values import Json, describe_kind, nests_deeper

MAX_LINE_BYTES = 64 * 1024 * 1024
# Python's own limit varies with its version and the stack in use; a verdict must not.
MAX_DEPTH = 800

_READ_SIZE = MAX_LINE_BYTES + len(codecs.BOM_UTF8) + len(b"\r\n")
_LINE_ENDS = ("\n", "\r\n", "")
_TOO_DEEP = f"line nests deeper than the limit of {MAX_DEPTH} levels"
_ONE_PER_LINE = "write one JSON object per line"


class Fault(enum.Enum):
    NOT_JSON = enum.auto()
    NOT_OBJECT = enum.auto()
    PAST_LIMIT = enum.auto()
    NOT_UTF8 = enum.auto()


class BadLine(NamedTuple):
    line: int
    fault: Fault
    reason: str
    value: Json = None
    """What the line held, if it was JSON."""

    def __str__(self) -> str:
        return f"line {self.line} {self.reason.removeprefix('line ')}"


Row: TypeAlias = tuple[int, dict[str, Json] | BadLine]


def read_rows(stream: IO[bytes], first: int = 1) -> Iterator[Row]:
    """Each non-blank line, with its number."""
    # The scanner behind raw_decode: the Python wrappers around it cost a quarter of the parse.
    decoder: Any = json.JSONDecoder()
    scan = decoder.scan_once
    first_bad = True
    for number, raw in enumerate(iter(partial(stream.readline, _READ_SIZE), b""), first):
        # A line this short cannot be past a limit, and nearly always holds one clean object.
        if len(raw) < 2 * MAX_DEPTH or _is_within_limits(raw):
            try:
                text = raw.decode()
                value, end = scan(text, 0)
            except (ValueError, StopIteration, RecursionError):
                pass
            else:
                if type(value) is dict and text[end:] in _LINE_ENDS:
                    yield number, value
                    continue
        if len(raw) == _READ_SIZE:
            _skip_rest_of_line(raw, stream)
        if (row := _read_carefully(number, raw, first_bad)) is not None:
            first_bad = first_bad and isinstance(row, dict)
            yield number, row


def rows_of(items: Iterable[object]) -> Iterator[Row]:
    """Events that are already parsed; a position stands in for a line."""
    for number, item in enumerate(items, 1):
        yield as_row(number, item)


def as_row(line: int, value: object) -> Row:
    return line, value if isinstance(value, dict) else _not_an_object(line, value, False)


def _is_within_limits(raw: bytes) -> bool:
    return len(raw) <= MAX_LINE_BYTES and raw.count(b"[") + raw.count(b"{") <= MAX_DEPTH


def _skip_rest_of_line(piece: bytes, stream: IO[bytes]) -> None:
    while piece and not piece.endswith(b"\n"):
        piece = stream.readline(1024 * 1024)


def _read_carefully(number: int, raw: bytes, first_bad: bool) -> dict[str, Json] | BadLine | None:
    cut_short = len(raw) == _READ_SIZE and not raw.endswith(b"\n")
    if number == 1:
        raw = raw.removeprefix(codecs.BOM_UTF8)
    raw = raw.removesuffix(b"\n").removesuffix(b"\r")
    if cut_short or len(raw) > MAX_LINE_BYTES:
        return BadLine(number, Fault.PAST_LIMIT, "line is longer than the limit of 64 MiB")
    try:
        text = raw.decode()
        if not text.strip():
            return None
        value = json.JSONDecoder().decode(text)
    except UnicodeDecodeError:
        return BadLine(number, Fault.NOT_UTF8, "line is not UTF-8; save the file as UTF-8")
    except json.JSONDecodeError as error:
        return BadLine(number, Fault.NOT_JSON, "line is not JSON" + _cause(error, first_bad))
    except RecursionError:
        return BadLine(number, Fault.PAST_LIMIT, _TOO_DEEP)
    except ValueError:
        return BadLine(number, Fault.PAST_LIMIT, "line holds an integer of over 4,300 digits")
    if nests_deeper(value, MAX_DEPTH):
        return BadLine(number, Fault.PAST_LIMIT, _TOO_DEEP)
    return value if isinstance(value, dict) else _not_an_object(number, value, first_bad)


def _not_an_object(number: int, value: Json, first_bad: bool) -> BadLine:
    reason = f"line holds {describe_kind(value)}, not an object"
    if first_bad and isinstance(value, list):
        reason += f"; if the file is one JSON array of events, {_ONE_PER_LINE} instead"
    return BadLine(number, Fault.NOT_OBJECT, reason, value)


def _cause(error: json.JSONDecodeError, first_bad: bool) -> str:
    """Our own words, since json's differ between versions. Never quotes the line."""
    text = error.doc.strip()
    if "\0" in text:
        return ": it holds NUL bytes, as UTF-16 does; save the file as UTF-8"
    if text.startswith("\ufeff"):
        return ": it starts with a byte-order mark, as when two files are joined"
    if first_bad and (text == "[" or text.startswith(("[{", "[ {"))):
        return f": the file looks like one JSON array; {_ONE_PER_LINE} instead"
    if first_bad and (text == "{" or (text.startswith('{"') and _is_left_open(text))):
        return f": it looks like the start of a pretty-printed event; {_ONE_PER_LINE}"
    if text.startswith("{'"):
        return ": it looks like a printed Python dict; write it with json.dumps"
    if text.startswith("{") and error.msg == "Extra data":
        if "\r" in text:
            return ": lines end with CR alone; save the file with LF or CRLF line ends"
        return f": more text follows the object, from column {error.colno}; {_ONE_PER_LINE}"
    if text.startswith("{") and not text.endswith("}"):
        return ": it looks like an event that was cut short"
    return ""


def _is_left_open(text: str) -> bool:
    return text.endswith((",", "{")) and not text.endswith("},")
