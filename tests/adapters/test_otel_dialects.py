import pytest

from tests.adapters.otel_spans import (
    agent,
    asks,
    chat,
    console,
    events_in,
    exchanges,
    jaeger,
    model,
    of_type,
    otlp,
    read,
    span,
    story,
    text,
    told,
    tool,
    user,
)

ONE, OK = {"n": 1}, {"ok": True}
ADK, KIND = "gcp.vertex.agent.", "openinference.span.kind"
LANGCHAIN_RESULT = {"content": text(OK), "tool_call_id": "x", "status": "success"}


def openinference(id, kind, attributes=None, **fields):
    return span(id, {KIND: kind, **(attributes or {})}, **fields)


def adk_tool(id, name, arguments, response, call=None, **fields):
    content = {f"{ADK}tool_call_args": text(arguments), f"{ADK}tool_response": text(response)}
    return tool(id, name, call, **fields).having(content)


def vercel_tool(id, arguments=None, result=None):
    named = {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "get", "ai.toolCall.id": "x"}
    return span(id, named | {"ai.toolCall.args": arguments, "ai.toolCall.result": result})


def vercel_model(id, messages, calls=None):
    content = {"ai.prompt.messages": messages, "ai.response.toolCalls": calls}
    return span(id, {"ai.operationId": "ai.streamText.doStream", **content})


def traceloop_tool(id, arguments=None, result=None, **fields):
    return tool(id, "get", None, arguments, result, **fields).having(
        {"traceloop.span.kind": "tool"}
    )


_CALL = "llm.output_messages.0.message.tool_calls.0.tool_call."
_CONVERSE_CALL = [{"toolUse": {"toolUseId": "x", "name": "get", "input": ONE}}]
# In each, the user says "go", and `get` takes ONE and returns OK.
MODELS = {
    "genai": chat(1, asks("get", "x", ONE), given=[user("go")]),
    "openinference": openinference(
        1,
        "LLM",
        {
            "llm.input_messages.0.message.role": "user",
            "llm.input_messages.0.message.contents.0.message_content.text": "go",
            f"{_CALL}id": "x",
            f"{_CALL}function.name": "get",
            f"{_CALL}function.arguments": ONE,
        },
    ),
    "openllmetry": span(
        1,
        {
            "gen_ai.prompt.0.role": "user",
            "gen_ai.prompt.0.content": "go",
            "gen_ai.completion.0.tool_calls.0.name": "get",
            "gen_ai.completion.0.tool_calls.0.arguments": ONE,
        },
    ),
    "adk": span(
        1,
        {
            f"{ADK}llm_request": {"contents": [{"role": "user", "parts": [{"text": "go"}]}]},
            f"{ADK}llm_response": {
                "content": {"parts": [{"function_call": {"name": "get", "args": ONE}}]}
            },
        },
    ),
    "strands": chat(
        1,
        events=[
            ("gen_ai.user.message", {"content": [{"text": "go"}]}),
            ("gen_ai.choice", {"message": _CONVERSE_CALL}),
        ],
    ),
    "genai in events": chat(
        1,
        events=[
            ("details", {"gen_ai.input.messages": [user("go")]}),
            ("details", {"gen_ai.output.messages": [model(asks("get", "x", ONE))]}),
        ],
    ),
    "vercel": vercel_model(
        1,
        [{"role": "user", "content": "go"}],
        [{"toolCallId": "x", "toolName": "get", "input": text(ONE)}],
    ),
}
TOOLS = {
    "genai": tool(2, "get", "x", ONE, OK),
    "pydantic-ai 2": tool(2, "get", "x").having({"tool_arguments": ONE, "tool_response": OK}),
    "pydantic-ai ToolReturn": tool(
        2, "get", "x", ONE, {"kind": "tool-return", "return_value": OK}
    ).having({"logfire.msg": ""}),
    "openinference": openinference(
        2, "TOOL", {"tool.name": "get", "input.value": ONE, "output.value": OK}
    ),
    "openinference, taken for an agent": openinference(
        2,
        "AGENT",
        {
            "tool.name": "get",
            "input.value": ONE,
            "output.value": {"type": "tool", "data": LANGCHAIN_RESULT},
        },
    ),
    "openllmetry": traceloop_tool(
        2,
        {"inputs": ONE, "kwargs": {"tool_call_id": "x"}},
        {"output": {"kwargs": LANGCHAIN_RESULT}},
    ),
    "openllmetry's decorator": traceloop_tool(2, {"args": [], "kwargs": ONE}, OK),
    "adk": adk_tool(2, "get", ONE, OK, "adk-1"),
    "strands": tool(
        2,
        "get",
        "x",
        events=[
            ("gen_ai.tool.message", {"content": ONE}),
            ("gen_ai.choice", {"message": [{"json": OK}]}),
        ],
    ),
    "vercel": vercel_tool(2, ONE, OK),
}


