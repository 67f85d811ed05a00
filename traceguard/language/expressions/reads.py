"""Which parts of an event, and of each fact, a tree can read."""

from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

from traceguard.core.values import Json, KeyPath
from traceguard.language.expressions import nodes as n
from traceguard.language.expressions.operands import ANY, LIST

EACH: Final = ""
"""In a path, every element of a list. No key is empty."""


class Place(NamedTuple):
    fact: n.Fact | None
    """None for the event."""
    path: KeyPath


class Reading(NamedTuple):
    place: Place
    node: n.Expression
    reader: n.Expression | None
    """The node that takes the value."""
    kinds: frozenset[str]


def readings(
    node: n.Expression,
    variables: Mapping[str, Place | None] = {},
    reader: n.Expression | None = None,
    kinds: frozenset[str] = ANY,
) -> Iterator[Reading]:
    """Each value that is used whole. A list that is only looped over has a Fold as its reader."""
    if isinstance(node, n.Simple):
        yield Reading(Place(None, node.test.path), node, node, ANY)
    elif place := _place(node, variables):
        yield Reading(place, node, reader, kinds)
        recall = node.holder if isinstance(node, n.Member) else node
        for key, _ in recall.parts():
            yield from readings(key, variables, recall)
    elif isinstance(node, n.Fold):
        for loop in node.loops:
            yield from readings(loop.items, variables, node, LIST)
            items = _place(loop.items, variables)
            each = items and Place(items.fact, (*items.path, EACH))
            variables = {**variables, loop.variable: each}
            yield from readings(loop.condition, variables) if loop.condition else ()
        yield from readings(node.body, variables, None, n.FOLDS[node.function][0])
    else:
        for part, wanted in node.parts():
            yield from readings(part, variables, node, wanted)


def _place(node: n.Expression, variables: Mapping[str, Place | None]) -> Place | None:
    match node:
        case n.Read(is_variable=False):
            return Place(None, node.path)
        case n.Read() if place := variables[node.path[0]]:
            return Place(place.fact, place.path + node.path[1:])
        case n.Recall():
            return Place(node.fact, ())
        case n.Member(holder=n.Recall(fact=fact)):
            return Place(fact, node.path)
    return None


def in_the_event(place: Place) -> KeyPath | None:
    """For a part of a fact that is a plain copy, its path in the event that the fact matched."""
    fact = place.fact
    if fact is None:
        return place.path
    if not isinstance(fact.value, n.Read):
        return None
    return fact.value.path + (place.path if fact.keeps == "last" else ())


def trimmed(value: Json, paths: frozenset[KeyPath]) -> Json:
    """The value with no more than these paths need."""
    if () in paths:
        return value
    if isinstance(value, list):
        inner = frozenset(path[1:] for path in paths if path[0] == EACH)
        return [trimmed(item, inner) for item in value] if inner else [None] * len(value)
    if not isinstance(value, dict):
        return value
    keys = {path[0] for path in paths if path[0] in value}
    return {k: trimmed(value[k], frozenset(p[1:] for p in paths if p[0] == k)) for k in keys}
