"""docs/lint.md shows each finding as a diff from a wrong policy to a right one."""

import json
import re

import pytest

from tests.conftest import ROOT
from tests.test_docs import BLOCK
from traceguard.core.codes import Code

PAGE = (ROOT / "docs" / "lint.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^### (W_\w+)\n(.*?^```)$", PAGE, re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("code", [code.value for code in Code if code.value.startswith("W_")])
def test_the_mistake_gets_its_finding_and_the_correction_none(code, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _, title, text in BLOCK.findall(PAGE):
        if title:
            (tmp_path / title).write_text(text, "utf-8")
    ((_, _, diff),) = BLOCK.findall(SECTIONS[code])
    options = re.findall(r"With `(--[^`]+)`:", SECTIONS[code])

    def findings(side):
        lines = [line[1:] for line in diff.splitlines(keepends=True) if line[0] in (" ", side)]
        (tmp_path / "policy.yaml").write_text("".join(lines), "utf-8")
        done = cli("lint", "policy.yaml", "--format", "json", *" ".join(options).split())
        return {finding["code"] for finding in json.loads(done.out)}

    assert (findings("-"), findings("+")) == ({code}, set())
