"""Whether each field of an event holds what the vocabulary says it must."""

import re
from collections.abc import Callable, Iterator

from traceguard.core import vocabulary as v
from traceguard.core.message import Message, Quoted
from traceguard.core.spelling import did_you_mean
from traceguard.core.values import MISSING, Json, describe_kind, is_integer

# These run on every event. Spelt without `?` and `{4}`, they take half the time.
_YEAR = "[0-9]" * 4
_ZONE = r"(?:|\.[0-9]+)(?:[Zz]|\+00:00)"
_DAY = (
    r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    r"|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
)
_TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
match_ordinary_instant = re.compile(rf"{_YEAR}-{_DAY}[Tt]{_TIME}{_ZONE}").fullmatch
"""Every real instant but those on a leap day or in a leap second."""
_RARE_INSTANT = rf"({_YEAR})-(0[1-9]|1[0-2])-([23][0-9])[Tt](?:{_TIME}|(23:59:60)){_ZONE}"


def _is_instant(value: Json) -> bool:
    if not isinstance(value, str):
        return False
    if match_ordinary_instant(value):
        return True
    if not (match := re.fullmatch(_RARE_INSTANT, value)):
        return False
    from calendar import monthrange

    year, month, day = map(int, match.groups()[:3])
    last_day = monthrange(year or 400, month)[1]  # the calendar repeats every 400 years
    return day == last_day if match[4] else day <= last_day


HAS_SHAPE: dict[str, Callable[[Json], bool]] = {
    v.INTEGER: is_integer,
    v.INSTANT: _is_instant,
    v.NAME: lambda value: isinstance(value, str) and value != "",
    v.STRING: lambda value: isinstance(value, str),
    v.BOOLEAN: lambda value: isinstance(value, bool),
    v.OBJECT: lambda value: isinstance(value, dict),
    v.OUTPUT: lambda value: isinstance(value, (str, dict, list)),
    v.SEQS: lambda value: isinstance(value, list) and all(map(is_integer, value)),
    v.STATUS: lambda value: value in v.STATUSES,
    v.TYPE: lambda value: value in v.EVENT_TYPES,
}


def fits(field: v.Field, value: Json) -> bool:
    if value is MISSING or value is None:
        return not field.required
    return HAS_SHAPE[field.shape](value)


def field_faults(data: dict[str, Json], fields: dict[str, v.Field]) -> Iterator[Message]:
    for name, field in fields.items():
        value = data.get(name, MISSING)
        if not fits(field, value):
            yield _fault(name, field, value)


def _fault(name: str, field: v.Field, value: Json) -> Message:
    if value is MISSING:
        return (f"field '{name}' is missing; it must be {field.shape}",)
    if field.shape == v.TYPE and isinstance(value, str):
        hint = did_you_mean(value, v.EVENT_TYPES) or f"the types are {', '.join(v.EVENT_TYPES)}"
        return ("unknown event type '", Quoted(value, ("type",)), f"'; {hint}")
    fault = f"field '{name}' must be {field.shape}"
    if (field.shape in (v.INSTANT, v.STATUS) and isinstance(value, str)) or (
        field.shape == v.SEQS and isinstance(value, list)
    ):
        return (fault,)
    if field.shape == v.INTEGER and isinstance(value, float):
        return (f"{fault}, written without a fraction or an exponent",)
    if field.shape == v.OBJECT and isinstance(value, str) and value.startswith("{"):
        return (f"{fault}, not JSON inside a string; decode it when writing the trace",)
    return (f"{fault}, not {describe_kind(value)}",)


_CLASSES: dict[str, set[type]] = {
    v.NAME: {str},
    v.STRING: {str},
    v.BOOLEAN: {bool},
    v.OBJECT: {dict},
    v.OUTPUT: {str, dict, list},
}


def _sure_classes(field: v.Field) -> set[type]:
    return _CLASSES.get(field.shape, set()) | (set() if field.required else {type(None)})


# With these two tables `check` passes an ordinary event without a call for each field.
# An event that they do not pass may still be fine.
_OPTIONAL_ENVELOPE = {name: field for name, field in v.ENVELOPE.items() if not field.required}
QUICK_TESTS: dict[str | None, list[tuple[str, set[type]]]] = {
    kind: [(name, _sure_classes(field)) for name, field in (_OPTIONAL_ENVELOPE | fields).items()]
    for kind, fields in v.OWN_FIELDS.items()
}
NON_EMPTY_FIELDS = {name for name, field in v.ALL_FIELDS.items() if field.shape == v.NAME}
