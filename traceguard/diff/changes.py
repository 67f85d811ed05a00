"""Whether a new policy lets through anything that an old one rejected, and the reverse."""

from collections.abc import Iterator

from traceguard.core.redaction import mask_rule_id
from traceguard.diff.edits import edit_summary
from traceguard.diff.report import Change, PolicyDiff
from traceguard.engine.evaluation import evaluate
from traceguard.engine.index import Index
from traceguard.language.rules import Program, Rule
from traceguard.prover.budget import Budget
from traceguard.prover.replay import Events, stream_of
from traceguard.prover.search import Proof, Search, Unknown, blocking_index
from traceguard.report.document import Evidence

_STEPS = 5_000_000
"""More than lint gets, since here an unknown answer fails the command."""
_ORDER = ("loosened", "unknown", "tightened")


def diff_programs(old: Program, new: Program) -> PolicyDiff:
    changes = [*_lost(old, new, of_old=True), *_lost(new, old, of_old=False)]
    return PolicyDiff(tuple(sorted(changes, key=lambda change: _ORDER.index(change.change))))


def _lost(mine: Program, other: Program, of_old: bool) -> Iterator[Change]:
    """The rules of `mine` that `other` is not proved to keep."""
    index, by_id = blocking_index(other), {rule.id: rule for rule in other.rules}
    budget = Budget(_STEPS)
    meanings = {_meaning(rule) for rule in index.program.rules}
    for rule in mine.rules:
        if rule.advisory or _meaning(rule) in meanings:
            continue
        twin, search = by_id.get(rule.id), Search(index, rule, budget)
        answer = search.find([twin] if twin and not twin.advisory else [])
        if isinstance(answer, Proof):
            continue
        if isinstance(answer, Unknown):
            answer = search.find_with_gaps() or answer
        name = mask_rule_id(rule.id)
        summary = edit_summary(rule.id, *((rule, twin) if of_old else (twin, rule)))
        if isinstance(answer, Unknown):
            doubt = f"it may have {'loosened' if of_old else 'tightened'} the policy"
            yield Change("unknown", name, f"{summary}; {doubt}: {answer.reason}", None, of_old)
        else:
            events = search.best(answer).events
            kind, well_formed = (
                _ORDER[0 if of_old else 2],
                not stream_of(events, strict=True).drain().violations(),
            )
            yield Change(kind, name, summary, events, of_old, _drawn(events, rule), well_formed)


def _meaning(rule: Rule) -> object:
    return rule.predicate, frozenset(rule.per), rule.reset


def _drawn(events: Events, rule: Rule) -> tuple[Evidence, ...]:
    violation = evaluate(Index(Program((rule,))), stream_of(events))[0]
    roles = {event.line: event.role for event in violation.events}
    entries = (event.in_role(roles.get(event.line, "-")) for event in stream_of(events))
    return tuple(Evidence(e.line, e.seq, e.role, e.type, e.name) for e in entries)
