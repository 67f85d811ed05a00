"""Syntax errors in paths and conditions, named for the construct that the author reached for."""

import re
from typing import Any

from traceguard.compiler.tree import Problem
from traceguard.core.spelling import did_you_mean
from traceguard.language.registry import OPERATORS

_WORD_OPERATORS = ["not", *filter(str.isidentifier, OPERATORS)]
_OPERATORS = ", ".join(sorted(OPERATORS, key=str.isidentifier))
_OBJECTS_ONLY = "paths walk objects only; test a list as a whole, with len(), == or contains"
_QUOTE_KEY = 'write any other key as a JSON string: headers."x.request id"'

# What stands at the error, inside or right after a path.
_IN_PATH = (
    (r"\[\s*\?[^\]]*\]?", "a path cannot have a filter", _OBJECTS_ONLY),
    (
        r"\[\s*\*\s*\]?|\*",
        "a path cannot have a wildcard",
        "name each key; paths walk objects only",
    ),
    (r"""\[\s*["'][^\]]*\]?""", "a path cannot have an index in brackets", _QUOTE_KEY),
    (r"\[[^\]]*\]?", "a path cannot have an index", _OBJECTS_ONLY),
    (r"(?<=\.)\.|\.\.", "a path cannot have recursive descent ('..')", "name each key on the way"),
    (r"(?<![^\s(])\$", "a path cannot have a '$' root", "start with the first key"),
)


def syntax_problem(error: Any, text: str, start: str) -> Problem:
    token = getattr(error, "token", None)
    at = len(text) if token is not None and token.type == "$END" else error.pos_in_stream
    expected = set(getattr(error, "accepts", None) or getattr(error, "allowed", None) or ())
    wants_key = "KEY" in expected
    after_key = "DOT" in expected
    if wants_key or (after_key and not text[at - 1].isspace()):
        for pattern, message, hint in _IN_PATH:
            if match := re.compile(pattern).match(text, at):
                return Problem(message, at, match.end(), hint)
    word = re.compile(r"[\w-]+|[=&|!<>~]+|.?", re.DOTALL).match(text, at)
    found = word[0] if word else ""
    if (
        wants_key
        and (found.strip() in ("", ".") or text[:at].rstrip().endswith("."))
        and found != '"'
    ):
        message, advice = "a path cannot have an empty key", _QUOTE_KEY
    elif wants_key or start == "path":
        message, advice = "a path cannot go on with this", _QUOTE_KEY
    else:
        message, advice = _in_condition(found, expected, text[:at].strip())
    return Problem(message, at, at + len(found), advice)


def _in_condition(found: str, expected: set[str], before: str) -> tuple[str, str]:
    if found.lower() in ("and", "or", "&&", "||"):
        hint = "a list of conditions means 'and'; for 'or' use 'in [...]' or a second rule"
        return f"a condition cannot have '{found}'", hint
    if before == "not":
        return "a condition cannot start with 'not'", "put it before the operator: a not in [1]"
    if "NUMBER" in expected:
        if found == '"':
            return "this is not a valid JSON string", "close the quote, and double each backslash"
        return (
            "expected a JSON value",
            "put text in double quotes; true, false, null are lower case",
        )
    if found and found in "+-*/%":
        return "a condition cannot have arithmetic", "compare the path with one literal"
    if not expected.isdisjoint(("COMPARISON", "WORD_OPERATOR")):
        guess = "did you mean '=='?" if found in ("=", "===", "is") else None
        guess = guess or did_you_mean(found, set(_WORD_OPERATORS) - {found})
        return "expected an operator", guess or f"the operators are {_OPERATORS}"
    if not found:
        return "the condition ends too early", "close each bracket"
    return "unexpected text in a condition", "a condition is one path, one operator and one literal"
