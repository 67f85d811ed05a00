"""Where each span of a trace stands: what it inherits from the spans above it."""

from collections import defaultdict
from dataclasses import dataclass

from traceguard.adapters.otel.span import Kind, Span


@dataclass(slots=True, eq=False)
class SpanNode:
    """A span, with what lies above it."""

    span: Span
    trace: str
    agent: str | None
    start: int
    """Its own or, failing that, its parent's."""
    depth: int = 0
    holder: "SpanNode | None" = None
    """The nearest span that is of any kind but OTHER."""
    delegation: "SpanNode | None" = None
    """The nearest tool's span. Whatever has one is a sub-agent's work."""
    owner: "SpanNode | None" = None
    """The nearest span of an agent, a tool or a turn."""
    nearest_agent: "SpanNode | None" = None
    outermost_agent: "SpanNode | None" = None
    outermost_chain: "SpanNode | None" = None
    agents_above: int = 0
    in_conversation: bool = False
    is_orphan: bool = False
    """Whether a span above it is not in the log."""

    @property
    def end(self) -> int:
        return max(self.start, self.span.end or 0)

    @property
    def lane(self) -> tuple[str, "SpanNode | None", str | None]:
        """Shared by a model's span and the spans of the tools that it calls."""
        return self.trace, self if self.span.kind is Kind.AGENT else self.owner, self.agent

    @property
    def is_outermost(self) -> bool:
        if self.delegation or self.outermost_agent:
            return False
        kind = self.span.kind
        return kind is Kind.AGENT or (kind is Kind.CHAIN and not self.outermost_chain)


def nodes_of(trace: str, spans: list[Span]) -> list[SpanNode]:
    """Each span once, parents first. A cycle of parents is cut at its earliest span."""
    spans = sorted(_distinct(spans), key=lambda span: span.start or 0)
    ids = {span.id for span in spans if span.id}
    children: dict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        if span.parent_id in ids:
            children[span.parent_id].append(span)
    nodes: dict[Span, SpanNode] = {}
    for root in [span for span in spans if span.parent_id not in ids] + spans:
        stack: list[tuple[Span, SpanNode | None]] = [(root, None)]
        while stack:
            span, parent = stack.pop()
            if span not in nodes:
                nodes[span] = node = _beneath(parent, span) if parent else _root(trace, span)
                stack += ((child, node) for child in reversed(children.pop(span.id, [])))
    return list(nodes.values())


def _distinct(spans: list[Span]) -> list[Span]:
    """Less repeated exports. Spans that share an id and differ are all kept."""
    by_id: dict[str | None, list[Span]] = defaultdict(list)
    for span in spans:
        by_id[span.id].append(span)
    return [span for same in by_id.values() for span in (same if len(same) == 1 else _once(same))]


def _once(spans: list[Span]) -> list[Span]:
    ended = {span.content() for span in spans if span.end is not None}
    kept: dict[tuple[str, str], Span] = {}
    for span in spans:
        content = span.content()
        if span.end is not None or content not in ended or (span.reply and span.reply.requests):
            kept.setdefault((content, span.ending()), span)
    return list(kept.values())


def _root(trace: str, span: Span) -> SpanNode:
    return SpanNode(span, trace, span.agent, span.start or 0, is_orphan=span.parent_id is not None)


def _beneath(parent: SpanNode, span: Span) -> SpanNode:
    kind = parent.span.kind
    agent = parent if kind is Kind.AGENT else None
    chain = parent if kind is Kind.CHAIN else None
    return SpanNode(
        span,
        parent.trace,
        span.agent or parent.agent,
        parent.start if span.start is None else span.start,
        depth=parent.depth + 1,
        holder=parent.holder if kind is Kind.OTHER else parent,
        delegation=parent if kind is Kind.TOOL else parent.delegation,
        owner=parent if kind in (Kind.AGENT, Kind.TOOL, Kind.TURN) else parent.owner,
        nearest_agent=agent or parent.nearest_agent,
        outermost_agent=parent.outermost_agent or agent,
        outermost_chain=parent.outermost_chain or chain,
        agents_above=parent.agents_above + (kind is Kind.AGENT),
        in_conversation=parent.in_conversation or bool(parent.span.conversations),
        is_orphan=parent.is_orphan,
    )
