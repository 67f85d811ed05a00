"""The masked document behind every gate report."""

from collections import Counter
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from attrs import frozen

from traceguard.core.message import counted
from traceguard.core.redaction import printable, shown_path
from traceguard.report.document import MaskedViolation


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
    entries: tuple[MaskedViolation, ...]
    problems: tuple[str, ...]
    """What is wrong with it as evidence, beyond its violations. Safe to print."""

    def heading(self, number: int) -> str:
        return f"attempt {number} {self.verdict}: {shown_path(self.path)}"

    def detail_lines(self) -> list[str]:
        return [*self.problems, *(line for entry in self.entries for line in entry.lines())]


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
    lacks_traces: bool = False
    """It has `expect`, but not the traces that would put that to the test."""

    @property
    def marks(self) -> str:
        return " ".join(MARKS[attempt.verdict] for attempt in self.attempts)

    @property
    def status(self) -> str:
        if self.expect is None:
            return self.verdict
        if self.expect is not self.verdict:
            return f"{self.verdict}, but expected {self.expect}"
        if self.lacks_traces:
            return f"{self.verdict}, but a trace is missing"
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


@frozen
class GateReport:
    cases: tuple[CaseReport, ...]
    untriggered_rules: tuple[str, ...]
    max_invalid_rate: float

    @cached_property
    def invalid_share(self) -> tuple[int, int]:
        """Invalid attempts and all attempts, over the cases without `expect`."""
        verdicts = [a.verdict for case in self.cases if case.expect is None for a in case.attempts]
        return verdicts.count(Verdict.INVALID), len(verdicts)

    @property
    def too_many_invalid(self) -> bool:
        invalid, total = self.invalid_share
        return total > 0 and invalid / total > self.max_invalid_rate

    @property
    def ok(self) -> bool:
        return not self.too_many_invalid and not any(case.blocks for case in self.cases)

    def is_at_fault(self, case: CaseReport) -> bool:
        """Whether the case blocks, or is behind an invalid rate that does."""
        has_invalid = any(attempt.verdict is Verdict.INVALID for attempt in case.attempts)
        return case.blocks or (self.too_many_invalid and has_invalid and not case.expect)

    def rate_text(self) -> str:
        invalid, total = self.invalid_share
        side = "over" if self.too_many_invalid else "within"
        share = f"{invalid} of {counted(total, 'attempt')} invalid"
        return f"{share}, {side} the allowed rate of {self.max_invalid_rate:g}"

    def untriggered_text(self) -> str:
        rules = ", ".join(map(printable, self.untriggered_rules))
        return rules and f"never put to the test: {rules}"

    def heading(self) -> str:
        return f"gate {'passed' if self.ok else 'failed'}"

    def counts(self) -> str:
        tally = Counter(case.verdict for case in self.cases)
        verdicts = ", ".join(f"{tally[verdict]} {verdict}" for verdict in Verdict if tally[verdict])
        blocking = sum(case.blocks for case in self.cases)
        cases = f"{counted(len(self.cases), 'case')} ({verdicts}), {blocking} blocking"
        rate = f"; {self.rate_text()}" if self.invalid_share[0] else ""
        return cases + rate

    def summary(self) -> str:
        return f"{self.heading()}: {self.counts()}"
