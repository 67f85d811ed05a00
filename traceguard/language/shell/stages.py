"""Regroups lists, pipelines and redirects as bash does.

The grammar hangs a redirect on a whole list, the words after it on the redirect, and the rest
of the line on a here-document. The order of the tokens is right, so only that is relied on.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile

from attrs import Factory, define
from tree_sitter import Node

from traceguard.language.shell.limits import MISPARSED, STEP, Budget, UnreadableScript
from traceguard.language.shell.syntax import Source
from traceguard.language.shell.words import Word, read_word

PIPES = {"|", "|&"}
_JOINS = {"&&", "||", *PIPES}
_CHAINS = {"list", "pipeline", "redirected_statement", "negated_command"}
_SIMPLE = {
    "command",
    "declaration_command",
    "unset_command",
    "variable_assignment",
    "variable_assignments",
}
_REDIRECTS = {"file_redirect", "herestring_redirect", "heredoc_redirect"}
_GROUPS = {
    *_SIMPLE,
    *_REDIRECTS,
    "binary_expression",
    "command_name",
    "concatenation",
    "subscript",
    "test_command",
    "translated_string",
    "unary_expression",
}
_OPERATORS = {"<", ">", ">>", "&>", "&>>", ">|", "<&", ">&", "<<<", "<<", "<<-"}
_CLOSERS = {"<&-", ">&-"}
_DESCRIPTOR = re.compile(rb"[0-9]+|\{\w+\}")
_ASSIGNMENT = re.compile(r"[A-Za-z_][A-Za-z_0-9]*(\[.*\])?\+?=")


@define
class Stage:
    """One command of a pipeline, and the operator after it."""

    start: int
    compound: Node | None = None
    pieces: list[Node] = Factory(list)
    documents: list[Node] = Factory(list)
    join: str = ""


def stages(statement: Node, budget: Budget) -> list[Stage]:
    found = [Stage(statement.start_byte)]
    pending = [statement]
    while pending:
        node, stage = pending.pop(), found[-1]
        budget.spend(STEP)
        if node.type in _CHAINS:
            pending += reversed([child for child in node.children if child.type != "!"])
        elif node.type in _JOINS:
            stage.join = node.type
            found.append(Stage(node.end_byte))
        elif node.type == "heredoc_redirect":
            stage.documents.append(node)
            pending += reversed(node.children[:-2])
        elif node.type == "comment":
            continue
        elif stage.pieces or stage.compound or _is_simple(node):
            stage.pieces += _pieces(node, budget)
        else:
            stage.compound = node
    return found


def _is_simple(node: Node) -> bool:
    if node.type == "test_command":
        return node.children[0].type == "["
    return node.type in _SIMPLE or node.type in _REDIRECTS or not node.is_named


def _pieces(node: Node, budget: Budget) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        budget.spend(STEP // 4)
        if node.type in _GROUPS:
            pending += reversed(node.children)
        else:
            yield node


def _tokens(source: Source, pieces: list[Node]) -> Iterator[tuple[list[Node], bool]]:
    """The pieces of each word or operator, and whether it touches the one before."""
    token: list[Node] = []
    touching = False
    for piece in pieces:
        if token:
            gap = source.data[token[-1].end_byte : piece.start_byte].replace(b"\\\n", b"")
            if gap.strip(b" \t"):  # The grammar joined two lines, or skipped something.
                raise UnreadableScript(MISPARSED)
            if gap or _is_operator(piece) or _is_operator(token[-1]):
                yield token, touching
                token, touching = [], not gap
        token.append(piece)
    if token:
        yield token, touching


def _is_operator(node: Node) -> bool:
    return node.type in _OPERATORS or node.type in _CLOSERS


def split(source: Source, stage: Stage) -> tuple[list[Word], list[tuple[str, Word]]]:
    """The words without leading assignments, and the redirects."""
    words: list[Word] = []
    redirects: list[tuple[str, Word]] = []
    operator, typed = "", b""
    for token, touching in _tokens(source, stage.pieces):
        kind = token[0].type
        if _is_operator(token[0]):
            if operator or source.text(token[0]).strip() != kind.encode():
                raise UnreadableScript(MISPARSED)
            if touching and kind[0] != "&" and _DESCRIPTOR.fullmatch(typed):
                words.pop()  # The `2` of `2>` is no word.
            operator = "" if kind in _CLOSERS else kind
            typed = b""
        elif operator:
            redirects.append((operator, read_word(source, token)))
            operator = ""
        elif kind != "subshell" or [word.shape for word in words] != ["time"]:
            words.append(read_word(source, token))
            typed = source.data[token[0].start_byte : token[-1].end_byte].replace(b"\\\n", b"")
    if operator or (stage.compound and words):
        raise UnreadableScript(MISPARSED)
    return list(dropwhile(lambda word: _ASSIGNMENT.match(word.shape), words)), redirects
