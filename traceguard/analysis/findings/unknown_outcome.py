"""W_UNKNOWN_OUTCOME: an outcome outside the usual six."""

from collections.abc import Iterator

from traceguard.analysis.subject import Flag, Subject, named
from traceguard.core.redaction import shown
from traceguard.core.spelling import did_you_mean
from traceguard.core.values import text_of
from traceguard.core.vocabulary import USUAL_OUTCOMES
from traceguard.ir.nodes import OneOf


def flags(subject: Subject) -> Iterator[Flag]:
    for rule, _, test in subject.tests():
        if isinstance(test, OneOf) and test.path == ("outcome",):
            for word in (text_of(value) for value in test.values if value not in USUAL_OUTCOMES):
                message = f"{named(rule)}: '{shown(word)}' is not one of the usual outcomes"
                hint = did_you_mean(word, USUAL_OUTCOMES) or f"they are {', '.join(USUAL_OUTCOMES)}"
                yield Flag(rule, subject.narrow(test.span, word), message, hint)
