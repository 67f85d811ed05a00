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
from traceguard.compiler.expressions import Condition, ParsedPath, comparison
from traceguard.compiler.scalars import json_scalar
from traceguard.compiler.tree import Problem
from traceguard.core.values import Json, is_integer, is_number
from traceguard.ir import nodes
from traceguard.ir.validation import MAX_LITERAL_DEPTH


class _Literal(NamedTuple):
    value: Json
    start: int
    end: int
    depth: int = 0

    def refuse(self, message: str, hint: str | None = None) -> Problem:
        return Problem(message, self.start, self.end, hint)


def parse(text: str, start: str) -> Any:
    """A ParsedPath or a Condition, as `start` says."""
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
        orders = operator not in ("==", "!=")
        if orders and not is_number(literal.value) and not isinstance(literal.value, str):
            raise literal.refuse(f"'{operator}' needs a number or a string")
        return path, comparison(path.keys, operator.value, literal.value)

    def membership(self, path: ParsedPath, negation: Any, literal: _Literal) -> Condition:
        if not isinstance(literal.value, list) or not literal.value:
            raise literal.refuse(
                "'in' needs a non-empty list", "to look inside text, use 'contains'"
            )
        return path, nodes.OneOf(path.keys, tuple(literal.value), negated=bool(negation))

    def text(self, path: ParsedPath, negation: Any, operator: Any, literal: _Literal) -> Condition:
        values = literal.value if isinstance(literal.value, list) else [literal.value]
        if not values or not all(isinstance(value, str) for value in values):
            raise literal.refuse(f"'{operator}' needs a string or a non-empty list of strings")
        return path, nodes.Text(path.keys, operator.value, tuple(values), negated=bool(negation))

    def length(self, path: ParsedPath, operator: Any, literal: _Literal) -> Condition:
        if not is_integer(literal.value) or literal.value < 0:
            raise literal.refuse("a length is compared with an integer of at least 0")
        return path, nodes.Length(path.keys, operator.value, literal.value)

    def presence(self, path: ParsedPath, word: Any) -> Condition:
        return path, nodes.Exists(path.keys, negated=word == "missing")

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
