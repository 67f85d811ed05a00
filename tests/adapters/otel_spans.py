"""Short ways to write synthetic spans in each container, and to look at what was read."""

import json
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from traceguard import read_log

_BASE = datetime(2026, 1, 1, tzinfo=UTC)
ABSENT = object()


class Span(NamedTuple):
    """Times are in milliseconds. By default span N runs from 10 N to 10 N + 5."""

    id: int
    attributes: dict
    parent: int | None = None
    start: float | None = None
    end: object = ABSENT
    error: str | None = None
    trace: int = 1
    name: str = "span"
    events: tuple = ()

    def times(self):
        start = self.id * 10 if self.start is None else self.start
        return start, start + 5 if self.end is ABSENT else self.end

    def having(self, attributes):
        return self._replace(attributes=self.attributes | attributes)


def _recorded(attributes):
    return {key: text(value) for key, value in attributes.items() if value is not None}


def text(value):
    return json.dumps(value) if isinstance(value, (dict, list)) else value


def span(id, attributes, **fields):
    return Span(id, _recorded(attributes), **fields)


def agent(id, name="shop", conversation=None, **fields):
    attributes = {"gen_ai.agent.name": name, "gen_ai.conversation.id": conversation}
    fields.setdefault("end", 10**6)
    return span(id, {"gen_ai.operation.name": "invoke_agent", **attributes}, **fields)


def tool(id, name, call=None, arguments=None, result=None, **fields):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call,
        "gen_ai.tool.call.arguments": arguments,
        "gen_ai.tool.call.result": result,
    }
    return span(id, attributes, **fields)


def chat(id, *parts, given=None, finish=None, **fields):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": given,
        "gen_ai.output.messages": [model(*parts)] if parts else None,
        "gen_ai.response.finish_reasons": finish,
    }
    return span(id, attributes, **fields)


def asks(name, call=None, arguments=None):
    return {"type": "tool_call", "id": call, "name": name, "arguments": arguments}


def told(call, response, name=None):
    return {"type": "tool_call_response", "id": call, "name": name, "response": response}


def _message(role, parts):
    parts = [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts]
    return {"role": role, "parts": parts}


def user(*parts):
    return _message("user", parts)


def model(*parts):
    return _message("assistant", parts)


def _micro(time):
    return int(_BASE.timestamp()) * 10**6 + round(time * 1000)


def _typed(attributes):
    kinds = {str: "stringValue", bool: "boolValue", int: "intValue"}
    return [{"key": k, "value": {kinds[type(v)]: v}} for k, v in _recorded(attributes).items()]


def otlp_span(each):
    start, end = each.times()
    return {
        "traceId": f"{each.trace:032x}",
        "spanId": f"{each.id:016x}",
        "parentSpanId": "" if each.parent is None else f"{each.parent:016x}",
        "name": each.name,
        "startTimeUnixNano": str(_micro(start) * 1000),
        "endTimeUnixNano": "0" if end is None else str(_micro(end) * 1000),
        "attributes": _typed(each.attributes),
        "events": [{"name": name, "attributes": _typed(fields)} for name, fields in each.events],
        "status": {} if each.error is None else {"code": 2, "message": each.error},
    }


def export(*records):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(records)}]}]}


def otlp(*spans):
    return export(*map(otlp_span, spans))


def _console_span(each):
    start, end = (t and (_BASE + timedelta(milliseconds=t)).isoformat() for t in each.times())
    return {
        "name": each.name,
        "context": {"trace_id": f"0x{each.trace:032x}", "span_id": f"0x{each.id:016x}"},
        "parent_id": each.parent and f"0x{each.parent:016x}",
        "start_time": start,
        "end_time": end,
        "status": {
            "status_code": "UNSET" if each.error is None else "ERROR",
            "description": each.error,
        },
        "attributes": each.attributes,
        "events": [{"name": name, "attributes": _recorded(fields)} for name, fields in each.events],
    }


def console(*spans):
    return list(map(_console_span, spans))


def _tags(attributes):
    return [{"key": key, "value": value} for key, value in _recorded(attributes).items()]


def _jaeger_span(each):
    start, end = each.times()
    status = {"error": each.error is not None, "otel.status_description": each.error}
    return {
        "traceID": f"{each.trace:x}",
        "spanID": f"{each.id:x}",
        "operationName": each.name,
        "references": each.parent and [{"refType": "CHILD_OF", "spanID": f"{each.parent:016x}"}],
        "startTime": _micro(start),
        "duration": end and _micro(end) - _micro(start),
        "tags": _tags(each.attributes | status),
        "logs": [{"fields": _tags({"event": name, **fields})} for name, fields in each.events],
    }


def jaeger(*spans):
    return {"data": [{"traceID": "1", "spans": list(map(_jaeger_span, spans))}]}


def events_in(source):
    (run,) = read_log(source)
    return list(run)


def read(*spans):
    return events_in(otlp(*spans))


def of_type(events, kind, key):
    return [event.get(key) for event in events if event["type"] == kind]


def story(events):
    """A word or two for each event: `refund` is a call, and `refund succeeded` its result."""
    names = {e["call_id"]: e["name"] for e in events if e["type"] == "tool_call"}
    words = {
        "tool_call": lambda e: e["name"],
        "tool_result": lambda e: f"{names[e['call_id']]} {e.get('outcome', 'answered')}",
        "user_message": lambda e: f"user: {e['content']}",
        "assistant_message": lambda e: f"model: {e['content']}",
        "handoff": lambda e: f"{e['from']} > {e['to']}",
        "error": lambda e: "gap",
    }
    return [words[event["type"]](event) for event in events if event["type"] in words]


def exchanges(events):
    """Each call's arguments and output."""
    outputs = {e["call_id"]: e.get("output") for e in events if e["type"] == "tool_result"}
    calls = (event for event in events if event["type"] == "tool_call")
    return [(call.get("arguments"), outputs.get(call["call_id"])) for call in calls]
