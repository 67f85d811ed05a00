import json

import pytest


@pytest.fixture
def explain(write, cli):
    def explain(trace, policy, *options):
        return cli("explain", write("t.jsonl", trace), write("p.yaml", policy), *options)

    return explain


@pytest.fixture
def detail(explain):
    """The text of `--detail`, with each run of white space as one space."""

    def detail(trace, policy, *options):
        code, out, err = explain(trace, policy, "--detail", *options)
        assert (code, err) == (1, "")
        return " ".join(out.split())

    return detail


@pytest.fixture
def near(explain):
    """The line and the reason of each violation's near miss."""

    def near(trace, policy, *options):
        found = json.loads(explain(trace, policy, "--detail", "--json", *options).out)
        return [each["near"] and (each["near"]["line"], each["near"]["reason"]) for each in found]

    return near
