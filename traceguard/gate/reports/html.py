"""The gate as one self-contained page: no script, and nothing fetched."""

import html
from collections.abc import Iterator
from importlib import resources

from traceguard.core.message import counted
from traceguard.core.redaction import escape, printable
from traceguard.gate.reports.document import MARKS, AttemptReport, CaseReport, GateReport
from traceguard.report.document import Evidence, MaskedViolation
from traceguard.report.text import as_text

_NOTHING_FETCHED = "default-src 'none'; style-src 'unsafe-inline'"


def render(gate: GateReport) -> str:
    return as_text(_page(gate))


def _text(value: str) -> str:
    return html.escape(escape(value))


def _page(gate: GateReport) -> Iterator[str]:
    verdict, counts = gate.heading(), gate.counts()
    style = resources.files("traceguard.gate.reports").joinpath("gate.css").read_text("utf-8")
    yield '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_NOTHING_FETCHED}">'
    yield f"<title>TraceGuard {verdict}</title>\n<style>\n{style}</style>\n</head>\n<body>"
    yield f'<header id="top"><h1>TraceGuard {verdict}</h1><p>{_text(counts)}.</p></header>\n<main>'
    yield from _grid(gate)
    yield '<div class="evidence">\n<p class="prompt">Choose a cell to see its attempt.</p>'
    for row, case in enumerate(gate.cases, 1):
        for number, attempt in enumerate(case.attempts, 1):
            yield from _attempt(case, attempt, row, number)
    yield "</div>\n</main>"
    if gate.untriggered_rules:
        rules = "".join(f"<li><code>{_text(rule)}</code></li>" for rule in gate.untriggered_rules)
        yield f"<footer><h2>Rules never put to the test</h2><ul>{rules}</ul></footer>"
    yield "</body>\n</html>"


def _grid(gate: GateReport) -> Iterator[str]:
    legend = " ".join(f'<span class="mark {v}">{mark}</span> {v}' for v, mark in MARKS.items())
    yield f'<div class="grid">\n<p class="legend">{legend}</p>\n<table>'
    yield "<thead><tr><th>Case</th><th>Attempts</th><th>Verdict</th></tr></thead>\n<tbody>"
    for row, case in enumerate(gate.cases, 1):
        cells = "".join(_cell(attempt, row, n) for n, attempt in enumerate(case.attempts, 1))
        status = f"<strong>{case.status}</strong> (blocks)" if case.blocks else case.status
        notes = "".join(f"<small>{_text(note)}</small>" for note in case.notes)
        yield f'<tr><th scope="row">{_text(case.id)}</th>'
        yield f"<td>{cells}</td><td>{status}{notes}</td></tr>"
    yield "</tbody>\n</table>\n</div>"


def _cell(attempt: AttemptReport, row: int, number: int) -> str:
    label = _text(attempt.heading(number))
    return (
        f'<a class="mark {attempt.verdict}" id="cell-{row}-{number}" href="#attempt-{row}-{number}"'
        f' title="{label}" aria-label="{label}">{MARKS[attempt.verdict]}</a>'
    )


def _attempt(case: CaseReport, attempt: AttemptReport, row: int, number: int) -> Iterator[str]:
    mark = f'<span class="mark {attempt.verdict}">{MARKS[attempt.verdict]}</span>'
    yield f'<section id="attempt-{row}-{number}">'
    yield f"<h2>{mark} {_text(case.id)}, attempt {number}: {attempt.verdict}</h2>"
    digest = f'<code title="{case.policy_digest}">{case.policy_digest[:12]}</code>'
    tally = counted(len(attempt.entries), "violation")
    yield f'<p class="where"><code>{_text(attempt.path)}</code><br>policy {digest}, {tally}</p>'
    yield from (f'<p class="problem">{_text(problem)}</p>' for problem in attempt.problems)
    for entry in attempt.entries:
        yield from _violation(entry, case.descriptions.get(entry.rule or ""))
    yield f'<a class="back" href="#cell-{row}-{number}">Back to the grid</a>\n</section>'


def _violation(entry: MaskedViolation, description: str | None) -> Iterator[str]:
    title = _text(entry.rule or "structure") + (" (advisory)" if entry.advisory else "")
    yield f"<article><h3>{title} <small>{entry.code}, line {entry.line}</small></h3>"
    if description:
        yield f'<p class="description">{_text(description)}</p>'
    # The heading and the description above already say what the message starts and ends with.
    message = entry.message.removeprefix(f"rule '{printable(entry.rule or '')}': ")
    yield f"<p>{_text(message.removesuffix(f' -- {description}'))}</p>"
    if entry.evidence:
        yield f'<ol class="timeline">{"".join(_step(e, entry) for e in entry.evidence)}</ol>'
    yield "</article>"


def _step(event: Evidence, entry: MaskedViolation) -> str:
    name = f" <code>{_text(printable(event.name))}</code>" if event.name else ""
    kind = "culprit" if event.line == entry.line else "context"
    return (
        f'<li class="{kind}"><span class="line">line {event.line}</span>'
        f'<span class="role">{event.role}</span> {_text(printable(event.type or "-"))}{name}</li>'
    )
