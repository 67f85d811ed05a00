"""An event as rules see it: with an inherited agent and, for a result, its call's fields."""

from typing import NamedTuple

from traceguard.core.message import Message, Quoted
from traceguard.core.redaction import shown
from traceguard.core.values import MISSING, Json, is_integer
from traceguard.core.violation import SliceEvent
from traceguard.core.vocabulary import CARRIED_FIELDS, UNRECORDED_AS, VISIBLE_FIELDS


class Unreadable(NamedTuple):
    """Stands in for a field whose value the event cannot vouch for."""

    problem: str
    """Follows the field's name in a sentence."""


class Event:
    """Its identity is `position`. `line` and `record` are its origin, which others may share."""

    __slots__ = ("call", "data", "line", "name", "position", "record", "run_agent", "type")

    def __init__(
        self, line: int, position: int, data: dict[str, Json], type: str | None, run_agent: Json
    ) -> None:
        self.line = line
        self.position = position
        self.data = self.record = data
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

    def get(self, name: str) -> Json:
        """A field's value for a rule, MISSING, or Unreadable."""
        field = VISIBLE_FIELDS[self.type].get(name)
        if field is None:
            return MISSING
        data = self.call.data if self.call and name in CARRIED_FIELDS else self.data
        if "unrecorded" in data and (unreadable := _unrecorded(data, name)):
            return unreadable
        value = data.get(name)
        if name == "metadata" and self.type not in ("run_start", None):
            # Older traces may use this name for something of their own.
            return value if isinstance(value, dict) else MISSING
        if value is not None or (field.required and name in data):
            return value
        if name == "agent":
            return self.run_agent
        if name == "outcome" and self.type == "tool_result":
            return "failed" if data.get("is_error") is True else "succeeded"
        return MISSING

    def phrase(self) -> Message:
        """The event in a message: its type and its tool, never its payload."""
        kind = self.type or "event"
        return (kind,) if self.name is None else (f"{kind} '", Quoted(self.name, ("name",)), "'")

    def in_role(self, role: str) -> SliceEvent:
        stated = text_or_none(self.data.get("type"))
        return SliceEvent(self.line, self.seq, role, stated, self.name, self.record, self.position)


def text_or_none(value: Json) -> str | None:
    return value if isinstance(value, str) else None


def _unrecorded(data: dict[str, Json], name: str) -> Unreadable | None:
    listed, entry = data["unrecorded"], UNRECORDED_AS.get(name)
    if entry is None or not isinstance(listed, list) or entry not in listed:
        return None
    if entry == "outcome":
        advice = "if the tools' errors start with a fixed text, give it with --error-prefix"
    elif entry == "ts":
        advice = "use a log that has timestamps"
    elif switch := text_or_none(data.get("to_record")):
        advice = f"it was cut off, or content capture is off; to turn it on, {shown(switch)}"
    else:
        advice = "it was cut off or left out; turn on content capture"
    return Unreadable(f"is not recorded in the log: {advice}")
