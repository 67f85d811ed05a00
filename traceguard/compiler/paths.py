"""Paths and conditions inside YAML scalars, with errors placed on the exact character."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from attrs import evolve

from traceguard.compiler.expressions import ParsedPath, parse_condition, parse_path
from traceguard.compiler.reader import Reader
from traceguard.compiler.tree import Problem, Scalar
from traceguard.core.redaction import shown
from traceguard.core.spelling import did_you_mean
from traceguard.core.values import KeyPath
from traceguard.core.vocabulary import ALL_FIELDS, NESTED_FIELDS, VISIBLE_FIELDS
from traceguard.language.conditions.base import Test

T = TypeVar("T")


class PathReader:
    """Parses each distinct text once, however many aliases repeat it."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._parsed: dict[tuple[object, str], Any] = {}

    def inner_path(self, node: Scalar) -> KeyPath | None:
        """A path below `arguments` or `output`."""
        path = self._parse(parse_path, node)
        return path.keys if path else None

    def event_path(self, node: Scalar) -> KeyPath | None:
        path = self._parse(parse_path, node)
        return path.keys if path and self._starts_at_field(node, path, ()) else None

    def condition(self, node: Scalar, types: Sequence[str]) -> Test | None:
        parsed = self._parse(parse_condition, node)
        if parsed is None or not self._starts_at_field(node, parsed[0], types):
            return None
        return evolve(parsed[1], span=self._reader.span(node))

    def _parse(self, parse: Callable[[str], T], node: Scalar) -> T | None:
        key = (parse, node.text)
        if key not in self._parsed:
            try:
                self._parsed[key] = parse(node.text)
            except Problem as problem:
                self._parsed[key] = problem
        result: T | Problem = self._parsed[key]
        if isinstance(result, Problem):
            self._report(node, result)
            return None
        return result

    def _starts_at_field(self, node: Scalar, path: ParsedPath, types: Sequence[str]) -> bool:
        root = path.keys[0]
        if root not in ALL_FIELDS:
            hint = did_you_mean(root, ALL_FIELDS) or "start with a field, as in arguments.amount"
            message = f"'{shown(root)}' is not a field of an event"
            problem = Problem(message, path.start, path.root_end, hint)
        elif lacking := type_lacking(root, types):
            problem = Problem(lacking[0], path.start, path.root_end, lacking[1])
        elif len(path.keys) > 1 and root not in NESTED_FIELDS:
            message = f"'{root}' is not an object, so a path cannot go into it"
            problem = Problem(message, path.root_end, path.end)
        else:
            return True
        self._report(node, problem)
        return False

    def _report(self, node: Scalar, problem: Problem) -> None:
        offset = self._text_offset(node)
        if offset is None:
            start = end = node.start
        else:
            start, end = offset + problem.start, offset + problem.end
        self._reader.report(Problem(problem.message, start, end, problem.hint))

    def _text_offset(self, node: Scalar) -> int | None:
        """Where the value starts in the file, unless escapes or folding set the two apart."""
        source = "" if node.from_python else self._reader.source.text[node.start : node.end]
        quote = source[-1:] if not node.plain and source.endswith(("'", '"')) else ""
        if not source or not source.endswith(quote + node.text + quote):
            return None
        return node.end - len(quote) - len(node.text)


def type_lacking(field: str, types: Sequence[str]) -> tuple[str, str] | None:
    """A message and a hint, if one of these types of event cannot have the field."""
    for kind in types:
        if field not in VISIBLE_FIELDS[kind]:
            having = [name for name, fields in VISIBLE_FIELDS.items() if name and field in fields]
            return f"{kind} events have no '{field}'", f"it needs type: {' or '.join(having)}"
    return None
