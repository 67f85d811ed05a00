"""The selector index: an event costs only the rules that its type and tool could match."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from traceguard.core.vocabulary import TOOL_TYPES
from traceguard.engine.matching import Matcher, all_of
from traceguard.ir.nodes import Program, Rule, Selector, lists_tools

# On each event, a rule judges first, then resets, then records.
PHASES = {
    **dict.fromkeys(("later", "forbidden", "end"), 0),
    "reset": 1,
    "any_event": 2,
    **dict.fromkeys(("earlier", "trigger", "start", "match"), 3),
}
_EVERY_EVENT = Selector((), ())
_Key = tuple[str | None, str | None]
"""An event's type, and its tool if a selector names it."""


class Use(NamedTuple):
    rule: int
    role: str


class Probe(NamedTuple):
    """One distinct selector, with the rules that use it in one phase."""

    phase: int
    test: Matcher | None
    """Whatever the index has not settled; None if that is nothing."""
    uses: list[Use]


class Index:
    """Built once per program and never changed, so that threads can share it."""

    def __init__(self, program: Program) -> None:
        self.program = program
        uses: dict[tuple[int, Selector], list[Use]] = defaultdict(list)
        for number, rule in enumerate(program.rules):
            for role, selector in _watched(rule):
                uses[PHASES[role], selector].append(Use(number, role))
        self._probes: dict[_Key, list[Probe]] = {}
        for (phase, selector), users in uses.items():
            self._file(phase, selector, users)
        self.tool_names = frozenset(name for _, name in self._probes if name is not None)

    def __reduce__(self) -> tuple[type["Index"], tuple[Program]]:
        return Index, (self.program,)  # matchers are closures, which do not pickle

    def probes(self, kind: str | None, tool: str | None) -> list[Probe]:
        """What to try on an event, in the order of the phases."""
        keys = dict.fromkeys([(kind, None), (kind, tool)])
        found = [probe for key in keys for probe in self._probes.get(key, ())]
        return sorted(found, key=lambda probe: probe.phase)

    def _file(self, phase: int, selector: Selector, uses: list[Use]) -> None:
        for kind in selector.possible_types():
            names = selector.tool_names() if kind in TOOL_TYPES else None
            tests = [test for test in selector.tests if names is None or not lists_tools(test)]
            probe = Probe(phase, all_of(tests) if tests else None, uses)
            keys: list[_Key] = [(kind, None)] if names is None else [(kind, n) for n in names]
            for key in keys:
                self._probes.setdefault(key, []).append(probe)


def _watched(rule: Rule) -> Iterator[tuple[str, Selector]]:
    yield from rule.selectors()
    if rule.causal:
        yield "any_event", _EVERY_EVENT
