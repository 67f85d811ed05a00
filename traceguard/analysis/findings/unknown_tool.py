"""W_UNKNOWN_TOOL: a name that the tool list lacks, or that traces show spelt otherwise."""

from collections.abc import Iterator

from traceguard.analysis.subject import Flag, Subject, named
from traceguard.core.redaction import shown
from traceguard.core.spelling import did_you_mean, is_typo_of
from traceguard.ir.nodes import OneOf


def flags(subject: Subject) -> Iterator[Flag]:
    for rule, _, test in subject.tests():
        if isinstance(test, OneOf) and test.path == ("name",):
            for name in test.values:
                if isinstance(name, str) and (doubt := _doubt(subject, name)):
                    message = f"{named(rule)}: tool '{shown(name)}' {doubt[0]}"
                    yield Flag(rule, subject.narrow(test.span, name), message, doubt[1])


def _doubt(subject: Subject, name: str) -> tuple[str, str] | None:
    if subject.tools:
        if name in subject.tools.tools:
            return None
        hint = did_you_mean(name, subject.tools.tools)
        return "is not in the tool list", hint or "a name that no tool has can never match"
    # Clean traces never call a forbidden tool, so mere absence is no finding.
    seen = subject.observations.tools if subject.observations else set()
    alike = [] if name in seen else sorted(tool for tool in seen if is_typo_of(name, tool))
    return ("is in none of the traces", f"did you mean '{shown(alike[0])}'?") if alike else None
