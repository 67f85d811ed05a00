"""One turn for each reply of a model, however many spans record it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from traceguard.adapters.otel.span import Answer, Kind, Prompt, Reply, Request
from traceguard.adapters.otel.tree import SpanNode


@dataclass(slots=True, eq=False)
class Call:
    request: Request
    turn: "Turn"
    node: SpanNode | None = None
    """Its tool's span."""
    answer: Answer | None = None
    answered_in: "Turn | SpanNode | None" = None
    """The turn that shows the answer, or the agent that ended with it."""

    @property
    def is_open(self) -> bool:
        """Whether no tool's span has settled it."""
        return not self.node or bool(self.node.span.tool and self.node.span.tool.waits)


@dataclass(slots=True, eq=False)
class Turn:
    """Calls that were all asked for before any of their results was known."""

    node: SpanNode
    """The model's span or, without one, the first tool's."""
    prompt: Prompt | None = None
    reply: Reply = field(default_factory=Reply)
    calls: list[Call] = field(default_factory=list)
    hands_off: bool = False

    def order(self) -> tuple[int, int, int, int]:
        # Start times can tie. Then a caller comes first, and the shorter history.
        node, history = self.node, self.prompt.length if self.prompt else 0
        return node.start, node.depth, history, node.span.position


def model_turns(nodes: list[SpanNode]) -> list[Turn]:
    """In order."""
    turns = [turn for nest in _nests(nodes) for turn in _turns_in(nest)]
    turns += (turn for turn in map(_turn, _agents_without_models(nodes)) if turn.reply.requests)
    for turn in turns:
        turn.calls = [Call(request, turn) for request in turn.reply.requests]
    return sorted(turns, key=Turn.order)


def _agents_without_models(nodes: list[SpanNode]) -> list[SpanNode]:
    """Those whose own span is the only record of what was said, as for a remote agent."""
    above_models = {node.nearest_agent for node in nodes if node.span.kind is Kind.MODEL}
    for node in reversed(nodes):
        if node in above_models:
            above_models.add(node.nearest_agent)
    return [node for node in nodes if node.span.kind is Kind.AGENT and node not in above_models]


def _nests(nodes: list[SpanNode]) -> list[list[SpanNode]]:
    """A framework's span for a model call often holds the client library's span for it."""
    nests: list[list[SpanNode]] = []
    nest_of: dict[SpanNode | None, list[SpanNode]] = {}
    for node in nodes:
        if node.span.kind is Kind.MODEL:
            if node.holder not in nest_of:
                nests.append([])
            nest_of[node] = nest_of.get(node.holder, nests[-1])
            nest_of[node].append(node)
    return nests


def _turns_in(nest: list[SpanNode]) -> list[Turn]:
    """The innermost spans are the turns, since a client may retry. The outer ones fill them in."""
    holders = {node.holder for node in nest}
    turns = sorted((_turn(node) for node in nest if node not in holders), key=Turn.order)
    places: dict[str | None, list[tuple[Reply, int]]] = defaultdict(list)
    for turn in turns:
        for index, request in enumerate(turn.reply.requests):
            places[request.name].append((turn.reply, index))
    has_promise = any(turn.reply.promises_calls or turn.reply.requests for turn in turns)
    last = turns[-1].reply
    for outer in reversed([node for node in nest if node in holders]):
        turns[0].prompt = outer.span.prompt or turns[0].prompt
        if reply := outer.span.reply:
            last.text, last.answers = last.text or reply.text, last.answers or reply.answers
            last.promises_calls |= reply.promises_calls and not has_promise
            _add_requests(reply.requests, places, last)
    return turns


def _add_requests(
    requests: list[Request], places: dict[str | None, list[tuple[Reply, int]]], last: Reply
) -> None:
    """Two layers may give one call different ids, so the nth of a name is the nth of that name."""
    seen = Counter[str | None]()
    for request in requests:
        same, number = places[request.name], seen[request.name]
        seen[request.name] += 1
        if number == len(same):
            same.append((last, len(last.requests)))
            last.requests.append(request)
        reply, index = same[number]
        if reply.requests[index].arguments is None:
            reply.requests[index] = reply.requests[index]._replace(arguments=request.arguments)


def _turn(node: SpanNode) -> Turn:
    return Turn(node, node.span.prompt, node.span.reply or Reply())
