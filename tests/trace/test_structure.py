import json

import pytest

from tests.builders import END, START, call, events, final, found, jsonl, result, roles, row, user
from traceguard import check_trace


@pytest.fixture
def check(write):
    return lambda text: check_trace(write("t.jsonl", text))


def at(seq, item):
    return {**item, "seq": seq}


@pytest.mark.parametrize(
    ("items", "code", "line", "evidence"),
    [
        ([], "E_EMPTY", 0, []),
        ([START, "oops", END], "E_JSON", 2, []),
        ([START, "5", END], "E_SCHEMA", 2, [("event", 2)]),
        ([START, {"type": "thought"}, END], "E_SCHEMA", 2, [("event", 2)]),
        ([user("hi"), END], "E_RUN_START", 1, [("event", 1)]),
        ([START, {**END, "run_id": "other"}], "E_RUN_ID", 2, [("event", 2)]),
        ([START, at(7, user("hi")), END], "E_SEQ_MONOTONIC", 2, [("event", 2)]),
        (
            [START, call("a"), result("a"), call("a"), result("a"), END],
            "E_CALL_DUP",
            4,
            [("call", 2), ("duplicate", 4)],
        ),
        ([START, result("a"), END], "E_CALL_ORPHAN_RESULT", 2, [("orphan", 2)]),
        ([START, call("a"), END], "E_CALL_UNMATCHED", 2, [("call", 2)]),
        ([START, user("hi")], "E_TERMINAL_MISSING", 2, [("event", 2)]),
        ([START, END, user("hi")], "E_POST_TERMINAL", 3, [("terminal", 2), ("post_terminal", 3)]),
        ([START, {**END, "parents": [1, 2]}], "E_PARENT", 2, [("event", 2)]),
    ],
)
def test_one_fault_gives_one_report(check, items, code, line, evidence):
    (violation,) = check(jsonl(*items))
    assert (violation.code, violation.line, roles(violation)) == (code, line, evidence)


def test_a_second_terminal_event_is_also_late(check):
    late, second = check(jsonl(START, final(), END))
    assert found([late, second]) == [("E_POST_TERMINAL", 3), ("E_TERMINAL_MULTIPLE", 3)]
    assert roles(second) == [("terminal", 2), ("additional", 3)]


@pytest.mark.parametrize(("seq", "extra"), [(2, []), (4, []), (5, [("E_SEQ_MONOTONIC", 4)])])
def test_each_bad_line_may_have_been_an_event(check, seq, extra):
    violations = check(jsonl(START, "cut", "short", at(seq, END)))
    assert found(violations) == [("E_JSON", 2), ("E_JSON", 3), *extra]


def test_a_file_without_events_gets_no_lifecycle_codes(check):
    assert found(check("log text\n[]\n")) == [("E_JSON", 1), ("E_SCHEMA", 2)]


@pytest.mark.parametrize(
    "fields",
    [
        {"seq": 2.0},
        {"seq": True},
        {"seq": None},
        {"run_id": ""},
        {"agent": 5},
        {"parents": [True]},
        {"status": "done"},
        {"ts": "2026-01-01T00:00:00"},
        {"ts": "2026-01-01T00:00:00+01:00"},
        {"ts": "2026-W01-1T00:00:00Z"},
        {"ts": "2026-02-29T00:00:00Z"},
        {"ts": "2026-04-31T00:00:00Z"},
        {"ts": "2026-01-01T24:00:00Z"},
        {"ts": "2026-01-01T12:00:60Z"},
        {"ts": "2026-01-01T00:00:00Z\n"},
    ],
    ids=json.dumps,
)
def test_a_wrong_field_is_one_schema_fault(fields):
    assert found(check_trace(events(START, END | fields))) == [("E_SCHEMA", 2)]


@pytest.mark.parametrize(
    "fields",
    [
        {"agent": None, "status": None, "parents": None, "anything": [1]},
        {"ts": "2026-01-01t00:00:00.123456789012z"},
        {"ts": "2028-02-29T00:00:00+00:00"},
        {"ts": "2016-12-31T23:59:60Z"},
    ],
    ids=json.dumps,
)
def test_rare_but_valid_fields(fields):
    assert check_trace(events(START, END | fields)) == []


def test_an_event_with_a_fault_joins_the_checks_that_it_can():
    nameless = {"type": "tool_call", "call_id": "a"}
    assert found(check_trace(events(START, nameless, result("a"), END))) == [("E_SCHEMA", 2)]


def test_a_step_log_is_held_to_its_three_fields(check):
    assert check(f"{row('a')}\n{row('a')}\n") == []
    damaged = f'{row("a")}\n{row("", side_effect="no")}\n{{"name": "b"\n'
    assert found(check(damaged)) == [("E_SCHEMA", 2), ("E_SCHEMA", 2), ("E_JSON", 3)]
