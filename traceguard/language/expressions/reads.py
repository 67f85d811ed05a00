"""Which parts of an event, and of each fact, a tree can read."""

from collections.abc import Collection, Iterator, Mapping
from typing import Final, NamedTuple, TypeAlias

from traceguard.core.values import UNRECORDED_MARK, Json, KeyPath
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


def compared_literals(node: n.Expression) -> Iterator[tuple[Json, KeyPath]]:
    """Each literal that a part of an event is compared with, and that part's path."""
    for place, _, reader, _ in readings(node):
        literals: list[Json] = []
        if isinstance(reader, n.Simple):
            literals += reader.test.literals()
        elif isinstance(reader, n.Relation):
            for side in (reader.left, reader.right):
                if isinstance(side, n.Constant):
                    literals += side.value if isinstance(side.value, list) else [side.value]
        if path := in_the_event(place):
            yield from ((each, tuple(key for key in path if key != EACH)) for each in literals)


Outline: TypeAlias = "dict[str, Outline] | None"
"""The keys that are read of a value, each with its own outline. None: all of it."""


def outline_of(paths: Collection[KeyPath]) -> Outline:
    if () in paths:
        return None
    keys = dict.fromkeys(path[0] for path in paths)
    return {key: outline_of([path[1:] for path in paths if path[0] == key]) for key in keys}


def trimmed(value: Json, outline: Outline) -> Json:
    """The value with no more than the outline needs."""
    if outline is None or not isinstance(value, (dict, list)):
        return value
    if isinstance(value, list):
        return [trimmed(item, outline[EACH]) for item in value] if EACH in outline else []
    if UNRECORDED_MARK in value:
        return value
    kept = {}
    for key, inner in outline.items():
        if key in value:
            kept[key] = value[key] if inner is None else trimmed(value[key], inner)
    return kept
