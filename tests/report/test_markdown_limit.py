"""GitHub drops a comment of more than 65,536 characters."""

from tests.builders import run_of


def test_a_long_gate_keeps_the_case_that_blocks(write, cli):
    for number in range(400):
        write(f"runs/{number}.jsonl", run_of("b", case_id=f"{number}{'x' * 150}"))
    write("runs/bad.jsonl", run_of(*["a"] * 900, case_id="last"))
    policy = write("p.yaml", "rules: [{id: r, before: {earlier: {name: c}, later: {name: a}}}]")
    out = cli("gate", "--policy", policy, "runs", "--format", "markdown").out
    assert len(out) < 65_536
    assert out.count("```") == 2
    for part in ("| `last` |", "### `last`: failed", "lines left out", "details of 400 cases"):
        assert part in out


def test_a_long_diff_says_what_it_left_out(write, cli):
    old = write("old.yaml", f"forbidden: {[f't{number}' + 'x' * 180 for number in range(100)]}")
    out = cli("diff", old, write("new.yaml", "max_calls: {a: 9}"), "--format", "markdown").out
    assert len(out) < 65_536
    assert f"Left out: {101 - out.count('### ')} of 101 changes" in out
