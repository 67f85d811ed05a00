"""Matching the calls that a model asked for to the spans of the tools that ran."""

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from typing import NamedTuple

from traceguard.adapters.otel.span import Kind, Request, Tool
from traceguard.adapters.otel.tree import SpanNode
from traceguard.adapters.otel.turns import Call, Turn
from traceguard.core.values import MISSING, Json

MILLISECOND = 10**6


class _Execution(NamedTuple):
    """A tool's span."""

    node: SpanNode
    tool: Tool


def pair(turns: list[Turn], nodes: list[SpanNode]) -> list[Turn]:
    """Gives each tool's span a call. Returns the turns, with more for calls of no model's."""
    executions = _executions(nodes)
    unpaired = _pair_by_id(turns, executions)
    handoffs = [node for node in nodes if node.span.kind is Kind.HANDOFF]
    latest = _latest_turns(turns, [execution.node for execution in unpaired] + handoffs)
    for node in handoffs:
        if turn := latest.get(node):
            turn.hands_off = True
    candidates: dict[Turn, list[_Execution]] = defaultdict(list)
    for execution in unpaired:
        if turn := latest.get(execution.node):
            candidates[turn].append(execution)
    for turn, same_turn in candidates.items():
        for key in (_name_and_arguments, _name, _bare_name):
            same_turn = _pair_within(turn, same_turn, key)
    return sorted([*turns, *_place_the_rest(turns, executions, latest)], key=Turn.order)


def _executions(nodes: list[SpanNode]) -> list[_Execution]:
    """In order, less the spans that record their parent's call again."""
    executions = []
    stands_for: dict[SpanNode | None, _Execution] = {}
    last_turn = {node.owner: node for node in nodes if node.span.kind is Kind.TURN}
    for node in nodes:
        if not (tool := node.span.tool):
            continue
        outer = stands_for.get(node.holder)
        if outer and _repeats(tool, outer.tool):
            _fill_in(outer, _Execution(node, tool))
            stands_for[node] = outer
            continue
        stands_for[node] = _Execution(node, tool)
        executions.append(stands_for[node])
        # Had the tool returned, the model would have had another turn.
        if node.span.may_wait and (turn := node.owner) and last_turn.get(turn.owner) is turn:
            tool.waits = not (turn.owner and turn.owner.span.error is not None)
    return sorted(executions, key=lambda e: (e.node.start, e.node.end, e.node.span.id or ""))


def _repeats(inner: Tool, outer: Tool) -> bool:
    is_same_call = inner.is_mcp or (inner.id is not None and inner.id == outer.id)
    return is_same_call and inner.name == outer.name and _agree(inner, outer)


def _agree(one: Tool, other: Tool) -> bool:
    """Whether no argument differs. A layer between the two spans may add or coerce some."""
    ours, theirs = one.arguments or {}, other.arguments or {}
    return all(_canonical(ours[key]) == _canonical(theirs[key]) for key in ours.keys() & theirs)


def _fill_in(kept: _Execution, repeat: _Execution) -> None:
    if kept.tool.arguments is None:
        kept.tool.arguments = repeat.tool.arguments
    if kept.tool.output is MISSING:
        kept.tool.output = repeat.tool.output
    if repeat.node.span.error is not None or repeat.tool.outcome:
        kept.tool.outcome = kept.tool.outcome or repeat.tool.outcome or "failed"


def _pair_by_id(turns: list[Turn], executions: list[_Execution]) -> list[_Execution]:
    """Returns the spans that are left. Some models use the same ids in every turn."""
    unpaired = _pair_with_latest(turns, executions, lambda node, c: (node.delegation, c.id, c.name))
    unpaired = _pair_with_latest(turns, unpaired, lambda _, c: (c.id, c.name))
    # The clocks of two processes may disagree, but an id that is asked for once is certain.
    asked: dict[Hashable, list[Call]] = defaultdict(list)
    for call in (call for turn in turns for call in turn.calls if call.request.id):
        asked[call.request.id, call.request.name].append(call)
    left = []
    for execution in unpaired:
        calls = asked.get((execution.tool.id, execution.tool.name), [])
        if len(calls) == 1 and not calls[0].node:
            calls[0].node = execution.node
        else:
            left.append(execution)
    return left


def _pair_with_latest(
    turns: list[Turn],
    executions: list[_Execution],
    key: Callable[[SpanNode, Request | Tool], Hashable],
) -> list[_Execution]:
    """Offers each span the call of the last turn before it that used its id. Returns the rest."""
    waiting, left = deque(turns), []
    offers: dict[Hashable, Call | None] = {}
    for execution in executions:
        while waiting and waiting[0].node.start <= execution.node.start:
            turn = waiting.popleft()
            asked: dict[Hashable, list[Call]] = defaultdict(list)
            for call in turn.calls:
                if call.request.id:
                    asked[key(turn.node, call.request)].append(call)
            for each, calls in asked.items():  # an id that repeats within a turn tells nothing
                offers[each] = calls[0] if len(calls) == 1 else None
        if (offer := offers.get(key(execution.node, execution.tool))) and not offer.node:
            offer.node = execution.node
        else:
            left.append(execution)
    return left


