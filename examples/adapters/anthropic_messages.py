"""Turns Anthropic messages into a TraceGuard trace on stdout. Standard library only.

python anthropic_messages.py messages.json | traceguard policy - policy.yaml --strict
"""

import argparse
import json
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import groupby
from typing import Any

Json = dict[str, Any]
NO_TIME = "1970-01-01T00:00:00Z"  # a message list has no clock; rules go by position
CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
THOUGHTS = ("thinking", "redacted_thinking")
ATTACHMENTS = (
    *("image", "document", "search_result", "container_upload"),
    *("tool_reference", "browser_state"),
)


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


def blocks_of(content: Any) -> list[Any]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if not isinstance(content, list):
        raise ValueError("'content' must be a string or a list of blocks")
    return [block for block in content if field(block, "type") not in THOUGHTS]


def block_text(block: Json) -> str:
    if block["type"] == "text":
        return str(field(block, "text"))
    if block["type"] in ATTACHMENTS:
        return f"[{block['type']}]"
    raise ValueError(f"unknown block {block['type'][:40]!r}")  # it might be a tool call


def is_tool_block(block: Json) -> bool:
    return bool(block["type"] in CALLS or block["type"].endswith("tool_result"))


def tool_events(block: Json, ids: CallIds) -> Iterator[Json]:
    if block["type"] in CALLS:
        call_id, name = ids.of_call(field(block, "id")), field(block, "name")
        given = block.get("input")
        arguments = decoded(given) if isinstance(given, str) else field(block, "input", dict)
        yield {"type": "tool_call", "call_id": call_id, "name": name, "arguments": arguments}
    elif block.get("status") != "running":  # a progress report leaves the call open
        call_id = ids.of_result(field(block, "tool_use_id"))
        yield {"type": "tool_result", "call_id": call_id, **result_fields(block)}


def result_fields(block: Json) -> Json:
    content, flag, status = block.get("content"), block.get("is_error"), block.get("status")
    if not isinstance(flag, bool | None) or status not in (None, "completed", "failed"):
        raise ValueError("a result has an unknown 'is_error' or 'status'")
    failed = bool(flag) or status == "failed"
    if content is None:
        return {"is_error": failed}
    if block["type"] in ("tool_result", "mcp_tool_result"):
        text = "\n".join(map(block_text, blocks_of(content)))
        return {"output": decoded(text), "is_error": failed}
    # A server tool's result is a list of hits, or an object whose type tells of an error.
    if isinstance(content, dict):
        return {"output": content, "is_error": failed or field(content, "type").endswith("_error")}
    return {"output": json.dumps(content, ensure_ascii=False), "is_error": failed}


def message_events(message: Any, ids: CallIds) -> Iterator[Json]:
    role = field(message, "role")
    if role not in ("user", "assistant", "system"):
        raise ValueError(f"unknown role {role[:40]!r}")
    if message.get("tool_calls") or message.get("function_call"):
        raise ValueError("this is an OpenAI message; use openai_chat.py")
    if role == "system":
        return
    for are_tools, blocks in groupby(blocks_of(message.get("content")), is_tool_block):
        if are_tools:
            yield from (event for block in blocks for event in tool_events(block, ids))
        else:
            yield {"type": f"{role}_message", "content": "\n".join(map(block_text, blocks))}


def convert(log: Any, metadata: Json) -> list[Json]:
    messages = log.get("messages") if isinstance(log, dict) else log
    if not isinstance(messages, list):
        raise ValueError("expected a list of messages, or an object with one under 'messages'")
    ids = CallIds()
    events: list[Json] = []
    for number, message in enumerate(messages, 1):
        try:
            events += message_events(message, ids)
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
    options = parser.parse_args()
    try:
        with open(0 if options.log == "-" else options.log, encoding="utf-8-sig") as stream:
            events = convert(json.load(stream), options.metadata)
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
