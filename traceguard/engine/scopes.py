"""`per` and `reset`, written once around any monitor."""

from collections.abc import Hashable, Sequence
from functools import partial

from traceguard.core.values import Path
from traceguard.engine.matching import Undecided, read_key
from traceguard.engine.monitors import Action, Breach, Breaches, Monitor, plain_monitor
from traceguard.ir.nodes import After, Rule, WithinEvents
from traceguard.trace.events import Event


def monitor_for(rule: Rule) -> Monitor:
    return ScopedMonitor(rule) if rule.per or rule.reset else plain_monitor(rule)


def undecided(event: Event, reason: Undecided) -> Breach:
    return Breach(event, [("undecided", event)], undecided=reason)


class ScopedMonitor(Monitor):
    """Keeps a monitor for each key, and closes it at a reset. Without `per` the key is ()."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._monitors: dict[Hashable, Monitor] = {}
        self._last_resets: dict[Hashable, Event] = {}
        self._has_obligations = isinstance(rule.predicate, (After, WithinEvents))

    def action(self, role: str) -> Action:
        paths = self._rule.key_paths(role)
        return partial(self._reset, paths) if role == "reset" else partial(self._act, role, paths)

    def close(self) -> Sequence[Breach]:
        return [breach for key in list(self._monitors) for breach in self._forget(key, None)]

    def _act(self, role: str, paths: tuple[Path, ...], event: Event) -> Breaches:
        key = read_key(event, paths)
        if type(key) is Undecided:
            return [undecided(event, key)]
        monitor = self._monitors.get(key) or plain_monitor(self._rule)
        breaches = monitor.action(role)(event)
        if monitor.idle:
            self._monitors.pop(key, None)
        else:
            self._monitors[key] = monitor
        return breaches and self._with_reset(breaches, self._last_reset(key))

    def _reset(self, paths: tuple[Path, ...], event: Event) -> Breaches:
        key = read_key(event, paths)
        if type(key) is Undecided:
            return [undecided(event, key)]
        keys = [key] if paths else list(self._monitors)
        breaches = [breach for each in keys for breach in self._forget(each, event)]
        if not self._has_obligations:
            self._last_resets[key] = event
        return breaches

    def _forget(self, key: Hashable, reset: Event | None) -> Sequence[Breach]:
        monitor = self._monitors.pop(key, None)
        if monitor is None:
            return ()
        cited = reset if self._has_obligations else self._last_reset(key)
        return self._with_reset(monitor.close(), cited)

    def _last_reset(self, key: Hashable) -> Event | None:
        return self._last_resets.get(key) or self._last_resets.get(())

    @staticmethod
    def _with_reset(breaches: Sequence[Breach], reset: Event | None) -> Sequence[Breach]:
        return [breach._replace(reset=reset) for breach in breaches]
