"""Python objects as JSON."""

import dataclasses
import enum
import os
from collections import deque
from collections.abc import Mapping, Set
from datetime import date, time
from decimal import Decimal
from uuid import UUID

import attrs

from traceguard.core.values import UNRECORDED_MARK, Json, compact, text_of

_DEEPEST = 200
_MOST_VALUES = 5_000_000
_FRAMEWORKS = ("agents", "langchain", "langgraph", "pydantic_ai")


class NotRecordable(ValueError):
    """A value that holds a cycle, or is past a limit."""


def as_json(value: object) -> Json:
    """A copy that shares nothing with the value. What has no JSON form becomes a mark."""
    return _Copier().copy(value, 0)


class _Copier:
    def __init__(self) -> None:
        self._left = _MOST_VALUES  # shared parts can make a small value a huge tree

    def copy(self, value: object, depth: int) -> Json:
        self._left -= 1
        if value is None or type(value) in (str, int, float, bool):
            return value
        if depth > _DEEPEST:
            raise NotRecordable(f"it holds a cycle, or nests deeper than {_DEEPEST} levels")
        if self._left < 0:
            raise NotRecordable(f"it holds more than {_MOST_VALUES:,} values")
        if isinstance(value, (dict, Mapping)):
            members = {self._key(k): self.copy(item, depth + 1) for k, item in value.items()}
            return members if len(members) == len(value) else _mark(value)  # 1 beside "1"
        if isinstance(value, (list, tuple, deque)):
            return [self.copy(item, depth + 1) for item in value]
        if isinstance(value, Set):
            return sorted((self.copy(item, depth + 1) for item in value), key=compact)
        return self.copy(_simpler(value), depth + 1)

    def _key(self, key: object) -> str:
        return key if type(key) is str else text_of(self.copy(key, _DEEPEST - 8))


def _simpler(value: object) -> object:
    cls = type(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, Decimal):
        return _number(value)
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if _is_framework_context(cls):
        return _mark(value)
    if callable(dump := getattr(cls, "model_dump", None)):
        return dump(value)
    if dataclasses.is_dataclass(cls):
        return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(cls)}
    if attrs.has(cls):
        return {each.name: getattr(value, each.name, None) for each in attrs.fields(cls)}
    return _mark(value)


def _is_framework_context(cls: type) -> bool:
    """It is often a dataclass, and holds the framework's clients, their keys and the history."""
    name = cls.__name__
    return cls.__module__.startswith(_FRAMEWORKS) and ("Context" in name or "Runtime" in name)


def _number(value: Decimal) -> Json:
    """Rounding could carry it across a rule's limit."""
    if value.is_finite() and value == value.to_integral_value() and value.adjusted() < 4000:
        return int(value)
    is_exact = value.is_finite() and Decimal(repr(float(value))) == value
    return float(value) if is_exact else _mark(value)


def _mark(value: object) -> Json:
    return {UNRECORDED_MARK: type(value).__name__}
