"""How a rule was edited, in plain words. These describe; the search decides."""

from collections.abc import Iterator

from traceguard.core.message import Message, Quoted, joined, render
from traceguard.core.redaction import shown_rule
from traceguard.ir.nodes import MaxCount, Rule, Selector, WithinEvents, lists_tools
from traceguard.ir.phrases import key_phrase, selector_phrase


def edit_summary(rule_id: str, old: Rule | None, new: Rule | None) -> str:
    if old is None or new is None:
        edit = "added" if old is None else "removed"
    else:
        edit = render(joined("; ", _edits(old, new))) or "is unchanged"
    return f"`{shown_rule(rule_id)}` {edit}"


def _edits(old: Rule, new: Rule) -> Iterator[Message]:
    if old.advisory != new.advisory:
        yield ("made advisory" if new.advisory else "made blocking",)
    was, now = old.predicate, new.predicate
    if type(was) is not type(now):
        yield (f"changed from {was.tag} to {now.tag}",)
        return
    if isinstance(was, MaxCount) and isinstance(now, MaxCount):
        yield from _bound("", was.max, now.max)
    if isinstance(was, WithinEvents) and isinstance(now, WithinEvents):
        yield from _bound("window ", was.window, now.window)
    if old.causal != new.causal:
        yield ("made causal" if new.causal else "is no longer causal",)
    yield from _per(old, new)
    before, after = dict(old.selectors()), dict(new.selectors())
    for role in before | after:
        if before.get(role) != after.get(role):
            yield from _selector(role, before.get(role), after.get(role))


def _bound(name: str, old: int, new: int) -> Iterator[Message]:
    if old != new:
        yield (f"{name}{'raised' if new > old else 'lowered'} from {old} to {new}",)


def _per(old: Rule, new: Rule) -> Iterator[Message]:
    roles = dict(old.selectors()).keys() & dict(new.selectors()).keys()
    if all(old.key_paths(role) == new.key_paths(role) for role in roles):
        return
    was, now = (key_phrase(rule.key_paths(rule.predicate.culprit)) for rule in (old, new))
    if not (was and now):
        yield (f"no longer runs per {was}" if was else f"now runs per {now}",)
    else:
        yield ("per changed" if was == now else f"per changed from {was} to {now}",)


def _selector(role: str, old: Selector | None, new: Selector | None) -> Iterator[Message]:
    if old is None or new is None:
        yield (f"{role} {'added' if old is None else 'removed'}",)
        return
    was, now = old.tool_names(), new.tool_names()
    if was and now and was != now and _apart_from_tools(old) == _apart_from_tools(new):
        for verb, names in (("no longer covers", was - now), ("now covers", now - was)):
            if names:
                yield (f"{role} {verb} ", *joined(", ", ((Quoted(n),) for n in sorted(names))))
    else:
        yield (f"{role} changed from ", *selector_phrase(old), " to ", *selector_phrase(new))


def _apart_from_tools(selector: Selector) -> Selector:
    return Selector(selector.types, tuple(t for t in selector.tests if not lists_tools(t)))
