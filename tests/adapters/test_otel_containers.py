import base64
import json

import pytest

from tests.adapters.chats import lines_of
from tests.adapters.otel_spans import (
    agent,
    asks,
    chat,
    console,
    events_in,
    export,
    jaeger,
    otlp,
    otlp_span,
    read,
    span,
    story,
    tool,
    user,
)
from traceguard import read_log

SPANS = [
    agent(1, error="boom"),
    chat(
        2, asks("lookup", "a"), asks("refund", "b"), asks("wait", "c"), given=[user("go")], parent=1
    ),
    tool(3, "lookup", "a", {"n": 1}, "found", parent=1),
    tool(4, "refund", "b", {"n": 2}, parent=1, error="down"),
    tool(5, "wait", "c", {}, parent=1, end=None),
]
STORY = ["user: go", "lookup", "refund", "wait", "lookup succeeded", "refund failed"]
TEMPO = {"batches": [{"instrumentationLibrarySpans": [{"spans": list(map(otlp_span, SPANS))}]}]}


FILES = {
    "otlp": json.dumps(otlp(*SPANS), indent=1),
    "otlp lines": lines_of({"resourceLogs": []}, *map(otlp, SPANS), {"resourceSpans": []}),
    "tempo": json.dumps(TEMPO, indent=1),
    "tempo's api": json.dumps({"trace": otlp(*SPANS)}, indent=1),
    "console": "\n".join(json.dumps(each, indent=4) for each in console(*SPANS)),
    "console lines": lines_of(*console(*SPANS)),
    "jaeger": json.dumps(jaeger(*SPANS), indent=1),
}


@pytest.mark.parametrize("form", FILES)
def test_every_container_gives_the_same_run(form, write):
    events = events_in(write("log.json", FILES[form]))
    assert story(events) == STORY
    assert events[-1]["status"] == "error"
    call = next(event for event in events if event["type"] == "tool_call")
    assert (call["agent"], call["ts"]) == ("shop", "2026-01-01T00:00:00.030000000Z")


@pytest.mark.parametrize("form", FILES)
def test_a_violation_has_the_line_of_the_tools_span(form, write, cli):
    policy = write("policy.yaml", "allowed: [lookup, wait]\n")
    out = cli("policy", "--from", "otel", write("log.json", FILES[form]), policy).out
    line = int(out.split("line=")[1].split()[0])
    rest = FILES[form].split("\n", line - 1)[-1].lstrip()
    record = json.dumps(json.JSONDecoder().raw_decode(rest)[0])
    assert "refund" in record
    assert "lookup" not in record


def test_trace_ids_keep_their_spelling_and_other_spellings_match():
    def in_base64(record):
        ids = {key: bytes.fromhex(value) for key, value in record.items() if key.endswith("Id")}
        return record | {key: base64.b64encode(value).decode() for key, value in ids.items()}

    first = in_base64(otlp_span(agent(1, conversation="c", trace=7)))
    later = [tool(2, "a", parent=1, trace=7), agent(3, conversation="c", trace=2)]
    events = events_in([export(first), otlp(*later)])
    assert events[0]["metadata"] == {"trace_ids": [first["traceId"], f"{2:032x}"]}
    assert events[0]["run_id"] == first["traceId"]
    assert events[1]["agent"] == "shop"


def test_structured_attributes_are_read():
    numbers = {"arrayValue": {"values": [{"intValue": "-3"}, {"doubleValue": 1.5}, {}]}}
    value = {"kvlistValue": {"values": [{"key": "n", "value": numbers}]}}
    record = otlp_span(tool(1, "add"))
    record["attributes"].append({"key": "gen_ai.tool.call.arguments", "value": value})
    assert events_in(export(record))[1]["arguments"] == {"n": [-3, 1.5, None]}


@pytest.mark.parametrize("log", [{"resourceSpans": []}, otlp(span(1, {"http.route": "/"}))])
def test_an_export_without_a_run_is_recognised_and_refused(log):
    with pytest.raises(ValueError, match="holds no agent's run"):
        read_log(log)
    with pytest.raises(ValueError, match="looks like an OpenTelemetry export"):
        read_log(log, "openai")


def test_a_run_without_content_or_calls_is_still_a_run():
    assert [event["type"] for event in read(chat(1))] == ["run_start", "run_end"]


@pytest.mark.parametrize(
    "damage",
    [
        {"attributes": "execute_tool"},
        {"attributes": [7]},
        {"attributes": None, "name": "execute_tool refund"},
        {"attributes": None, "attrs": {"gen_ai.tool.name": "refund"}},
        {"startTimeUnixNano": "soon"},
        {"status": "ERROR"},
        {"status": {"code": "BROKEN"}},
    ],
)
def test_a_damaged_span_is_a_gap(damage):
    told = story(events_in(export(otlp_span(tool(1, "refund")) | damage)))
    assert "gap" in told
    assert "status" not in damage or "refund answered" in told


@pytest.mark.parametrize(
    "log",
    [
        export("span"),
        export(otlp_span(tool(1, "refund")) | {"traceId": None}),
        {"resourceSpans": {"scopeSpans": []}},
        {"resourceSpans": [{"scope_spans": [{"spans": [otlp_span(tool(1, "refund"))]}]}]},
    ],
)
def test_a_damaged_container_is_refused(log):
    with pytest.raises(ValueError, match="line"):
        read_log([otlp(tool(2, "lookup")), log])


def test_a_cut_off_line_is_reported_in_every_run(write, cli):
    text = lines_of(otlp(tool(1, "a")), otlp(tool(2, "b", trace=2)), otlp(tool(3, "c")))[:-40]
    outcome = cli("check", "--from", "otel", write("log.jsonl", text))
    assert outcome.code
    assert outcome.out.count("line=3") == 2


def test_an_unknown_record_is_a_gap_only_if_it_may_hold_a_call():
    known = otlp(tool(1, "a"))
    assert "gap" not in story(events_in([known, {"heartbeat": 1}]))
    assert "gap" in story(events_in([known, otlp_span(tool(2, "b"))]))
