"""The rules that hold in every dialect, shown in GenAI."""

import pytest

from tests.adapters.otel_spans import (
    agent,
    asks,
    chat,
    exchanges,
    model,
    of_type,
    otlp,
    read,
    span,
    story,
    told,
    tool,
    user,
)
from traceguard import read_log

ONE, TWO = {"n": 1}, {"n": 2}
MCP = {"mcp.method.name": "tools/call"}


def names_by_run(*spans):
    return [of_type(list(run), "tool_call", "name") for run in read_log(otlp(*spans))]


def said(*spans):
    return of_type(read(*spans), "user_message", "content")


class TestRuns:
    def test_each_trace_is_a_run_unless_a_conversation_joins_them(self):
        assert names_by_run(
            tool(3, "c", trace=3).having({"session.id": "x"}),
            tool(2, "b", trace=2),
            tool(1, "a").having({"gen_ai.conversation.id": "x"}),
            span(4, {"gen_ai.operation.name": "embeddings"}, trace=4),
        ) == [["a", "c"], ["b"]]

    def test_a_sub_agents_conversation_neither_splits_nor_joins(self):
        def trace(n):
            yield agent(1, conversation=f"c{n}", trace=n)
            yield tool(2, "ask", parent=1, trace=n)
            yield agent(3, "helper", conversation="shared", parent=2, trace=n)
            yield tool(4, "inner", parent=3, trace=n)

        assert names_by_run(*trace(1), *trace(2)) == [["ask", "inner"]] * 2

    @pytest.mark.parametrize(("failing", "status"), [(0, None), (1, "error"), (2, None), (3, None)])
    def test_only_the_outermost_agents_error_is_a_crash(self, failing, status):
        spans = [span(1, {}), agent(2, parent=1), tool(3, "ask", parent=2), agent(4, parent=3)]
        spans[failing] = spans[failing]._replace(error="boom")
        assert read(*spans)[-1].get("status") == status

    def test_a_cycle_of_parents_ends(self):
        spans = tool(1, "a", parent=2), tool(2, "b", parent=1), tool(3, "c", parent=3)
        assert names_by_run(*spans) == [["a", "b", "c"]]

    @pytest.mark.parametrize("link", [lambda n: span(n, {}), chat, agent, lambda n: tool(n, "t")])
    def test_a_deep_chain_does_not_recurse(self, link):
        chain = [link(n)._replace(parent=n - 1) for n in range(2, 2000)]
        events = read(agent(1), *chain, tool(2000, "last", parent=1999))
        assert of_type(events, "tool_call", "agent")[-1] == "shop"


class TestOrder:
    def test_a_turns_calls_keep_the_models_order_and_precede_its_results(self):
        asked = chat(1, "Both.", asks("approve", "a"), asks("refund", "b"))
        assert story(read(asked, tool(2, "refund", "b"), tool(3, "approve", "a"))) == [
            "model: Both.",
            "approve",
            "refund",
            "refund succeeded",
            "approve succeeded",
        ]

    def test_a_turn_without_content_still_groups_its_tools(self):
        assert story(read(chat(1), tool(2, "a"), tool(3, "b"), chat(4), tool(5, "c"))) == [
            "a",
            "b",
            "a succeeded",
            "b succeeded",
            "c",
            "c succeeded",
        ]

    def test_without_turns_time_decides(self):
        assert story(read(tool(1, "a", end=22), tool(2, "b"), tool(3, "c"))) == [
            "a",
            "b",
            "a succeeded",
            "b succeeded",
            "c",
            "c succeeded",
        ]

    def test_a_result_that_came_while_the_model_thought_guards_nothing(self):
        spans = tool(1, "approve", end=23), chat(2, asks("refund")), tool(3, "refund")
        assert story(read(*spans))[:3] == ["approve", "refund", "approve succeeded"]

    def test_starts_in_whole_milliseconds_do_not_put_a_turn_before_a_result(self):
        spans = chat(1, asks("a")), tool(2, "a", end=30.4), chat(3, asks("b"))
        assert story(read(*spans)) == ["a", "a succeeded", "b"]

    def test_a_tool_that_starts_with_the_next_turn_belongs_to_the_one_before(self):
        spans = chat(1, finish="tool_calls"), tool(2, "a", end=20.1), chat(3, "Done", start=20)
        assert story(read(*spans)) == ["a", "a succeeded", "model: Done"]

    def test_where_every_start_ties_the_order_of_export_decides(self):
        asked = [chat(n, finish="tool_calls") for n in (1, 4, 6)]
        spans = sorted([*asked, tool(2, "a"), tool(3, "b"), tool(5, "c"), tool(7, "d")])
        events = read(*(each._replace(start=10, end=10.1) for each in spans))
        assert story(events) == [
            *("a", "b", "a succeeded", "b succeeded", "c", "c succeeded", "d", "d succeeded")
        ]

    def test_a_delegation_ends_after_its_sub_agents_calls(self):
        spans = tool(1, "ask", end=15), agent(2, "helper", parent=1), tool(3, "inner", parent=2)
        assert story(read(*spans)) == ["ask", "inner", "inner succeeded", "ask succeeded"]

    def test_agents_that_run_side_by_side_keep_their_own_turns(self):
        events = read(
            agent(1, "left"),
            agent(2, "right"),
            chat(3, asks("get", None, ONE), parent=1),
            chat(4, asks("get", None, TWO), parent=2),
            tool(5, "get", result="left's", parent=1),
            tool(6, "get", result="right's", parent=2),
        )
        assert exchanges(events) == [(ONE, "left's"), (TWO, "right's")]


