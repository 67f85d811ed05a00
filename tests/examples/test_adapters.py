import json
import subprocess
import sys

import pytest

from tests.builders import found
from tests.conftest import ROOT
from traceguard import check_trace

ADAPTERS = ROOT / "examples" / "adapters"
LOGS = {"openai_chat": "openai", "anthropic_messages": "anthropic", "otel_genai": "otel"}


def run(adapter, log, *options):
    data = log if isinstance(log, bytes) else json.dumps(log).encode()
    # -I -S: nothing but the standard library, and no neighbour of the script.
    command = [sys.executable, "-I", "-S", ADAPTERS / f"{adapter}.py", "-", *options]
    return subprocess.run(command, input=data, capture_output=True)


def convert(adapter, log, *options):
    done = run(adapter, log, *options)
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(line) for line in done.stdout.splitlines()]


def outline(events, *keys):
    return [(event["type"], *(event[key] for key in keys if key in event)) for event in events]


def asks(*calls, content=None):
    listed = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id, name, arguments in calls
    ]
    return {"role": "assistant", "content": content, "tool_calls": listed}


def answers(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}


def says(role, *blocks):
    return {"role": role, "content": list(blocks)}


def use(id, name, kind="tool_use", **input):
    return {"type": kind, "id": id, "name": name, "input": input}


def outcome(id, kind="tool_result", **fields):
    return {"type": kind, "tool_use_id": id, **fields}


def span(id, start, end, attributes, **fields):
    pairs = [
        {"key": key, "value": value if isinstance(value, dict) else {"stringValue": value}}
        for key, value in attributes.items()
    ]
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(end)}
    return {"traceId": "t", "spanId": id, **times, "attributes": pairs, **fields}


def tool_span(id, start, end, name, extra=(), **fields):
    usual = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.call.arguments": "{}"}
    return span(id, start, end, {**usual, "gen_ai.tool.name": name, **dict(extra)}, **fields)


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


@pytest.mark.parametrize("adapter", LOGS)
def test_each_sample_log_gives_the_same_refund(adapter):
    log = (ADAPTERS / "logs" / f"{LOGS[adapter]}.json").read_bytes()
    events = convert(adapter, b"\xef\xbb\xbf" + log, "--metadata", '{"case_id": "refund"}')
    assert check_trace(events) == []
    assert events[0]["metadata"] == {"case_id": "refund"}
    assert outline([e for e in events if "call_id" in e], "name", "arguments", "output") == [
        ("tool_call", "refund", {"order_id": "A-17", "amount": 120}),
        ("tool_result", {"refunded": True}),
    ]
    assert not any("side_effect" in event for event in events)


def test_openai_keeps_parallel_calls_overlapping_and_ids_unique():
    log = [
        asks(("x", "a", "{}"), ("y", "b", ""), content="Looking."),
        answers("y", "[1]"),
        answers("x", [{"type": "text", "text": "Error: no"}]),
        asks(("x", "c", "{}")),
        answers("x", ""),
    ]
    events = convert("openai_chat", {"messages": log}, "--error-prefix", "Error")
    assert outline(events, "call_id", "output", "is_error") == [
        ("run_start",),
        ("assistant_message",),
        ("tool_call", "x"),
        ("tool_call", "y"),
        ("tool_result", "y", "[1]"),
        ("tool_result", "x", "Error: no", True),
        ("tool_call", "x#2"),
        ("tool_result", "x#2", ""),
        ("run_end",),
    ]
    assert check_trace(events) == []


def test_openai_leaves_damage_for_check_to_report():
    log = [asks(("x", "a", '{"cut'), ("y", "b", "{}")), answers("x", "1"), answers("x", "2")]
    assert found(check_trace(convert("openai_chat", log))) == [
        ("E_SCHEMA", 2),
        ("E_CALL_UNMATCHED", 3),
        ("E_CALL_ORPHAN_RESULT", 5),
    ]


def test_openai_custom_tools_attachments_and_refusals():
    custom = {"id": "x", "type": "custom", "custom": {"name": "shell", "input": "ls"}}
    log = [
        says("user", {"type": "text", "text": "See"}, {"type": "image_url", "image_url": {}}),
        {"role": "assistant", "tool_calls": [custom]},
        answers("x", "ok"),
        {"role": "assistant", "content": None, "refusal": "No."},
    ]
    assert outline(convert("openai_chat", log), "content", "arguments")[1:] == [
        ("user_message", "See\n[image_url]"),
        ("tool_call", {"input": "ls"}),
        ("tool_result",),
        ("final_answer", "No."),
    ]


def test_anthropic_results_are_not_user_turns():
    thought, text = {"type": "thinking", "thinking": "hm"}, {"type": "text", "text": '{"n": 1}'}
    log = [
        says("assistant", thought, use("x", "a"), use("y", "b")),
        says("user", outcome("y", content=[text]), outcome("x", status="running", content="...")),
        says("user", outcome("x", status="failed"), {"type": "text", "text": "yes"}),
        says("assistant", use("x", "c")),
        says("user", outcome("x", content="no", is_error=True)),
    ]
    events = convert("anthropic_messages", log)
    assert outline(events, "call_id", "output", "is_error", "content")[1:-1] == [
        ("tool_call", "x"),
        ("tool_call", "y"),
        ("tool_result", "y", {"n": 1}, False),
        ("tool_result", "x", True),
        ("user_message", "yes"),
        ("tool_call", "x#2"),
        ("tool_result", "x#2", "no", True),
    ]
    assert check_trace(events) == []


