"""The values that an explanation may show.

A computed value has lost the names and shapes that masking goes by: `values(arguments)` holds a
password without its key. So nothing is masked after it is computed. It is computed a second time,
from masked events and masked facts, and only that result is ever shown.
"""

import math
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence

from traceguard.core.preview import preview, size_note
from traceguard.core.redaction import REDACTED, Redactor, with_masked_keys
from traceguard.core.values import MISSING, Json
from traceguard.engine.facts import FactPlan, Memory
from traceguard.language.expressions.evaluator import ABSENT, Frame, is_no_value
from traceguard.language.expressions.nodes import Fact
from traceguard.trace.events import Event, Unreadable


def value_text(real: Json, masked: Json, room: int) -> str:
    """The masked value, unless masking has turned it into another, as it would a sum."""
    text = REDACTED if is_no_value(masked) else preview(masked, room)
    return (
        text + size_note(real, text)
        if REDACTED in text or text == preview(real, room)
        else REDACTED
    )


class MaskedEvent(Event):
    """Masks each field when it is first read."""

    __slots__ = ("_fields", "_real", "_redactor")

    def __init__(self, real: Event, redactor: Redactor) -> None:
        self._real, self._redactor = real, redactor
        self._fields: dict[str, Json] = {}

    def get(self, name: str) -> Json:
        if name not in self._fields:
            value = self._real.get(name)
            if value is not MISSING and type(value) is not Unreadable:
                value = with_masked_keys(self._redactor.mask(value, (name,)))
            self._fields[name] = value
        return self._fields[name]


class MaskedEvents(dict[Event, MaskedEvent]):
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor

    def __missing__(self, event: Event) -> MaskedEvent:
        masked = self[event] = MaskedEvent(event, self._redactor)
        return masked


class TwinMemory(Memory):
    """Keeps each fact whole, and a masked twin that catches up only when it is asked for."""

    def __init__(self, masked: MaskedEvents) -> None:
        super().__init__(payloads=True)
        self._masked, self._twin = masked, Memory(payloads=True)
        self._behind: dict[tuple[str, Hashable], deque[tuple[FactPlan, Event]]] = defaultdict(deque)

    def remember(self, plan: FactPlan, event: Event, key: Hashable, value: Json) -> None:
        plan = plan._replace(outline=None, is_only_searched=False)
        super().remember(plan, event, key, value)
        behind = self._behind[plan.fact.name, key]
        if plan.fact.keeps == "last":
            behind.clear()
        behind.append((plan, event))

    def recall_masked(self, fact: Fact, key: Hashable, most: float) -> tuple[Json, Sequence[Event]]:
        """Of a list, it may give only the first `most` elements."""
        behind = self._behind[fact.name, key]
        while behind and (fact.keeps != "all" or len(self._twin.recall(fact, key)[0]) < most):
            plan, event = behind.popleft()
            value = plan.value(Frame(self._masked[event]))
            if fact.keeps != "sum" or not (is_no_value(value) or isinstance(value, str)):
                self._twin.remember(plan, event, key, REDACTED if is_no_value(value) else value)
        return self._twin.recall(fact, key)


class Questions:
    """Stands in for an event's facts, and notes what its conditions ask of them."""

    def __init__(self, memory: TwinMemory) -> None:
        self.memory = memory
        self.keys: dict[Fact, dict[Hashable, Json]] = defaultdict(dict)
        """For each fact, the keys that were asked for, with the answers."""

    def recall(self, fact: Fact, key: Hashable) -> tuple[Json, Sequence[Event]]:
        value, behind = self.memory.recall(fact, key)
        self.keys[fact][key] = value
        return value, behind

    def unanswered(self) -> list[tuple[Fact, Hashable]]:
        asked = self.keys.items()
        return [(f, key) for f, keys in asked for key, value in keys.items() if value is ABSENT]


class MaskedAnswers:
    """Stands in for a masked event's facts."""

    def __init__(self, real: Questions) -> None:
        self._real = real
        self.most_elements = math.inf

    def recall(self, fact: Fact, key: Hashable) -> tuple[Json, Sequence[Event]]:
        asked = self._real.keys[fact]
        # A masked key, such as an email address, finds nothing. It stands for the real one.
        key = next(iter(asked)) if len(asked) == 1 else key
        return self._real.memory.recall_masked(fact, key, self.most_elements)
