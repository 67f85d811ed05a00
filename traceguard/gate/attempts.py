"""Judging one attempt, with broken evidence kept apart from bad behaviour."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from traceguard.core.message import render
from traceguard.core.redaction import mask_path, shown, shown_path
from traceguard.core.values import json_key
from traceguard.core.vocabulary import INTEGER, NAME, OBJECT, Field
from traceguard.engine.evaluation import Evaluation
from traceguard.engine.index import Index
from traceguard.gate.reports.document import AttemptReport, Verdict
from traceguard.inputs import UNREADABLE, ReadAs, file_of, runs_in
from traceguard.language.predicates.monitor import Breach
from traceguard.language.rules import Rule
from traceguard.report.document import masked_entry
from traceguard.trace.files import failure_reason
from traceguard.trace.runs import Run, run_label
from traceguard.trace.schema import field_faults, fits
from traceguard.trace.stream import EventStream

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
    evaluation, problems = Evaluation(index, payloads=False), []
    try:
        evaluation.run(stream)
    except UNREADABLE as error:
        problems.append(f"unreadable: {failure_reason(error)}")
        if not evaluation.position:
            return Attempt(
                path, run.number, AttemptReport(label, Verdict.INVALID, (), (*problems,))
            )
    damage = min(stream.first_damage(), evaluation.position + 1 if problems else math.inf)
    metadata, manifest = stream.metadata or {}, stream.manifest()
    lacking = [f"the manifest lacks '{shown(key)}'" for key in required if key not in manifest]
    problems += filter(None, [stream.why_unusable(), *lacking])
    violations = stream.violations(evaluation.violations())
    blocking = [violation for violation in violations if not violation.advisory]
    entries = tuple(map(masked_entry, violations))
    broken = [(index.program.rules[number], breach) for number, breach in evaluation.finish()]
    if any(_stands(rule, breach, damage, bool(lacking)) for rule, breach in broken):
        verdict = Verdict.FAILED
    else:
        verdict = Verdict.INVALID if blocking or problems else Verdict.PASSED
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


def _stands(rule: Rule, breach: Breach, damage: float, lacks_manifest: bool) -> bool:
    """Whether a breach is the agent's own, whatever the trace lost from position `damage` on."""
    predicate = rule.predicate
    if rule.advisory or breach.undecided or (lacks_manifest and not predicate.shows_an_act):
        return False
    if damage == math.inf or (predicate.shows_an_act and not rule.reset and not rule.facts()):
        return True
    return predicate.certain_at(breach) < damage
