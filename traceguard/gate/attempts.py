"""Judging one attempt, with broken evidence kept apart from bad behaviour."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from traceguard.core.codes import Code
from traceguard.core.message import render
from traceguard.core.redaction import mask_text, shown
from traceguard.core.values import Json, json_key
from traceguard.core.violation import Violation
from traceguard.core.vocabulary import INTEGER, NAME, OBJECT, Field
from traceguard.engine.evaluation import Evaluation
from traceguard.engine.index import Index
from traceguard.report.document import masked_entry
from traceguard.report.gate_document import AttemptReport, Verdict
from traceguard.trace.files import failure_reason, open_argument
from traceguard.trace.reading import Reading
from traceguard.trace.schema import field_faults, fits

# What these show was done, whatever else the trace has lost.
_FORBIDDEN_ACTS = {Code.NEVER_AFTER, Code.MAX_COUNT, Code.FORBIDDEN, Code.SIDE_EFFECT}
_METADATA = {"case_id": Field(NAME), "attempt": Field(INTEGER), "manifest": Field(OBJECT)}


class Attempt(NamedTuple):
    path: str
    report: AttemptReport
    case_id: str | None = None
    number: int | None = None
    manifest: Mapping[str, Hashable] = {}
    broken_rules: frozenset[str] = frozenset()
    triggered_rules: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()


def manifest_of(metadata: dict[str, Json] | None) -> dict[str, Json]:
    manifest = (metadata or {}).get("manifest")
    members = manifest.items() if isinstance(manifest, dict) else ()
    return {key: value for key, value in members if value is not None}


def judge_attempt(
    policies: Mapping[str, Index], required: Sequence[str], job: tuple[str, str]
) -> Attempt:
    """`job` is a policy's path and a trace's; `required` are the manifest's keys."""
    policy, path = job
    try:
        with open_argument(path) as rows:
            reading = Reading(rows, strict=True, tolerant=True)
            evaluation = Evaluation(policies[policy]).run(reading)
    except OSError as error:
        problem = f"unreadable: {failure_reason(error)}"
        return Attempt(path, AttemptReport(mask_text(path), Verdict.INVALID, (), (problem,)))
    metadata, manifest = reading.metadata or {}, manifest_of(reading.metadata)
    unusable = reading.why_unusable()
    problems = [unusable] if unusable else []
    problems += [f"the manifest lacks '{shown(key)}'" for key in required if key not in manifest]
    violations = evaluation.violations(reading)
    blocking = [violation for violation in violations if not violation.advisory]
    entries = tuple(map(masked_entry, violations))
    verdict = _verdict(blocking, bool(problems))
    usable = {k: v for k, v in metadata.items() if k in _METADATA and fits(_METADATA[k], v)}
    return Attempt(
        path,
        AttemptReport(mask_text(path), verdict, entries, tuple(problems)),
        case_id=usable.get("case_id"),
        number=usable.get("attempt"),
        manifest={key: json_key(value) for key, value in manifest.items()},
        broken_rules=frozenset(violation.rule for violation in blocking if violation.rule),
        triggered_rules=frozenset(evaluation.triggered_rules()),
        notes=tuple(f"ignored in metadata: {render(f)}" for f in field_faults(metadata, _METADATA)),
    )


def _verdict(violations: list[Violation], has_problems: bool) -> Verdict:
    if any(violation.code in _FORBIDDEN_ACTS for violation in violations):
        return Verdict.FAILED
    if has_problems or any(violation.rule is None for violation in violations):
        return Verdict.INVALID
    if any(violation.code != Code.UNDECIDED for violation in violations):
        return Verdict.FAILED
    return Verdict.INVALID if violations else Verdict.PASSED
