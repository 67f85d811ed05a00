"""Parses with tree-sitter-bash, and steers it around the text that it gets wrong."""

import re
from collections.abc import Iterator

import tree_sitter_bash
from attrs import frozen
from tree_sitter import Language, Node, Parser

from traceguard.language.shell import limits
from traceguard.language.shell.limits import MISPARSED, STEP, UNPARSED, Budget, UnreadableScript

_BASH = Language(tree_sitter_bash.language())
_CHUNK = 128
# The grammar takes some of these bytes for blanks, and to bash they are all part of a word.
_PLAIN = bytes(b if b in b"\t\n" or 32 <= b < 127 else ord("_") for b in range(256))
# It also drops `\ `, joins `\rm` to the line before, and makes one word of `{} {}`.
# The backslash of `<<\END` stays, and so does `\'`, which may close a quotation.
_CONFUSING = re.compile(rb"(<<-?[ \t]*\\\w|\\['\n])|\\.|(?<!\$)\{\}")
# It skips the `-` of `python - <<END`.
_LONE_DASH = re.compile(rb"(?<=[ \t])-(?=[ \t]*+[0-9]*+[<>])")
_OPENING = re.compile(rb"\\.|\$\$|(`|\$(?:\\\n)*\(|\$\{[\s|])", re.DOTALL)
_BACKTICKS = re.compile(rb"`((?:\\.|[^\\`])*+)`", re.DOTALL)
_DELIMITER = re.compile(rb"""'([^'\\\n]+)'|"([^"\\\n]+)"|\\?([^\s'"\\;&|<>()`$]+)""")
_LATE_REDIRECTS = re.compile(
    rb"""( <<-? ?['"]?\w++['"]?)((?: [12&]?>[>&]? ?[\w./~-]++)++)(?= (?:\||&&))"""
)
_MAX_MOVED = 100


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


@frozen
class Source:
    """A parsed script. `origin` is where it lies in each script around it."""

    data: bytes
    root: Node
    origin: tuple[int, ...]

    def text(self, node: Node) -> bytes:
        return self.data[node.start_byte : node.end_byte]

    def place(self, offset: int) -> tuple[int, ...]:
        return (*self.origin, offset)


