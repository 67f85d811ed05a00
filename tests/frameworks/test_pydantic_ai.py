import functools

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults, ModelRetry, Tool
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.exceptions import ApprovalRequired
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart, ToolReturn
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.tools import RunContext, ToolDenied

from tests.frameworks import shop


def scripted(turns, prefix):
    replies = iter(shop.with_ids(turns, prefix))

    def reply(messages, info):
        calls = [ToolCallPart(name, arguments, id) for id, name, arguments in next(replies, [])]
        return ModelResponse(calls or [TextPart("Done.")])

    return FunctionModel(reply)


@functools.wraps(shop.refund)
def refund(**arguments):
    try:
        return shop.refund(**arguments)
    except RuntimeError as error:
        raise ModelRetry(str(error)) from None


def agent_for(turns, spans, tools=None, output_type=(str, DeferredToolRequests), **settings):
    tracing = [Instrumentation(InstrumentationSettings(tracer_provider=spans.provider, **settings))]
    model = scripted(shop.BILLING_TURNS, "b")
    billing = Agent(model, name="billing", tools=[refund], capabilities=tracing)

    async def ask_billing(task: str) -> str:
        shop.ask_billing_got(task)
        return (await billing.run(task)).output

    usual = [shop.lookup, refund, ask_billing, Tool(shop.wipe, requires_approval=True)]
    model, tools = scripted(turns, "s"), tools or usual
    return Agent(model, name="support", tools=tools, output_type=output_type, capabilities=tracing)


def run(script, spans, answer=None, **options):
    agent = agent_for(script.turns, spans, **options)
    result = agent.run_sync(shop.PROMPT)
    if script.approves is None:
        return result
    answers = {call.tool_call_id: answer or script.approves for call in result.output.approvals}
    decided = DeferredToolResults(approvals=answers)
    return agent.run_sync(message_history=result.all_messages(), deferred_tool_results=decided)


def test_messages(script, spans, write):
    result = run(script, spans)
    for source in (write("run.json", result.all_messages_json()), result.all_messages(), result):
        shop.check(shop.only_run(source), script)


@pytest.mark.filterwarnings("ignore:Instrumentation format version")
@pytest.mark.parametrize("settings", [{}, {"version": 2}], ids=["default", "version-2"])
def test_spans(script, spans, settings):
    run(script, spans, **settings)
    for events in spans.logs():
        shop.check(events, script, shows_sub_agents=True)


@pytest.mark.parametrize("name", ["refused", "approved", "waiting"])
def test_spans_of_a_tool_that_asks_for_approval_itself(name, spans):
    def wipe(context: RunContext, volume: str) -> str:
        if not context.tool_call_approved:
            raise ApprovalRequired
        return shop.wipe(volume)

    run(shop.SCRIPTS[name], spans, tools=[shop.lookup, wipe])
    for events in spans.logs():
        shop.check(events, shop.SCRIPTS[name])


def test_spans_of_a_refusal_in_other_words(spans):
    run(shop.SCRIPTS["refused"], spans, answer=ToolDenied("Not today."))
    for events in spans.logs():
        shop.check(events, shop.SCRIPTS["refused"])


def test_spans_without_content_keep_names_and_outcomes(spans):
    run(shop.SCRIPTS["failing"], spans, include_content=False)
    for events in spans.logs():
        assert [call[1:5] for call in shop.calls_in(events)] == [
            ("lookup", None, "succeeded", None),
            ("refund", None, "failed", None),
        ]
        assert all("include_content" in e["to_record"] for e in events if "unrecorded" in e)


def test_spans_of_a_conversation_hold_only_the_persons_words(spans):
    def lookup(order: str):
        return ToolReturn(shop.lookup(order), content="Yes, go ahead.")

    agent = agent_for([[shop.LOOKUP]], spans, tools=[lookup], output_type=str)
    complaints = ["Say more."]

    @agent.output_validator
    def complain_once(text):
        if complaints:
            raise ModelRetry(complaints.pop())
        return text

    history = None
    for prompt in (shop.PROMPT, "yes", "yes"):
        history = agent.run_sync(prompt, message_history=history).all_messages()
    script = shop.Script([[shop.LOOKUP]], ["succeeded"])
    for events in spans.logs():
        shop.check(events, script, users=(shop.PROMPT, "yes", "yes"))


def test_spans_and_messages_agree_on_bad_calls_and_structured_output(spans):
    class Verdict(BaseModel):
        ok: bool

    turns = [[("refund", {"order": "A-1"})], [("final_result", {"ok": True})]]
    result = agent_for(turns, spans, output_type=Verdict).run_sync(shop.PROMPT)
    for events in (shop.only_run(result), *spans.logs()):
        assert [call.outcome for call in shop.calls_in(events)] == ["failed", "succeeded"]


def test_spans_of_a_crash(spans):
    with pytest.raises(RuntimeError):
        run(shop.SCRIPTS["failing"], spans, tools=[shop.lookup, shop.refund])
    for events in spans.logs():
        shop.check(events, shop.SCRIPTS["failing"])
        assert events[-1]["status"] == "error"
