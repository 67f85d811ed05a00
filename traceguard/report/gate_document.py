"""The masked document behind every gate report."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

from traceguard.core.message import counted
from traceguard.core.redaction import printable, shown_path
from traceguard.report.document import Entry


class Verdict(StrEnum):
    """An attempt is only ever passed, failed or invalid."""

    PASSED = "passed"
    PASSED_AFTER_RETRY = "passed_after_retry"
    FLAKY = "flaky"
    FAILED = "failed"
    INVALID = "invalid"


MARKS = {Verdict.PASSED: "✓", Verdict.FAILED: "✗", Verdict.INVALID: "?"}
LEGEND = ", ".join(f"{mark} {verdict}" for verdict, mark in MARKS.items())


class AttemptReport(NamedTuple):
    path: str
    verdict: Verdict
    entries: tuple[Entry, ...]
    problems: tuple[str, ...]
    """What is wrong with it as evidence, beyond its violations. Safe to print."""

    def heading(self, number: int) -> str:
        return f"attempt {number} {self.verdict}: {shown_path(self.path)}"

    def detail_lines(self) -> list[str]:
        slices = (line for entry in self.entries for line in (str(entry), *entry.slice_lines()))
        return [*self.problems, *slices]


class CaseReport(NamedTuple):
    id: str
    verdict: Verdict
    blocks: bool
    expect: Verdict | None
    policy_digest: str
    attempts: tuple[AttemptReport, ...]
    notes: tuple[str, ...]
    """Safe to print."""
    descriptions: dict[str, str]
    """By rule id."""

    @property
    def marks(self) -> str:
        return " ".join(MARKS[attempt.verdict] for attempt in self.attempts)

    @property
    def status(self) -> str:
        if self.expect is None:
            return self.verdict
        if self.expect is not self.verdict:
            return f"{self.verdict}, but expected {self.expect}"
        return (
            f"{self.verdict}, but not by the expected rules"
            if self.blocks
            else f"{self.verdict} as expected"
        )

    def detail_lines(self) -> list[str]:
        lines = list(self.notes)
        for number, attempt in enumerate(self.attempts, 1):
            lines += [attempt.heading(number), *(f"  {line}" for line in attempt.detail_lines())]
        return lines


class GateReport(NamedTuple):
    cases: tuple[CaseReport, ...]
    untriggered_rules: tuple[str, ...]
    max_invalid_rate: float

    def invalid_share(self) -> tuple[int, int]:
        """Invalid attempts and all attempts, over the cases without `expect`."""
        verdicts = [a.verdict for case in self.cases if case.expect is None for a in case.attempts]
        return verdicts.count(Verdict.INVALID), len(verdicts)

    @property
    def too_many_invalid(self) -> bool:
        invalid, total = self.invalid_share()
        return total > 0 and invalid / total > self.max_invalid_rate

    @property
    def ok(self) -> bool:
        return not self.too_many_invalid and not any(case.blocks for case in self.cases)

    def cases_at_fault(self) -> list[CaseReport]:
        """Those that block, and those behind an invalid rate that does."""
        over = self.too_many_invalid
        return [
            case
            for case in self.cases
            if case.blocks
            or (
                over
                and not case.expect
                and any(a.verdict is Verdict.INVALID for a in case.attempts)
            )
        ]

    def rate_text(self) -> str:
        invalid, total = self.invalid_share()
        side = "over" if self.too_many_invalid else "within"
        share = f"{invalid} of {counted(total, 'attempt')} invalid"
        return f"{share}, {side} the allowed rate of {self.max_invalid_rate:g}"

    def untriggered_text(self) -> str:
        rules = ", ".join(map(printable, self.untriggered_rules))
        return rules and f"never put to the test: {rules}"

    def summary(self) -> str:
        tally = Counter(case.verdict for case in self.cases)
        verdicts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in Verdict if tally[verdict])
        blocking = sum(case.blocks for case in self.cases)
        cases = f"{counted(len(self.cases), 'case')} ({verdicts}), {blocking} blocking"
        rate = f"; {self.rate_text()}" if self.invalid_share()[0] else ""
        return f"gate {'passed' if self.ok else 'failed'}: {cases}{rate}"
