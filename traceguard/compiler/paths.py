"""Paths and conditions inside YAML scalars, with errors placed on the exact character."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from traceguard.compiler.expressions import parse_expression, parse_path
from traceguard.compiler.lowering import Lowering, Scope, check_field
from traceguard.compiler.reader import Reader
from traceguard.compiler.tree import Problem, Scalar, YamlNode
from traceguard.core.spans import Span
from traceguard.core.values import KeyPath
from traceguard.language.expressions.holds import Holds
from traceguard.language.expressions.nodes import Expression, Fact

T = TypeVar("T")
_QUOTE_IT = "YAML took a bracket or a colon for its own; put the whole text in single quotes"


class PathReader:
    """Parses each distinct text once, however many aliases repeat it."""

    def __init__(self, reader: Reader, facts: Mapping[str, Fact | None], closely: bool) -> None:
        self._reader, self._facts, self.closely = reader, facts, closely
        self._parsed: dict[tuple[object, str], Any] = {}

    def inner_path(self, node: Scalar) -> KeyPath | None:
        """A path below `arguments` or `output`."""
        path = self._parse(parse_path, node)
        return path.keys if path else None

    def event_path(self, node: Scalar, types: Sequence[str] = ()) -> KeyPath | None:
        if path := self._parse(parse_path, node):
            try:
                check_field(path, types)
                return path.keys
            except Problem as problem:
                self._report(node, problem)
        return None

    def conditions(self, node: YamlNode, types: Sequence[str], closely: bool) -> list[Holds]:
        """From one text, or a list of them."""
        found, scope = [], Scope(types, self._facts, closely)
        for item in self._reader.one_or_more(node, "a condition"):
            if not isinstance(item, Scalar):
                self._reader.error(item, "a condition must be text", _QUOTE_IT)
            elif not self._reader.text(item, "a condition"):
                continue
            elif tree := self._lower(item, scope, is_condition=True):
                text = " ".join(line.strip() for line in item.text.strip().split("\n"))
                found.append(Holds(tree, closely, text, span=self._reader.span(item)))
        return found

    def value(self, node: YamlNode, types: Sequence[str]) -> Expression | None:
        if isinstance(node, Scalar):
            return self._lower(node, Scope(types, self._facts, self.closely), is_condition=False)
        self._reader.error(node, "a fact's value must be text", _QUOTE_IT)
        return None

    def _lower(self, node: Scalar, scope: Scope, is_condition: bool) -> Expression | None:
        offset = self._text_offset(node)

        def span_of(start: int, end: int) -> Span:
            if offset is None:
                return self._reader.span(node)
            return self._reader.between(offset + start, offset + end)

        try:
            tree = self._parse(parse_expression, node)
            return Lowering(scope, span_of).whole(tree, is_condition) if tree else None
        except Problem as problem:
            self._report(node, problem)
        return None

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

    def _report(self, node: Scalar, problem: Problem) -> None:
        offset = self._text_offset(node)
        if offset is None:
            start, end = (self._folded_offset(node, at) for at in (problem.start, problem.end))
        else:
            start, end = offset + problem.start, offset + problem.end
        self._reader.report(Problem(problem.message, start, end, problem.hint))

    def _as_written(self, node: Scalar) -> str:
        return "" if node.from_python else self._reader.source.text[node.start : node.end]

    def _folded_offset(self, node: Scalar, at: int) -> int:
        """In text that spans lines, YAML changes only the white space, so count the rest."""
        source, visible = self._as_written(node), "".join(node.text.split())
        header = "".join(source.split()).rfind(visible)  # past a quote, or a block's '>-'
        if header < 0 or not visible:  # escapes: the start is the best that we can do
            return node.start
        places = [node.start + found.start() for found in re.finditer(r"\S", source)][header:]
        before = len("".join(node.text[:at].split()))
        is_at_space = before and not node.text[at : at + 1].strip()
        return places[before - 1] + 1 if is_at_space else places[before]

    def _text_offset(self, node: Scalar) -> int | None:
        """Where the value starts in the file, unless escapes or folding set the two apart."""
        source = self._as_written(node)
        quote = source[-1:] if not node.plain and source.endswith(("'", '"')) else ""
        if not source or not source.endswith(quote + node.text + quote):
            return None
        return node.end - len(quote) - len(node.text)