def parse(data: bytes, origin: tuple[int, ...], budget: Budget) -> Source:
    root = _tree(data, budget)
    if root.has_error:
        data, root = _with_redirects_first(data, budget)
    budget.spend(root.descendant_count * STEP // 2)
    source = Source(data, root, origin)
    _check_inert(source)
    return source


def _with_redirects_first(data: bytes, budget: Budget) -> tuple[bytes, Node]:
    """The grammar rejects `a <<END 2>&1 | b`, but takes `a 2>&1 <<END | b`."""
    moved = [match.start() + len(match[2]) + 1 for match in _LATE_REDIRECTS.finditer(data)]
    if moved:
        data = _LATE_REDIRECTS.sub(rb"\2\1", data)
        root = _tree(data, budget)
        # What was moved must be syntax, and not quoted text that looks like it.
        nodes = (root.descendant_for_byte_range(at, at + 2) for at in moved[:_MAX_MOVED])
        real = sum(node is not None and node.type in ("<<", "<<-") for node in nodes)
        if not root.has_error and real == len(moved):
            return data, root
    raise UnreadableScript(UNPARSED)


def _check_inert(source: Source) -> None:
    """What the grammar takes for a comment or for quoted text must be that to bash."""
    pending = [(source.root, False)]
    while pending:
        node, arithmetic = pending.pop()
        if node.type == "comment":
            _check_comment(source.data, node.start_byte)
        # In arithmetic, neither `'` nor `#` stops a substitution.
        inert = node.type in ("comment", "raw_string", "ansi_c_string")
        if arithmetic and inert and re.search(rb"`|\$\(", source.text(node)):
            raise UnreadableScript(MISPARSED)
        arithmetic = arithmetic and node.type not in ("command_substitution", "do_group")
        arithmetic = arithmetic or node.type in ("arithmetic_expansion", "subscript")
        for child in node.children:
            arithmetic = arithmetic or child.type == "(("
            pending.append((child, arithmetic))


def _tree(data: bytes, budget: Budget) -> Node:
    """The parser sees a copy with the same offsets; words are cut from the original."""
    budget.spend(10 * STEP + len(data))
    plain = _CONFUSING.sub(lambda match: match[1] or b"__", data.translate(_PLAIN)) + b"\n"
    plain = _LONE_DASH.sub(b"_", plain)
    # Recovering from an error takes time quadratic in the length of a pipeline.
    if plain.count(b"|") > limits.MAX_BARS:
        raise UnreadableScript(limits.TOO_COMPLEX)

    def read(offset: int, _point: object) -> bytes:
        # The lexer rereads some text without end. Charge for it, and cut the input short.
        budget.left -= _CHUNK
        return plain[offset : offset + _CHUNK] if budget.left >= 0 else b""

    tree = Parser(_BASH).parse(read)  # A parser can't be shared between threads.
    budget.spend(0)  # Raises if `read` used the budget up.
    return tree.root_node


def _check_comment(data: bytes, start: int) -> None:
    """A `#` in the middle of a word starts no comment."""
    while data.endswith(b"\\\n", 0, start):
        start -= 2
    if start and data[start - 1] not in b" \t\n;&|()`":
        raise UnreadableScript(MISPARSED)


def backtick_script(text: bytes, quoted: bool) -> bytes:
    """Bash ends at the first bare backtick, and unescapes before it parses."""
    match = _BACKTICKS.fullmatch(text)
    if not match:
        raise UnreadableScript(MISPARSED)
    return re.sub(rb'\\([$`\\"])' if quoted else rb"\\([$`\\])", rb"\1", match[1])


def substitutions(text: bytes, budget: Budget) -> Iterator[tuple[int, bytes]]:
    """Each substitution, as a script, in text where the grammar overlooks some."""
    budget.spend(len(text))
    end = 0
    while match := _OPENING.search(text, end):
        start, end = match.span()
        if match[1] == b"`" and (whole := _BACKTICKS.match(text, start)):
            end = whole.end()
            yield start, backtick_script(whole[0], quoted=False)
        elif match[1] == b"$(":
            end = _closing(text, start, budget)
            yield start, b"_=" + text[start:end]
        elif match[1]:
            raise UnreadableScript(MISPARSED)


def _closing(text: bytes, start: int, budget: Budget) -> int:
    """A `$(` ends at the first `)` with which it parses."""
    end = start
    while end := text.find(b")", end) + 1:
        if not _tree(b"_=" + text[start:end], budget).has_error:
            return end
    raise UnreadableScript(UNPARSED)


def here_document(source: Source, node: Node) -> tuple[int, bytes]:
    """Where the text starts, and what of it bash expands. Both must agree on where it ends."""
    *head, body, end = node.children
    opening = next(child for child in head if child.type == "heredoc_start")
    match = _DELIMITER.fullmatch(source.text(opening))
    if not match or body.type != "heredoc_body":
        raise UnreadableScript(MISPARSED)
    if b"\n" in source.data[opening.end_byte : head[-1].end_byte].replace(b"\\\n", b""):
        raise UnreadableScript(MISPARSED)  # The grammar took the text for the rest of the line.
    delimiter = match[1] or match[2] or match[3]
    expands = delimiter == match[0]
    start = source.data.find(b"\n", head[-1].end_byte) + 1
    text = source.data[start : end.end_byte]
    if expands:
        text = re.sub(rb"(\\.)|\\\n", rb"\1", text)
    lines = text.split(b"\n")
    if any(child.type == "<<-" for child in head):
        lines = [line.lstrip(b"\t") for line in lines]
    after = source.data[end.end_byte : end.end_byte + 1]
    if lines.pop() != delimiter or delimiter in lines or after not in b"\n)":
        raise UnreadableScript(MISPARSED)
    return start, b"\n".join(lines) if expands else b""
