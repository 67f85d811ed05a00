"""The event types and their fields: the one table that the reader and the compiler share."""

from typing import Final, NamedTuple


class Field(NamedTuple):
    shape: str
    """What the value must be, in the words that messages use."""
    required: bool = False


INTEGER: Final = "an integer"
INSTANT: Final = "an RFC 3339 instant in UTC, such as 2026-01-01T00:00:00Z"
NAME: Final = "a non-empty string"
STRING: Final = "a string"
BOOLEAN: Final = "true or false"
OBJECT: Final = "an object"
OUTPUT: Final = "a string, an object or a list"
SEQS: Final = "a list of integers"
STATUS: Final = "'ok', 'error' or 'cancelled'"
TYPE: Final = "an event type"

ENVELOPE: Final = {
    "seq": Field(INTEGER, required=True),
    "ts": Field(INSTANT, required=True),
    "run_id": Field(NAME, required=True),
    "type": Field(TYPE, required=True),
    "agent": Field(STRING),
    "parents": Field(SEQS),
}

_CONTENT = {"content": Field(STRING, required=True)}

OWN_FIELDS: Final[dict[str, dict[str, Field]]] = {
    "run_start": {"metadata": Field(OBJECT)},
    "user_message": _CONTENT,
    "assistant_message": _CONTENT,
    "tool_call": {
        "call_id": Field(NAME, required=True),
        "name": Field(NAME, required=True),
        "arguments": Field(OBJECT),
    },
    "tool_result": {
        "call_id": Field(NAME, required=True),
        "output": Field(OUTPUT),
        "is_error": Field(BOOLEAN),
        "outcome": Field(NAME),
        "side_effect": Field(BOOLEAN),
    },
    "handoff": {"from": Field(NAME, required=True), "to": Field(NAME, required=True)},
    "error": {"message": Field(STRING, required=True), "code": Field(STRING)},
    "final_answer": _CONTENT,
    "run_end": {"status": Field(STATUS)},
}

STEP_FIELDS: Final = {
    "name": Field(NAME, required=True),
    "outcome": Field(NAME, required=True),
    "side_effect": Field(BOOLEAN, required=True),
}

EVENT_TYPES: Final = tuple(OWN_FIELDS)
ANY_TYPE: Final[tuple[str | None, ...]] = (*EVENT_TYPES, None)
"""None stands for an unknown type, here and below."""
TERMINAL_TYPES: Final = ("final_answer", "run_end")
TOOL_TYPES: Final = ("tool_call", "tool_result")
STATUSES: Final = ("ok", "error", "cancelled")
USUAL_OUTCOMES: Final = ("succeeded", "denied", "invalid", "timed_out", "failed", "cancelled")
CARRIED_FIELDS: Final = ("name", "arguments")
"""What a result takes from its call."""
NESTED_FIELDS: Final = ("arguments", "output", "metadata")
"""The fields that a path can go into."""
UNRECORDED_AS: Final = {
    **{name: name for name in ("arguments", "output", "outcome", "ts")},
    "is_error": "outcome",
}
"""For each field that a log may not record, the entry of `unrecorded` that says so."""
GAP_CODE: Final = "log_gap"
"""The code of an `error` event that marks calls missing from a log."""

ALL_FIELDS: Final = ENVELOPE | {
    name: field for fields in OWN_FIELDS.values() for name, field in fields.items()
}

_ON_EVERY_EVENT = ENVELOPE | {"metadata": Field(OBJECT)}
VISIBLE_FIELDS: Final[dict[str | None, dict[str, Field]]] = {
    **{name: _ON_EVERY_EVENT | fields for name, fields in OWN_FIELDS.items()},
    "tool_result": _ON_EVERY_EVENT | OWN_FIELDS["tool_call"] | OWN_FIELDS["tool_result"],
    None: ALL_FIELDS,
}
"""What a rule can read on each type of event."""
