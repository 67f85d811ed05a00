"""W_UNKNOWN_OUTCOME: an outcome outside the usual six."""

from collections.abc import Iterator

from traceguard.core.redaction import shown
from traceguard.core.spelling import did_you_mean
from traceguard.core.values import text_of
from traceguard.core.vocabulary import USUAL_OUTCOMES
from traceguard.language.conditions.one_of import OneOf
from traceguard.lint.linted import Flag, LintedPolicy, named


def flags(policy: LintedPolicy) -> Iterator[Flag]:
    for rule, _, test in policy.tests():
        if isinstance(test, OneOf) and test.path == ("outcome",):
            for word in (text_of(value) for value in test.values if value not in USUAL_OUTCOMES):
                message = f"{named(rule)}: '{shown(word)}' is not one of the usual outcomes"
                hint = did_you_mean(word, USUAL_OUTCOMES) or f"they are {', '.join(USUAL_OUTCOMES)}"
                yield Flag(rule, policy.narrow(test.span, word), message, hint)
