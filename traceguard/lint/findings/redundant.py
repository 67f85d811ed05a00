"""W_REDUNDANT: other rules already reject whatever this one rejects."""

from collections.abc import Iterator

from traceguard.core.codes import Code
from traceguard.language.rules import Rule
from traceguard.lint.linted import Flag, LintedPolicy, named
from traceguard.prover.search import Proof


def flags(policy: LintedPolicy) -> Iterator[Flag]:
    # A flagged rule vouches for no other, so that deleting all the flagged ones is safe.
    flagged: set[Rule] = set()
    for rule in reversed(policy.open_to_question()):
        if rule.advisory:
            continue
        answer = policy.ask(Code.REDUNDANT, [rule], rule, excused=flagged | {rule})
        if isinstance(answer, Proof):
            flagged.add(rule)
            if others := answer.rules:
                message = f"whatever {named(rule)} rejects is already rejected by {named(*others)}"
            else:
                message = f"{named(rule)} can never be broken"
            yield Flag(rule, rule.span, message, "delete it, or make it say what was meant")
