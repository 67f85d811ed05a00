"""The lark front end: the text of a path or a condition, lowered to IR nodes.

Errors are raised as Problems whose offsets count from the start of that text.
"""

import json
import unicodedata
from functools import cache
from importlib import resources
from itertools import pairwise
from typing import Any, NamedTuple

import lark

from traceguard.compiler.expression_errors import syntax_problem
from traceguard.compiler.scalars import json_scalar
from traceguard.compiler.tree import Problem
from traceguard.core.values import Json, KeyPath
from traceguard.language.conditions.base import BadOperand, Test
from traceguard.language.conditions.length import Length
from traceguard.language.registry import OPERATORS
from traceguard.language.validation import MAX_LITERAL_DEPTH


class ParsedPath(NamedTuple):
    keys: KeyPath
    start: int
    root_end: int
    end: int


Condition = tuple[ParsedPath, Test]


class _Literal(NamedTuple):
    value: Json
    start: int
    end: int
    depth: int = 0

    def refuse(self, message: str, hint: str | None = None) -> Problem:
        return Problem(message, self.start, self.end, hint)


def parse_path(text: str) -> ParsedPath:
    path: ParsedPath = _parse(text, "path")
    return path


def parse_condition(text: str) -> Condition:
    condition: Condition = _parse(text, "condition")
    return condition


def _parse(text: str, start: str) -> Any:
    try:
        return _parser().parse(text, start=start)
    except lark.UnexpectedInput as error:
        raise syntax_problem(error, text, start) from None


@cache
def _parser() -> lark.Lark:
    grammar = resources.files("traceguard.grammar").joinpath("policy.lark").read_text("utf-8")
    return lark.Lark(grammar, parser="lalr", start=["path", "condition"], transformer=_Lowering())


@lark.v_args(inline=True)
class _Lowering(lark.Transformer[lark.Token, Any]):
    def path(self, *tokens: Any) -> ParsedPath:
        for left, right in pairwise(tokens):
            if left.end_pos != right.start_pos:
                raise Problem(
                    "a path cannot have a space beside a dot", left.end_pos, right.start_pos
                )
        keys = tuple(map(_key, tokens[::2]))
        return ParsedPath(keys, tokens[0].start_pos, tokens[0].end_pos, tokens[-1].end_pos)

    def comparison(self, path: ParsedPath, operator: Any, literal: _Literal) -> Condition:
        return _written(OPERATORS[operator], path, operator, literal)

    def word(self, path: ParsedPath, negation: Any, operator: Any, literal: _Literal) -> Condition:
        return _written(OPERATORS[operator], path, operator, literal, bool(negation))

    def length(self, path: ParsedPath, operator: Any, literal: _Literal) -> Condition:
        return _written(Length, path, operator, literal)

    def presence(self, path: ParsedPath, operator: Any) -> Condition:
        return _written(OPERATORS[operator], path, operator, _Literal(None, 0, 0))

    def scalar(self, token: Any) -> _Literal:
        return _Literal(
            json_scalar(token, token.start_pos, token.end_pos), token.start_pos, token.end_pos
        )

    def array(self, opening: Any, *rest: Any) -> _Literal:
        *items, closing = rest
        return _nested([item.value for item in items], items, opening, closing)

    def member(self, key: Any, literal: _Literal) -> tuple[Any, _Literal]:
        return key, literal

    def object(self, opening: Any, *rest: Any) -> _Literal:
        *members, closing = rest
        value = {}
        for key, literal in members:
            if (name := json.loads(key)) in value:
                raise Problem("duplicate key in a JSON object", key.start_pos, key.end_pos)
            value[name] = literal.value
        return _nested(value, [literal for _, literal in members], opening, closing)


def _written(
    kind: type[Test], path: ParsedPath, operator: Any, literal: _Literal, negated: bool = False
) -> Condition:
    try:
        test = kind.written(path.keys, operator.value, literal.value, negated)
        if negated and test == kind.written(path.keys, operator.value, literal.value, False):
            raise BadOperand(f"'{operator}' cannot be negated")
    except BadOperand as fault:
        raise literal.refuse(*fault.args) from None
    return path, test


def _nested(value: Json, children: list[_Literal], opening: Any, closing: Any) -> _Literal:
    depth = 1 + max((child.depth for child in children), default=0)
    literal = _Literal(value, opening.start_pos, closing.end_pos, depth)
    if depth > MAX_LITERAL_DEPTH:
        raise literal.refuse(f"a literal nests deeper than the limit of {MAX_LITERAL_DEPTH} levels")
    return literal


def _key(token: Any) -> str:
    if token.type == "STRING":
        if key := str(json.loads(token)):
            return key
        raise Problem("a path cannot have an empty key", token.start_pos, token.end_pos)
    for offset, character in enumerate(token, token.start_pos):
        if character not in "_-" and unicodedata.category(character)[0] not in "LMN":
            message = f"a bare key cannot hold U+{ord(character):04X}"
            raise Problem(message, offset, offset + 1, 'write the key as a JSON string: a."b c"')
    return str(token)
