"""Parsing the text of a path or a condition. Errors are Problems with offsets into that text.

The grammar defines the language. But importing lark and building its parser takes longer than
all the rest of a short run, so the plainest forms take a shortcut, which a test holds equal to it.
"""

import json
import re
from typing import Any, NamedTuple

from traceguard.core.values import Path
from traceguard.ir import nodes

_PLAIN_PATH = r"[A-Za-z0-9_-]++(?:\.[A-Za-z0-9_-]++)*+"
_PLAIN_CONDITION = (
    rf'({_PLAIN_PATH}) ([=!<>]=|[<>]|i?contains) (0|[1-9][0-9]{{0,15}}|"[ !#-\[\]-~]*+")'
)


class ParsedPath(NamedTuple):
    keys: Path
    start: int
    root_end: int
    end: int


Condition = tuple[ParsedPath, nodes.Test]


def parse_path(text: str) -> ParsedPath:
    path: ParsedPath = (
        _plain_path(text) if re.fullmatch(_PLAIN_PATH, text) else _by_grammar(text, "path")
    )
    return path


def parse_condition(text: str) -> Condition:
    condition: Condition = _plain_condition(text) or _by_grammar(text, "condition")
    return condition


def comparison(path: Path, operator: Any, value: Any) -> nodes.Test:
    if operator in ("==", "!="):
        return nodes.OneOf(path, (value,), negated=operator == "!=")
    return nodes.Compare(path, operator, value)


def _plain_path(text: str) -> ParsedPath:
    keys = tuple(text.split("."))
    return ParsedPath(keys, 0, len(keys[0]), len(text))


def _plain_condition(text: str) -> Condition | None:
    if not (match := re.fullmatch(_PLAIN_CONDITION, text)):
        return None
    path, value = _plain_path(match[1]), json.loads(match[3])
    operator: Any = match[2]
    if not operator.endswith("contains"):
        return path, comparison(path.keys, operator, value)
    return (path, nodes.Text(path.keys, operator, (value,))) if isinstance(value, str) else None


def _by_grammar(text: str, start: str) -> Any:
    from traceguard.compiler.grammar_parser import parse

    return parse(text, start)
