"""Turns OpenAI chat messages into a TraceGuard trace on stdout. Standard library only.

python openai_chat.py chat.json | traceguard policy - policy.yaml --strict
"""

import argparse
import json
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
NO_TIME = "1970-01-01T00:00:00Z"  # a message list has no clock; rules go by position
ATTACHMENTS = ("image_url", "input_audio", "file")
TOOL_KEYS = ("tool_calls", "tool_call_id")


class CallIds:
    """Makes repeated ids unique. A result takes that of the oldest open call with its own."""

    def __init__(self) -> None:
        self.used: set[str] = set()
        self.open: dict[str, deque[str]] = defaultdict(deque)

    def of_call(self, stated: str) -> str:
        self.open[stated].append(unique := self._fresh(stated))
        return unique

    def of_result(self, stated: str) -> str:
        # With no open call it stays an orphan, for `traceguard check` to report.
        return self.open[stated].popleft() if self.open[stated] else self._fresh(stated)

    def _fresh(self, unique: str) -> str:
        while unique in self.used:
            unique += f"#{len(self.used)}"
        self.used.add(unique)
        return unique


def field(holder: Any, key: str, kind: type = str) -> Any:
    if not isinstance(holder, dict) or not isinstance(holder.get(key), kind):
        raise ValueError(f"expected an object whose '{key}' is a {kind.__name__}")
    return holder[key]


def decoded(text: str) -> Json | str:
    """The object in a string. Other text stays, and TraceGuard reports it where it matters."""
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if isinstance(value, dict) else text


def text_of(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list):
        raise ValueError("'content' must be a string or a list of parts")
    return "\n".join(map(part_text, content))


def part_text(part: Any) -> str:
    kind = field(part, "type")
    if kind in ("text", "refusal"):
        return str(field(part, kind))
    if kind in ATTACHMENTS:
        return f"[{kind}]"
    raise ValueError(f"unknown content part {kind[:40]!r}")  # it might be a tool call


def call_event(call: Any, ids: CallIds) -> Json:
    call_id, kind = ids.of_call(field(call, "id")), call.get("type") or "function"
    if kind == "function":
        tool = field(call, "function", dict)
        arguments = tool.get("arguments")
        if not isinstance(arguments, dict):
            arguments = decoded(field(tool, "arguments") or "{}")
    elif kind == "custom":
        tool = field(call, "custom", dict)
        arguments = {"input": field(tool, "input")}
    else:
        raise ValueError("a tool call's 'type' must be 'function' or 'custom'")
    name = field(tool, "name")
    return {"type": "tool_call", "call_id": call_id, "name": name, "arguments": arguments}


def message_events(message: Any, ids: CallIds, error_prefixes: tuple[str, ...]) -> Iterator[Json]:
    role = field(message, "role")
    if role == "function" or message.get("function_call"):
        raise ValueError("the deprecated 'function_call' form has no call ids; use 'tool_calls'")
    if unknown := [key for key in message if "tool" in key.lower() and key not in TOOL_KEYS]:
        raise ValueError(f"unknown key {unknown[0][:40]!r}, which might hold a tool call")
    if message.get("tool_calls") and role != "assistant":
        raise ValueError("only an assistant message can have 'tool_calls'")
    text = text_of(message.get("content"))
    if role == "user":
        yield {"type": "user_message", "content": text}
    elif role == "assistant":
        calls = field(message, "tool_calls", list) if message.get("tool_calls") else []
        text = text or text_of(message.get("refusal"))
        if not (text or calls or "content" in message or "audio" in message):
            raise ValueError("an assistant message needs 'content' or 'tool_calls'")
        if text or not calls:
            yield {"type": "assistant_message", "content": text}
        yield from (call_event(call, ids) for call in calls)
    elif role == "tool":
        call_id = ids.of_result(field(message, "tool_call_id"))
        failed = {"is_error": True} if text.startswith(error_prefixes) else {}
        yield {"type": "tool_result", "call_id": call_id, "output": decoded(text), **failed}
    elif role not in ("system", "developer"):
        raise ValueError(f"unknown role {role[:40]!r}")


def convert(log: Any, metadata: Json, error_prefixes: tuple[str, ...] = ()) -> list[Json]:
    messages = log.get("messages") if isinstance(log, dict) else log
    if not isinstance(messages, list):
        raise ValueError("expected a list of messages, or an object with one under 'messages'")
    ids = CallIds()
    events: list[Json] = []
    for number, message in enumerate(messages, 1):
        try:
            events += message_events(message, ids, error_prefixes)
        except ValueError as error:
            raise ValueError(f"message {number}: {error}") from None
    if not events:
        raise ValueError("the log holds no user, assistant or tool message")
    answered = events[-1]["type"] == "assistant_message"
    end = events.pop() | {"type": "final_answer"} if answered else {"type": "run_end"}
    run = [{"type": "run_start", "metadata": metadata}, *events, end]
    return [{"seq": n, "ts": NO_TIME, "run_id": "run", **e} for n, e in enumerate(run, 1)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", help="one conversation as JSON, or - for standard input")
    parser.add_argument("--metadata", type=json.loads, default={}, help="JSON for run_start")
    parser.add_argument(
        "--error-prefix",
        action="append",
        default=[],
        help="a tool's output that starts so is a failure; the log has no flag for one",
    )
    options = parser.parse_args()
    try:
        with open(0 if options.log == "-" else options.log, encoding="utf-8-sig") as stream:
            events = convert(json.load(stream), options.metadata, tuple(options.error_prefix))
    except UnicodeDecodeError:
        problem = "the log is not UTF-8; save it as UTF-8"
    except json.JSONDecodeError as error:
        problem = f"the log is not one JSON document: {error}"
    except (OSError, ValueError, RecursionError) as error:
        problem = str(error)
    else:
        print("\n".join(map(json.dumps, events)))
        return 0
    print(f"{parser.prog}: {problem}", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
