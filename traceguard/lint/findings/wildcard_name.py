"""W_WILDCARD_NAME: a `*` in a tool's name, where it is only a character."""

from collections.abc import Iterator

from traceguard.core.redaction import shown
from traceguard.language.conditions.one_of import OneOf
from traceguard.lint.linted import Flag, LintedPolicy, named


def flags(policy: LintedPolicy) -> Iterator[Flag]:
    for rule, _, test in policy.tests():
        if isinstance(test, OneOf) and test.path == ("name",):
            for name in test.values:
                if isinstance(name, str) and "*" in name:
                    message = f"{named(rule)}: '{shown(name)}' is no pattern, so it matches no tool"
                    hint = 'list the tools, or use where: name matches "..."'
                    yield Flag(rule, policy.narrow(test.span, name), message, hint)
