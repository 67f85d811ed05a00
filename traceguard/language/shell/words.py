"""Words without their quotes. Expansions stay as they were typed."""

import re
from collections.abc import Iterator

from attrs import frozen
from tree_sitter import Node

from traceguard.language.shell.limits import MISPARSED, STEP, Budget, UnreadableScript
from traceguard.language.shell.syntax import Source, decode, encode

_EXPANSIONS = {
    "arithmetic_expansion",
    "array",
    "command_substitution",
    "expansion",
    "process_substitution",
    "simple_expansion",
}
_ESCAPE = re.compile(r"(\\.)", re.DOTALL)
_DOLLAR = re.compile(r"\$[\w{(\[@*#?$!-]|`")
_ANSI = re.compile(
    rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8})|(.))", re.DOTALL
)
_CONTROLS = dict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
# In a word's shape, these stand for a quoted character and for one of an expansion.
_QUOTED, _EXPANDED = "'", "\0"


@frozen
class Word:
    """`shape` is as long as `text`, and shows only the characters that were typed bare."""

    text: str
    shape: str
    start: int

    @property
    def computed(self) -> bool:
        return _EXPANDED in self.shape or bool(_DOLLAR.search(self.shape))

    @property
    def pattern(self) -> bool:
        """Whether globbing or braces may turn it into other words."""
        in_braces = self.shape.partition("{")[2].rpartition("}")[0]
        has_brackets = "]" in self.shape.partition("[")[2]
        has_wildcard = "*" in self.shape or "?" in self.shape
        return has_wildcard or has_brackets or "," in in_braces or ".." in in_braces

    def tail(self, skip: int) -> "Word":
        return Word(self.text[skip:], self.shape[skip:], self.start)


def literal(text: str, start: int) -> Word:
    return Word(text, _QUOTED * len(text), start)


def read_word(source: Source, pieces: list[Node]) -> Word:
    parts = [part for piece in pieces for part in _parts(source, piece)]
    text = "".join(text for text, _ in parts)
    shape = "".join(mark * len(text) if mark else text for text, mark in parts)
    if re.search(r"^#|[ \t\n;&|<>()\"]", shape):  # The grammar ran past the word's end.
        raise UnreadableScript(MISPARSED)
    return Word(text, shape, pieces[0].start_byte)


def _parts(source: Source, node: Node) -> Iterator[tuple[str, str]]:
    raw = source.text(node)
    if node.type in _EXPANSIONS:
        yield decode(raw), _EXPANDED
    elif node.type == "heredoc_start":
        yield decode(raw), _QUOTED
    elif node.type == "raw_string":
        yield decode(raw[1:-1]), _QUOTED
    elif node.type == "ansi_c_string":
        yield _ANSI.sub(_ansi, raw[2:-1]).partition(b"\0")[0].decode(errors="replace"), _QUOTED
    elif node.type == "string":
        yield from _double_quoted(source, node)
    elif node.type == "$" and source.data.startswith(b'"', node.end_byte):
        yield from _bare(decode(raw[:-1]))  # `$"a"` is `"a"`, and the token may hold more.
    else:
        yield from _bare(decode(raw))


def _bare(text: str) -> Iterator[tuple[str, str]]:
    for index, part in enumerate(_ESCAPE.split(text)):
        if index % 2:
            yield part[1].strip("\n"), _QUOTED
        elif "'" in part:
            raise UnreadableScript(MISPARSED)
        else:
            yield part, ""


def _double_quoted(source: Source, node: Node) -> Iterator[tuple[str, str]]:
    start = node.start_byte + 1
    for child in node.children:
        if child.type in _EXPANSIONS:
            yield _quoted_text(source.data[start : child.start_byte])
            yield decode(source.text(child)), _EXPANDED
            start = child.end_byte
    yield _quoted_text(source.data[start : node.end_byte - 1])


def _quoted_text(raw: bytes) -> tuple[str, str]:
    text = decode(raw)
    if _DOLLAR.search(re.sub(r"(\\).|\\\n", r"\1", text)):  # An expansion that has no node.
        raise UnreadableScript(MISPARSED)
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", text), _QUOTED


def _ansi(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, unicode, other = match.groups()
    if octal or hexadecimal:
        return bytes([int(octal, 8) % 256 if octal else int(hexadecimal, 16)])
    if unicode and (code := int(unicode[1:], 16)) <= 0x10FFFF:
        return encode(chr(code))
    if unicode or other in b"cx":
        raise UnreadableScript(MISPARSED)
    return bytes([_CONTROLS[other[0]]]) if other[0] in _CONTROLS else match[0]


def alternatives(word: Word, budget: Budget) -> list[str]:
    """The words that `{a,b}` stands for, since one may be an option or leave the directory."""
    found, pending = [], [(word.text, word.shape)]
    while pending:
        text, shape = pending.pop()
        budget.spend(STEP + len(text))
        match = _BRACES.search(shape)
        if not match:
            found.append(text)
            continue
        budget.spend(len(text) * match[1].count(","))
        start, end = match.span()
        stop = end - 1
        for choice in reversed(match[1].split(",")):
            chosen = text[stop - len(choice) : stop]
            pending.append(
                (text[:start] + chosen + text[end:], shape[:start] + choice + shape[end:])
            )
            stop -= len(choice) + 1
    return list(dict.fromkeys(found))
