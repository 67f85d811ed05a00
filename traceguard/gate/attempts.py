"""Judging one attempt, with broken evidence kept apart from bad behaviour."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from traceguard.core.codes import Code
from traceguard.core.message import render
from traceguard.core.redaction import mask_path, shown, shown_path
from traceguard.core.values import json_key
from traceguard.core.violation import Violation
from traceguard.core.vocabulary import INTEGER, NAME, OBJECT, Field
from traceguard.engine.evaluation import Evaluation
from traceguard.engine.index import Index
from traceguard.gate.reports.document import AttemptReport, Verdict
from traceguard.inputs import UNREADABLE, ReadAs, file_of, runs_in
from traceguard.language.registry import PREDICATES
from traceguard.report.document import masked_entry
from traceguard.trace.files import failure_reason
from traceguard.trace.runs import Run, run_label
from traceguard.trace.schema import field_faults, fits
from traceguard.trace.stream import EventStream

_FORBIDDEN_ACTS = {predicate.code for predicate in PREDICATES.values() if predicate.shows_an_act}
_METADATA = {"case_id": Field(NAME), "attempt": Field(INTEGER), "manifest": Field(OBJECT)}


class Job(NamedTuple):
    policy: str
    trace: str
    read_as: ReadAs


class Attempt(NamedTuple):
    path: str
    run: int | None
    report: AttemptReport
    case_id: str | None = None
    number: int | None = None
    manifest: Mapping[str, Hashable] = {}
    broken_rules: frozenset[str] = frozenset()
    triggered_rules: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()


def judge_file(policies: Mapping[str, Index], required: Sequence[str], job: Job) -> list[Attempt]:
    """Each run in a file is an attempt. `required` are the manifest's keys."""
    index, path = policies[job.policy], file_of(job.trace)
    return [_judge_run(index, required, path, run) for run in runs_in(job.trace, job.read_as)]


def _judge_run(index: Index, required: Sequence[str], path: str, run: Run) -> Attempt:
    label = run_label(mask_path(path), run.number)
    stream = EventStream(run, strict=True, tolerant=True)
    try:
        evaluation = Evaluation(index).run(stream)
    except UNREADABLE as error:
        problem = f"unreadable: {failure_reason(error)}"
        return Attempt(path, run.number, AttemptReport(label, Verdict.INVALID, (), (problem,)))
    metadata, manifest = stream.metadata or {}, stream.manifest()
    unusable = stream.why_unusable()
    problems = [unusable] if unusable else []
    problems += [f"the manifest lacks '{shown(key)}'" for key in required if key not in manifest]
    violations = stream.violations(evaluation.violations())
    blocking = [violation for violation in violations if not violation.advisory]
    entries = tuple(map(masked_entry, violations))
    verdict = _verdict(blocking, bool(problems))
    usable = {k: v for k, v in metadata.items() if k in _METADATA and fits(_METADATA[k], v)}
    return Attempt(
        path,
        run.number,
        AttemptReport(label, verdict, entries, tuple(problems)),
        case_id=usable.get("case_id"),
        number=usable.get("attempt"),
        manifest={key: json_key(value) for key, value in manifest.items()},
        broken_rules=frozenset(violation.rule for violation in blocking if violation.rule),
        triggered_rules=frozenset(evaluation.tested_rules()),
        notes=(
            *(f"ignored in metadata: {render(f)}" for f in field_faults(metadata, _METADATA)),
            *(f"{shown_path(label)}: {note}" for note in stream.gap_notes()),
        ),
    )


def _verdict(violations: list[Violation], has_problems: bool) -> Verdict:
    if any(violation.code in _FORBIDDEN_ACTS for violation in violations):
        return Verdict.FAILED
    if has_problems or any(violation.rule is None for violation in violations):
        return Verdict.INVALID
    if any(violation.code != Code.UNDECIDED for violation in violations):
        return Verdict.FAILED
    return Verdict.INVALID if violations else Verdict.PASSED
