import json
import pickle
import random

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import generators, reference
from traceguard import Policy, compile_policy
from traceguard.core.codes import Code


def results(policy, trace):
    return sorted(
        (v.line, v.code, v.rule, tuple((event.line, event.role) for event in v.events))
        for v in policy.evaluate(trace)
    )


@given(st.randoms(use_true_random=False))
def test_engine_agrees_with_the_reference(rng):
    policy, trace = generators.policy(rng), generators.trace(rng)
    assert results(compile_policy(policy), trace) == reference.evaluate(policy, trace)


def test_engine_agrees_on_many_long_traces_that_reach_every_code():
    rng, codes = random.Random(1), set()
    for _ in range(200):
        policy = generators.policy(rng)
        compiled = compile_policy(policy)
        # The engine drops settled rules from event 64 on; ancestry is too slow here for that.
        causal = any("causal" in rule for rule in policy["rules"])
        for longest in (6, 12, 12, 16 if causal else 150):
            trace = generators.trace(rng, longest)
            expected = reference.evaluate(policy, trace)
            assert results(compiled, trace) == expected, (policy, trace)
            codes |= {code for _, code, _, _ in expected}
    assert codes == {code for code in Code if code.startswith("E_POLICY")}


@settings(max_examples=settings().max_examples // 3)
@given(st.randoms(use_true_random=False))
def test_a_policy_survives_yaml_json_and_pickle(rng):
    source, trace = generators.policy(rng), generators.trace(rng)
    policy = compile_policy(yaml.safe_dump(source))
    loaded = Policy.from_ir(json.loads(json.dumps(policy.to_ir())))
    assert loaded.to_ir() == policy.to_ir()
    for twin in (loaded, compile_policy(source), pickle.loads(pickle.dumps(policy))):
        assert twin == policy
        assert twin.to_ir()["digest"] == policy.to_ir()["digest"]
        assert results(twin, trace) == results(policy, trace)
