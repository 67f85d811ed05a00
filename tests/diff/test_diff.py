import json
from pathlib import Path

import pytest

from tests.samples import EVERY_CONSTRUCT
from traceguard import check_trace, compile_policy, diff_policies

OLD = """\
forbidden: [email]
max_calls: {read: 1}
rules:
  - id: approval
    per: arguments.order
    before: {earlier: {name: approve}, later: {name: refund}}
"""
NEW = """\
forbidden: [email, delete]
max_calls: {read: 3}
rules:
  - id: approval
    before: {earlier: {name: approve}, later: {name: refund}}
"""


def rule(body):
    return f"rules: [{{id: r, {body}}}]"


def window(size):
    return rule(f"within_events: {{start: {{name: a}}, end: {{name: b}}, window: {size}}}")


def limit(amount):
    return rule(f"max_count: {{max: 0, match: {{name: a, where: arguments.n {amount}}}}}")


@pytest.fixture
def diff(write, cli):
    return lambda old, new, *more: cli("diff", write("a.yaml", old), write("b.yaml", new), *more)


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_report(diff, golden, format):
    code, out, err = diff(OLD, NEW, "--format", format)
    assert (code, err) == (1, "")
    assert out == golden


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (EVERY_CONSTRUCT, EVERY_CONSTRUCT.replace("id: ", "id: new-"), "equivalent"),
        ("forbidden: [a, b]", rule("max_count: {match: {name: [b, a]}, max: 0}"), "equivalent"),
        (
            "forbidden: [a]",
            rule("advisory: true, max_count: {match: {name: a}, max: 0}"),
            "loosened",
        ),
        ("forbidden: [a]", "allowed: [b]", "tightened"),
        (limit("> 100"), limit("> 100.5"), "loosened"),
        (limit("> 100"), limit(">= 100"), "tightened"),
        (window(20), window(21), "loosened"),
        (window(500), window(499), "tightened"),
        ("max_calls: {a: 1000}", "max_calls: {a: 1001}", "loosened"),
        ("max_calls: {a: 1000000}", "max_calls: {a: 1000001}", "unknown"),
    ],
    ids=lambda value: value[:20],
)
def test_verdict(diff, old, new, verdict):
    assert diff_policies(old, new).verdict == verdict
    assert diff(old, new).code == int(verdict in ("loosened", "unknown"))


def test_a_witness_is_short_and_well_formed():
    (change,) = diff_policies("max_calls: {read: 2}", "max_calls: {read: 5}").changes
    assert change.summary == "`max_calls:read` raised from 2 to 5"
    assert (len(change.witness), check_trace(change.witness)) == (8, [])


def test_a_witness_is_malformed_where_only_that_breaks_the_rule():
    late = rule("never_after: {trigger: {type: final_answer}, forbidden: {type: tool_call}}")
    (change,) = diff_policies(f"forbidden: [a]\n{late}", "forbidden: [a]").changes
    assert [event["type"] for event in change.witness] == ["final_answer", "tool_call"]


def test_saved_witnesses_break_one_policy_and_pass_the_other(diff):
    diff(OLD, NEW, "--witness-dir", "out")
    broken = {
        path.name: [[v.rule for v in compile_policy(each).evaluate(path)] for each in (OLD, NEW)]
        for path in Path("out").iterdir()
    }
    assert broken == {
        "w001-loosened-max_calls_read.jsonl": [["max_calls:read"], []],
        "w002-loosened-approval.jsonl": [["approval"], []],
        "w003-tightened-forbidden_delete.jsonl": [[], ["forbidden:delete"]],
    }


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{side_effect: true}", "{type: tool_result, where: side_effect == true}"),
        ("{name: a, where: len(arguments.k) >= 0}", "{name: a, where: len(arguments.k) > 0}"),
    ],
)
def test_dropping_a_demand_for_evidence_loosens(old, new):
    old, new = (f"rules: [{{id: r, max_count: {{max: 0, match: {each}}}}}]" for each in (old, new))
    (change,) = diff_policies(old, new).changes
    assert change.change == "loosened"
    assert compile_policy(old).evaluate(change.witness)
    assert not compile_policy(new).evaluate(change.witness)


def test_too_many_needles_to_sample_leave_the_answer_unknown():
    needles = json.dumps([f"w{number}x" for number in range(301)])

    def policy(operator):
        where = [f"arguments.s contains {needles}", f"arguments.a {operator} arguments.b"]
        return {"rules": [{"id": "r", "never": {"name": "a", "where": where}}]}

    diff = diff_policies(policy(">="), policy(">"))
    assert (diff.verdict, diff.ok) == ("unknown", False)
