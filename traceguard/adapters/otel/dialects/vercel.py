"""The Vercel AI SDK."""

import json

from traceguard.adapters.otel.containers import RawSpan
from traceguard.adapters.otel.dialects.common import (
    Dialect,
    add_messages,
    answer,
    as_tool,
    first,
    has_prefix,
    listed,
    note_finish,
    request,
)
from traceguard.adapters.otel.span import Kind, Message, Part, Request, Span
from traceguard.adapters.payloads import member, name_or_none, usable_arguments
from traceguard.core.values import MISSING, Json

_LOOPS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")


def _read(raw: RawSpan, span: Span) -> None:
    fields = raw.attributes
    operation = name_or_none(fields.get("ai.operationId")) or raw.name
    if operation == "ai.toolCall" or has_prefix(raw, "ai.toolCall."):
        tool = as_tool(span, fields.get("ai.toolCall.name"), fields.get("ai.toolCall.id"))
        if "ai.toolCall.args" in fields:
            tool.arguments = usable_arguments(fields["ai.toolCall.args"])
        if fields.get("ai.toolCall.result") is not None:
            tool.output = _parsed(fields["ai.toolCall.result"])
    elif operation.endswith((".doGenerate", ".doStream")):
        span.kind, calls = Kind.MODEL, fields.get("ai.response.toolCalls")
        text = name_or_none(fields.get("ai.response.text")) or ""
        replied = Message("assistant", [text, *map(_request, listed(calls))])
        add_messages(span, map(_message, listed(fields.get("ai.prompt.messages"))), [replied])
        note_finish(span, fields.get("ai.response.finishReason"), calls)
    elif operation in _LOOPS:
        span.kind = Kind.AGENT


def _parsed(result: Json) -> Json:
    """It is always JSON, so text that is not was cut off."""
    try:
        return json.loads(result) if isinstance(result, str) else result
    except ValueError:
        return MISSING


def _request(call: Json) -> Request:
    arguments = first(call, "input", "args") if isinstance(call, dict) else None
    return request(member(call, "toolCallId"), member(call, "toolName"), arguments)


def _message(message: Json) -> Message:
    content = member(message, "content")
    parts: list[Part] = [content] if isinstance(content, str) else list(map(_part, listed(content)))
    return Message(member(message, "role"), parts)


def _part(part: Json) -> Part:
    if member(part, "type") != "tool-result":
        return name_or_none(member(part, "text")) or ""
    output = part.get("output")
    kind = str(member(output, "type"))
    outcome = None
    if kind == "execution-denied":
        outcome = "denied"
    elif kind.startswith("error") or part.get("isError") is True:
        outcome = "failed"
    value = first(output, "value", "reason") if isinstance(output, dict) else first(part, "result")
    return answer(part.get("toolCallId"), part.get("toolName"), value, outcome)


DIALECT = Dialect(
    lambda raw: raw.name == "ai.toolCall" or has_prefix(raw, "ai."),
    _read,
    "set recordInputs and recordOutputs in experimental_telemetry",
)
