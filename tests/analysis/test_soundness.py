"""Every witness replays in the reference evaluator, and brute force contradicts no proof."""

import os
import random
import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import generators, reference
from tests.builders import END, START, call, events, final, result, user
from traceguard import check_trace, diff_policies, lint_policy

ROUNDS = 300 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 12
LETTERS = [
    *(call(name, arguments={"k": key}) for name, key in [("a", 1), ("a", 2), ("b", 1), ("c", 1)]),
    *(result(name, name=name, arguments={"k": 1}, side_effect=False) for name in "ab"),
    user("x"),
    final(),
]
EVERY_SHORT_TRACE = [events(*word) for size in (1, 2, 3) for word in product(LETTERS, repeat=size)]


def broken(policy, trace):
    """The rules that the trace breaks, or None if it leaves any undecided."""
    found = reference.evaluate(policy, trace)
    return None if any(v[1] == "E_POLICY_UNDECIDED" for v in found) else {v[2] for v in found}


def short_traces(rng):
    return EVERY_SHORT_TRACE + [generators.trace(rng, 5) for _ in range(100)]


def assert_witnesses_replay(old, new, diff):
    for change in diff.changes:
        if change.change != "unknown":
            breaks, passes = (old, new) if change.change == "loosened" else (new, old)
            codes = {
                v[1] for v in reference.evaluate(breaks, change.witness) if v[2] == change.rule
            }
            assert codes, (old, new, change.witness)
            assert "E_POLICY_UNDECIDED" not in codes
            assert reference.evaluate(passes, change.witness) == [], (old, new, change.witness)


@settings(max_examples=5 * ROUNDS)
@given(st.randoms(use_true_random=False))
def test_each_witness_replays(rng):
    old = generators.policy(rng)
    new = generators.edited(rng, old)
    assert_witnesses_replay(old, new, diff_policies(old, new))


@pytest.mark.parametrize("flat", [True, False])
def test_no_short_trace_contradicts_a_rule_proved_kept(flat):
    rng, differences = random.Random(2), 0
    for _ in range(ROUNDS):
        old = generators.policy(rng, flat)
        new = generators.edited(rng, old, flat)
        diff = diff_policies(old, new)
        assert_witnesses_replay(old, new, diff)
        lost = {c.rule for c in diff.changes if c.change != "tightened"}
        gained = {c.rule for c in diff.changes if c.change != "loosened"}
        for trace in short_traces(rng):
            was, now = broken(old, trace), broken(new, trace)
            if was is not None and now is not None and bool(was) != bool(now):
                differences += 1
                assert was <= lost, (old, new, trace)
                assert now <= gained, (old, new, trace)
    assert differences > ROUNDS


def well_formed_runs():
    names = [(name, {"k": key}) for name in "abc" for key in (1, 2)]
    pieces = [
        [user("x")],
        *([call(n, arguments=a), result(n, side_effect=False)] for n, a in names),
    ]
    for size in range(3):
        for word, last in product(product(pieces, repeat=size), (END, final())):
            body = [e | {"call_id": str(n)} for n, piece in enumerate(word) for e in piece]
            yield events(START, *body, last)


@pytest.mark.parametrize("flat", [True, False])
def test_no_short_trace_contradicts_a_finding(flat):
    rng, runs, seen = random.Random(3), list(well_formed_runs()), set()
    assert not any(map(check_trace, runs))
    for _ in range(4 * ROUNDS):
        policy = generators.policy(rng, flat)
        for finding in lint_policy(policy, ignore=["W_VACUOUS_ORDER"]):
            seen.add(finding.code)
            if finding.code == "W_REDUNDANT":
                for trace in short_traces(rng):
                    assert broken(policy, trace) != {finding.rule}, (policy, trace)
            elif finding.code == "W_CONTRADICTION":
                assert all(reference.evaluate(policy, run) for run in runs), policy
            else:
                selector = flagged_selector(policy, finding)
                passing = (run for run in runs if not reference.evaluate(policy, run))
                for trace in passing if finding.code == "W_BLOCKED" else short_traces(rng):
                    assert not reference.hits(selector, [], reference.views(trace))[0], (
                        policy,
                        trace,
                    )
    assert seen >= {"W_REDUNDANT", "W_CONTRADICTION", "W_BLOCKED"}


def flagged_selector(policy, finding):
    if finding.rule.startswith("before:"):
        return {"name": finding.rule[-1]}
    rule = next(rule for rule in policy["rules"] if rule["id"] == finding.rule)
    selectors = rule | rule[next(kind for kind in reference.ROLES if kind in rule)]
    if finding.code == "W_BLOCKED":
        return selectors.get("later") or selectors["start"]
    return selectors[re.search(r"'(\w+)'$", finding.message)[1]]


def test_few_edits_to_flat_policies_are_unknown():
    rng, unknown, rounds = random.Random(4), 0, 15 * ROUNDS
    for _ in range(rounds):
        old = generators.policy(rng, flat=True)
        changes = diff_policies(old, generators.edited(rng, old, flat=True)).changes
        unknown += any(change.change == "unknown" for change in changes)
    print(f"{unknown} of {rounds} unknown")
    assert unknown / rounds < 0.05
