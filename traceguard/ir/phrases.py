"""IR nodes in words, for messages."""

from functools import lru_cache

from traceguard.core.message import Message, Quoted, joined
from traceguard.core.redaction import shown
from traceguard.core.values import Json, Path, path_text
from traceguard.core.vocabulary import NESTED_FIELDS
from traceguard.ir.nodes import Compare, Exists, Length, OneOf, Rule, Selector, Test, Text

_MOST_VALUES = 12
_LONGEST_DESCRIPTION = 500


def description_text(rule: Rule) -> str:
    """A rule's description on one line, safe to print."""
    return shown(" ".join((rule.description or "").split()), _LONGEST_DESCRIPTION)


def selector_phrase(selector: Selector) -> Message:
    """Such as `[type=tool_call name=refund|credit where arguments.amount > 100]`."""
    keys: list[Message] = [(f"type={'|'.join(selector.types)}",)] if selector.types else []
    conditions = []
    for test in selector.tests:
        if isinstance(test, OneOf) and not test.negated:
            quote = test.path[0] in NESTED_FIELDS or test.path[0] in ("content", "message")
            keys.append((path_phrase(test.path), "=", *_values(test.values, test.path, "|", quote)))
        else:
            conditions.append(_condition_phrase(test))
    if conditions:
        keys.append(("where ", *joined(" and ", conditions)))
    return ("[", *joined(" ", keys), "]")


def _condition_phrase(test: Test) -> Message:
    """A test as `where` would spell it. Only a negated OneOf comes here."""
    path = path_phrase(test.path)
    match test:
        case Exists():
            return (path, " missing" if test.negated else " exists")
        case Length():
            return ("len(", path, f") {test.operator} {test.value}")
        case Compare():
            return (path, f" {test.operator} ", Quoted(test.value, test.path, as_json=True))
        case Text():
            operator = f"not {test.operator}" if test.negated else test.operator
        case OneOf():
            operator = "!=" if len(test.values) == 1 else "not in"
    values = _values(test.values, test.path, ", ", True)
    return (path, f" {operator} ", *(values if len(test.values) == 1 else ("[", *values, "]")))


@lru_cache(maxsize=1024)
def path_phrase(path: Path) -> str:
    return shown(path_text(path))


def key_phrase(paths: tuple[Path, ...]) -> str:
    return " and ".join(map(path_phrase, paths))


def _values(values: tuple[Json, ...], at: Path, separator: str, as_json: bool) -> Message:
    parts: list[Message] = [(Quoted(value, at, as_json),) for value in values[:_MOST_VALUES]]
    if len(values) > _MOST_VALUES:
        parts.append((f"...{len(values) - _MOST_VALUES} more",))
    return joined(separator, parts)
