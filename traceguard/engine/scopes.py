"""`per` and `reset`, written once around any monitor."""

import copy
from collections import ChainMap
from collections.abc import Hashable, MutableMapping, Sequence
from typing import Self

from traceguard.core.values import MISSING, KeyPath, json_key
from traceguard.language.conditions.base import NOT_JSON, Undecided, resolve
from traceguard.language.equality import close_key
from traceguard.language.predicates.monitor import Breach, Breaches, Monitor
from traceguard.language.rules import Rule
from traceguard.trace.events import Event


def monitor_for(rule: Rule) -> Monitor:
    return ScopedMonitor(rule) if rule.per or rule.reset else rule.predicate.monitor()


def undecided(event: Event, reason: Undecided) -> Breach:
    return Breach(event, [("undecided", event)], undecided=reason)


def read_key(event: Event, paths: tuple[KeyPath, ...], closely: bool = False) -> Hashable:
    """The event's `per` key, or Undecided."""
    parts = []
    for path in paths:
        value = resolve(event, path, closely)
        if type(value) is Undecided:
            return value
        if value is MISSING or (closely and value is None):
            return Undecided(path, "is missing, and 'per' needs it")
        try:
            parts.append(close_key(value) if closely else json_key(value))
        except NOT_JSON:
            return Undecided(path, "holds a value that is not JSON")
    return tuple(parts)


class ScopedMonitor(Monitor):
    """Keeps a monitor for each key, and closes it at a reset. Without `per` the key is ()."""

    def __init__(self, rule: Rule) -> None:
        self._predicate = rule.predicate
        self._paths = {role: rule.key_paths(role) for role, _ in rule.selectors()}
        self._closely = rule.reads_keys_closely
        self._monitors: dict[Hashable, Monitor] = {}
        self._last_resets: MutableMapping[Hashable, Event] = {}
        self._borrowed: dict[Hashable, Monitor] = {}
        """In a fork, the original's monitors. Each is forked when it is first needed."""
        self._taken: set[Hashable] = set()

    def update(self, role: str, event: Event) -> Breaches:
        key = read_key(event, self._paths[role], self._closely)
        if type(key) is Undecided:
            return [undecided(event, key)]
        if role == "reset":
            return self._reset(key, event)
        self._borrow(key)
        monitor = self._monitors.get(key) or self._predicate.monitor()
        breaches = monitor.update(role, event)
        if monitor.idle:
            self._monitors.pop(key, None)
        else:
            self._monitors[key] = monitor
        return breaches and _with_reset(breaches, self._last_reset(key))

    def close(self) -> Sequence[Breach]:
        return [breach for key in self._keys() for breach in self._closed(key, None)]

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._monitors, twin._borrowed, twin._taken = {}, self._monitors, set()
        twin._last_resets = ChainMap({}, self._last_resets)
        return twin

    def _reset(self, key: Hashable, event: Event) -> Breaches:
        breaches: list[Breach] = []
        for each in [key] if self._paths["reset"] else self._keys():
            self._borrow(each)
            if each in self._monitors:
                breaches += self._closed(each, event)
                del self._monitors[each]
        if not self._predicate.is_obligation:
            self._last_resets[key] = event
        return breaches

    def _closed(self, key: Hashable, reset: Event | None) -> Sequence[Breach]:
        cited = reset if self._predicate.is_obligation else self._last_reset(key)
        return _with_reset(self._monitors[key].close(), cited)

    def _keys(self) -> list[Hashable]:
        for key in self._borrowed:
            self._borrow(key)
        return list(self._monitors)

    def _borrow(self, key: Hashable) -> None:
        if self._borrowed and key in self._borrowed and key not in self._taken:
            self._taken.add(key)
            self._monitors[key] = self._borrowed[key].fork()

    def _last_reset(self, key: Hashable) -> Event | None:
        return self._last_resets.get(key) or self._last_resets.get(())


def _with_reset(breaches: Sequence[Breach], reset: Event | None) -> Sequence[Breach]:
    return [breach._replace(reset=reset) for breach in breaches]
