"""Events as rules see them: with an inherited agent, and each result tied to its call."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from traceguard.core.message import Message, Quoted
from traceguard.core.values import MISSING, Json, is_integer
from traceguard.core.violation import SliceEvent
from traceguard.core.vocabulary import CARRIED_FIELDS, OWN_FIELDS, VISIBLE_FIELDS
from traceguard.trace.lines import BadLine, Row


class Event:
    __slots__ = ("call", "data", "line", "name", "position", "run_agent", "type")

    def __init__(
        self, line: int, position: int, data: dict[str, Json], type: str | None, run_agent: Json
    ) -> None:
        self.line = line
        self.position = position
        self.data = data
        self.type = type
        """None if it is not one of the nine."""
        self.run_agent = run_agent
        self.name: str | None = None
        """The tool's name, where there is a usable one."""
        self.call: Event | None = None

    @property
    def seq(self) -> int | None:
        seq = self.data.get("seq")
        return seq if is_integer(seq) else None

    @property
    def original(self) -> dict[str, Json]:
        """The object on the event's line."""
        return self.data

    def get(self, name: str) -> Json:
        """A field's value for a rule, or MISSING."""
        field = VISIBLE_FIELDS[self.type].get(name)
        if field is None:
            return MISSING
        data = self.call.data if self.call and name in CARRIED_FIELDS else self.data
        value = data.get(name)
        if value is not None or (field.required and name in data):
            return value
        if name == "agent":
            return self.run_agent
        return self.default_outcome() if name == "outcome" else MISSING

    def default_outcome(self) -> Json:
        if self.type != "tool_result":
            return MISSING
        return "failed" if self.data.get("is_error") is True else "succeeded"

    def phrase(self) -> Message:
        """The event in a message: its type and its tool, never its payload."""
        kind = self.type or "event"
        return (kind,) if self.name is None else (f"{kind} '", Quoted(self.name, ("name",)), "'")

    def in_role(self, role: str) -> SliceEvent:
        stated = _text_or_none(self.data.get("type"))
        return SliceEvent(self.line, self.seq, role, stated, self.name, self.original)


class StepEvent(Event):
    """The call or the result that a row of a step log stands for."""

    __slots__ = ("row",)

    def __init__(self, line: int, position: int, row: dict[str, Json], type: str) -> None:
        data = {key: row[key] for key in _KEPT_FROM_ROW if key in row}
        data |= {"type": type, "call_id": f"line-{line}"}
        super().__init__(line, position, data, type, MISSING)
        self.row = row
        self.name = _text_or_none(row.get("name"))

    @property
    def original(self) -> dict[str, Json]:
        return self.row

    def default_outcome(self) -> Json:
        return MISSING


_KEPT_FROM_ROW = ("name", "outcome", "side_effect", "arguments", "output", "agent")
# Yields our own copy of each name: its hash is cached, and it compares by identity.
_KNOWN_TYPES = {name: name for name in OWN_FIELDS}
_Skip = Callable[[BadLine], None]


def _text_or_none(value: Json) -> str | None:
    return value if isinstance(value, str) else None


def read_events(rows: Iterable[Row], skip: _Skip) -> Iterator[Event]:
    """The events of a trace or a step log. Each line that holds none goes to `skip`."""
    rows = iter(rows)
    for line, data in rows:
        if isinstance(data, dict):
            reader = _step_events if _is_step(data) else _envelope_events
            return reader(chain([(line, data)], rows), skip)
        skip(data)
    return iter(())


def _is_step(data: dict[str, Json]) -> bool:
    described = "outcome" in data or "side_effect" in data
    return "name" in data and described and "type" not in data and "seq" not in data


def _step_events(rows: Iterable[Row], skip: _Skip) -> Iterator[Event]:
    position = 0
    for line, row in rows:
        if not isinstance(row, dict):
            skip(row)
            continue
        position += 2
        call = StepEvent(line, position - 1, row, "tool_call")
        result = StepEvent(line, position, row, "tool_result")
        result.call = call
        yield call
        yield result


def _envelope_events(rows: Iterable[Row], skip: _Skip) -> Iterator[Event]:
    unanswered: dict[str, list[Event]] = {}
    position, started = 0, False
    run_agent: Json = MISSING
    for line, data in rows:
        if not isinstance(data, dict):
            skip(data)
            continue
        position += 1
        try:
            kind = _KNOWN_TYPES[data["type"]]
        except (KeyError, TypeError):
            kind = None
        if not started and kind == "run_start":
            started, run_agent = True, _run_agent(data)
        event = Event(line, position, data, kind, run_agent)
        if kind == "tool_call":
            _open_call(event, unanswered)
        elif kind == "tool_result":
            _answer_call(event, unanswered)
        yield event


def _run_agent(run_start: dict[str, Json]) -> Json:
    metadata = run_start.get("metadata")
    agent = metadata.get("agent") if isinstance(metadata, dict) else None
    return MISSING if agent is None else agent


def _open_call(call: Event, unanswered: dict[str, list[Event]]) -> None:
    name, call_id = call.data.get("name"), call.data.get("call_id")
    if isinstance(name, str):
        call.name = name
    if isinstance(call_id, str) and call_id:
        unanswered.setdefault(call_id, []).append(call)


def _answer_call(result: Event, unanswered: dict[str, list[Event]]) -> None:
    call_id = result.data.get("call_id")
    if isinstance(call_id, str) and (calls := unanswered.get(call_id)):
        result.call = call = calls.pop(0)
        result.name = call.name
        if not calls:
            del unanswered[call_id]
    else:
        result.name = _text_or_none(result.data.get("name"))
