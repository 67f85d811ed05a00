"""A log that is already in memory: parsed JSON, or a framework's own objects."""

import dataclasses
import enum
from collections.abc import Mapping, Sequence
from datetime import date, time
from uuid import UUID

from traceguard.adapters.documents import LogError, located
from traceguard.adapters.log import Log
from traceguard.adapters.reading import RECORD_LISTS
from traceguard.core.values import Json
from traceguard.trace.lines import as_row

# What the results of Pydantic AI's and the OpenAI Agents SDK's runs call their messages.
_MESSAGE_METHODS = ("all_messages", "to_input_list")


def log_in_memory(source: object, error_prefixes: tuple[str, ...]) -> Log:
    """A record's position in its list stands in for its line."""
    for method in _MESSAGE_METHODS:
        if callable(messages := getattr(source, method, None)):
            source = messages()
    try:
        value = _with_positions(_plain(source), 1)
    except RecursionError:
        raise LogError("the log holds a cycle, or nests too deep") from None
    return Log([as_row(1, value)], None, RECORD_LISTS, error_prefixes)


def _plain(value: object) -> Json:
    """A copy as JSON. A value of a class that is not known stays, and rules report it."""
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if callable(dump := getattr(value, "model_dump", None)):
        return _plain(dump())
    if dataclasses.is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Sequence) and not isinstance(value, (bytes, bytearray)):
        return list(map(_plain, value))
    return value


def _with_positions(value: Json, position: int) -> Json:
    if isinstance(value, list):
        return [_with_positions(item, number) for number, item in enumerate(value, 1)]
    if not isinstance(value, dict):
        return value
    lists = {key: _with_positions(value[key], position) for key in RECORD_LISTS if key in value}
    return located(value | lists, position)
