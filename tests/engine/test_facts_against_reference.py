import random
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from tests import generators_facts as generators
from tests import reference
from tests import reference_conditions as language
from tests.builders import call, events
from tests.engine.test_against_reference import assert_agrees, assert_survives_storage, results
from traceguard import compile_policy

TESTS = ["==", "!=", *language.ORDERINGS, *language.WORDS, *(f"not {w}" for w in language.WORDS)]
TESTS += ["exists", "missing", "and", "or", "any", "all"]
VALUES = [*language.ARITHMETIC, *language.FUNCTIONS, "items", "list", "sum", "count"]
ANSWERS = {None: "false", "E_POLICY_FORBIDDEN": "true", "E_POLICY_UNDECIDED": "undecided"}
# Seeds, since one policy and trace take more draws than Hypothesis allows an example.
SEEDED = st.randoms(use_true_random=True)


@given(SEEDED)
def test_engine_agrees_with_the_reference(rng):
    assert_agrees(generators.policy(rng), [generators.trace(rng)])


def test_engine_agrees_on_many_policies():
    rng, codes, roles = random.Random(1), set(), set()
    traces = [generators.trace(rng) for _ in range(200)]
    for _ in range(300):
        policy = generators.policy(rng, depth=rng.randint(0, 2))
        compiled = compile_policy(policy)
        for trace in rng.sample(traces, 3):
            expected = reference.evaluate(policy, trace)
            assert results(compiled, trace) == expected, (policy, trace)
            codes |= {code for _, code, _, _ in expected}
            roles |= {role for *_, shown in expected for _, role in shown}
    assert codes >= {f"E_POLICY_{code}" for code in ("MUST", "FORBIDDEN", "UNDECIDED", "BEFORE")}
    assert roles >= {"f0", "f1", "f2"}


def test_engine_agrees_on_long_traces():
    """The engine drops settled rules from event 64 on, and a slice shows ten events of a sum."""
    rng = random.Random(2)
    traces = [generators.trace(rng, longest=90, noise=0.02) for _ in range(6)]
    total = {"match": {"name": "a"}, "per": "arguments.k", "sum": "arguments.n"}
    body = {"match": {"name": "b"}, "must": "total(arguments.k) + arguments.n < 5"}
    assert_agrees({"facts": {"total": total}, "rules": [{"id": "r", "every": body}]}, traces)
    for _ in range(20):
        assert_agrees(generators.policy(rng, depth=0), [rng.choice(traces)])


def forms(tree):
    """The outermost test, and the functions and operators of the values that it compares."""
    form, *parts = tree
    if form in ("and", "or", "any", "all", "list", "sum", "count"):
        return {form}
    if form in ("literal", "name"):
        return set()
    if form == "path":
        return forms(parts[0])
    operands = parts[-1] if form in ("call", "items") else parts
    return {parts[0] if form == "call" else form}.union(*map(forms, operands))


def test_engine_agrees_on_every_form_with_every_answer():
    rng, reached = random.Random(3), set()
    calls = [e for _ in range(60) for e in generators.trace(rng) if e["type"] == "tool_call"]
    for _ in range(900):
        text = generators.condition(rng, generators.Names(), depth=rng.randint(0, 2))
        rule = {"id": "r", "never": {"type": "tool_call", "where": text}}
        policy = {"fail_closed": rng.random() < 0.5, "rules": [rule]}
        trace = [each | {"seq": seq} for seq, each in enumerate(rng.sample(calls, 20), 1)]
        found = results(compile_policy(policy), trace)
        assert found == reference.evaluate(policy, trace), (policy, trace)
        codes = {line: code for line, code, _, _ in found}
        answers = {ANSWERS[codes.get(each["seq"])] for each in trace}
        reached |= set(product(forms(language.read(text)), answers))
    assert set(product(TESTS + VALUES, ANSWERS.values())) - reached == set()


def test_engine_agrees_on_each_test_for_every_pair_of_odd_values():
    pairs = ({"x": x, "y": y} for x, y in product(generators.ODD, repeat=2))
    trace = events(*(call("a", arguments=pair, call_id=str(n)) for n, pair in enumerate(pairs)))
    rules = [
        {"id": word, "never": {"where": f"arguments.x {word} arguments.y"}}
        for word in ["==", "!=", "<", "not in", *language.WORDS]
    ]
    for closed in (False, True):
        assert_agrees({"fail_closed": closed, "rules": rules}, [trace])


@settings(max_examples=settings().max_examples // 3)
@given(SEEDED)
def test_a_policy_survives_yaml_json_and_pickle(rng):
    source, trace = generators.policy(rng), generators.trace(rng)
    assert_survives_storage(source, trace, reference.evaluate(source, trace))
