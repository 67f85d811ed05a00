"""One small state machine per predicate. Each knows nothing of `per` or `reset`.

A monitor has a method for each role of its predicate, called when that selector matches.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from traceguard.core.values import is_integer
from traceguard.engine.matching import Undecided
from traceguard.ir import nodes
from traceguard.trace.events import Event


class Breach(NamedTuple):
    culprit: Event | None
    """None: the trace as a whole."""
    evidence: Sequence[tuple[str, Event]]
    """Roles and events, in file order."""
    observed: int = 0
    reset: Event | None = None
    """The reset that cut an obligation short, or else the last one before the culprit."""
    undecided: Undecided | None = None


Breaches: TypeAlias = Sequence[Breach] | None
Action: TypeAlias = Callable[[Event], Breaches]


class Monitor:
    settled = False
    """No later event can change the outcome."""

    def __init__(self, predicate: Any) -> None:
        """Most monitors need nothing from their predicate."""

    @property
    def idle(self) -> bool:
        """It remembers nothing, so it may be dropped."""
        return False

    def action(self, role: str) -> Action:
        action: Action = getattr(self, role)
        return action

    def close(self) -> Sequence[Breach]:
        """The obligations left open at a reset or at the end of the trace."""
        return ()


class BeforeMonitor(Monitor):
    @property
    def idle(self) -> bool:
        return not self.settled

    def earlier(self, event: Event) -> None:
        self.settled = True

    def later(self, event: Event) -> Breaches:
        return None if self.settled else [Breach(event, [("later", event)])]


class CausalMonitor(Monitor):
    """Marks each event that is an `earlier`, or descends from one, with a bit for its seq."""

    def __init__(self, predicate: nodes.Before) -> None:
        self._bits: dict[int, int] = {}
        self._open_calls: set[int] = set()

    def later(self, event: Event) -> Breaches:
        return None if self._descends(event) else [Breach(event, [("later", event)])]

    def earlier(self, event: Event) -> None:
        if (seq := event.seq) is not None:
            word, bit = divmod(seq, 256)
            self._bits[word] = self._bits.get(word, 0) | 1 << bit
        if event.type == "tool_call":
            self._open_calls.add(event.position)

    def any_event(self, event: Event) -> None:
        if self._descends(event):
            self.earlier(event)
        if event.call:
            self._open_calls.discard(event.call.position)

    def _descends(self, event: Event) -> bool:
        if event.call and event.call.position in self._open_calls:
            return True
        parents = event.data.get("parents")
        return isinstance(parents, list) and any(
            is_integer(seq) and self._bits.get(seq // 256, 0) >> seq % 256 & 1 for seq in parents
        )


class AfterMonitor(Monitor):
    def __init__(self, predicate: nodes.After) -> None:
        self._waiting: list[Event] = []

    @property
    def idle(self) -> bool:
        return not self._waiting

    def earlier(self, event: Event) -> None:
        self._waiting.append(event)

    def later(self, event: Event) -> None:
        self._waiting.clear()

    def close(self) -> Sequence[Breach]:
        return [Breach(event, [("earlier", event)]) for event in self._waiting]


class NeverAfterMonitor(Monitor):
    _trigger: Event | None = None

    @property
    def idle(self) -> bool:
        return self._trigger is None

    def trigger(self, event: Event) -> None:
        self._trigger = self._trigger or event

    def forbidden(self, event: Event) -> Breaches:
        if self._trigger is None:
            return None
        return [Breach(event, [("trigger", self._trigger), ("forbidden", event)])]


class MaxCountMonitor(Monitor):
    """Reports on closing, so that the message can give the total."""

    def __init__(self, predicate: nodes.MaxCount) -> None:
        self._max = predicate.max
        self._first: list[Event] = []
        self._total = 0

    def match(self, event: Event) -> None:
        if self._total <= self._max:
            self._first.append(event)
        self._total += 1

    def close(self) -> Sequence[Breach]:
        if self._total <= self._max:
            return ()
        evidence = [("match", event) for event in self._first]
        return [Breach(self._first[-1], evidence, observed=self._total)]


class WithinMonitor(Monitor):
    def __init__(self, predicate: nodes.WithinEvents) -> None:
        self._window = predicate.window
        # Open starts, oldest first: those that an end has passed over (with it), then the rest.
        self._passed_over: deque[tuple[Event, Event]] = deque()
        self._fresh: list[Event] = []

    @property
    def idle(self) -> bool:
        return not self._passed_over and not self._fresh

    def start(self, event: Event) -> None:
        self._fresh.append(event)

    def end(self, event: Event) -> Breaches:
        waiting, late = self._passed_over, []
        for start in self._fresh:
            waiting.append((start, event))
        self._fresh.clear()
        while waiting:
            start, first_end = waiting.popleft()
            if event.position - start.position <= self._window:
                break
            late.append(Breach(start, [("start", start), ("end", first_end)]))
        return late

    def close(self) -> Sequence[Breach]:
        return [
            *(Breach(start, [("start", start), ("end", end)]) for start, end in self._passed_over),
            *(Breach(start, [("start", start)]) for start in self._fresh),
        ]


class RequiredMonitor(Monitor):
    def match(self, event: Event) -> None:
        self.settled = True

    def close(self) -> Sequence[Breach]:
        return () if self.settled else [Breach(None, [])]


class ForbiddenMonitor(Monitor):
    def __init__(self, predicate: nodes.Forbidden) -> None:
        self._role = "side_effect" if isinstance(predicate, nodes.NoSideEffect) else "forbidden"

    def forbidden(self, event: Event) -> Breaches:
        return [Breach(event, [(self._role, event)])]


class OrderMonitor(Monitor):
    _too_early: Event | None = None

    def later(self, event: Event) -> None:
        self._too_early = self._too_early or event

    def earlier(self, event: Event) -> Breaches:
        first, self.settled = not self.settled, True
        if not first or self._too_early is None:
            return None
        return [Breach(self._too_early, [("later", self._too_early), ("earlier", event)])]


_MONITORS: dict[type, type[Monitor]] = {
    nodes.Before: BeforeMonitor,
    nodes.After: AfterMonitor,
    nodes.NeverAfter: NeverAfterMonitor,
    nodes.MaxCount: MaxCountMonitor,
    nodes.CallBudget: MaxCountMonitor,
    nodes.WithinEvents: WithinMonitor,
    nodes.Required: RequiredMonitor,
    nodes.Forbidden: ForbiddenMonitor,
    nodes.NoSideEffect: ForbiddenMonitor,
    nodes.Order: OrderMonitor,
}


def plain_monitor(rule: nodes.Rule) -> Monitor:
    return (CausalMonitor if rule.causal else _MONITORS[type(rule.predicate)])(rule.predicate)
