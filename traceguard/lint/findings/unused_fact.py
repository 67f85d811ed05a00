"""W_UNUSED_FACT: a fact that no rule reads."""

from collections.abc import Iterator

from traceguard.lint.linted import Flag, LintedPolicy, named


def flags(policy: LintedPolicy) -> Iterator[Flag]:
    read = {fact for rule in policy.rules for fact in rule.facts()}
    for fact, stand_in in policy.facts.items():
        if fact not in read:
            span = policy.narrow(fact.span, fact.name)
            yield Flag(stand_in, span, f"no rule reads {named(stand_in)}", "use it, or delete it")
