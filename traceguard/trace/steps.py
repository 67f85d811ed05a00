"""Step logs: each row stands for a call and its result."""

from traceguard.core.values import MISSING, Json
from traceguard.trace.events import Event
from traceguard.trace.linker import Linker

_KEPT = ("name", "outcome", "side_effect", "arguments", "output", "agent", "metadata", "unrecorded")


def is_step(row: dict[str, Json]) -> bool:
    described = "outcome" in row or "side_effect" in row
    return "name" in row and described and "type" not in row and "seq" not in row


def step_events(linker: Linker, line: int, row: dict[str, Json]) -> tuple[Event, Event]:
    data = {key: row[key] for key in _KEPT if key in row} | {"call_id": f"line-{line}"}
    if data.get("outcome") is None:
        data["outcome"] = MISSING  # a row must state one, so the usual default does not apply
    call = linker.link(line, data | {"type": "tool_call"})
    result = linker.link(line, data | {"type": "tool_result"})
    call.record = result.record = row
    return call, result


def why_no_step(call: Event) -> str | None:
    if "type" in call.record:
        return f"line {call.line} has a 'type', but the file began as a step log"
    return None if call.name else f"line {call.line} of this step log has no 'name'"
