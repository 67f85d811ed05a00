"""W_UNKNOWN_TOOL: a name that the tool list lacks, or that traces show spelt otherwise."""

from collections.abc import Iterator

from traceguard.core.redaction import shown
from traceguard.core.spelling import did_you_mean, is_typo_of
from traceguard.language.conditions.one_of import OneOf
from traceguard.lint.linted import Flag, LintedPolicy, named


def flags(policy: LintedPolicy) -> Iterator[Flag]:
    for rule, _, test in policy.tests():
        if isinstance(test, OneOf) and test.path == ("name",):
            for name in test.values:
                if isinstance(name, str) and (doubt := _doubt(policy, name)):
                    message = f"{named(rule)}: tool '{shown(name)}' {doubt[0]}"
                    yield Flag(rule, policy.narrow(test.span, name), message, doubt[1])


def _doubt(policy: LintedPolicy, name: str) -> tuple[str, str] | None:
    if policy.tools and name in policy.tools.tools:
        return None
    if policy.tools and not policy.tools.is_open_ended:
        hint = did_you_mean(name, policy.tools.tools)
        return "is not in the tool list", hint or "a name that no tool has can never match"
    # Clean traces never call a forbidden tool, so mere absence is no finding.
    seen = policy.observations.tools if policy.observations else set()
    alike = [] if name in seen else sorted(tool for tool in seen if is_typo_of(name, tool))
    return ("is in none of the traces", f"did you mean '{shown(alike[0])}'?") if alike else None
