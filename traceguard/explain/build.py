"""From the violations of a run to their explanations."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from traceguard.core.message import render
from traceguard.core.redaction import shown
from traceguard.core.violation import Violation
from traceguard.engine.evaluation import Evaluation
from traceguard.explain.document import Detail, Explanation, Mark, NearMiss, Payloads, Row
from traceguard.explain.reasons import lack_words, reason
from traceguard.explain.rereading import MOST_CAUSES, Finding, Rereading
from traceguard.explain.rows import IN_FOCUS, IN_PASSING, RowMaker, paths_read
from traceguard.explain.words import plain_phrases, selector_words
from traceguard.report.document import masked_entry
from traceguard.trace.events import Event
from traceguard.trace.lines import Row as TraceRow
from traceguard.trace.runs import Run
from traceguard.trace.stream import EventStream

_MOST_CULPRITS, _MOST_CITED, _MOST_VALUES = 3, 10, 8
_ONE_LINE = 75


def explain(
    first: Evaluation, violations: Sequence[Violation], rows: Iterable[TraceRow], detail: Detail
) -> list[Explanation]:
    """`first` has read the run, and `rows` are its rows again. They are read only if need be."""
    if not violations:
        return []
    rereading = Rereading(first, violations, detail)
    rereading.read(EventStream(Run(rows), tolerant=True))
    builder = _Builder(rereading, detail)
    if detail.payloads is Payloads.WHOLE:
        return [builder.for_a_program(finding) for finding in rereading.findings]
    causes, rests = _by_cause(rereading.findings)
    return [*map(builder.for_a_reader, causes), *map(builder.outline, rests)]


def _by_cause(findings: list[Finding]) -> tuple[Iterable[list[Finding]], Iterable[list[Finding]]]:
    """The findings of each cause, and those of each rule that are past its share."""
    causes: dict[Hashable, list[Finding]] = {}
    rests, counts = defaultdict(list), Counter[str]()
    for finding in findings:
        if (cause := finding.cause()) in causes:
            causes[cause].append(finding)
        elif counts[finding.group] < MOST_CAUSES:
            counts[finding.group] += 1
            causes[cause] = [finding]
        else:
            rests[finding.group].append(finding)
    return causes.values(), rests.values()


class _Part(NamedTuple):
    """An event's part in an explanation."""

    event: Event
    mark: Mark = Mark.CONTEXT
    notes: tuple[str, ...] = ()
    room: int = IN_PASSING


class _Builder:
    def __init__(self, rereading: Rereading, detail: Detail) -> None:
        self._events, self._detail = rereading.events, detail
        self._rows = RowMaker(detail, rereading.masked)
        self._paths_read = cache(paths_read)

    def outline(self, findings: list[Finding]) -> Explanation:
        first = findings[0]
        return Explanation(
            masked_entry(first.violation, self._detail.redactor),
            first.rule.description_text() if first.rule else "",
            tuple(finding.violation.line for finding in findings),
        )

    def for_a_program(self, finding: Finding) -> Explanation:
        near = None
        if finding.search and finding.nearest.misses:
            miss, role = finding.nearest.misses[0], shown(finding.search.wanted.role)
            near = NearMiss(self._rows.row(miss.event), role, reason(miss, finding, self._rows))
        context = tuple(map(self._rows.row, self._context(finding)))
        return self.outline([finding])._replace(near=near, context=context)

    def for_a_reader(self, findings: list[Finding]) -> Explanation:
        first = findings[0]
        parts = {part.event: part for part in self._parts(findings)}
        for part in list(parts.values()):
            if (call := part.event.call) and part.mark is not Mark.CONTEXT:
                parts[call] = parts.get(call, _Part(call))._replace(room=part.room)
        paths = self._paths_read(first.rule) if first.rule else ()
        beside_its_call = [path for path in paths if path[0] != "arguments"]
        rows, previous = [], 0
        for event, mark, notes, room in sorted(parts.values(), key=lambda p: p.event.position):
            row = self._rows.row(event, beside_its_call if event.call in parts else paths, room)
            skipped = previous and event.position - previous - 1
            rows.append(row._replace(mark=mark, notes=notes, skipped=skipped))
            previous = event.position
        if first.culprit is None:
            rows.append(
                Row(
                    first.violation.line,
                    "no event",
                    mark=Mark.CULPRIT,
                    notes=(*self._verdict(first),),
                )
            )
        return self.outline(findings)._replace(rows=tuple(rows))

    def _parts(self, findings: list[Finding]) -> Iterator[_Part]:
        """The events to show. If one comes twice, the later part holds."""
        first = findings[0]
        yield from map(_Part, filter(None, [first.nearest.before, *self._context(first)]))
        if first.request:
            yield _Part(first.request, room=IN_FOCUS)
        for role, position in first.cited()[-_MOST_CITED:]:
            notes = tuple(self._part_played(first, role))
            yield _Part(
                self._events[position], Mark.CITED, notes, IN_FOCUS if notes else IN_PASSING
            )
        if first.breach and first.breach.reset:
            reset = self._events[first.breach.reset.position]
            yield _Part(reset, Mark.CITED, ("the rule starts afresh here",), IN_FOCUS)
        for start, miss in zip(("nearest", "also near"), first.nearest.misses, strict=False):
            note = f"{start}, but {reason(miss, first, self._rows)}"
            yield _Part(miss.event, Mark.NEAR, (note,), IN_FOCUS)
        others = (finding.culprit for finding in findings[1:_MOST_CULPRITS])
        yield from (_Part(event, Mark.CULPRIT) for event in others if event)
        if first.culprit:
            yield _Part(first.culprit, Mark.CULPRIT, tuple(self._verdict(first)), IN_FOCUS)

    def _context(self, finding: Finding) -> list[Event]:
        positions = range(max(1, finding.position - self._detail.context), finding.position)
        return [self._events[position] for position in positions if position in self._events]

    def _part_played(self, finding: Finding, role: str) -> Iterator[str]:
        if (rule := finding.rule) is None:
            return
        if note := rule.predicate.evidence_notes.get(role):
            selector = selector_words(getattr(rule.predicate, role))
            yield f"{note} {render(selector, self._detail.redactor)}"
        elif role not in rule.predicate.roles:
            yield f"the fact '{shown(role)}' comes from here"

    def _verdict(self, finding: Finding) -> Iterator[str]:
        rule, breach, redactor = finding.rule, finding.breach, self._detail.redactor
        if rule is None or breach is None or finding.culprit is None:
            yield render(finding.violation._parts, redactor)
        elif breach.undecided:
            yield f"the rule cannot judge this: {breach.undecided}"
        else:
            phrases = plain_phrases(rule, breach)
            yield render(rule.predicate.plain_words(breach, finding.culprit, phrases), redactor)
            yield from self._values(finding)
            yield from (render(words, redactor) for words in lack_words(finding))

    def _values(self, finding: Finding) -> Iterator[str]:
        has_a_false_one = not all(answer for _, answer in finding.values)
        for (condition, answer), said in finding.values.items():
            values = list(dict.fromkeys(said))[:_MOST_VALUES]
            if values and answer and has_a_false_one:
                why = render(condition.phrase(), self._detail.redactor)
                yield f"the rule applies because this meets: {why}"
            is_short = 0 < len("; ".join(values)) <= _ONE_LINE
            yield from ["; ".join(values)] if is_short else values
