"""A log that is already in memory: parsed JSON, or a framework's own objects."""

from traceguard.adapters.documents import LogError, located
from traceguard.adapters.log import Log
from traceguard.adapters.reading import RECORD_LISTS
from traceguard.core.objects import NotRecordable, as_json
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
        value = _with_positions(as_json(source), 1)
    except NotRecordable as error:
        raise LogError(str(error)) from None
    return Log([as_row(1, value)], None, RECORD_LISTS, error_prefixes)


def _with_positions(value: Json, position: int) -> Json:
    if isinstance(value, list):
        return [_with_positions(item, number) for number, item in enumerate(value, 1)]
    if not isinstance(value, dict):
        return value
    lists = {key: _with_positions(value[key], position) for key in RECORD_LISTS if key in value}
    return located(value | lists, position)
