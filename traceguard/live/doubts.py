"""Triggers and counts that an earlier event left undecided.

A trace reports that event once. A guard must also stop each later call that it may have forbidden.
"""

from collections.abc import Hashable, Iterator
from typing import Final

from traceguard.engine.evaluation import Evaluation, Found
from traceguard.engine.facts import Memory
from traceguard.engine.index import Index
from traceguard.engine.scopes import read_key, undecided
from traceguard.language.conditions.base import Undecided
from traceguard.language.predicates.base import Phase
from traceguard.language.predicates.monitor import Breach
from traceguard.language.rules import Rule
from traceguard.trace.events import Event

_ANY_KEY: Final = None


class _RuleDoubts:
    def __init__(self, rule: Rule, role: str) -> None:
        self._rule, self._role = rule, role
        self._matchers = {role: selector.matcher() for role, selector in rule.selectors()}
        self._by_key: dict[Hashable, tuple[int, int]] = {}
        """How many events are in doubt, and the line of the latest."""

    def see(self, event: Event) -> None:
        if self._rule.reset and self._matchers["reset"](event) is True:
            if not self._rule.key_paths("reset"):
                self._by_key.clear()
            elif (key := self._key(event, "reset")) is not _ANY_KEY:
                self._by_key.pop(key, None)
        answer = self._matchers[self._role](event)
        if answer is not False:
            key = self._key(event, self._role)
            if answer is not True or key is _ANY_KEY:
                self._by_key[key] = self._by_key.get(key, (0, 0))[0] + 1, event.line

    def about(self, call: Event) -> tuple[int, int]:
        culprit = self._rule.predicate.culprit
        if not self._by_key or self._matchers[culprit](call) is not True:
            return 0, 0
        found = [self._by_key.get(key, (0, 0)) for key in {_ANY_KEY, self._key(call, culprit)}]
        return sum(count for count, _ in found), max(line for _, line in found)

    def _key(self, event: Event, role: str) -> Hashable:
        key = read_key(event, self._rule.key_paths(role), self._rule.reads_keys_closely)
        return _ANY_KEY if isinstance(key, Undecided) else key


class Doubts:
    def __init__(self, index: Index) -> None:
        self._rules = index.program.rules
        self._by_rule: dict[int, _RuleDoubts] = {}
        self._fact_readers = {number for plan in index.facts for number in plan.readers}
        for number in sorted(self._fact_readers):
            self._watch(number)

    def feed(self, event: Event, evaluation: Evaluation) -> Found:
        """Feeds the evaluation, and notes what the event leaves in doubt."""
        if self._fact_readers:
            # Watched rules read the facts from before the event, and doubt those that lost one.
            memory = evaluation.last.facts if evaluation.last else Memory(payloads=False)
            event.facts = memory.doubting() or memory
        for doubts in self._by_rule.values():
            doubts.see(event)
        found = evaluation.feed(event)
        for number, breach in found:
            if breach.undecided and (watcher := self._watch(number)):
                watcher.see(event)
        return found

    def about(self, call: Event, evaluation: Evaluation) -> Iterator[tuple[int, Breach]]:
        for number, doubts in self._by_rule.items():
            count, line = doubts.about(call)
            if count and evaluation.could_break(number, call, count):
                problem = f"the event at line {line} was undecided, and may forbid this call"
                yield number, undecided(call, Undecided((), problem))
        yield from (f for f in evaluation.peek(call, doubting_facts=True) if f[1].undecided)

    def _watch(self, number: int) -> _RuleDoubts | None:
        """None if the rule is watched already, or has no trigger or count."""
        rule = self._rules[number]
        role = next((r for r, phase in rule.predicate.roles.items() if phase is Phase.RECORD), None)
        if number in self._by_rule or not role or not rule.predicate.shows_an_act:
            return None
        return self._by_rule.setdefault(number, _RuleDoubts(rule, role))
