"""The second pass over a run that failed, which gathers what its explanations need.

The first pass keeps only slices, so that a run that passes pays nothing for any of this.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from attrs import Factory, define

from traceguard.core.codes import Code
from traceguard.core.values import MISSING, Json, json_key
from traceguard.core.violation import Violation
from traceguard.engine.evaluation import Evaluation
from traceguard.engine.scopes import read_key
from traceguard.explain.conditions import Inspection
from traceguard.explain.document import Detail, Payloads
from traceguard.explain.masking import MaskedEvents, Questions, TwinMemory
from traceguard.explain.near import Candidates, Nearest, Search, Wanted
from traceguard.language.conditions.base import NOT_JSON
from traceguard.language.expressions.evaluator import Frame
from traceguard.language.expressions.holds import Holds
from traceguard.language.expressions.nodes import Fact
from traceguard.language.predicates.monitor import Breach
from traceguard.language.rules import Rule
from traceguard.trace.events import Event
from traceguard.trace.runs import UnusableTraceError

MOST_CAUSES = 50
"""Of one rule in one run. A reader is given the lines of the rest."""
_CHANGED = "it changed while it was being read; try again"


@define(eq=False)
class Finding:
    """A violation, with what the second pass learns about it."""

    violation: Violation
    rule: Rule | None
    breach: Breach | None
    culprit: Event | None = None
    """None for a line that held no event."""
    request: Event | None = None
    """The user's last message before the culprit."""
    values: dict[tuple[Holds, bool], list[str]] = Factory(dict)
    """For each deciding condition and its answer, what settled it, in words."""
    search: Search | None = None
    nearest: Nearest = Factory(Nearest)
    act: Hashable = None
    """What the culprit did, where that alone breaks the rule."""

    @property
    def position(self) -> int:
        return self.violation._position

    @property
    def group(self) -> str:
        return self.violation.rule or self.violation.code

    def cited(self) -> list[tuple[str, int]]:
        """The roles and positions of the slice's other events."""
        others = (e for e in self.violation.events if e._position not in (0, self.position))
        return [(event.role, event._position) for event in others]

    def cause(self) -> Hashable:
        if self.violation.code == Code.SEQ_MONOTONIC:  # one lost event puts every later seq off
            return self.group
        if self.breach is None:
            return self.group, self.violation.message
        if self.breach.undecided:
            return self.group, self.breach.undecided
        misses = tuple((miss.event, miss.flaw) for miss in self.nearest.misses)
        key = self.search.key if self.search and misses else None
        reset = self.breach.reset and self.breach.reset.position
        return self.group, tuple(self.cited()), reset, self.act, misses, key, self.nearest.before


