"""The benchmark's run, as each producer would have logged it."""

import json
from itertools import islice

from tests.bench.workloads import run, write_trace


def _exchanges(size):
    """Each is a number, the user's text, a call, its output as text, and the reply."""
    events = list(run(size))[1:-1]
    for number, (user, call, result, reply) in enumerate(zip(*[iter(events)] * 4, strict=True)):
        yield number, user["content"], call, json.dumps(result["output"]), reply["content"]


def _openai(_, said, call, output, reply):
    function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
    yield {"role": "user", "content": said}
    yield {"role": "assistant", "tool_calls": [{"id": call["call_id"], "function": function}]}
    yield {"role": "tool", "tool_call_id": call["call_id"], "content": output}
    yield {"role": "assistant", "content": reply}


def _anthropic(_, said, call, output, reply):
    id, name, arguments = call["call_id"], call["name"], call["arguments"]
    for role, block in [
        ("user", {"type": "text", "text": said}),
        ("assistant", {"type": "tool_use", "id": id, "name": name, "input": arguments}),
        ("user", {"type": "tool_result", "tool_use_id": id, "content": output}),
        ("assistant", {"type": "text", "text": reply}),
    ]:
        yield {"role": role, "content": [block]}


def _langchain(_, said, call, output, reply):
    calls = [{"id": call["call_id"], "name": call["name"], "args": call["arguments"]}]
    yield {"type": "human", "content": said}
    yield {"type": "ai", "content": "", "tool_calls": calls}
    yield {"type": "tool", "tool_call_id": call["call_id"], "content": output, "status": "success"}
    yield {"type": "ai", "content": reply}


def _pydantic_ai(_, said, call, output, reply):
    tool = {"tool_call_id": call["call_id"], "tool_name": call["name"]}
    for kind, part in [
        ("user-prompt", {"content": said}),
        ("tool-call", {**tool, "args": call["arguments"]}),
        ("tool-return", {**tool, "content": output}),
        ("text", {"content": reply}),
    ]:
        yield {"parts": [{"part_kind": kind, **part}], "timestamp": call["ts"]}


def _claude_code(number, *exchange):
    for n, message in enumerate(_anthropic(number, *exchange), 4 * number):
        ids = {"uuid": f"u{n}", "parentUuid": f"u{n - 1}", "sessionId": "s", "isSidechain": False}
        place = {"cwd": "/repo", "timestamp": exchange[1]["ts"], "version": "2.1.0"}
        yield {"type": message["role"], "message": {"id": f"m{n}", **message}, **ids, **place}


def _codex(number, said, call, output, reply):
    id, arguments = {"call_id": call["call_id"]}, json.dumps(call["arguments"])
    text = [{"type": "output_text", "text": reply}]
    records = [
        ("session_meta", {"id": "s", "cwd": "/repo"}),
        ("event_msg", {"type": "user_message", "message": said}),
        (
            "response_item",
            {"type": "function_call", "name": call["name"], "arguments": arguments, **id},
        ),
        ("response_item", {"type": "function_call_output", "output": output, **id}),
        ("response_item", {"type": "message", "role": "assistant", "content": text}),
    ]
    for kind, payload in islice(records, bool(number), None):
        yield {"timestamp": call["ts"], "type": kind, "payload": payload}


def _atif(_, said, call, output, reply):
    id = call["call_id"]
    calls = [{"tool_call_id": id, "function_name": call["name"], "arguments": call["arguments"]}]
    seen = {"results": [{"source_call_id": id, "content": output}]}
    yield {"source": "user", "message": said}
    yield {"source": "agent", "message": reply, "tool_calls": calls, "observation": seen}


def _otel(number, _, call, output, __):
    attributes = {
        "operation.name": "execute_tool",
        "tool.name": call["name"],
        "tool.call.arguments": json.dumps(call["arguments"]),
        "tool.call.result": output,
    }
    span = {
        "traceId": "1" * 32,
        "spanId": f"{number + 1:016x}",
        "startTimeUnixNano": str(10**18 + 10 * number),
        "endTimeUnixNano": str(10**18 + 10 * number + 5),
        "attributes": [
            {"key": f"gen_ai.{k}", "value": {"stringValue": v}} for k, v in attributes.items()
        ],
    }
    yield {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


LINE_BASED = {"claude-code": _claude_code, "codex": _codex, "otel": _otel}
DOCUMENTS = {
    "openai": _openai,
    "anthropic": _anthropic,
    "langchain": _langchain,
    "pydantic-ai": _pydantic_ai,
    "atif": _atif,
}


def write_log(path, format, size):
    spell = (LINE_BASED | DOCUMENTS)[format]
    records = (record for exchange in _exchanges(size) for record in spell(*exchange))
    if format in LINE_BASED:
        return write_trace(path, records)
    document = list(records)
    if format == "atif":
        document = {"schema_version": "ATIF-v1.6", "agent": {"name": "a"}, "steps": document}
    path.write_text(json.dumps(document, indent=1), "utf-8")
    return path
