import json
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from tests.adapters.otel_spans import (
    agent,
    asks,
    chat,
    console,
    events_in,
    exchanges,
    jaeger,
    otlp,
    span,
    story,
    tool,
)
from tests.adapters.test_otel_dialects import MODELS, TOOLS
from traceguard import read_log
from traceguard.trace.runs import UnusableTraceError

CALLS = st.tuples(st.sampled_from("abc"), st.booleans())
"""A tool's name, and whether it has a span."""
TURNS = st.lists(st.lists(CALLS, min_size=1, max_size=3), min_size=1, max_size=4)
ID_STYLES = st.sampled_from(["unique", "same in each turn", "none"])


def run_of(turns, id_style):
    """Its spans, and each call's arguments and output."""
    ids, spans, expected = count(2), [agent(1)], []
    for number, turn in enumerate(turns):
        prefix = {"unique": f"t{number}", "same in each turn": "t", "none": None}[id_style]
        calls = [
            (name, prefix and f"{prefix}-{n}", {"at": [number, n]})
            for n, (name, _) in enumerate(turn)
        ]
        spans.append(chat(next(ids), *(asks(*call) for call in calls), parent=1))
        ran = [call for call, (_, has_span) in zip(calls, turn, strict=True) if has_span]
        spans += (tool(next(ids), *call, call[2], parent=1) for call in reversed(ran))
        expected += ((call[2], call[2] if call in ran else None) for call in calls)
    return spans, expected


@given(TURNS, ID_STYLES, st.sampled_from([otlp, jaeger, lambda one: console(one)[0]]), st.data())
def test_no_call_is_lost_or_invented_in_an_untidy_export(turns, id_style, container, data):
    spans, expected = run_of(turns, id_style)
    repeats = data.draw(st.lists(st.sampled_from(spans), max_size=4))
    strangers = [span(90, {"gen_ai.operation.name": "plan"}, parent=1), span(91, {}, trace=2)]
    records = [*map(container, spans + repeats + strangers), {"resourceLogs": []}, {"new": [1]}]
    events = events_in(data.draw(st.permutations(records)))
    assert exchanges(events) == expected
    assert story(events) == story(events_in(otlp(*spans)))


JUNK = [
    None,
    True,
    -1,
    1e999,
    10**30,
    "",
    "{",
    "TOOL",
    "\ud800",
    [],
    [[]],
    [None],
    {},
    {"type": []},
]
SAMPLE = [agent(9), *(each._replace(parent=9) for each in (*MODELS.values(), *TOOLS.values()))]


def mutated(value, random):
    """Replaces or drops one value, which may lie within JSON text."""
    if isinstance(value, str) and value.startswith(("{", "[")) and random.random() < 0.8:
        try:
            return json.dumps(mutated(json.loads(value), random))
        except ValueError:
            return value
    if not value or not isinstance(value, (dict, list)) or random.random() < 0.05:
        return random.choice(JUNK)
    keys = list(value) if isinstance(value, dict) else list(range(len(value)))
    deep = [key for key in keys if key in ("attributes", "tags", "value", "events", "spans")]
    key, copy = random.choice(keys + deep * 4), value.copy()
    if random.random() < 0.05:
        del copy[key]
    else:
        copy[key] = mutated(value[key], random)
    return copy


@given(st.sampled_from([otlp, console, jaeger]), st.randoms(use_true_random=True))
def test_a_mutated_log_raises_only_the_packages_own_error(container, random):
    log = container(*SAMPLE)
    for _ in range(8):
        log = mutated(log, random)
        try:
            read_log(json.dumps(log).encode(), "otel")
        except UnusableTraceError:
            log = container(*SAMPLE)
