"""Running a program over one trace, in one pass."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from traceguard.core.codes import Code
from traceguard.core.spans import Source
from traceguard.core.violation import Violation
from traceguard.engine.index import Index, Use
from traceguard.engine.matching import Matcher
from traceguard.engine.messages import Wording
from traceguard.engine.monitors import Action, Breach, Monitor
from traceguard.engine.scopes import monitor_for, undecided
from traceguard.ir.nodes import Required, Rule
from traceguard.trace.events import Event
from traceguard.trace.stream import EventStream

_FIRST_PRUNING = 64


class _Step(NamedTuple):
    """A probe of the index, bound to this run's monitors."""

    test: Matcher | None
    actions: list[tuple[int, Action]]
    uses: list[Use]


class Evaluation:
    """The state of one run. Monitors and routes are made when an event first needs them."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._rules = index.program.rules
        self._monitors: dict[int, Monitor] = {}
        self._routes: dict[str | None, dict[str | None, list[_Step]]] = defaultdict(dict)
        self._breaches: list[tuple[int, Breach]] = []
        self._undecided_at: dict[int, Event | None] = {}
        self._triggered: set[int] = set()
        self._last: Event | None = None

    def run(self, events: Iterable[Event]) -> "Evaluation":
        routes, names, prune_at = self._routes, self._index.tool_names, _FIRST_PRUNING
        event = None
        for event in events:
            if event.position == prune_at:
                # Rebuilding drops settled rules; doubling keeps its cost out of sight.
                routes.clear()
                prune_at *= 2
            tool = event.name if event.name in names else None
            try:
                route = routes[event.type][tool]
            except KeyError:
                route = routes[event.type][tool] = self._route(event.type, tool)
            for test, actions, uses in route:
                verdict = True if test is None else test(event)
                if verdict is True:
                    for rule, act in actions:
                        if breaches := act(event):
                            self._record(rule, breaches)
                elif verdict is not False:
                    for use in uses:
                        self._record(use.rule, [undecided(event, verdict)])
        self._last = event
        self._close()
        return self

    def broken_rules(self) -> list[tuple[Rule, Breach]]:
        return [(self._rules[number], breach) for number, breach in self._breaches]

    def triggered_rules(self) -> set[str]:
        """The ids of the rules whose subject occurred."""
        return {self._rules[number].id for number in self._triggered}

    def violations(self) -> list[Violation]:
        if self._last is None:
            return []
        broken = {number for number, _ in self._breaches}
        wordings = {number: Wording(self._rules[number]) for number in broken}
        return [
            self._violation(self._rules[n], wordings[n], breach, breach.culprit or self._last)
            for n, breach in self._breaches
        ]

    def _route(self, kind: str | None, tool: str | None) -> list[_Step]:
        steps = []
        for _, test, uses in self._index.probes(kind, tool):
            actions = [(use.rule, action) for use in uses for action in self._actions(use)]
            if actions or test:  # even a settled rule reports what it cannot decide
                steps.append(_Step(test, actions, uses))
        return steps

    def _actions(self, use: Use) -> Iterable[Action]:
        monitor = self._monitor(use.rule)
        if not monitor.settled:
            yield monitor.action(use.role)
        if use.role == self._rules[use.rule].predicate.subject and use.rule not in self._triggered:
            yield lambda _: self._triggered.add(use.rule)

    def _monitor(self, number: int) -> Monitor:
        if number not in self._monitors:
            self._monitors[number] = monitor_for(self._rules[number])
        return self._monitors[number]

    def _close(self) -> None:
        for number, rule in enumerate(self._rules):
            if number in self._monitors or type(rule.predicate) is Required:
                self._record(number, self._monitor(number).close())

    def _record(self, number: int, breaches: Sequence[Breach]) -> None:
        for breach in breaches:
            if breach.undecided:
                if self._undecided_at.get(number) is breach.culprit:
                    continue
                self._undecided_at[number] = breach.culprit
            self._breaches.append((number, breach))

    def _violation(self, rule: Rule, wording: Wording, breach: Breach, culprit: Event) -> Violation:
        return Violation(
            code=Code.UNDECIDED if breach.undecided else rule.predicate.code,
            line=culprit.line,
            seq=culprit.seq,
            parts=wording.message(breach, culprit),
            events=tuple(event.in_role(role) for role, event in breach.evidence),
            rule=rule.id,
            advisory=rule.advisory,
            source=Source(self._index.program.file, rule.span.line, rule.span.column),
            position=culprit.position,
        )


def evaluate(index: Index, stream: EventStream) -> list[Violation]:
    """Every violation in print order. Raises UnusableTraceError rather than pass on no input."""
    evaluation = Evaluation(index).run(stream)
    stream.require_usable()
    return stream.violations(evaluation.violations())
