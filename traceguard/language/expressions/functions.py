"""The table of functions. The type check, the evaluator and the manual all follow it."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from traceguard.core.instants import seconds_since_epoch
from traceguard.core.values import MISSING, Json
from traceguard.language.expressions import texts
from traceguard.language.expressions.operands import (
    ANY,
    LIST,
    NUMBER,
    OBJECT,
    STRING,
    Unusable,
    computed,
)


class Function(NamedTuple):
    takes: tuple[frozenset[str], ...]
    """The evaluator checks these kinds before it calls `apply`."""
    gives: frozenset[str]
    apply: Callable[..., Json]
    element_keys: tuple[str, ...] = ()
    """If it gives a list of objects, all the keys that they have."""


def _seconds(*instants: str) -> Json:
    times = []
    for operand, instant in enumerate(instants):
        if (time := seconds_since_epoch(instant)) is None:
            raise Unusable(operand, "is not an RFC 3339 instant")
        times.append(time)
    (start, start_has_zone), (end, end_has_zone) = times
    if start_has_zone != end_has_zone:
        raise Unusable(int(start_has_zone), "has no time zone, and the other instant has one")
    return computed("-", end, start)


def _commands(script: str | list[Json]) -> Json:
    if not all(isinstance(word, str) for word in (script if isinstance(script, list) else ())):
        raise Unusable(0, "is a list that holds something else than strings")
    return _parsed(script if isinstance(script, str) else tuple(script))


@lru_cache(maxsize=4)  # several rules read the same script in turn
def _parsed(script: str | tuple[str, ...]) -> Json:
    from traceguard.language import shell

    try:
        return shell.commands(script if isinstance(script, str) else list(script))
    except shell.UnreadableScript as reason:
        raise Unusable(0, f"cannot be read: the script {reason}") from None


FUNCTIONS: dict[str, Function] = {
    "len": Function((STRING | LIST | OBJECT,), NUMBER, len),
    "keys": Function((OBJECT,), LIST, list),
    "values": Function((OBJECT,), LIST, lambda members: list(members.values())),
    "lower": Function((STRING,), STRING, str.lower),
    "first": Function((LIST,), ANY, lambda items: items[0] if items else MISSING),
    "last": Function((LIST,), ANY, lambda items: items[-1] if items else MISSING),
    "seconds": Function((STRING, STRING), NUMBER, _seconds),
    "hosts": Function((STRING,), LIST, texts.hosts),
    "commands": Function(
        (STRING | LIST,), LIST, _commands, ("program", "args", "flags", "paths", "writes", "piped")
    ),
}
