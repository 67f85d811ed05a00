"""From a breach to a message that a person can act on. Payloads never enter one."""

from traceguard.core.message import Message, Quoted, counted
from traceguard.core.redaction import shown_rule
from traceguard.engine.monitors import Breach
from traceguard.ir import nodes
from traceguard.ir.phrases import description_text, key_phrase, path_phrase, selector_phrase
from traceguard.trace.events import Event


def breach_message(rule: nodes.Rule, breach: Breach, culprit: Event) -> Message:
    heading = f"rule '{shown_rule(rule.id)}'{' (advisory)' if rule.advisory else ''}: "
    if breach.undecided:
        path, problem = breach.undecided
        body = ("cannot judge ", *culprit.phrase(), ": ", path_phrase(path), f" {problem}")
    else:
        body = _contract_text(rule.predicate, breach, culprit) or _rule_text(rule, breach, culprit)
    return (
        (heading, *body, f" -- {description_text(rule)}") if rule.description else (heading, *body)
    )


def _contract_text(predicate: nodes.Predicate, breach: Breach, culprit: Event) -> Message:
    name = Quoted(culprit.name or "(no name)", ("name",))
    match predicate:
        case nodes.Required():
            return ("missing required event: ", _tool(predicate.match))
        case nodes.NoSideEffect():
            return ("side effect forbidden in this scenario: ", name)
        case nodes.Forbidden():
            return ("forbidden event observed: ", name)
        case nodes.CallBudget():
            counts = f" observed={breach.observed} maximum={predicate.max}"
            return ("call budget exceeded: ", name, counts)
        case nodes.Order():
            return ("required order violated: ", _tool(predicate.earlier), " before ", name)
    return ()


def _tool(selector: nodes.Selector) -> Quoted:
    return Quoted(min(selector.tool_names() or [""]), ("name",))


def _rule_text(rule: nodes.Rule, breach: Breach, culprit: Event) -> Message:
    predicate, event, key = rule.predicate, culprit.phrase(), _key_text(rule)
    match predicate:
        case nodes.Before(causal=True):
            return (*event, " has no ", *selector_phrase(predicate.earlier), " among its ancestors")
        case nodes.Before():
            guard = selector_phrase(predicate.earlier)
            return (*event, " with no preceding ", *guard, *key, *_reset("since", rule, breach))
        case nodes.After():
            due = selector_phrase(predicate.later)
            return (*event, " with no following ", *due, *key, *_reset("before", rule, breach))
        case nodes.NeverAfter():
            trigger, line = selector_phrase(predicate.trigger), breach.evidence[0][1].line
            return (*event, " occurs after ", *trigger, f" at line {line}", *key)
        case nodes.MaxCount():
            number = f" is match {predicate.max + 1} of "
            scope = (*selector_phrase(predicate.match), *key, *_reset("since", rule, breach))
            limit = f"at most {predicate.max}" if predicate.max else "none"
            return (*event, number, *scope, f"; {limit} allowed, {breach.observed} found")
        case nodes.WithinEvents():
            return (*event, *_window_text(rule, predicate, breach, culprit))
    raise AssertionError(f"no message for {predicate.tag}")


def _window_text(
    rule: nodes.Rule, predicate: nodes.WithinEvents, breach: Breach, start: Event
) -> Message:
    window = f" within {counted(predicate.window, 'event')}"
    text = (" with no ", *selector_phrase(predicate.end), *_key_text(rule), window)
    if len(breach.evidence) == 1:
        return (*text, *_reset("and before", rule, breach))
    end = breach.evidence[1][1]
    distance = end.position - start.position
    if distance > predicate.window:
        return (*text, f"; the next, at line {end.line}, came {distance} events later")
    return (*text, f"; the one at line {end.line} answered an earlier start")


def _key_text(rule: nodes.Rule) -> Message:
    if not rule.per:
        return ()
    predicate = rule.predicate
    own = rule.key_paths(predicate.culprit)
    others = [paths for role in predicate.roles if (paths := rule.key_paths(role)) != own]
    elsewhere = (" (there, ", *key_phrase(others[0]), ")") if others else ()
    return (" for the same ", *key_phrase(own), *elsewhere)


def _reset(word: str, rule: nodes.Rule, breach: Breach) -> Message:
    if not (rule.reset and breach.reset):
        return ()
    return (f" {word} ", *selector_phrase(rule.reset), f" at line {breach.reset.line}")
