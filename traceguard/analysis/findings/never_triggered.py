"""W_NEVER_TRIGGERED: no trace holds the event that would put a rule to the test."""

from collections.abc import Iterator

from traceguard.analysis.subject import Flag, Subject, named
from traceguard.core.message import render
from traceguard.ir.phrases import selector_phrase


def flags(subject: Subject) -> Iterator[Flag]:
    if subject.observations is None:
        return
    for rule in subject.rules:
        role = rule.predicate.subject
        if role and rule.id not in subject.observations.triggered:
            event = render(selector_phrase(dict(rule.selectors())[role]))
            message = f"{named(rule)} passed untested: no trace holds {event}"
            yield Flag(rule, rule.span, message, f"check '{role}', or add a trace that reaches it")
