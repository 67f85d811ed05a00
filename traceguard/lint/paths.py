"""Every path that a policy reads of an event, with the selector of that event."""

from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from attrs import frozen

from traceguard.core.spans import Span
from traceguard.core.values import KeyPath
from traceguard.language.expressions.nodes import Expression, Fact
from traceguard.language.expressions.reads import in_the_event, readings
from traceguard.language.predicates.one_event import Never
from traceguard.language.rules import Program, Rule
from traceguard.language.selectors import Selector


@frozen
class FactRule(Rule):
    """Stands in for a fact where a finding needs a rule."""


class UsedPath(NamedTuple):
    rule: Rule
    selector: Selector
    path: KeyPath
    span: Span


def stand_in(fact: Fact) -> FactRule:
    return FactRule(fact.name, Never(fact.match), span=fact.span)


def used_paths(program: Program) -> Iterator[UsedPath]:
    for rule in (*program.rules, *map(stand_in, program.facts)):
        selectors = dict(rule.selectors())
        for selector in selectors.values():
            yield from (UsedPath(rule, selector, test.path, test.span) for test in selector.tests)
        for selector, condition in rule.conditions():
            yield from _read_by(rule, selector, condition.expression)
        for key in rule.per:
            yield from (UsedPath(rule, selectors[key.role], path, key.span) for path in key.paths)
    for fact in program.facts:
        yield from (UsedPath(stand_in(fact), fact.match, path, fact.span) for path in fact.per)
        yield from _read_by(stand_in(fact), fact.match, fact.value)


def _read_by(rule: Rule, selector: Selector, expression: Expression) -> Iterator[UsedPath]:
    seen = set()
    for place, node, _, _ in readings(expression):
        path = tuple(takewhile(bool, in_the_event(place) or ()))  # as far as the first list
        # A fact's own path is listed under the fact; a rule adds only the keys below it.
        is_new = place.fact is None or any(place.path[:1])
        if path and is_new and (place.fact, path) not in seen:
            seen.add((place.fact, path))
            yield UsedPath(rule, place.fact.match if place.fact else selector, path, node.span)
