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
from tests.prover.brute_force import ShortTraces, candidates
from traceguard import check_trace, diff_policies, lint_policy

ROUNDS = 3000 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 150
POLICIES = {
    "flat": lambda rng: generators.policy(rng, flat=True),
    "scoped": generators.scoped_policy,
    "any": generators.policy,
}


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


@settings(max_examples=ROUNDS // 5)
@given(st.randoms(use_true_random=False))
def test_each_witness_replays(rng):
    old = generators.policy(rng)
    new = generators.edited(rng, old)
    assert_witnesses_replay(old, new, diff_policies(old, new))


def proved_kept(mine, other, doubted):
    """The changed rules of `mine` that the diff does not list, each as a policy of its own."""
    rules = [r for r in mine["rules"] if r not in other["rules"] and r["id"] not in doubted]
    return [{"rules": [rule]} for rule in rules]


@pytest.mark.parametrize("family", POLICIES)
def test_no_short_trace_contradicts_a_rule_proved_kept(family):
    rng, proofs = random.Random(2), 0
    for _ in range(ROUNDS):
        old = POLICIES[family](rng)
        new = generators.edited(rng, old, flat=family == "flat")
        diff = diff_policies(old, new)
        assert_witnesses_replay(old, new, diff)
        traces = ShortTraces(rng, old, new)
        for mine, other, opposite in ((old, new, "tightened"), (new, old, "loosened")):
            doubted = {change.rule for change in diff.changes if change.change != opposite}
            for kept in proved_kept(mine, other, doubted):
                proofs += 1
                assert traces.breaking(kept, but_not=other) is None, (kept, other)
    assert proofs > ROUNDS // 3


def test_conditions_that_one_value_meets_are_never_called_contradictory():
    rng = random.Random(5)
    values = [*generators.VALUES, *generators.TEXTS, 0, 1.25, 1.75, 3, "w", "xx", False, [], {}]
    for _ in range(4 * ROUNDS):
        fields = {"arguments": generators.maybe(rng, 0.95, k=values)}
        paths = rng.choice([["arguments.k"], ["arguments.k", "arguments.k.k", "arguments"]])
        drawn = (generators.condition(rng, rng.choice(paths)) for _ in range(rng.randint(4, 16)))
        where = [text for text in drawn if reference.condition(text, fields) is True]
        body = {"max": 0, "match": {"name": "a", "where": where or "arguments exists"}}
        assert lint_policy({"rules": [{"id": "r", "max_count": body}]}) == [], (where, fields)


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


@pytest.mark.parametrize("family", POLICIES)
def test_no_short_trace_contradicts_a_finding(family):
    rng, runs, seen = random.Random(3), list(well_formed_runs()), set()
    assert not any(map(check_trace, runs))
    for _ in range(ROUNDS // 2):
        policy = POLICIES[family](rng)
        for finding in lint_policy(policy, ignore=["W_VACUOUS_ORDER"]):
            seen.add(finding.code)
            assert counterexample(rng, policy, finding, runs) is None, (policy, finding)
    assert seen >= {"W_REDUNDANT", "W_BLOCKED"}
    assert "W_CONTRADICTION" in seen or family == "scoped"  # which requires nothing


def counterexample(rng, policy, finding, runs):
    passing = (run for run in runs if not reference.evaluate(policy, run))
    if finding.code == "W_CONTRADICTION":
        return next(passing, None)
    if finding.code == "W_REDUNDANT":
        return ShortTraces(rng, policy).breaking_only(policy, finding.rule)
    selector = flagged_selector(policy, finding)
    traces = passing if finding.code == "W_BLOCKED" else ([e] for e in candidates([selector]))
    return next((t for t in traces if reference.hits(selector, [], reference.views(t))[0]), None)


def flagged_selector(policy, finding):
    if finding.rule.startswith("before:"):
        return {"name": finding.rule[-1]}
    rule = next(rule for rule in policy["rules"] if rule["id"] == finding.rule)
    selectors = rule | rule[reference.kind_of(rule)]
    if finding.code == "W_BLOCKED":
        return selectors.get("later") or selectors["start"]
    return selectors[re.search(r"'(\w+)'$", finding.message)[1]]


def test_few_edits_to_flat_policies_are_unknown():
    rng, unknown, rounds = random.Random(4), 0, ROUNDS
    for _ in range(rounds):
        old = generators.policy(rng, flat=True)
        changes = diff_policies(old, generators.edited(rng, old, flat=True)).changes
        unknown += any(change.change == "unknown" for change in changes)
    print(f"{unknown} of {rounds} unknown")
    assert unknown / rounds < 0.05
