"""W_NEVER_MATCHES: a selector's tests contradict each other."""

from collections.abc import Iterator

from traceguard.analysis.subject import Flag, Subject, named


def flags(subject: Subject) -> Iterator[Flag]:
    for rule, role, selector in subject.dead_selectors:
        message = f"{named(rule)}: no event can pass all the tests of '{role}'"
        hint = "a list of conditions means 'and'; for 'or' use 'in [...]' or a second rule"
        yield Flag(rule, selector.span, message, hint)
