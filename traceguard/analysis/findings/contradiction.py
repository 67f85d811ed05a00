"""W_CONTRADICTION: no well-formed trace can pass."""

from collections.abc import Iterator

from traceguard.analysis.subject import Flag, Subject, named


def flags(subject: Subject) -> Iterator[Flag]:
    if rules := subject.clash:
        message = f"no well-formed trace can pass {named(*rules)}"
        hint = "every run would fail; change or remove one of these rules"
        yield Flag(rules[-1], rules[-1].span, message, hint)
