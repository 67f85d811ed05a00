"""The gate as text: a row of marks per case, the cases at fault, the rules, and a last line."""

from collections import Counter
from collections.abc import Iterator

from traceguard.core.message import counted
from traceguard.core.redaction import shown_path
from traceguard.gate.reports.document import LEGEND, AttemptReport, GateReport, Verdict
from traceguard.report.text import GREEN, RED, as_text, paint
from traceguard.report.totals import table_lines

_WIDEST_COLUMN, _MOST_ATTEMPTS = 60, 3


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
    yield from _cases_at_fault(gate)
    yield ""
    yield from table_lines(gate.rules, "attempts")
    yield ""
    if untriggered := gate.untriggered_text():
        yield untriggered
    yield paint(gate.summary(), GREEN if gate.ok else RED, colour)


def _cases_at_fault(gate: GateReport) -> Iterator[str]:
    shown: Counter[str] = Counter()
    left_out = 0
    for case in filter(gate.is_at_fault, gate.cases):
        kept = [_within_its_share(attempt, shown) for attempt in case.attempts]
        left_out += sum(each != attempt for each, attempt in zip(kept, case.attempts, strict=True))
        only_passes_remain = all(each is None or each.verdict is Verdict.PASSED for each in kept)
        if None in kept and only_passes_remain and not case.notes:
            continue
        yield f"\ncase {shown_path(case.id)}: {case.status} (policy {case.policy_digest[:12]})"
        lines = [line for n, each in enumerate(kept, 1) if each for line in each.lines(n)]
        yield from (line and f"  {line}" for line in (*case.notes, *lines))
    if left_out:
        yield f"\nAt most {_MOST_ATTEMPTS} failing attempts are shown for each rule."
        yield f"To see the rest, in {counted(left_out, 'attempt')}, use --format html or json."


def _within_its_share(attempt: AttemptReport, shown: Counter[str]) -> AttemptReport | None:
    """Less the rules that have had their turns; None if that leaves nothing to say."""
    if attempt.verdict is not Verdict.FAILED:
        return attempt
    rules = {entry.rule for entry in attempt.entries if entry.rule}
    shown.update(rules)
    rest = attempt.without({rule for rule in rules if shown[rule] > _MOST_ATTEMPTS})
    return rest if rest.entries or rest.problems else None