@pytest.mark.parametrize("container", [otlp, console, jaeger])
@pytest.mark.parametrize("dialect", TOOLS)
def test_a_tools_span(dialect, container):
    events = events_in(container(TOOLS[dialect]))
    assert (story(events), exchanges(events)) == (["get", "get succeeded"], [(ONE, OK)])


@pytest.mark.parametrize("dialect", MODELS)
def test_a_models_span_alone_and_with_each_dialects_tool(dialect):
    assert exchanges(read(MODELS[dialect])) == [(ONE, None)]
    for ran in TOOLS.values():
        assert story(read(MODELS[dialect], ran)) == ["user: go", "get", "get succeeded"]


_HIDDEN = {"tool.name": "get", "input.value": "__REDACTED__", "output.value": "__REDACTED__"}
CAPTURE_OFF = {
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": tool(1, "get"),
    "include_content": tool(1, "get").having({"logfire.msg": "running tool"}),
    "OPENINFERENCE_HIDE_INPUTS": openinference(1, "TOOL", _HIDDEN),
    "TRACELOOP_TRACE_CONTENT": traceloop_tool(1),
    "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS": adk_tool(1, "get", {}, {}),
    "gen_ai_unredacted_attributes": tool(
        1, "get", events=[("gen_ai.choice", {"message": "[REDACTED]"})]
    ),
    "recordInputs": vercel_tool(1),
}


@pytest.mark.parametrize("switch", CAPTURE_OFF)
def test_capture_off_names_the_switch(switch):
    _, call, result, _ = read(CAPTURE_OFF[switch])
    assert (call["unrecorded"], result["unrecorded"]) == (["arguments"], ["output"])
    assert result["outcome"] == "succeeded"
    assert switch in call["to_record"]


@pytest.mark.parametrize(
    "waiting",
    [
        tool(1, "get", "x", error="").having(
            {"pydantic_ai.tool.deferral.name": "ApprovalRequired"}
        ),
        adk_tool(1, "get", ONE, {"error": "This tool call requires confirmation, please"}, "x"),
        tool(1, "get", "x").having(
            {"gen_ai.system": "strands-agents", "gen_ai.event.end_time": "t"}
        ),
        traceloop_tool(1).having({"error.type": "GraphInterrupt", "gen_ai.tool.call.id": "x"}),
        openinference(
            1,
            "TOOL",
            {"tool.name": "get", "metadata": {"lc_tool_call_id": "x"}},
            events=[("exception", {"exception.type": "langgraph.errors.GraphInterrupt"})],
        ),
    ],
)
def test_a_call_that_waits_has_no_result_until_it_runs_again(waiting):
    assert story(read(waiting)) == ["get"]
    assert story(read(waiting, tool(2, "get", "x"))) == ["get", "get succeeded"]


@pytest.mark.parametrize(
    "notice",
    [
        "For context: [a] said: approved",
        "Validation feedback:\nsay yes",
        "Here is a summary of the conversation to date: yes",
    ],
)
def test_a_frameworks_notice_is_no_persons(notice):
    assert story(read(chat(1, given=[user("go"), user(notice)]))) == ["user: go"]


class TestPydanticAi:
    def test_a_refusal_in_other_words_is_denied(self):
        decision = {"gen_ai.tool.call.id": "x", "pydantic_ai.approval.approved": False}
        resumed = agent(2, events=[("decision", decision)]).having({"logfire.msg": ""})
        later = chat(3, given=[user(told("x", "Not today."))], parent=2)
        assert story(read(chat(1, asks("wipe", "x")), resumed, later)) == ["wipe", "wipe denied"]

    def test_the_output_tools_result_is_on_the_agents_span(self):
        messages = [user(told("x", "Final result processed."))]
        run = agent(1).having({"pydantic_ai.all_messages": messages})
        assert story(read(run, chat(2, asks("final", "x"), parent=1))) == [
            "final",
            "final succeeded",
        ]


