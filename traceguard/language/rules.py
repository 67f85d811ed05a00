"""Rules and programs. Descriptions, like spans, take no part in equality."""

from collections.abc import Iterator

from attrs import field, frozen

from traceguard.core.redaction import shown
from traceguard.core.values import KeyPath
from traceguard.language.conditions.base import Node
from traceguard.language.predicates.base import Phase, Predicate
from traceguard.language.selectors import Selector

_LONGEST_DESCRIPTION = 500


@frozen
class Key(Node):
    """Where one selector's event holds the rule's `per` key."""

    role: str
    paths: tuple[KeyPath, ...]


@frozen(cache_hash=True)
class Rule(Node):
    id: str
    predicate: Predicate
    per: tuple[Key, ...] = field(default=(), eq=frozenset)
    reset: Selector | None = None
    advisory: bool = False
    description: str | None = field(default=None, eq=False)

    def selectors(self) -> Iterator[tuple[str, Selector]]:
        for role in self.predicate.roles:
            yield role, getattr(self.predicate, role)
        if self.reset:
            yield "reset", self.reset

    def phase(self, role: str) -> Phase:
        return Phase.RESET if role == "reset" else self.predicate.roles[role]

    def key_paths(self, role: str) -> tuple[KeyPath, ...]:
        return next((key.paths for key in self.per if key.role == role), ())

    def description_text(self) -> str:
        """On one line, and safe to print."""
        return shown(" ".join((self.description or "").split()), _LONGEST_DESCRIPTION)

    @property
    def causal(self) -> bool:
        return self.predicate.needs_ancestry


@frozen
class Program:
    rules: tuple[Rule, ...] = field(eq=frozenset)
    file: str | None = field(default=None, eq=False)
    text: str = field(default="", eq=False, repr=False)
    """The source, where there is one: lint shows its lines and reads its comments."""
