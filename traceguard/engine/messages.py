"""From a breach to a message that a person can act on. Payloads never enter one."""

from traceguard.core.message import Message, Quoted, counted
from traceguard.core.redaction import shown_rule
from traceguard.engine.monitors import Breach
from traceguard.ir import nodes
from traceguard.ir.phrases import description_text, key_phrase, path_phrase, selector_phrase
from traceguard.trace.events import Event


class Wording:
    """One rule's messages. What they share is worked out once: there may be many thousands."""

    def __init__(self, rule: nodes.Rule) -> None:
        self._predicate = rule.predicate
        self._heading = f"rule '{shown_rule(rule.id)}'{' (advisory)' if rule.advisory else ''}: "
        self._ending = f" -- {description_text(rule)}" if rule.description else ""
        self._phrases = {role: selector_phrase(selector) for role, selector in rule.selectors()}
        self._key = _key_text(rule)

    def message(self, breach: Breach, culprit: Event) -> Message:
        body: Message
        if breach.undecided:
            path, problem = breach.undecided
            body = ("cannot judge ", *culprit.phrase(), ": ", path_phrase(path), f" {problem}")
        elif not (body := _contract_text(self._predicate, breach, culprit)):
            body = (*culprit.phrase(), *self._rule_text(breach, culprit))
        return (self._heading, *body, self._ending)

    def _rule_text(self, breach: Breach, culprit: Event) -> Message:
        phrases, key = self._phrases, self._key
        match self._predicate:
            case nodes.Before(causal=True):
                return (" has no ", *phrases["earlier"], " among its ancestors")
            case nodes.Before():
                since = self._reset("since", breach)
                return (" with no preceding ", *phrases["earlier"], key, *since)
            case nodes.After():
                until = self._reset("before", breach)
                return (" with no following ", *phrases["later"], key, *until)
            case nodes.NeverAfter():
                line = breach.evidence[0][1].line
                return (" occurs after ", *phrases["trigger"], f" at line {line}", key)
            case nodes.MaxCount(max=most):
                scope = (*phrases["match"], key, *self._reset("since", breach))
                limit = f"at most {most}" if most else "none"
                tally = f"; {limit} allowed, {breach.observed} found"
                return (f" is match {most + 1} of ", *scope, tally)
            case nodes.WithinEvents(window=window):
                text = (" with no ", *phrases["end"], key, f" within {counted(window, 'event')}")
                return (*text, *self._missed_end(breach, culprit, window))
        raise AssertionError(f"no message for {self._predicate.tag}")

    def _missed_end(self, breach: Breach, start: Event, window: int) -> Message:
        if len(breach.evidence) == 1:
            return self._reset("and before", breach)
        end = breach.evidence[1][1]
        if (distance := end.position - start.position) > window:
            return (f"; the next, at line {end.line}, came {distance} events later",)
        return (f"; the one at line {end.line} answered an earlier start",)

    def _reset(self, word: str, breach: Breach) -> Message:
        if not breach.reset:
            return ()
        return (f" {word} ", *self._phrases["reset"], f" at line {breach.reset.line}")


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


def _key_text(rule: nodes.Rule) -> str:
    if not rule.per:
        return ""
    predicate = rule.predicate
    own = rule.key_paths(predicate.culprit)
    others = [paths for role in predicate.roles if (paths := rule.key_paths(role)) != own]
    elsewhere = f" (there, {key_phrase(others[0])})" if others else ""
    return f" for the same {key_phrase(own)}{elsewhere}"
