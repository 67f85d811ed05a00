"""The gate as text: a row of marks per case, the cases at fault, and one closing line."""

from collections.abc import Iterator

from traceguard.core.redaction import shown_path
from traceguard.gate.reports.document import LEGEND, GateReport
from traceguard.report.text import GREEN, RED, as_text, paint

_WIDEST_COLUMN = 60


def render(gate: GateReport, colour: bool = False) -> str:
    return as_text(_lines(gate, colour))


def _lines(gate: GateReport, colour: bool) -> Iterator[str]:
    names = [shown_path(case.id) for case in gate.cases]
    name_width = min(max(map(len, names)), _WIDEST_COLUMN)
    marks_width = min(max(len(case.marks) for case in gate.cases), _WIDEST_COLUMN)
    for name, case in zip(names, gate.cases, strict=True):
        status = paint(case.status, RED if case.blocks else GREEN, colour)
        blocks = " (blocks)" if case.blocks else ""
        yield f"{name:{name_width}}  {case.marks:{marks_width}}  {status}{blocks}"
        if case.notes and not gate.is_at_fault(case):
            yield from (f"  {note}" for note in case.notes)
    yield f"({LEGEND})"
    for case in filter(gate.is_at_fault, gate.cases):
        yield f"\ncase {shown_path(case.id)}: {case.status} (policy {case.policy_digest[:12]})"
        yield from (f"  {line}" for line in case.detail_lines())
    yield ""
    if untriggered := gate.untriggered_text():
        yield untriggered
    yield paint(gate.summary(), GREEN if gate.ok else RED, colour)
