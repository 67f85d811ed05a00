import asyncio
import json

import pytest
from agents import Agent, MaxTurnsExceeded, Runner, function_tool, set_trace_processors, trace
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.tracing import response_span
from openai.types.responses import Response
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

from tests.frameworks import shop

HANDOFF = [[shop.LOOKUP], [("transfer_to_billing", {})]]


class Traced(ScriptedModel):
    """Writes a span for each reply, as the SDK's own model for the Responses API does."""

    async def get_response(self, system_instructions, input, *more, **options):
        with response_span() as span:
            reply = await super().get_response(system_instructions, input, *more, **options)
            span.span_data.input = input
            span.span_data.response = Response(
                id="response",
                object="response",
                created_at=0,
                model="scripted",
                output=reply.output,
                parallel_tool_calls=True,
                tool_choice="auto",
                tools=[],
            )
            return reply


@pytest.fixture(autouse=True)
def _no_export():
    set_trace_processors([])  # the default one posts each trace to OpenAI


@pytest.fixture
def traced(_no_export, spans):
    instrumentor = OpenAIAgentsInstrumentor()
    instrumentor.instrument(tracer_provider=spans.provider)
    yield spans
    instrumentor.uninstrument()


def scripted(model, turns, prefix):
    steps = [
        [function_call(name, arguments, call_id=id) for id, name, arguments in turn]
        for turn in shop.with_ids(turns, prefix)
    ]
    return model([*steps, [assistant_message("Done.")]])


def run(script, model=ScriptedModel, **options):
    refund = function_tool(shop.refund)
    billing = Agent("billing", model=scripted(model, shop.BILLING_TURNS, "b"), tools=[refund])

    @function_tool
    async def ask_billing(task: str) -> str:
        shop.ask_billing_got(task)
        return (await Runner.run(billing, task)).final_output

    wipe = function_tool(shop.wipe, needs_approval=True)
    tools = [function_tool(shop.lookup), refund, wipe, ask_billing]
    main = scripted(model, script.turns, "s")
    agent = Agent("support", model=main, tools=tools, handoffs=[billing])

    async def converse():
        with trace("conversation"):
            result = await Runner.run(agent, shop.PROMPT, **options)
            if script.approves is None:
                return result
            state = result.to_state()
            for request in result.interruptions:
                (state.approve if script.approves else state.reject)(request)
            return await Runner.run(agent, state)

    return asyncio.run(converse())


def handoffs(events):
    return [(event["from"], event["to"]) for event in events if event["type"] == "handoff"]


def test_messages(script, write):
    result = run(script)
    items = result.to_input_list()
    for source in (write("run.json", json.dumps(items)), items, result):
        shop.check(shop.only_run(source), script, has_flags=False)


def test_spans(script, traced):
    run(script, Traced)
    for events in traced.logs():
        shop.check(events, script, shows_sub_agents=True)


def test_spans_without_the_models(script, traced):
    run(script)
    if script.approves is False:  # only the model's next input shows a refusal
        script = shop.SCRIPTS["waiting"]
    for events in traced.logs():
        shop.check(events, script, shows_sub_agents=True, users=())


@pytest.mark.parametrize("model", [ScriptedModel, Traced])
def test_a_handoff(model, traced):
    messages = shop.only_run(run(shop.Script(HANDOFF, []), model))
    assert handoffs(messages) == [("unknown", "billing")]
    for events in (messages, *traced.logs()):
        calls = [call for call in shop.calls_in(events) if call.name != "transfer_to_billing"]
        assert [(call.name, call.arguments) for call in calls] == shop.received
        assert calls[-1].agent == "billing"
        assert all(call.outcome != "unanswered" for call in shop.calls_in(events))
    for events in traced.logs():
        assert handoffs(events) == [("support", "billing")]
        assert sum(event["type"] == "user_message" for event in events) == (model is Traced)


def test_spans_of_a_crash(traced):
    with pytest.raises(MaxTurnsExceeded):
        run(shop.SCRIPTS["good"], Traced, max_turns=2)
    for events in traced.logs():
        shop.check(events, shop.SCRIPTS["good"])
        assert events[-1]["status"] == "error"
