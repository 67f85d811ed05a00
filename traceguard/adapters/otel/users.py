"""A person's messages: the outermost agent's input, each once, less what a framework wrote."""

from collections import Counter
from collections.abc import Hashable, Iterator

from traceguard.adapters.otel.dialects import NOTICES
from traceguard.adapters.otel.span import Kind, Prompt
from traceguard.adapters.otel.tree import SpanNode
from traceguard.adapters.otel.turns import Turn


def persons_words(turns: list[Turn], nodes: list[SpanNode]) -> list[tuple[SpanNode, str]]:
    """Each message, with the span that first shows it, in order."""
    said: list[tuple[SpanNode, str]] = []
    seen: Counter[str] = Counter()
    traces: set[str] = set()
    invocations: set[SpanNode | None] = {None}
    was_answered = False
    for node, prompt in _from_the_outside(_prompts(turns, nodes)):
        invocation = _invocation(node)
        opens = invocation not in invocations
        texts = list(_new_words(prompt, seen, opens))
        # With no history to count in, a "yes" in a new trace may still be a second one.
        is_repeat = opens and was_answered and node.trace not in traces and not texts
        if is_repeat and prompt.ends_in_words and not prompt.words[-1].after_result:
            texts = [prompt.words[-1].text]
            seen.update(texts)
        said += ((node, text) for text in texts if not text.lstrip().startswith(NOTICES))
        traces.add(node.trace)
        invocations.add(invocation)
        was_answered = node.span.error is None
    return said


def _prompts(turns: list[Turn], nodes: list[SpanNode]) -> list[tuple[SpanNode, Prompt]]:
    """A model's input has the history in order, so an agent's counts only without it."""
    found = [(turn.node, turn.prompt) for turn in turns if turn.prompt and turn.prompt.words]
    covered = {_agent_span(node) for node, _ in found}
    agents = [node for node in nodes if node.span.kind is Kind.AGENT and node not in covered]
    given = [(node, node.span.prompt) for node in agents if node.span.prompt]
    return sorted([*given, *found], key=lambda each: each[0].start)


def _from_the_outside(prompts: list[tuple[SpanNode, Prompt]]) -> Iterator[tuple[SpanNode, Prompt]]:
    """The first agent to get input hears the person. Those that it sets to work do not."""
    listeners: dict[Hashable, tuple[str | None, int]] = {}
    for node, prompt in prompts:
        if node.delegation:
            continue
        level = node.agents_above + (node.span.kind is Kind.AGENT)
        # A crash loses the spans that were open, and with them the sign of a delegation.
        scope = node.trace if node.is_orphan else _invocation(node) or node
        agent, outermost = listeners.setdefault(scope, (node.agent, level))
        if node.agent == agent and level <= outermost:
            yield node, prompt


def _new_words(prompt: Prompt, seen: Counter[str], opens: bool) -> Iterator[str]:
    counts = Counter[str]()
    for number, (text, after_result) in enumerate(prompt.words, 1):
        counts[text] += 1
        if counts[text] > seen[text]:
            seen[text] = counts[text]
            # A tool can add text of its own after its result. A person's follows a result only
            # where it starts the agent again, and then it comes last.
            if not after_result or (opens and prompt.ends_in_words and number == len(prompt.words)):
                yield text


def _agent_span(node: SpanNode) -> SpanNode | None:
    return node if node.span.kind is Kind.AGENT else node.nearest_agent


def _invocation(node: SpanNode) -> SpanNode | None:
    return node.outermost_agent or _agent_span(node) or node.outermost_chain