def _latest_turns(turns: list[Turn], nodes: list[SpanNode]) -> dict[SpanNode, Turn]:
    """For each span, the last turn before it in its lane, or else at its level of delegation."""
    to_come: dict[Hashable, deque[Turn]] = defaultdict(deque)
    for turn in turns:
        to_come[turn.node.lane].append(turn)
        to_come[turn.node.delegation].append(turn)
    served = {turn for turn in turns if any(call.node for call in turn.calls)}
    current: dict[Hashable, Turn] = {}
    found: dict[SpanNode, Turn] = {}
    for node in sorted(nodes, key=lambda node: (node.start, node.span.position)):
        for key in (node.lane, node.delegation):
            queue = to_come[key]
            while queue and not _precedes(node, queue[0], current.get(key), served):
                current[key] = queue.popleft()
        if latest := current.get(node.lane) or current.get(node.delegation):
            found[node] = latest
            served.add(latest)
    return found


def _precedes(node: SpanNode, turn: Turn, previous: Turn | None, served: set[Turn]) -> bool:
    """In whole milliseconds, a quick tool can start at the same time as the turn after its own."""
    if node.start != turn.node.start or not previous or not previous.reply.promises_calls:
        return node.start < turn.node.start
    is_slow = turn.node.end - turn.node.start >= MILLISECOND
    if previous not in served or not turn.reply.promises_calls or is_slow:
        return True
    return node.span.position < turn.node.span.position


def _pair_within(
    turn: Turn, executions: list[_Execution], key: Callable[[Request | Tool], Hashable]
) -> list[_Execution]:
    """Returns the spans that are left."""
    offers: dict[Hashable, deque[Call]] = defaultdict(deque)
    for call in turn.calls:
        if not call.node and call.request.name:
            offers[key(call.request)].append(call)
    left = []
    for execution in executions:
        if offers and (offer := offers.get(key(execution.tool))):
            offer.popleft().node = execution.node
        else:
            left.append(execution)
    return left


def _name_and_arguments(call: Request | Tool) -> Hashable:
    return call.name, _canonical(call.arguments)


def _name(call: Request | Tool) -> Hashable:
    return call.name


def _bare_name(call: Request | Tool) -> Hashable:
    """The Agents SDK puts a tool's namespace before its name on the span alone."""
    return call.name.rpartition(".")[2] if isinstance(call, Tool) and call.name else call.name


def _canonical(value: Json) -> str:
    """The same text for 1 and 1.0, and for any order of keys."""
    return json.dumps(json.loads(json.dumps(value, default=repr), parse_int=float), sort_keys=True)


def _place_the_rest(
    turns: list[Turn], executions: list[_Execution], latest: dict[SpanNode, Turn]
) -> list[Turn]:
    """Spans that no recorded request explains. Returns the turns that had to be made for them."""
    paired = {call.node: call for turn in turns for call in turn.calls if call.node}
    made: dict[SpanNode, Turn] = {}
    earlier: dict[Hashable, tuple[Call, _Execution]] = {}
    for execution in executions:
        node, tool = execution
        key = (tool.name, tool.id) if tool.id else (_name_and_arguments(tool),)
        call = paired.get(node)
        if not call and tool.name and key in earlier:
            earlier_call, before = earlier[key]
            if _was_put_off(before):  # it has been decided, and runs again
                call = earlier_call
                call.node = node
            elif _overlaps(before, execution):
                _fill_in(before, execution)
                continue
        if not call:
            turn = _turn_for(node, latest.get(node), made)
            call = Call(Request(tool.id, tool.name, None), turn, node)
            turn.calls.append(call)
        earlier[key] = call, execution
    return list(made.values())


def _was_put_off(execution: _Execution) -> bool:
    """With capture off, only the later span shows that the first did not run the tool."""
    is_silent = execution.tool.output is MISSING and execution.node.span.error is None
    return execution.tool.waits or (execution.tool.has_unique_id and is_silent)


def _overlaps(first: _Execution, second: _Execution) -> bool:
    """Whether two instrumentations saw one call. A retry starts after the first try ends."""
    is_same_call = first.tool.id is not None and first.node.delegation is second.node.delegation
    return is_same_call and second.node.start < first.node.end and _agree(first.tool, second.tool)


def _turn_for(node: SpanNode, latest: Turn | None, made: dict[SpanNode, Turn]) -> Turn:
    if latest and not latest.reply.requests:  # its calls may not have been captured
        reply, model = latest.reply, latest.node
        if model.lane == node.lane and (reply.promises_calls or not reply.text):
            return latest
        if reply.promises_calls and (model.trace == node.trace or not latest.calls):
            return latest
    group = node.owner if node.owner and node.owner.span.kind is Kind.TURN else node
    return made.setdefault(group, Turn(node))
