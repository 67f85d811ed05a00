"""What Pydantic AI adds to GenAI."""

from traceguard.adapters.otel.containers import RawSpan
from traceguard.adapters.otel.dialects import genai
from traceguard.adapters.otel.dialects.common import Dialect, first, has_prefix, listed, structured
from traceguard.adapters.otel.span import Kind, Reply, Span, call_id, prompt_of
from traceguard.adapters.payloads import member, name_or_none, usable_arguments

_KEYS = ("pydantic_ai.", "logfire.", "gen_ai.agent.call.id", "tool_arguments", "tool_response")


def _read(raw: RawSpan, span: Span) -> None:
    fields = raw.attributes
    if fields.get("logfire.span_type") == "pending_span":  # written as its parent starts
        span.end = None
    if tool := span.tool:
        if "tool_arguments" in fields:
            tool.arguments = usable_arguments(fields["tool_arguments"])
        if "tool_response" in fields:
            tool.output = first(fields, "tool_response")
        if member(returned := structured(tool.output), "kind") == "tool-return":  # a ToolReturn
            tool.output = returned.get("return_value", tool.output)
        tool.waits = "pydantic_ai.tool.deferral.name" in fields
    elif "pydantic_ai.all_messages" in fields:
        span.kind, span.agent = Kind.AGENT, span.agent or name_or_none(fields.get("agent_name"))
        # No model is shown the results that end a run, such as that of the output tool.
        if last := prompt_of(genai.messages(listed(fields["pydantic_ai.all_messages"])[-1:])):
            span.reply = Reply(answers=last.answers)
    span.refused_ids = tuple(
        refused
        for _, event in raw.events
        if event.get("pydantic_ai.approval.approved") is False
        and (refused := call_id(event.get("gen_ai.tool.call.id")))
    )


DIALECT = Dialect(
    lambda raw: has_prefix(raw, *_KEYS),
    _read,
    "use InstrumentationSettings(include_content=True)",
    notices=(
        "Your previous response failed the application's validation",
        "Validation feedback:",
        "<pyai:",
        "<system>",
    ),
)
