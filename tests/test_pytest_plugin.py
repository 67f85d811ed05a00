import pytest

from tests.builders import END, START, call, events, jsonl, run_of
from traceguard import PolicyParseError, compile_policy
from traceguard.pytest_plugin import assert_trace


@pytest.fixture
def project(pytester, write, monkeypatch):
    monkeypatch.chdir(pytester.path)
    write("tests/traces/good.jsonl", run_of("a"))
    write("tests/traces/deep/cut.jsonl", jsonl(START))
    write("tests/traces/banned.jsonl", run_of("a"))
    write("tests/traces/banned.yml", "forbidden: [a]")
    write("elsewhere/other.jsonl", run_of("a"))
    return pytester


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_each_trace_is_a_test(project, options):
    outcome = project.runpytest_subprocess("-v", *options)
    outcome.assert_outcomes(passed=1, failed=2)
    outcome.stdout.fnmatch_lines_random(
        [
            "*tests/traces/good.jsonl::traceguard*",
            "E_POLICY_FORBIDDEN line=2 seq=2 rule 'forbidden:a': forbidden event observed: a",
            "E_TERMINAL_MISSING line=1 *",
        ]
    )


def test_the_folder_can_be_moved_outside_testpaths(project):
    project.makeini("[pytest]\ntraceguard_traces = elsewhere\ntestpaths = tests")
    project.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_broken_policy_fails_its_trace_with_the_caret(project, write):
    write("tests/traces/good.yaml", "forbiden: [a]")
    outcome = project.runpytest_subprocess("tests/traces/good.jsonl")
    outcome.assert_outcomes(failed=1)
    outcome.stdout.fnmatch_lines(["*E_POLICY_PARSE line=1*", "*^^^^^^^^"])


def test_a_project_without_traces_notices_nothing(pytester):
    pytester.makepyfile("def test_one(): assert 1 + 1 == 2")
    pytester.runpytest_subprocess("-W", "error").assert_outcomes(passed=1)


def test_a_failure_shows_no_payload(pytester):
    pytester.makepyfile(
        """
        from traceguard.pytest_plugin import assert_trace

        def test_run():
            assert_trace([{"type": "tool_call", "arguments": {"note": "PAY" + "LOAD"}}])
        """
    )
    outcome = pytester.runpytest_subprocess("--showlocals")
    outcome.assert_outcomes(failed=1)
    assert "PAYLOAD" not in outcome.stdout.str()


def test_assert_trace_fails_with_the_command_lines_own_lines(write, cli):
    trace, policy = write("t.jsonl", jsonl(START, call("a"), END)), write("p.yaml", "allowed: []")
    for given in (policy, str(policy), compile_policy(policy), {"allowed": []}):
        with pytest.raises(AssertionError) as caught:
            assert_trace(trace, given)
        assert str(caught.value).startswith(cli("policy", "--strict", trace, policy).out + "\n")


def test_assert_trace_passes_an_advisory_violation():
    rule = {"id": "r", "max_count": {"match": {"type": "run_end"}, "max": 0}}
    assert_trace(iter(events(START, END)), {"rules": [rule | {"advisory": True}]})
    with pytest.raises(AssertionError, match="E_POLICY_MAX_COUNT"):
        assert_trace(iter(events(START, END)), {"rules": [rule]})


def test_assert_trace_raises_on_bad_files(write):
    with pytest.raises(FileNotFoundError):
        assert_trace("gone.jsonl")
    with pytest.raises(PolicyParseError):
        assert_trace(write("t.jsonl", run_of()), write("p.yaml", "oops: 1"))


def test_ndjson_is_collected_and_a_policy_without_a_trace_is_warned_of(project, write):
    write("tests/traces/more.ndjson", run_of("a"))
    write("tests/traces/more.yaml", "forbidden: [b]")
    write("tests/traces/renamed.yaml", "forbidden: [a]")
    outcome = project.runpytest_subprocess()
    outcome.assert_outcomes(passed=2, failed=2, warnings=1)
    outcome.stdout.fnmatch_lines(["*the policy renamed.yaml belongs to no trace*"])


def test_an_error_echoes_only_a_masked_start(pytester, monkeypatch):
    monkeypatch.setenv("TEXT", '{"password": "hunter22", "note": "' + "x" * 70 + 'PAYLOAD"}')
    pytester.makepyfile(
        """
        import os
        from traceguard.pytest_plugin import assert_trace

        def test_trace(): assert_trace(os.environ["TEXT"])
        def test_policy(): assert_trace([], os.environ["TEXT"])
        def test_log(): assert_trace(os.environ["TEXT"], format="auto")
        def test_mapping(): assert_trace([], {"oops": os.environ["TEXT"]})
        """
    )
    outcome = pytester.runpytest_subprocess("--showlocals")
    outcome.assert_outcomes(failed=4)
    outcome.stdout.no_re_match_line(".*(hunter22|PAYLOAD)")
