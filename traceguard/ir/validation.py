"""What the compiler guarantees of a program, checked again for IR that comes from a file."""

import math
from collections.abc import Iterator

from traceguard.core.values import Json, kind_of, nests_deeper
from traceguard.core.vocabulary import ALL_FIELDS, EVENT_TYPES, VISIBLE_FIELDS
from traceguard.ir import nodes

MAX_LITERAL_DEPTH = 64


def program_faults(program: nodes.Program) -> Iterator[str]:
    if not program.rules:
        yield "it has no rule"
    ids = {rule.id for rule in program.rules}
    if "" in ids or len(ids) < len(program.rules):
        yield "rule ids must be non-empty and unique"
    for index, rule in enumerate(program.rules):
        for fault in _rule_faults(rule):
            yield f"rules[{index}]: {fault}"


def _rule_faults(rule: nodes.Rule) -> Iterator[str]:
    predicate = rule.predicate
    if isinstance(predicate, nodes.MaxCount) and predicate.max < 0:
        yield "max must be at least 0"
    if isinstance(predicate, nodes.WithinEvents) and predicate.window < 1:
        yield "window must be at least 1"
    if (rule.causal or _is_contract(predicate)) and (rule.per or rule.reset):
        yield "this predicate takes neither per nor reset"
    if rule.per:
        yield from _per_faults(rule)
    for _, selector in rule.selectors():
        yield from _selector_faults(selector)
        names_a_tool = len(selector.tool_names() or ()) == 1
        if _is_contract(predicate) and not (names_a_tool or isinstance(predicate, nodes.Forbidden)):
            yield "this predicate's selectors must each name one tool"


def _is_contract(predicate: nodes.Predicate) -> bool:
    return isinstance(predicate, (nodes.Required, nodes.Forbidden, nodes.CallBudget, nodes.Order))


def _per_faults(rule: nodes.Rule) -> Iterator[str]:
    roles = sorted(key.role for key in rule.per)
    if roles not in (sorted(rule.predicate.roles), sorted(dict(rule.selectors()))):
        yield "per must name each selector once"
    if len({len(key.paths) for key in rule.per}) > 1 or not rule.per[0].paths:
        yield "per keys must be non-empty and of equal length"
    if not all(path and path[0] in ALL_FIELDS for key in rule.per for path in key.paths):
        yield "a per path must start at a field of an event"


def _selector_faults(selector: nodes.Selector) -> Iterator[str]:
    if not selector.types and not selector.tests:
        yield "a selector is empty"
    if not set(selector.types) <= set(EVENT_TYPES):
        yield "a selector has an unknown type"
        return
    visible = [VISIBLE_FIELDS[kind] for kind in selector.types] or [ALL_FIELDS]
    for test in selector.tests:
        if not test.path or any(test.path[0] not in fields for fields in visible):
            yield "a path must start at a field that the selector's type has"
        if isinstance(test, nodes.Stated) and len(test.path) != 1:
            yield "a stated test names one field"
        if isinstance(test, (nodes.OneOf, nodes.Text)) and not test.values:
            yield "a test has no values"
        if not all(map(_is_literal, nodes.literals(test))):
            yield f"a value must be finite JSON of at most {MAX_LITERAL_DEPTH} levels"


def _is_literal(value: Json) -> bool:
    if nests_deeper(value, MAX_LITERAL_DEPTH):
        return False
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_literal(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_literal, value))
    if isinstance(value, float):
        return math.isfinite(value)
    return kind_of(value) in ("null", "boolean", "number", "string")
