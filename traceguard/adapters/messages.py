"""Message lists: finding the runs in a file, and what every kind of chat message has in common."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from traceguard.adapters.builder import Builder, Origin
from traceguard.adapters.documents import LogError, line_of
from traceguard.adapters.log import Log
from traceguard.adapters.payloads import block_text, member, objects
from traceguard.core.values import Json
from traceguard.trace.lines import BadLine, Row

RECORD_LISTS = ("messages", "traj", "input", "items", "output", "choices")
Message = dict[str, Json]
_BATCH = 100


class Chat:
    """One message list, as far as it has been read."""

    def __init__(self, out: Builder) -> None:
        self.out = out
        self.agent: Json = None
        """Who speaks, unless a message names another."""
        self.crashed = False
        self.previous: Message = {}


class MessageFormat(NamedTuple):
    title: str
    marks: Callable[[Message], bool]
    """Whether a message has something that only this format has."""
    read: Callable[[Chat, int, Message], None]
    """Takes such a message, with its line."""


Reader = Callable[[Chat, int, Message], None]


def messages_in(value: Json) -> list[Json] | None:
    """The messages of a run, if the value is a bare list or a wrapper around one."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict) or "role" in value or "call_id" in value:
        return None
    whole, *parts = (
        [value[key] for key in keys if isinstance(value.get(key), list)]
        for keys in (("messages", "traj"), ("input", "items"))
    )
    if not (lists := whole[:1] or parts[0]):
        return None
    if isinstance(value.get("input"), str) and not whole:
        lists.insert(0, [{"role": "user", "content": value["input"]}])
    # A request that was saved with its response.
    replies = [choice.get("message") for choice in objects(value.get("choices"))[:1]]
    output = objects(value.get("output")) if not whole else []
    return [*chain(*lists), *objects(replies), *output]


def is_plain(message: Message) -> bool:
    return isinstance(message.get("role"), str) and "content" in message


def message_runs(
    log: Log, read: Reader, is_message: Callable[[Message], bool]
) -> Iterator[Iterable[Row]]:
    """A run for each list or wrapper; or, if the file is itself a series of messages, that one."""
    for value in log.head():
        if isinstance(value, dict) and is_message(value):
            yield _run(log, log.values(), None, read)
            return
        if messages_in(value) is not None:
            break
    for line, value in log.values():
        yield _listed_run(log, line, value, read)


def _listed_run(log: Log, line: int, value: Json, read: Reader) -> Iterator[Row]:
    if isinstance(value, BadLine):
        raise LogError(str(value))
    if (messages := messages_in(value)) is None:
        raise LogError(f"line {line} holds no list of messages")
    numbered = ((line_of(message, line), message) for message in messages)
    yield from _run(log, numbered, member(value, "metadata"), read)


def _run(
    log: Log, messages: Iterable[tuple[int, Json]], metadata: Json, read: Reader
) -> Iterator[Row]:
    chat = Chat(log.builder(metadata=metadata))
    for line, message in messages:
        if isinstance(message, BadLine):
            chat.out.damaged(message)
        elif isinstance(message, dict) and (is_plain(message) or messages_in(message) is None):
            read(chat, line, message)
            chat.previous = message
        else:
            chat.out.gap(Origin(line), "an entry of the list is no message, and may hide a call")
        if len(chat.out.ready) > _BATCH:
            yield from chat.out.take()
    yield from chat.out.end(chat.crashed, may_answer=True)


def read_plain(chat: Chat, line: int, message: Message) -> None:
    """A message of text alone, which looks the same in several formats."""
    role, content = message.get("role"), message.get("content")
    if role == "user":
        chat.out.user(Origin(line), text_in(chat.out, Origin(line), content))
    elif role == "assistant":
        at = Origin(line, agent=message.get("name") or chat.agent)
        chat.out.assistant(at, text_in(chat.out, at, content or message.get("refusal")))
    if role in ("user", "assistant", "system", "developer"):
        message = {key: value for key, value in message.items() if key != "content"}
    chat.out.unknown(Origin(line), message)


def text_in(out: Builder, at: Origin, content: Json) -> str:
    """A message's text. Its other blocks are of unknown kinds."""
    texts = []
    for block in content if isinstance(content, list) else [content]:
        text = block if isinstance(block, str) else block_text(block) or member(block, "refusal")
        if isinstance(text, str):
            texts.append(text)
        else:
            out.unknown(at, block)
    return "\n".join(texts)
