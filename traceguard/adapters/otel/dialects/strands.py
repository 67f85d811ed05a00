"""Strands Agents, which keeps content in span events, as Bedrock Converse blocks."""

from traceguard.adapters.anthropic import converse_output
from traceguard.adapters.otel.containers import Fields, RawSpan
from traceguard.adapters.otel.dialects import genai
from traceguard.adapters.otel.dialects.common import (
    Dialect,
    add_messages,
    answer,
    first,
    note_finish,
    request,
    structured,
    unknown_part,
)
from traceguard.adapters.otel.span import Kind, Message, Part, Span, Tool, reply_of
from traceguard.adapters.payloads import member, name_or_none, usable_arguments
from traceguard.core.values import MISSING, Json

_ROLES = {f"gen_ai.{role}.message": role for role in ("user", "assistant", "tool")}
_CHOICE = "gen_ai.choice"
_KINDS = {
    "invoke_graph": Kind.AGENT,
    "invoke_swarm": Kind.AGENT,
    "execute_event_loop_cycle": Kind.TURN,
}
_OUTCOMES = {"success": "succeeded", "error": "failed"}


def _marks(raw: RawSpan) -> bool:
    fields = raw.attributes
    is_named = "strands-agents" in (fields.get("gen_ai.system"), fields.get("gen_ai.provider.name"))
    has_events = any(name == _CHOICE or name in _ROLES for name, _ in raw.events)
    return is_named or has_events or "gen_ai.tool.status" in fields


def _read(raw: RawSpan, span: Span) -> None:
    span.kind = _KINDS.get(str(raw.attributes.get("gen_ai.operation.name")), span.kind)
    if span.tool:
        _read_tool(raw, span, span.tool)
    elif span.kind in (Kind.MODEL, Kind.AGENT):
        choices = [fields for name, fields in raw.events if name == _CHOICE]
        given = (_message(_ROLES[n], f.get("content")) for n, f in raw.events if n in _ROLES)
        add_messages(span, given, (_message("assistant", f.get("message")) for f in choices))
        for choice in choices:
            note_finish(span, choice.get("finish_reason"), choice.get("message"))


def _read_tool(raw: RawSpan, span: Span, tool: Tool) -> None:
    events: dict[str, Fields] = dict(raw.events)
    fields, status = genai.with_events(raw), raw.attributes.get("gen_ai.tool.status")
    if tool.arguments is None:
        asked = reply_of(genai.messages(fields.get(genai.INPUT))).requests
        given = member(events, "gen_ai.tool.message", "content")
        tool.arguments = asked[0].arguments if asked else usable_arguments(given)
    if tool.output is MISSING:
        told = reply_of(genai.messages(fields.get(genai.OUTPUT))).answers
        tool.output = told[0].output if told else first(events.get(_CHOICE, {}), "message")
    if isinstance(blocks := structured(tool.output), list):
        tool.output = converse_output({"content": blocks})
    if status == "error":
        tool.outcome = "failed"
    # An interrupt ends the span in good order, but before the tool's status is set.
    has_result = status is not None or span.error is not None or tool.output is not MISSING
    tool.waits = not has_result and "gen_ai.event.end_time" in fields


def _message(role: str, content: Json) -> Message:
    blocks = structured(content)
    if isinstance(blocks, list):
        return Message(role, list(map(_part, blocks)))
    return Message(role, [blocks if isinstance(blocks, str) else unknown_part(blocks)])


def _part(block: Json) -> Part:
    if (call := member(block, "toolUse")) is not None:
        return request(member(call, "toolUseId"), member(call, "name"), member(call, "input"))
    if (result := member(block, "toolResult")) is not None:
        outcome = _OUTCOMES.get(str(member(result, "status")))
        return answer(member(result, "toolUseId"), None, converse_output(result), outcome)
    return name_or_none(member(block, "text")) or unknown_part(block)


DIALECT = Dialect(
    _marks,
    _read,
    "take gen_ai_unredacted_attributes out of OTEL_SEMCONV_STABILITY_OPT_IN",
    notices=(
        "You must format the previous response as structured output.",
        "Please summarize this conversation.",
        "## Conversation Summary",
    ),
    transfers=(("handoff_to_agent", "agent_name"),),
)
