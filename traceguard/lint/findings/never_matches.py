"""W_NEVER_MATCHES: a selector's tests contradict each other."""

from collections.abc import Iterator

from traceguard.lint.linted import Flag, LintedPolicy, named


def flags(policy: LintedPolicy) -> Iterator[Flag]:
    for rule, role, selector in policy.dead_selectors:
        message = f"{named(rule)}: no event can pass all the tests of '{role}'"
        hint = "a list of conditions means 'and'; for either, join them with 'or'"
        yield Flag(rule, selector.span, message, hint)
