"""What the compiler guarantees of a program, checked again for IR that comes from a file."""

import math
from collections.abc import Iterator
from typing import cast

from traceguard.core.values import Json, kind_of, nests_deeper
from traceguard.core.vocabulary import ALL_FIELDS, EVENT_TYPES, VISIBLE_FIELDS
from traceguard.language.expressions.holds import Holds
from traceguard.language.expressions.nodes import Constant, Expression, Fact, Simple
from traceguard.language.expressions.operands import ANY, NUMBER, TRUTH
from traceguard.language.expressions.validation import is_free_name, tree_faults
from traceguard.language.predicates.forbidden import Forbidden
from traceguard.language.predicates.one_event import Every
from traceguard.language.rules import Program, Rule
from traceguard.language.selectors import Selector

MAX_LITERAL_DEPTH = 64
MAX_CONDITION_DEPTH = MAX_LITERAL_DEPTH + 4
"""A literal of the greatest depth must still fit inside a test."""
_BAD_LITERAL = f"a value must be finite JSON of at most {MAX_LITERAL_DEPTH} levels"
_BAD_PER_PATH = "a per path must start at a field of an event"


def program_faults(program: Program) -> Iterator[str]:
    if not program.rules:
        yield "it has no rule"
    ids = {rule.id for rule in program.rules}
    if "" in ids or len(ids) < len(program.rules):
        yield "rule ids must be non-empty and unique"
    if len({fact.name for fact in program.facts}) < len(program.facts):
        yield "facts' names must be unique"
    for index, fact in enumerate(program.facts):
        yield from (f"facts[{index}]: {fault}" for fault in _fact_faults(fact))
    for index, rule in enumerate(program.rules):
        yield from (f"rules[{index}]: {fault}" for fault in _rule_faults(rule))


def _fact_faults(fact: Fact) -> Iterator[str]:
    if not is_free_name(fact.name):
        yield "a fact cannot have this name"
    if not all(path and path[0] in ALL_FIELDS for path in fact.per):
        yield _BAD_PER_PATH
    yield from _selector_faults(fact.match)
    yield from _expression_faults(fact.value, NUMBER if fact.keeps == "sum" else ANY)


def _expression_faults(tree: Expression, kinds: frozenset[str]) -> Iterator[str]:
    yield from tree_faults(tree, kinds)
    for node in tree.walk():
        if isinstance(node, Simple):
            yield from _selector_faults(Selector((), (node.test,)))
        elif isinstance(node, Constant) and not _is_literal(node.value):
            yield _BAD_LITERAL


def _rule_faults(rule: Rule) -> Iterator[str]:
    predicate = rule.predicate
    for key, least in predicate.bounds.items():
        if getattr(predicate, key) < least:
            yield f"{key} must be at least {least}"
    if (rule.causal or not predicate.is_scopable) and (rule.per or rule.reset):
        yield "this predicate takes neither per nor reset"
    if rule.per:
        yield from _per_faults(rule)
    if isinstance(predicate, Every) and not predicate.must:
        yield "must has no condition"
    for condition in predicate.conditions():
        yield from _expression_faults(condition.expression, TRUTH)
    names_tools = predicate.is_contract_key and not isinstance(predicate, Forbidden)
    for _, selector in rule.selectors():
        yield from _selector_faults(selector)
        if names_tools and len(selector.tool_names() or ()) != 1:
            yield "this predicate's selectors must each name one tool"


def _per_faults(rule: Rule) -> Iterator[str]:
    roles = sorted(key.role for key in rule.per)
    if roles not in (sorted(rule.predicate.roles), sorted(dict(rule.selectors()))):
        yield "per must name each selector once"
    if len({len(key.paths) for key in rule.per}) > 1 or not rule.per[0].paths:
        yield "per keys must be non-empty and of equal length"
    if not all(path and path[0] in ALL_FIELDS for key in rule.per for path in key.paths):
        yield _BAD_PER_PATH


def _selector_faults(selector: Selector) -> Iterator[str]:
    if not selector.types and not selector.tests and not selector.conditions:
        yield "a selector is empty"
    for condition in selector.conditions:
        yield from _expression_faults(cast(Holds, condition).expression, TRUTH)
    if not set(selector.types) <= set(EVENT_TYPES):
        yield "a selector has an unknown type"
        return
    visible = [VISIBLE_FIELDS[kind] for kind in selector.types] or [ALL_FIELDS]
    for test in selector.tests:
        if not test.path or any(test.path[0] not in fields for fields in visible):
            yield "a path must start at a field that the selector's type has"
        yield from test.faults()
        if not all(map(_is_literal, test.literals())):
            yield _BAD_LITERAL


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