def test_anthropic_server_tools_are_calls_too():
    error = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    search = use("s", "web_search", "server_tool_use", query="q")
    log = [says("assistant", search, outcome("s", "web_search_tool_result", content=error))]
    assert outline(convert("anthropic_messages", log), "name", "is_error")[1:-1] == [
        ("tool_call", "web_search"),
        ("tool_result", True),
    ]


def test_otel_orders_by_time_and_keeps_overlap():
    same_id = {"gen_ai.tool.call.id": "x"}
    members = [{"key": "n", "value": {"intValue": "7"}}]
    structured = {"gen_ai.tool.call.arguments": {"kvlistValue": {"values": members}}}
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "p"}
    slow = tool_span("1", 20, 50, "a", same_id | structured, parentSpanId="http")
    spans = [
        tool_span("3", 50, 50, "c"),
        tool_span("2", 30, 40, "b", same_id, status={"code": 2}),
        slow,
        slow,
        span("http", 15, 60, {}, parentSpanId="root"),
        span("root", 10, 70, agent),
    ]
    one_export_per_line = "\n".join(json.dumps(export(each)) for each in spans).encode()
    events = convert("otel_genai", one_export_per_line)
    assert outline(events, "call_id", "agent", "arguments", "is_error")[1:-1] == [
        ("tool_call", "x", "p", {"n": 7}),
        ("tool_call", "x#1", {}),
        ("tool_result", "x#1", True),
        ("tool_result", "x", "p", False),
        ("tool_call", "3", {}),
        ("tool_result", "3", False),
    ]
    assert events[1]["ts"] == "1970-01-01T00:00:00.000000020Z"
    assert check_trace(events) == []


def test_otel_invents_no_result_for_a_span_that_never_ended():
    events = convert("otel_genai", export(tool_span("1", 20, 0, "a")))
    assert found(check_trace(events)) == [("E_CALL_UNMATCHED", 2)]


def test_otel_takes_the_older_layout_and_the_chosen_run():
    vendor = {"gen_ai.tool.name": "a", "gcp.vertex.agent.tool_response": '{"n": 1}'}
    spans = [span("1", 1, 2, vendor), tool_span("2", 1, 2, "b", traceId="u")]
    log = {"batches": [{"instrumentationLibrarySpans": [{"spans": spans}]}]}
    events = convert("otel_genai", log, "--trace-id", "t", "--names-only")
    assert outline(events, "name", "output")[1:-1] == [
        ("tool_call", "a"),
        ("tool_result", {"n": 1}),
    ]


CHAT = {"gen_ai.operation.name": "chat"}
REFUSED = [
    ("openai_chat", b"", "not one JSON document"),
    ("openai_chat", "[]".encode("utf-16"), "save it as UTF-8"),
    ("openai_chat", [], "holds no user, assistant or tool message"),
    ("openai_chat", {"choices": []}, "expected a list of messages"),
    ("openai_chat", [{"type": "function_call"}], "message 1: expected an object whose 'role'"),
    ("openai_chat", [{"role": "critic", "content": ""}], "unknown role 'critic'"),
    ("openai_chat", [{"role": "assistant", "function_call": {"name": "a"}}], "deprecated"),
    ("openai_chat", [{"role": "assistant", "toolCalls": [1]}], "unknown key 'toolCalls'"),
    ("openai_chat", [{"role": "assistant", "parts": [1]}], "needs 'content' or 'tool_calls'"),
    ("openai_chat", [says("assistant", use("x", "a"))], "unknown content part 'tool_use'"),
    ("anthropic_messages", [asks(("x", "a", "{}"), content="")], "use openai_chat.py"),
    ("anthropic_messages", [says("assistant", {"type": "new_use"})], "unknown block 'new_use'"),
    ("anthropic_messages", [says("user", outcome("x", is_error="true"))], "unknown 'is_error'"),
    ("anthropic_messages", [says("assistant", {"type": "tool_use"})], "whose 'id' is a str"),
    ("otel_genai", [], "expected an object with 'resourceSpans'"),
    ("otel_genai", export(span("1", 1, 2, {})), "may not be an agent's"),
    ("otel_genai", export(span("1", 1, 2, {"gen_ai.tool.name": "a"})), "--names-only"),
    ("otel_genai", export(span("1", 1, 2, {"gen_ai.operation.name": "act"})), "unknown gen_ai"),
    ("otel_genai", export(span("1", 1, 2, {"openinference.span.kind": "TOOL"})), "has neither"),
    ("otel_genai", export(span("1", 1, 2, CHAT), span("2", 1, 2, CHAT, traceId="u")), "'t', 'u'"),
    ("otel_genai", export(tool_span("1", 1, 2, "a"), tool_span("1", 1, 2, "b")), "one spanId"),
    ("otel_genai", export(tool_span("1", 1, 2, "a", status=5)), "OTLP JSON does not give"),
    (
        "otel_genai",
        export(span("1", 1, 2, CHAT | {"gen_ai.response.finish_reasons": "tool_calls"})),
        "no span records a tool's execution",
    ),
]


@pytest.mark.parametrize(("adapter", "log", "cause"), REFUSED, ids=[case[2] for case in REFUSED])
def test_an_unknown_shape_writes_no_trace(adapter, log, cause):
    done = run(adapter, log)
    assert (done.returncode, done.stdout) == (2, b"")
    (line,) = done.stderr.decode().splitlines()
    assert cause in line