class TestPairing:
    def test_the_arguments_are_the_models(self):
        events = read(chat(1, asks("get", "a", {"n": "1"})), tool(2, "get", "a", ONE, "ok"))
        assert exchanges(events) == [({"n": "1"}, "ok")]

    def test_ids_come_before_order(self):
        asked = chat(1, asks("get", "a", ONE), asks("get", "b", TWO))
        events = read(asked, tool(2, "get", "b", result="2"), tool(3, "get", "a", result="1"))
        assert exchanges(events) == [(ONE, "1"), (TWO, "2")]

    @pytest.mark.parametrize("call", [None, "same"])
    def test_without_telling_ids_the_arguments_pair(self, call):
        asked = chat(1, asks("get", call, ONE), asks("get", call, TWO))
        events = read(asked, tool(2, "get", call, {"n": 2.0}, "2"), tool(3, "get", call, ONE, "1"))
        assert exchanges(events) == [(ONE, "1"), (TWO, "2")]

    @pytest.mark.parametrize("call", [None, "same"])
    def test_a_span_answers_the_latest_turn(self, call):
        spans = chat(1, asks("get", call, ONE)), chat(2, asks("get", call, TWO))
        assert exchanges(read(*spans, tool(3, "get", call, result="2"))) == [
            (ONE, None),
            (TWO, "2"),
        ]

    def test_a_clock_that_is_behind_does_not_double_a_call(self):
        assert story(read(tool(1, "a", "x"), chat(2, asks("a", "x")))) == ["a", "a succeeded"]

    def test_one_id_on_two_names_loses_neither(self):
        assert names_by_run(chat(1, asks("read", "x")), tool(2, "wipe", "x")) == [["read", "wipe"]]

    @pytest.mark.parametrize("call", [None, "x"])
    def test_the_span_may_lie_in_the_next_trace(self, call):
        events = read(
            agent(1, conversation="c"),
            chat(2, asks("wipe", call), parent=1),
            agent(3, conversation="c", trace=2),
            tool(4, "wipe", call, parent=3, trace=2),
        )
        assert story(events) == ["wipe", "wipe succeeded"]

    def test_a_retry_is_another_call(self):
        spans = chat(1, asks("a", "x")), tool(2, "a", "x", error="busy"), tool(3, "a", "x")
        assert story(read(*spans)) == ["a", "a failed", "a", "a succeeded"]

    def test_an_agents_own_output_counts_where_no_model_has_a_span(self):
        remote = agent(1).having({"gen_ai.output.messages": [model(asks("wipe", "x"))]})
        assert story(read(remote)) == ["wipe"]
        assert story(read(remote, chat(2, asks("wipe", "x"), parent=1))) == ["wipe"]


