"""The grammar and the IR loader raise only their documented errors."""

import contextlib
import copy
import json

from hypothesis import given
from hypothesis import strategies as st

from tests.builders import call, events
from tests.conftest import ROOT
from traceguard import Policy, PolicyParseError, compile_policy
from traceguard.language import wire

WORDS = """
    arguments.x name f g v 1 -2.5 "a" "name" true null ( ) [ ] { } , : . + - * == < in not
    and or for if exists mentions inside any( sum( len( first( seconds( commands( f( é $
"""
VALUES = st.recursive(
    st.sampled_from(["arguments.x", "f(name)", "g", "v", "1", '"a"', "[]", "null", "ts"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{} + {}", "[{}, {}]", "[{} for v in {}]", "({} and {})", "{} in {}", "{} < {}",
             "any({} for v in {})", "seconds({}, {})", "first({}).k", "len({})", "{} inside {}"]
        ),
        inner,
        inner,
    ),
    max_leaves=6,
)  # fmt: skip
FACTS = {
    "f": {"match": {"name": "a"}, "per": "name", "last": "arguments.x"},
    "g": {"match": {"name": "a"}, "all": "arguments.x"},
}
TRACE = events(*(call("a", arguments={"x": x}) for x in (1, "a", [1, [2]], {"k": None}, None)))
STORED = json.loads((ROOT / "tests" / "language" / "version-2.json").read_text("utf-8"))


@given(
    st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=9).map(" ".join)
    | VALUES.map("{} == 1".format)
    | VALUES
)
def test_a_condition_is_refused_or_runs_and_survives_the_ir(text):
    with contextlib.suppress(PolicyParseError):
        policy = compile_policy(
            {"facts": FACTS, "rules": [{"id": "r", "never": {"name": "a", "where": text}}]}
        )
        loaded = Policy.from_ir(json.loads(json.dumps(policy.to_ir())))
        assert (loaded, loaded.evaluate(TRACE)) == (policy, policy.evaluate(TRACE))


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in (key for key in keys if key != "span"):
        yield value, key
        yield from places(value[key])


@given(st.randoms(use_true_random=False))
def test_damaged_ir_is_refused_or_runs(monkeypatch, rng):
    monkeypatch.setattr(
        wire, "digest", lambda _: STORED["digest"]
    )  # so that only the shape decides
    document = copy.deepcopy(STORED)
    every = list(places(document))
    (holder, key), (other, its_key) = rng.choice(every), rng.choice(every)
    holder[key] = rng.choice([copy.deepcopy(other[its_key]), None, [], "", 0, True, {}])
    try:
        policy = Policy.from_ir(document)
    except ValueError:
        return
    assert isinstance(policy.evaluate(TRACE), list)
