"""Finding a result where no tool's span has it: in what a model was shown later."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from traceguard.adapters.otel.span import Answer, Kind
from traceguard.adapters.otel.tree import SpanNode
from traceguard.adapters.otel.turns import Call, Turn
from traceguard.core.values import MISSING


def find_answers(turns: list[Turn], nodes: list[SpanNode]) -> None:
    """Sets the answer of each open call that has one."""
    counts = Counter(call.request.id for turn in turns for call in turn.calls)
    unique: dict[str | None, Call] = {}
    previous: dict[Hashable, Turn] = {}
    for turn in turns:
        if prompt := turn.prompt:
            before = previous.get(turn.node.lane) or previous.get(turn.node.delegation)
            _match(before, prompt.new_answers, turn)
            _look_up(unique, prompt.answers, turn)
            if before and _was_answered(before, turn):
                before.reply.promises_calls = True
        unique.update((c.request.id, c) for c in turn.calls if counts[c.request.id] == 1)
        _match(turn, turn.reply.answers, turn)
        _look_up(unique, turn.reply.answers, turn)
        if turn.node.span.kind is not Kind.TOOL:
            previous[turn.node.lane] = previous[turn.node.delegation] = turn
    for node in nodes:
        if node.span.kind is Kind.AGENT and node.span.reply:
            _match(previous.get(node.lane), node.span.reply.answers, node)
            _look_up(unique, node.span.reply.answers, node)
    _mark_refusals(unique, nodes)


def _was_answered(blank: Turn, turn: Turn) -> bool:
    """Whether new results in a prompt show that a reply which was not captured held calls."""
    if not (blank.prompt and turn.prompt) or blank.reply.text or blank.node.lane != turn.node.lane:
        return False
    return turn.prompt.length > blank.prompt.length and bool(turn.prompt.new_answers)


def _match(asked: Turn | None, answers: list[Answer], source: Turn | SpanNode) -> None:
    """The answers that directly follow a turn are its own, even if ids repeat or are missing."""
    if not asked or not answers:
        return
    by_id = all(answer.id for answer in answers) and all(c.request.id for c in asked.calls)
    calls: dict[str | None, list[Call]] = defaultdict(list)
    for call in asked.calls:
        calls[call.request.id if by_id else call.request.name].append(call)
    told: dict[str | None, list[Answer]] = defaultdict(list)
    for answer in answers:
        told[answer.id if by_id else answer.name].append(answer)
    for key, same in told.items():
        if len(same) == len(calls[key]):
            for call, answer in zip(calls[key], same, strict=True):
                _settle(call, answer, source)


def _look_up(
    unique: dict[str | None, Call], answers: list[Answer], source: Turn | SpanNode
) -> None:
    for answer in answers:
        call = unique.get(answer.id) if answer.id else None
        if call and answer.name in (None, call.request.name):
            _settle(call, answer, source)


def _settle(call: Call, answer: Answer, source: Turn | SpanNode) -> None:
    if call.is_open and not call.answer:
        call.answer, call.answered_in = answer, source


def _mark_refusals(unique: dict[str | None, Call], nodes: list[SpanNode]) -> None:
    """A refusal in an application's own words looks like any other answer."""
    for node in nodes:
        for call in map(unique.get, node.span.refused_ids):
            if call and call.is_open:
                answer = call.answer or Answer(call.request.id, None, MISSING)
                call.answer = answer._replace(outcome="denied")
                call.answered_in = call.answered_in or node
