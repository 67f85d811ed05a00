"""With facts too, every witness replays in the reference, and no sampled trace refutes a proof."""

import os
import random
import re

from tests import generators_facts as generators
from tests import reference
from traceguard import diff_policies, lint_policy

ROUNDS = 1500 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 100
UNDECIDED = "E_POLICY_UNDECIDED"


def sampled_traces(rng):
    """Short ones, since a long random trace breaks nearly any policy."""
    return [generators.trace(rng, longest) for longest in (1, 1, 2, 3) * 15]


def broken(found):
    return {rule for _, code, rule, _ in found if code != UNDECIDED}


def assert_witness_replays(change, breaks, passes):
    rules = {rule for _, _, rule, _ in reference.evaluate(breaks, change.witness)}
    assert change.rule in rules, (breaks, passes, change.witness)
    assert reference.evaluate(passes, change.witness) == [], (breaks, passes, change.witness)


def assert_kept(mine, other, doubted, traces):
    """A trace that passes the other policy breaks no rule of mine that the diff left out."""
    for trace in traces:
        if broken(reference.evaluate(mine, trace)) - doubted:
            assert reference.evaluate(other, trace), (mine, other, trace)


def test_witnesses_replay_and_no_trace_contradicts_a_rule_proved_kept():
    rng, seen = random.Random(1), set()
    traces = sampled_traces(rng)
    for _ in range(ROUNDS // 4):
        old = generators.policy(rng, depth=rng.choice([0, 0, 1]))
        new = generators.edited(rng, old)
        diff = diff_policies(old, new)
        seen.add(diff.verdict)
        for mine, other, word in ((old, new, "loosened"), (new, old, "tightened")):
            for change in (change for change in diff.changes if change.change == word):
                assert_witness_replays(change, mine, other)
            doubted = {change.rule for change in diff.changes if change.change in (word, "unknown")}
            assert_kept(mine, other, doubted, traces)
    assert seen >= {"loosened", "tightened", "equivalent"}


def with_near_twin(rng, policy):
    """The policy and a slightly edited copy of one of its rules, so that one may be redundant."""
    twin = rng.choice(generators.edited(rng, policy)["rules"]) | {"id": "twin"}
    return policy | {"rules": [*policy["rules"], twin]}


def with_clash(rng, policy):
    """The policy and a rule whose conditions differ in one word, so that none may meet both."""
    text = generators.condition(rng, generators.Names(), depth=0)
    selector = {"name": "a", "where": [text, generators.near(rng, text)]}
    return policy | {"rules": [*policy["rules"], {"id": "clash", "never": selector}]}


def flagged_selector(policy, finding):
    rule = next(rule for rule in policy["rules"] if rule["id"] == finding.rule)
    if "never" in rule:
        return rule["never"]
    selectors = rule.get("every") or rule | rule[reference.kind_of(rule)]
    return selectors[re.search(r"'(\w+)'$", finding.message)[1]]


def contradicts(policy, finding, trace):
    if finding.code == "W_REDUNDANT":
        found = reference.evaluate(policy, trace)
        return broken(found) == {rule for _, _, rule, _ in found} == {finding.rule}
    events = reference.with_facts(policy, reference.views(trace))
    return bool(reference.hits(flagged_selector(policy, finding), [], events)[0])


def test_no_trace_contradicts_a_finding():
    rng, seen, codes = random.Random(2), set(), {"W_REDUNDANT", "W_NEVER_MATCHES"}
    traces = sampled_traces(rng)
    for _ in range(ROUNDS):
        policy = rng.choice([with_near_twin, with_clash])(rng, generators.policy(rng, depth=0))
        for finding in (finding for finding in lint_policy(policy) if finding.code in codes):
            seen.add(finding.code)
            for trace in traces:
                assert not contradicts(policy, finding, trace), (policy, finding, trace)
    assert seen == codes
