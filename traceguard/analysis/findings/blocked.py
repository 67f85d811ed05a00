"""W_BLOCKED: no passing trace can hold a rule's `later` or `start` event."""

from collections.abc import Iterator

from traceguard.analysis.dominance import occurs
from traceguard.analysis.search import Proof, Search
from traceguard.analysis.subject import Flag, Subject, named
from traceguard.analysis.traces import replay
from traceguard.core.message import render
from traceguard.engine.index import Index
from traceguard.ir.nodes import Program, Rule, Selector
from traceguard.ir.phrases import selector_phrase


def flags(subject: Subject) -> Iterator[Flag]:
    blockers: dict[Selector, tuple[Rule, ...]] = {}
    for rule in subject.open_to_question():
        for role, selector in rule.selectors():
            if role not in ("later", "start"):
                continue
            if selector not in blockers:
                blockers[selector] = _blockers(subject, rule, selector)
            if blockers[selector]:
                event, cause = render(selector_phrase(selector)), named(*blockers[selector])
                message = f"{named(rule)}: no passing run can hold {event}, because of {cause}"
                yield Flag(rule, rule.span, message, "if that is meant, forbid the event outright")


def _blockers(subject: Subject, rule: Rule, selector: Selector) -> tuple[Rule, ...]:
    if subject.passing_run and replay(Index(Program((occurs(selector),))), subject.passing_run):
        return ()
    search = Search(subject.blocking, occurs(selector), well_formed=True)
    answer = search.find([] if rule.advisory else [rule])
    return subject.in_file_order(search.fewest(answer).rules) if isinstance(answer, Proof) else ()
