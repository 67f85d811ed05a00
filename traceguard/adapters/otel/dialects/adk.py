"""Google's Agent Development Kit. Its telemetry schema 2 is nearly plain GenAI."""

from traceguard.adapters.otel.containers import RawSpan
from traceguard.adapters.otel.dialects import genai
from traceguard.adapters.otel.dialects.common import (
    Dialect,
    add_messages,
    answer,
    first,
    has_prefix,
    listed,
    note_finish,
    request,
    structured,
    unknown_part,
)
from traceguard.adapters.otel.span import Kind, Message, Part, Span, Tool
from traceguard.adapters.payloads import member, name_or_none, usable_arguments
from traceguard.core.values import MISSING, Json

_PREFIX = "gcp.vertex.agent."
_ARGUMENTS, _RESPONSE = f"{_PREFIX}tool_call_args", f"{_PREFIX}tool_response"
_LLM_REQUEST, _LLM_RESPONSE = f"{_PREFIX}llm_request", f"{_PREFIX}llm_response"
_MERGED = "(merged tools)"
_WAITS, _REFUSED = "This tool call requires confirmation", "This tool call is rejected."


def _marks(raw: RawSpan) -> bool:
    return has_prefix(raw, _PREFIX) or raw.attributes.get("gen_ai.tool.name") == _MERGED


def _read(raw: RawSpan, span: Span) -> None:
    fields = raw.attributes
    if _ARGUMENTS not in fields and _LLM_REQUEST not in fields:  # schema 2 has GenAI's switch
        span.to_record = genai.DIALECT.to_record
    if span.tool and span.tool.name == _MERGED:
        span.kind = Kind.OTHER
    elif span.tool:
        _read_tool(raw, span.tool)
    elif _ARGUMENTS in fields:
        span.kind, span.tool = Kind.TOOL, Tool()
    elif _LLM_REQUEST in fields or _LLM_RESPONSE in fields:
        span.kind = Kind.MODEL
        given = listed(member(structured(fields.get(_LLM_REQUEST)), "contents"))
        replied = listed(member(structured(fields.get(_LLM_RESPONSE)), "content"))
        add_messages(span, map(_message, given), map(_message, replied))
        note_finish(span, None, fields.get(_LLM_RESPONSE))


def _read_tool(raw: RawSpan, tool: Tool) -> None:
    fields = raw.attributes
    # With capture off both read `{}`. Either alone is a real, empty value.
    if (fields.get(_ARGUMENTS), fields.get(_RESPONSE)) != ("{}", "{}"):
        if _ARGUMENTS in fields:
            tool.arguments = usable_arguments(fields[_ARGUMENTS])
        if _RESPONSE in fields:
            tool.output = first(fields, _RESPONSE)
    output = structured(tool.output)
    if output == {"result": "<not specified>"}:
        tool.output = MISSING
    error = name_or_none(member(output, "error")) or ""
    tool.has_unique_id = (tool.id or "").startswith("adk-")
    tool.waits = error.startswith(_WAITS)
    if error == _REFUSED:
        tool.outcome = "denied"


def _message(content: Json) -> Message:
    return Message(member(content, "role"), list(map(_part, listed(member(content, "parts")))))


def _part(part: Json) -> Part:
    if isinstance(call := member(part, "function_call"), dict):
        return request(call.get("id"), call.get("name"), call.get("args"))
    if isinstance(result := member(part, "function_response"), dict):
        return answer(result.get("id"), result.get("name"), first(result, "response"))
    if member(part, "thought"):
        return ""
    return name_or_none(member(part, "text")) or unknown_part(part)


DIALECT = Dialect(
    _marks,
    _read,
    "set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true",
    notices=(
        "For context:",
        "Handle the requests as specified in the System Instruction.",
        "Continue processing previous requests as instructed.",
    ),
    transfers=(("transfer_to_agent", "agent_name"),),
)
