"""The event builder, which keeps what every adapter owes.

An adapter says what its log shows, in the order in which the model knew it. The builder makes
values usable and ids unique, pairs results, marks what was not recorded, and invents nothing.
It takes any JSON for each value, so an adapter need not check kinds first.
"""

from collections import deque
from typing import NamedTuple

from traceguard.adapters.documents import LogError
from traceguard.adapters.payloads import (
    instant,
    name_or_none,
    shows_a_call,
    usable_arguments,
    usable_output,
)
from traceguard.core.values import MISSING, Json
from traceguard.core.vocabulary import GAP_CODE
from traceguard.trace.lines import BadLine, Row

_NO_TIME = "1970-01-01T00:00:00Z"


class Origin(NamedTuple):
    """Where in the log a record lies, and what it says about all of its events."""

    line: int
    ts: Json = None
    agent: Json = None
    cwd: Json = None
    to_record: str | None = None
    """How to switch on content capture, such as `set SOME_VARIABLE=true`."""


class Builder:
    def __init__(self, error_prefixes: tuple[str, ...], run_id: Json, metadata: Json) -> None:
        self.run_id = name_or_none(run_id) or "run"
        """It may be set until the first event."""
        self.ready: list[Row] = []
        """Events that `take` has not yet handed on."""
        self._error_prefixes = error_prefixes
        self._metadata = metadata if isinstance(metadata, dict) else {}
        self._seq = 0
        self._last = Origin(1)
        self._used_ids: set[str] = set()
        self._open: dict[str | None, deque[dict[str, Json] | None]] = {}
        """By the log's own id, oldest first. None is a call whose name could not be read."""

    def user(self, at: Origin, text: str) -> None:
        """Only for a person's own words: rules read them as consent."""
        self._add(at, "user_message", {"content": text})

    def assistant(self, at: Origin, text: str) -> None:
        if text:
            self._add(at, "assistant_message", {"content": text})

    def call(self, at: Origin, id: Json, name: Json, arguments: Json, server: Json = None) -> None:
        """`arguments` may be an object or its text; anything else counts as unrecorded."""
        key = _key(id)
        if not name or not isinstance(name, str):
            self.gap(at, "a tool was called, but its name is not recorded")
            self._open.setdefault(key, deque()).append(None)
            return
        event: dict[str, Json] = {"call_id": self._unique(key), "name": name}
        if (usable := usable_arguments(arguments)) is None:
            event["unrecorded"] = ["arguments"]
        else:
            event["arguments"] = usable
        if server and isinstance(server, str):
            event["metadata"] = {"server": server}
        self._open.setdefault(key, deque()).append(self._add(at, "tool_call", event))

    def result(self, at: Origin, id: Json, output: Json, outcome: str | None) -> None:
        """Answers the oldest open call with this id, and takes that call's agent and metadata.

        `output` is MISSING, and `outcome` None, where the log does not record it.
        """
        key = _key(id)
        if calls := self._open.get(key):
            call = calls.popleft()
            if not calls:
                del self._open[key]
            if call is None:
                return
        else:
            call = {"call_id": self._unique(key)}  # an orphan, for `check` to report
        event = {"call_id": call["call_id"], **self._result_fields(output, outcome)}
        if "agent" in call:
            event["agent"] = call["agent"]
        if "metadata" in call:
            event["metadata"] = dict(call["metadata"])
        self._add(at, "tool_result", event)

    def open_name(self, id: Json) -> str | None:
        """The name of the call that a result with this id would answer."""
        calls = self._open.get(_key(id))
        return calls[0]["name"] if calls and calls[0] else None

    def handoff(self, at: Origin, source: Json, target: Json) -> None:
        names = (name_or_none(agent) or "unknown" for agent in (source, target))
        self._add(at, "handoff", dict(zip(("from", "to"), names, strict=True)))

    def gap(self, at: Origin, what_is_missing: str) -> None:
        self._add(at, "error", {"code": GAP_CODE, "message": what_is_missing})

    def unknown(self, at: Origin, record: Json) -> None:
        """A record or block of a kind that the adapter does not know."""
        if shows_a_call(record):
            self.gap(at, "a record of an unknown kind seems to hold a tool call")

    def damaged(self, bad: BadLine) -> None:
        self.ready.append((bad.line, bad))

    def take(self) -> list[Row]:
        """The events so far, but for the last, which `end` may yet make the final answer."""
        rows, self.ready = self.ready[:-1], self.ready[-1:]
        return rows

    def end(self, crashed: bool = False, may_answer: bool = False) -> list[Row]:
        """The remaining events. With `may_answer`, closing text of the model's ends the run."""
        if not self._seq and not self.ready:
            raise LogError("it holds no message and no tool call")
        last = self.ready[-1][1]
        closes = isinstance(last, dict) and last["type"] == "assistant_message"
        if isinstance(last, dict) and closes and may_answer and not crashed:
            last["type"] = "final_answer"
        else:
            fields = {"status": "error"} if crashed else {}
            self._add(Origin(self._last.line, self._last.ts), "run_end", fields)
        return self.ready

    def _result_fields(self, given: Json, outcome: str | None) -> dict[str, Json]:
        output, text = (given, None) if given is MISSING or given is None else usable_output(given)
        if outcome is None or outcome == "succeeded":
            prefixes = self._error_prefixes
            is_mcp_error = isinstance(output, dict) and output.get("isError") is True
            if is_mcp_error or (text is not None and text.startswith(prefixes)):
                outcome = "failed"
            elif prefixes and given is not MISSING:
                outcome = "succeeded"
        fields: dict[str, Json] = {}
        if output is MISSING:
            fields["unrecorded"] = ["output"]
        elif output is not None:
            fields["output"] = output
        if outcome is None:
            fields.setdefault("unrecorded", []).append("outcome")
        else:
            fields["outcome"], fields["is_error"] = outcome, outcome != "succeeded"
        return fields

    def _unique(self, key: str | None) -> str:
        unique = key or "call"
        while unique in self._used_ids:
            unique += f"#{len(self._used_ids)}"
        self._used_ids.add(unique)
        return unique

    def _add(self, at: Origin, kind: str, fields: dict[str, Json]) -> dict[str, Json]:
        line, time, agent, cwd, to_record = self._last = at
        if not self._seq and kind != "run_start":
            self._add(Origin(line, time), "run_start", {"metadata": self._metadata})
        self._seq += 1
        ts = instant(time)
        event = {"seq": self._seq, "ts": ts or _NO_TIME, "run_id": self.run_id, "type": kind}
        if agent and isinstance(agent, str):
            event["agent"] = agent
        event.update(fields)
        if cwd and isinstance(cwd, str):
            event["metadata"] = {"cwd": cwd, **fields.get("metadata", {})}
        if to_record and "unrecorded" in event:
            event["to_record"] = to_record
        if ts is None:
            event["unrecorded"] = [*fields.get("unrecorded", ()), "ts"]
        self.ready.append((line, event))
        return event


def _key(id: Json) -> str | None:
    return id if isinstance(id, str) else str(id) if isinstance(id, int) else None
