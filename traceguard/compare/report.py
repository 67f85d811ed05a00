"""What `compare` found, as text or JSON."""

from collections.abc import Iterator
from typing import NamedTuple

from traceguard.core.redaction import printable
from traceguard.core.values import Json, compact, text_of
from traceguard.report.json import dump
from traceguard.report.text import as_text


class Step(NamedTuple):
    name: str | None
    outcome: str
    side_effect: Json
    line: int

    @property
    def meaning(self) -> tuple[Json, ...]:
        return self[:3]

    def __str__(self) -> str:
        name, effect = printable(self.name or "(no name)"), text_of(self.side_effect)
        return f"{name} outcome={printable(self.outcome)} side_effect={effect}"


class Aligned(NamedTuple):
    sign: str
    """'-' in the accepted run alone, '+' in the candidate alone, ' ' in both."""
    number: int
    step: Step


class Divergence(NamedTuple):
    number: int
    accepted: Step | None
    candidate: Step | None
    around: tuple[Aligned, ...]


class ManifestChange(NamedTuple):
    key: str
    accepted: Json
    candidate: Json


class Comparison(NamedTuple):
    manifest: tuple[ManifestChange, ...]
    divergence: Divergence | None


def render_text(comparison: Comparison) -> str:
    return as_text(_lines(comparison))


def _lines(comparison: Comparison) -> Iterator[str]:
    for key, *values in comparison.manifest:
        old, new = ("(absent)" if value is None else printable(compact(value)) for value in values)
        yield f"manifest differs: {printable(key)}: {old} -> {new}"
    if (found := comparison.divergence) is None:
        yield "normalized event streams are equal"
        return
    yield f"first normalized divergence at event {found.number}"
    for label, step in (("accepted", found.accepted), ("candidate", found.candidate)):
        yield f"{label}: {f'{step} (line {step.line})' if step else '<missing>'}"
    yield ""
    yield from (f"{sign} {number:>3} {step}" for sign, number, step in found.around)


def render_json(comparison: Comparison) -> str:
    found = comparison.divergence
    divergence = found and {
        "index": found.number,
        "accepted": found.accepted and found.accepted._asdict(),
        "candidate": found.candidate and found.candidate._asdict(),
    }
    manifest = [change._asdict() for change in comparison.manifest]
    return dump({"equal": found is None, "manifest": manifest, "divergence": divergence})
