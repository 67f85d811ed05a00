"""Telling a log's format by its shape, and reading its runs."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO

from traceguard.adapters import messages
from traceguard.adapters.documents import LogError
from traceguard.adapters.formats import Format
from traceguard.adapters.log import Log, parse_rows
from traceguard.adapters.messages import Chat, Message, MessageFormat
from traceguard.adapters.payloads import objects
from traceguard.adapters.registry import FORMATS
from traceguard.core.values import Json
from traceguard.core.vocabulary import EVENT_TYPES
from traceguard.trace.lines import BadLine, Row
from traceguard.trace.runs import Run
from traceguard.trace.steps import is_step

AUTO = "auto"
NAMES = (AUTO, *FORMATS)
_OWN_RECORDS = {name: each for name, each in FORMATS.items() if isinstance(each, Format)}
_CHATS = {name: each for name, each in FORMATS.items() if isinstance(each, MessageFormat)}
RECORD_LISTS = frozenset(messages.RECORD_LISTS).union(
    *(each.record_lists for each in _OWN_RECORDS.values())
)
_TRACE, _PLAIN_CHAT = "trace", "plain chat"


def open_log(stream: IO[bytes], path: str | None, error_prefixes: tuple[str, ...] = ()) -> Log:
    return Log(parse_rows(stream, RECORD_LISTS), path, RECORD_LISTS, error_prefixes)


def read_runs(log: Log, name: str) -> Iterator[Run]:
    """Each run must be read before the next but one is asked for. Raises LogError."""
    found = _detect(log)
    if found is None:
        raise _unrecognised(log, name)
    if name not in (AUTO, found) and not (found == _PLAIN_CHAT and name in _CHATS):
        raise _wrong_format(found, name)
    if found == _TRACE:
        return iter([Run(log.rows())])
    if found in _OWN_RECORDS:
        return _numbered(_OWN_RECORDS[found].runs(log))
    return _numbered(messages.message_runs(log, partial(_read_message, name), _is_message))


def format_of(log: Log) -> tuple[str, str] | None:
    """The name and the title of the format that fits, unless that is one of our own."""
    found = _detect(log)
    name = "openai" if found == _PLAIN_CHAT else found
    return (name, FORMATS[name].title) if name in FORMATS else None


def referred_files(log: Log) -> Iterable[str]:
    found = _OWN_RECORDS.get(_detect(log) or "")
    return found.refers_to(log) if found and found.refers_to else ()


def may_refer(name: str) -> bool:
    return name == AUTO or (name in _OWN_RECORDS and _OWN_RECORDS[name].refers_to is not None)


def _detect(log: Log) -> str | None:
    """Text alone fits several chat formats, so the first tool message decides among them."""
    found = None
    for value in log.head():
        if isinstance(value, dict):
            if _is_event(value):
                return _TRACE
            for own, each in _OWN_RECORDS.items():
                if each.recognises(value):
                    return own
        for message in objects(messages.messages_in(value) or [value]):
            if name := _chat_format(message):
                return name
            if messages.is_plain(message):
                found = _PLAIN_CHAT
    return found


def _is_event(value: dict[str, Json]) -> bool:
    # Other formats have records of type `error`, or `user_message`, too.
    kind = value.get("type")
    is_ours = kind in ("run_start", "tool_call") or "seq" in value or "run_id" in value
    return (kind in EVENT_TYPES and is_ours) or is_step(value)


def _chat_format(message: Message) -> str | None:
    return next((name for name, each in _CHATS.items() if each.marks(message)), None)


def _is_message(value: Message) -> bool:
    return messages.is_plain(value) or _chat_format(value) is not None


def _read_message(asked: str, chat: Chat, line: int, message: Message) -> None:
    found = _chat_format(message)
    if found is None:
        messages.read_plain(chat, line, message)
    elif asked in (AUTO, found):
        _CHATS[found].read(chat, line, message)
    else:
        raise _wrong_format(found, asked)


def _numbered(runs: Iterator[Iterable[Row]]) -> Iterator[Run]:
    run, number = next(runs, None), 1
    if run is None:
        raise LogError("it holds no agent's run")
    while run is not None:
        following = next(runs, None)
        is_alone = number == 1 and following is None
        yield Run(run, None if is_alone else number, from_log=True)
        run, number = following, number + 1


def _wrong_format(found: str, asked: str) -> LogError:
    if found == _TRACE:
        return LogError(f"it looks like a TraceGuard trace, not '{asked}'; use --from auto")
    name = "openai" if found == _PLAIN_CHAT else found
    return LogError(f"it looks like {FORMATS[name].title}, not '{asked}'; use --from {name}")


def _unrecognised(log: Log, asked: str) -> LogError:
    values = list(log.head())
    if bad := next((value for value in values if isinstance(value, BadLine)), None):
        return LogError(str(bad))
    if not values:
        return LogError("it is empty")
    expected = "a log in any known format" if asked == AUTO else FORMATS[asked].title
    return LogError(f"it is JSON, but not {expected}")
