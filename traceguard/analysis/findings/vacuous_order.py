"""W_VACUOUS_ORDER: a contract's [A, B] whose A is not required."""

from collections.abc import Iterator

from traceguard.analysis.subject import Flag, Subject, named
from traceguard.core.redaction import shown
from traceguard.ir.nodes import Order, Required


def flags(subject: Subject) -> Iterator[Flag]:
    predicates = [rule.predicate for rule in subject.rules]
    required = {each.match for each in predicates if isinstance(each, Required)}
    for rule in subject.rules:
        if isinstance(order := rule.predicate, Order) and order.earlier not in required:
            first, second = (
                shown(min(s.tool_names() or [""])) for s in (order.earlier, order.later)
            )
            message = f"{named(rule)} passes a run that calls '{second}' and never '{first}'"
            hint = f"add '{first}' to 'required', or use the predicate 'before' under 'rules'"
            yield Flag(rule, rule.span, message, hint)