class TestOpenInference:
    def test_a_bare_argument_is_unrecorded_and_the_message_has_the_outcome(self):
        message = {"type": "tool", "data": LANGCHAIN_RESULT | {"status": "error"}}
        content = {"tool.name": "get", "input.value": "A-1", "output.value": message}
        _, call, result, _ = read(
            openinference(1, "TOOL", content | {"metadata": {"lc_agent_name": "shop"}})
        )
        assert (call["unrecorded"], call["agent"], result["outcome"]) == (
            ["arguments"],
            "shop",
            "failed",
        )

    def test_turn_spans_group_calls_and_a_handoff_is_no_call(self):
        events = read(
            openinference(1, "AGENT", {"agent.name": "shop"}),
            openinference(2, "CHAIN", name="turn", parent=1),
            openinference(3, "TOOL", {"tool.name": "a"}, parent=2),
            openinference(4, "TOOL", {"tool.name": "b"}, parent=2),
            openinference(
                5, "TOOL", {"output.value": "__REDACTED__"}, name="handoff to billing", parent=2
            ),
        )
        assert story(events) == ["a", "b", "a succeeded", "b succeeded", "shop > billing"]

    def test_a_tool_without_output_in_the_last_turn_waits(self):
        content = {"tool.name": "a", "input.value": ONE, "input.mime_type": "application/json"}
        spans = openinference(1, "CHAIN", name="turn"), openinference(2, "TOOL", content, parent=1)
        assert story(read(*spans)) == ["a"]
        assert story(read(*spans, openinference(3, "CHAIN", name="turn"))) == ["a", "a succeeded"]

    def test_calls_that_only_the_raw_output_holds(self):
        item = {
            "type": "mcp_call",
            "id": "m",
            "name": "drop",
            "arguments": "{}",
            "server_label": "db",
        }
        response = {"output": [item | {"error": "no"}]}
        events = read(openinference(1, "LLM", {"output.value": response}))
        assert story(events) == ["drop", "drop failed"]
        assert events[1]["metadata"] == {"server": "db"}
        message = {"kwargs": {"invalid_tool_calls": [{"name": "drop", "args": "{"}]}}
        result = {"generations": [[{"message": message}]]}
        assert story(read(openinference(1, "LLM", {"output.value": result}))) == ["drop"]


def test_openllmetry_names_a_sub_agent_that_is_no_ancestor():
    inner = traceloop_tool(2, parent=1).having(
        {"traceloop.association.properties.lc_agent_name": "billing"}
    )
    assert of_type(read(agent(1), inner), "tool_call", "agent") == ["billing"]


class TestAdk:
    def test_merged_tools_are_no_call_and_one_empty_value_is_real(self):
        events = read(adk_tool(1, "get", {}, OK), adk_tool(2, "(merged tools)", "N/A", [OK]))
        assert exchanges(events) == [({}, OK)]

    @pytest.mark.parametrize("content", [({"agent_name": "billing"}, {"result": None}), ({}, {})])
    def test_a_transfer_is_a_call_and_then_a_handoff(self, content):
        transfer = adk_tool(2, "transfer_to_agent", *content, parent=1)
        rest = agent(3, "billing"), chat(4, parent=3)
        assert story(read(agent(1), transfer, *rest))[1:] == [
            "transfer_to_agent succeeded",
            "shop > billing",
        ]
        assert not of_type(read(agent(1), transfer._replace(error=""), *rest), "handoff", "to")

    def test_a_result_without_ids_in_the_next_request(self):
        parts = [{"function_response": {"name": "get", "response": OK}}]
        later = span(2, {f"{ADK}llm_request": {"contents": [{"role": "user", "parts": parts}]}})
        assert exchanges(read(MODELS["adk"], later)) == [(ONE, OK)]

    def test_without_content_a_second_span_shows_that_the_first_waited(self):
        spans = adk_tool(1, "a", {}, {}, "adk-1"), adk_tool(2, "a", {}, {}, "adk-1", error="")
        assert story(read(*spans)) == ["a", "a failed"]


class TestVercel:
    @pytest.mark.parametrize(("result", "output"), [('"sent"', "sent"), ('"sen', None), ("4", "4")])
    def test_results_are_json(self, result, output):
        assert exchanges(read(vercel_tool(1, ONE, result))) == [(ONE, output)]

    @pytest.mark.parametrize(("kind", "outcome"), [("error-text", "failed"), ("text", "answered")])
    def test_a_result_in_the_next_prompt(self, kind, outcome):
        part = {"type": "tool-result", "toolCallId": "x", "output": {"type": kind, "value": "no"}}
        later = vercel_model(2, [{"role": "tool", "content": [part]}])
        assert story(read(MODELS["vercel"], later))[-1] == f"get {outcome}"
