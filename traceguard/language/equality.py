"""Equality as JSON, and the look-alikes that a close reading doubts: `"500"` beside `500`."""

import json
import re
from collections.abc import Hashable, Iterable

from traceguard.core.values import MISSING, UNRECORDED_MARK, Json, compact, json_key

_HIDDEN = "meets a value that was not recorded, since it had no JSON form"
_LOOK_ALIKE = "differs from the other value only in that one is the other's JSON text"
# A date is no number, and finding that out from the parser's error is slow.
_NUMBER = r"-?[0-9][0-9.]*+(?:[eE][+-]?[0-9]++)?"
_MAY_BE_JSON = re.compile(rf'\s*+(?:[\[{{"]|(?:{_NUMBER}|true|false|null)\s*+$)').match


def decoded(value: Json) -> Json:
    """What a string is the JSON text of, or MISSING."""
    if not isinstance(value, str) or not _MAY_BE_JSON(value):
        return MISSING
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return MISSING


def close_key(value: Json) -> Hashable:
    """One key for a value and for its JSON text."""
    if (meant := decoded(value)) is MISSING or isinstance(meant, str):
        return json_key(value)
    is_exact = isinstance(meant, (dict, list)) or compact(meant) == value
    return json_key(meant if is_exact else value)


class Members:
    """A set of JSON values."""

    def __init__(self, values: Iterable[Json] = ()) -> None:
        self._keys: set[Hashable] = set()
        self._meant: set[Hashable] = set()
        self._has_mark = False
        for value in values:
            self.add(value)

    def add(self, value: Json) -> None:
        self._keys.add(key := json_key(value))
        self._has_mark = self._has_mark or _is_marked(key)
        if (meant := decoded(value)) is not MISSING:
            self._meant.add(json_key(meant))

    def holds(self, value: Json, closely: bool) -> bool | str:
        """Whether it does, or else why that cannot be told."""
        if (key := json_key(value)) in self._keys:
            return True
        if self._has_mark or _is_marked(key):
            return _HIDDEN
        if not closely:
            return False
        meant = decoded(value)
        is_alike = key in self._meant or (meant is not MISSING and json_key(meant) in self._keys)
        return _LOOK_ALIKE if is_alike else False


def _is_marked(key: Hashable) -> bool:
    return isinstance(key, tuple) and shows_a_mark(key[0])


def shows_a_mark(json_text: str) -> bool:
    """Whether the text of a list or an object holds a value that was not recorded."""
    return f'"{UNRECORDED_MARK}":' in json_text
