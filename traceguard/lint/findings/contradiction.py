"""W_CONTRADICTION: no well-formed trace can pass."""

from collections.abc import Iterator

from traceguard.lint.linted import Flag, LintedPolicy, named


def flags(policy: LintedPolicy) -> Iterator[Flag]:
    if rules := policy.clash:
        message = f"no well-formed trace can pass {named(*rules)}"
        hint = "every run would fail; change or remove one of these rules"
        yield Flag(rules[-1], rules[-1].span, message, hint)