class Rereading:
    def __init__(self, first: Evaluation, violations: Sequence[Violation], detail: Detail) -> None:
        self._first, self._detail = first, detail
        self.masked = MaskedEvents(detail.redactor)
        self.findings = _findings(first, violations)
        self.events: dict[int, Event] = {}
        """Those that may get a row, by position."""
        rules = list(dict.fromkeys(finding.rule for finding in self.findings if finding.rule))
        self._candidates = {w: Candidates(w) for rule in rules for w in _all_wanted(rule)}
        self._routes: dict[tuple[str | None, str | None], list[Candidates]] = {}
        self._memory = TwinMemory(self.masked)
        self._reads_facts = any(rule.facts() for rule in rules)
        self._causes: set[Hashable] = set()
        self._cause_counts: Counter[str] = Counter()

    def read(self, events: Iterable[Event]) -> None:
        """Raises UnusableTraceError unless they are the events of the first pass."""
        reported, needed = defaultdict(list), set(self._needed_positions())
        for finding in self.findings:
            reported[finding.position].append(finding)
        event = request = None
        for event in self._with_facts(islice(events, self._first.position)):
            for candidates in self._route(event):
                candidates.add(event)
            if event.position in needed:
                self.events[event.position] = event
                for finding in reported.get(event.position, ()):
                    finding.request = request
                    self._meet(finding, event)
            if event.type == "user_message":
                request = event
        if (event.position if event else 0) != self._first.position:
            raise UnusableTraceError(_CHANGED)
        for finding in self.findings:
            if finding.search:
                finding.nearest = self._candidates[finding.search.wanted].nearest(finding.search)

    def _needed_positions(self) -> Iterator[int]:
        done = 0
        for position in sorted({finding.position for finding in self.findings}):
            yield from range(max(done + 1, position - self._detail.context), position + 1)
            done = position
        for finding in self.findings:
            yield from (position for _, position in finding.cited())
            if finding.breach and finding.breach.reset:
                yield finding.breach.reset.position

    def _with_facts(self, events: Iterable[Event]) -> Iterator[Event]:
        """Each event is given while the facts are as its rules saw them."""
        if not self._reads_facts:
            yield from events
            return
        index = self._first.index
        facts_only = Evaluation(index, memory=self._memory)
        with facts_only.ignoring(set(range(len(index.program.rules)))):
            for event in events:
                event.facts = self._memory
                yield event
                facts_only.feed(event)

    def _route(self, event: Event) -> list[Candidates]:
        if (key := (event.type, event.name)) not in self._routes:
            self._routes[key] = [each for each in self._candidates.values() if each.takes(*key)]
        return self._routes[key]

    def _meet(self, finding: Finding, event: Event) -> None:
        rule, breach = finding.rule, finding.breach
        if rule is None or breach is None:
            finding.culprit = event if event.line == finding.violation.line else None
            return
        if breach.culprit and _outline(breach.culprit) != _outline(event):
            raise UnusableTraceError(_CHANGED)
        finding.culprit = event
        if breach.undecided:
            return
        if role := rule.predicate.wants:
            key = read_key(event, rule.key_paths(rule.predicate.culprit), rule.reads_keys_closely)
            reach = rule.predicate.reach(breach)
            finding.search = Search(_wanted(rule, role), key, event.position, *reach, breach.reset)
        elif len(rule.predicate.roles) == 1:
            finding.act = breach.observed, _act(event)
            self._inspect(finding, rule, breach, event)

    def _inspect(self, finding: Finding, rule: Rule, breach: Breach, event: Event) -> None:
        conditions = rule.predicate.deciding_conditions(breach)
        event.facts = facts = Questions(self._memory)
        for condition, _ in conditions:
            condition.closure()(Frame(event))
        for fact, key in facts.unanswered()[:1]:
            finding.search = Search(
                _fact_wanted(rule, fact), key, event.position, 0, event.position - 1
            )
        if conditions and self._will_be_read(finding):
            masked = self.masked[event] if self._detail.payloads is Payloads.BRIEF else None
            for condition, answer in conditions:
                inspection = Inspection(condition, event, masked, facts)
                finding.values[condition, answer] = [
                    *inspection.reasons(condition.expression, answer)
                ]

    def _will_be_read(self, finding: Finding) -> bool:
        """Masking is slow, so values are worked out only for what a view will show."""
        if self._detail.payloads is Payloads.WHOLE:
            return False
        if (cause := finding.cause()) not in self._causes:
            self._causes.add(cause)
            self._cause_counts[finding.group] += 1
            return self._cause_counts[finding.group] <= MOST_CAUSES
        return False


def _findings(first: Evaluation, violations: Sequence[Violation]) -> list[Finding]:
    rules: dict[str | None, Rule] = {rule.id: rule for rule in first.index.program.rules}
    breaches: dict[tuple[str | None, int, bool], Breach] = {}
    for number, breach in first.finish():
        position = breach.culprit.position if breach.culprit else first.position
        breaches[first.index.program.rules[number].id, position, bool(breach.undecided)] = breach
    return [
        Finding(v, rules.get(v.rule), breaches.get((v.rule, v._position, v.code == Code.UNDECIDED)))
        for v in violations
    ]


def _all_wanted(rule: Rule) -> Iterator[Wanted]:
    if rule.predicate.wants:
        yield _wanted(rule, rule.predicate.wants)
    yield from (_fact_wanted(rule, fact) for fact in rule.facts() if fact.keeps == "last")


def _wanted(rule: Rule, role: str) -> Wanted:
    selector = getattr(rule.predicate, role)
    return Wanted(role, selector, rule.key_paths(role), rule.reads_keys_closely, rule.tool_names())


def _fact_wanted(rule: Rule, fact: Fact) -> Wanted:
    return Wanted(fact.name, fact.match, fact.per, True, rule.tool_names())


def _outline(event: Event) -> tuple[Json, ...]:
    return event.line, event.type, event.name


def _act(event: Event) -> Hashable:
    with suppress(*NOT_JSON):
        fields = [
            event.get(name) for name in ("agent", "arguments", "output", "content", "message")
        ]
        return event.name, json_key([None if value is MISSING else value for value in fields])
    return event
