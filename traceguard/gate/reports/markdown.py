"""The gate as Markdown, for a pull request or a job summary."""

from traceguard.gate.reports.document import LEGEND, CaseReport, GateReport
from traceguard.report.markdown import block, code, table_row


def render(gate: GateReport) -> str:
    table = [table_row("Case", "Attempts", "Verdict", "Blocks"), "|---|---|---|---|"]
    table += [
        table_row(code(case.id), case.marks, case.status, "**yes**" if case.blocks else "no")
        for case in gate.cases
    ]
    parts = [f"## TraceGuard {gate.heading()}", f"{gate.counts()}.", "\n".join(table), LEGEND]
    for case in filter(gate.is_at_fault, gate.cases):
        parts += [f"### {code(case.id)}: {case.status}", _details(case)]
    if others := [case for case in gate.cases if not gate.is_at_fault(case)]:
        parts.append("<details><summary>The other cases</summary>")
        for case in others:
            parts += [f"{code(case.id)}: {case.status}", _details(case)]
        parts.append("</details>")
    if gate.untriggered_rules:
        parts.append(f"Never put to the test: {', '.join(map(code, gate.untriggered_rules))}")
    return "\n\n".join(parts) + "\n"


def _details(case: CaseReport) -> str:
    return block([f"policy {case.policy_digest[:12]}", *case.detail_lines()])
