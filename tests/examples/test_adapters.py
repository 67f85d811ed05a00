import json
import subprocess
import sys

import pytest

from tests.adapters.chats import answers, asks, outcome, says, use
from tests.builders import found
from tests.conftest import ROOT
from traceguard import check_trace

ADAPTERS = ROOT / "examples" / "adapters"
LOGS = {"openai_chat": "openai", "anthropic_messages": "anthropic", "otel_genai": "otel"}


def run(adapter, log, *options):
    data = log if isinstance(log, bytes) else json.dumps(log).encode()
    # -I: no neighbour of the script.
    command = [sys.executable, "-I", ADAPTERS / f"{adapter}.py", "-", *options]
    return subprocess.run(command, input=data, capture_output=True)


def convert(adapter, log, *options):
    done = run(adapter, log, *options)
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(line) for line in done.stdout.splitlines()]


def outline(events, *keys):
    return [(event["type"], *(event[key] for key in keys if key in event)) for event in events]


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


def test_openai_claims_success_only_with_an_error_prefix():
    log = {
        "messages": [
            asks(("x", "a", "{}"), ("y", "b", "")),
            answers("y", "[1]"),
            answers("x", "Error"),
        ]
    }
    assert outline(convert("openai_chat", log, "--error-prefix", "Error"), "is_error")[3:5] == [
        ("tool_result", False),
        ("tool_result", True),
    ]
    assert "outcome" in convert("openai_chat", log)[3]["unrecorded"]


def test_anthropic_fails_a_result_with_mcps_flag():
    log = [
        says("assistant", use("x", "a")),
        says("user", outcome("x", content='{"isError": true}')),
    ]
    assert convert("anthropic_messages", log)[2]["is_error"] is True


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
        ("tool_call", "x#2", {}),
        ("tool_result", "x#2", True),
        ("tool_result", "x", "p", False),
        ("tool_call", "call", {}),
        ("tool_result", "call", False),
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
    ("openai_chat", b"", "it is empty"),
    ("openai_chat", "[]".encode("utf-16"), "save the file as UTF-8"),
    ("openai_chat", {"choices": []}, "not a list of OpenAI messages"),
    ("openai_chat", [{"type": "function_call"}], "its name is not recorded"),
    ("openai_chat", [{"role": "assistant", "content": "", "toolCalls": [1]}], "unknown kind"),
    ("openai_chat", [says("assistant", use("x", "a"))], "looks like a list of Anthropic"),
    ("openai_chat", [[says("user", "a")], [says("user", "b")]], "holds 2 runs"),
    ("anthropic_messages", [asks(("x", "a", "{}"), content="")], "looks like a list of OpenAI"),
    ("otel_genai", export(span("1", 1, 2, {})), "no agent's run"),
    ("otel_genai", export(span("1", 1, 2, {"gen_ai.tool.name": "a"})), "--names-only"),
    (
        "otel_genai",
        export(tool_span("1", 1, 2, "a"), tool_span("2", 1, 2, "a", traceId="u")),
        "'t', 'u'",
    ),
    (
        "otel_genai",
        export(span("1", 1, 2, CHAT | {"gen_ai.response.finish_reasons": "tool_calls"})),
        "tool",
    ),
]


@pytest.mark.parametrize(("adapter", "log", "cause"), REFUSED, ids=[case[2] for case in REFUSED])
def test_an_unknown_shape_writes_no_trace(adapter, log, cause):
    done = run(adapter, log)
    assert (done.returncode, done.stdout) == (2, b"")
    (line,) = done.stderr.decode().splitlines()
    assert cause in line