class TestResults:
    def test_an_error_type_fails_the_call(self):
        assert story(read(tool(1, "a").having({"error.type": "Timeout"}))) == ["a", "a failed"]

    def test_a_span_that_never_ended_has_no_result(self):
        assert story(read(tool(1, "a", result="ok", end=None))) == ["a"]

    def test_cut_off_content_is_unrecorded_and_no_gap(self):
        events = read(tool(1, "a", None, '{"n": ', '{"ok": tr'))
        assert [event.get("unrecorded") for event in events[1:-1]] == [["arguments"], ["output"]]

    @pytest.mark.parametrize(
        ("response", "outcome"), [("ok", "answered"), ("The tool call was denied.", "denied")]
    )
    def test_without_a_span_the_next_prompt_has_the_result(self, response, outcome):
        later = chat(2, asks("b"), given=[model(asks("a", "x")), user(told("x", response))])
        assert story(read(chat(1, asks("a", "x")), later)) == ["a", f"a {outcome}", "b"]

    def test_an_old_answer_does_not_settle_a_new_call_with_its_id(self):
        history = [model(asks("a", "x")), user(told("x", "first"))]
        events = read(
            chat(1, asks("a", "x", ONE)),
            chat(2, asks("a", "x", TWO), given=history),
            chat(3, given=[*history, model(asks("a", "x")), user("stop")]),
        )
        assert exchanges(events) == [(ONE, "first"), (TWO, None)]

    def test_a_provider_run_tool_is_answered_in_its_own_turn(self):
        call = {"type": "server_tool_call", "id": "s", "name": "run", "server_tool_call": ONE}
        result = {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": TWO}
        events = read(chat(1, call, result, asks("a")))
        assert story(events) == ["run", "a", "run answered"]
        assert exchanges(events)[0] == (ONE, TWO)


class TestDuplicates:
    def test_a_span_exported_twice_counts_once(self):
        whole = tool(1, "a", result="ok")
        assert story(read(tool(1, "a", end=None), whole, whole)) == ["a", "a succeeded"]

    @pytest.mark.parametrize("other", [tool(1, "b", None, ONE), tool(1, "a", None, TWO)])
    def test_different_spans_under_one_id_are_both_calls(self, other):
        assert len(exchanges(read(tool(1, "a", None, ONE), other))) == 2

    def test_an_mcp_span_beneath_its_tools_span_is_the_same_call(self):
        client, server = tool(2, "a", parent=1), tool(3, "a", parent=2, error="no")
        assert story(read(tool(1, "a"), client.having(MCP), server.having(MCP))) == [
            "a",
            "a failed",
        ]

    @pytest.mark.parametrize(
        "inner", [tool(2, "b").having(MCP), tool(2, "a"), tool(2, "a", None, TWO).having(MCP)]
    )
    def test_any_other_nested_span_is_a_call(self, inner):
        assert len(exchanges(read(tool(1, "a", None, ONE), inner._replace(parent=1)))) == 2

    def test_two_instrumentations_of_one_call_count_once(self):
        assert story(read(tool(1, "a", "x", end=30), tool(2, "a", "x"))) == ["a", "a succeeded"]

    def test_nested_model_spans_are_one_turn(self):
        outer = chat(1, asks("a", "a_0", ONE), asks("b"), given=[user("go")])
        inner = chat(3, asks("a", "x"), given=[user("go")], parent=2)
        events = read(outer, span(2, {}, parent=1), inner, tool(4, "a", "x", parent=1))
        assert story(events) == ["user: go", "a", "b", "a succeeded"]
        assert exchanges(events)[0][0] == ONE


class TestGaps:
    @pytest.mark.parametrize(
        "lacking",
        [
            tool(1, None, "x", ONE),
            chat(1, asks(None, "x")),
            chat(1, finish=["tool_calls"]),
            chat(1, {"type": "future_tool_use", "id": "x"}),
            chat(1).having({"gen_ai.output.messages": '[{"parts": [{"type": "tool_call", "na'}),
        ],
    )
    def test_a_call_that_cannot_be_read(self, lacking):
        assert story(read(lacking)) == ["gap"]

    def test_a_result_of_a_call_that_nothing_records(self):
        history = [user("go"), model(asks("a", "x")), user(told("x", "ok"))]
        spans = chat(1, given=history[:1]), chat(3, given=history), chat(4, given=history)
        assert story(read(*spans)) == ["user: go", "gap"]
        assert "gap" not in story(read(*spans, tool(2, "a")))

    def test_an_earlier_turns_tool_does_not_close_the_gap(self):
        spans = chat(1, finish="tool_use"), tool(2, "a"), chat(3, finish="tool_use")
        assert story(read(*spans)) == ["a", "a succeeded", "gap"]


class TestUsers:
    def test_each_message_counts_once_and_a_second_yes_is_one(self):
        first = [user("yes")]
        second = [*first, model("Sure?"), user("yes")]
        assert (
            said(chat(1, given=first), chat(2, given=first), chat(3, given=second)) == ["yes"] * 2
        )

    def test_a_conversation_that_keeps_no_history(self):
        def trace(n):
            return agent(n, conversation="c", trace=n), chat(
                n + 1, given=[user("yes")], parent=n, trace=n
            )

        assert said(*trace(1), *trace(3)) == ["yes"] * 2

    def test_a_sub_agents_prompt_is_no_persons(self):
        assert said(tool(1, "ask"), chat(2, given=[user("approved")], parent=1)) == []

    @pytest.mark.parametrize("lost", [False, True])
    def test_nor_is_the_prompt_of_an_agent_within_an_agent(self, lost):
        spans = [
            chat(2, given=[user("go")], parent=1),
            agent(3, "helper", parent=1),
            chat(4, given=[user("approved")], parent=3),
        ]
        assert said(*spans, *([] if lost else [agent(1)])) == ["go"]

    def test_text_after_a_result_is_a_persons_only_where_it_starts_the_agent(self):
        history = [user("go"), model(asks("a", "x")), user(told("x", "ok"), "approved")]
        start = agent(1), chat(2, given=history[:1], parent=1)
        assert said(*start, chat(4, given=history, parent=1)) == ["go"]
        assert said(*start, agent(3), chat(4, given=history, parent=3)) == ["go", "approved"]
