"""Walks a script, and follows the directory, the pipes and the redirects of each command."""

import posixpath
import re

from attrs import Factory, define, evolve, frozen
from tree_sitter import Node

from traceguard.core.values import Json
from traceguard.language.shell import limits, paths, syntax, wrappers
from traceguard.language.shell.limits import MISPARSED, STEP, Budget, UnreadableScript
from traceguard.language.shell.stages import PIPES, Stage, split, stages
from traceguard.language.shell.syntax import Source
from traceguard.language.shell.words import Word, alternatives, literal

_LOOPS = {"for_statement", "c_style_for_statement", "while_statement"}
_STATEMENTS = {
    *_LOOPS,
    "case_statement",
    "command",
    "compound_statement",
    "declaration_command",
    "file_redirect",
    "function_definition",
    "if_statement",
    "list",
    "negated_command",
    "pipeline",
    "redirected_statement",
    "subshell",
    "test_command",
    "unset_command",
}
_SUBSHELLS = {"subshell", "command_substitution", "process_substitution"}
# The grammar overlooks substitutions in these, as in `${x#$(a)}`.
_TEXTS = {"expansion", "extglob_pattern", "regex", "string_content", "word"}
_INPUT_RUNNERS = {*wrappers.SHELLS, ".", "dash", "ksh", "source", "su"}
# One of these as a program means that the grammar missed a compound command.
_KEYWORD = re.compile(
    r"[!{}]|\[\[|case|coproc|do|done|elif|else|esac|fi|for|function|if|select|then|until|while"
)


@frozen
class _Streams:
    """What a command inherits from those around it. `fed` is a here-document or here-string."""

    writes: tuple[str, ...] = ()
    piped: bool = False
    fed: bool = False
    xargs: bool = False
    placeholder: str = ""


@define
class _Shell:
    """What ends with a subshell."""

    directory: str = ""


@frozen
class _Scope:
    source: Source
    shell: _Shell
    streams: _Streams

    def fork(self) -> "_Scope":
        return evolve(self, shell=_Shell(self.shell.directory))

    def using(self, **streams: Json) -> "_Scope":
        return evolve(self, streams=evolve(self.streams, **streams))


@define
class _Function:
    body: Stage
    source: Source
    # The directory that the body leaves, for each setting that it was read in.
    read: dict[tuple[str, _Streams], str] = Factory(dict)


def commands(script: str | list[str]) -> list[dict[str, Json]]:
    """The simple commands of a script or of an argument list, in source order."""
    _check([script] if isinstance(script, str) else script)
    reader = _Reader()
    data = syntax.encode(script) if isinstance(script, str) else b""
    scope = _Scope(syntax.parse(data, (), reader.budget), _Shell(), _Streams())
    try:
        if isinstance(script, str):
            reader.visit(scope.source.root, scope)
        elif script:
            reader.run([literal(text, index) for index, text in enumerate(script)], 0, scope)
    except RecursionError:  # The caller's stack was already deep.
        raise UnreadableScript(limits.TOO_COMPLEX) from None
    return [command for _, command in sorted(reader.found, key=lambda entry: entry[0])]


def _check(texts: list[str]) -> None:
    if not isinstance(texts, list):
        raise UnreadableScript(limits.NOT_TEXT)
    size = -1  # As if they were joined by spaces.
    for text in texts:
        if not isinstance(text, str):
            raise UnreadableScript(limits.NOT_TEXT)
        size += 1 + len(syntax.encode(text[: limits.MAX_BYTES + 1]))
        if size > limits.MAX_BYTES:
            raise UnreadableScript(limits.TOO_LONG)
        if "\0" in text:
            raise UnreadableScript("holds a NUL character")


class _Reader:
    def __init__(self) -> None:
        self.budget = Budget()
        self.found: list[tuple[tuple[int, ...], dict[str, Json]]] = []
        self.functions: dict[str, list[_Function]] = {}

    def visit(self, parent: Node, scope: _Scope) -> None:
        """Reads the statements and substitutions below a node."""
        pending = parent.children[::-1]
        while pending:
            node = pending.pop()
            self.budget.spend(STEP // 4)
            if node.type in _STATEMENTS:
                background = pending and pending[-1].type == "&"
                self._statement(node, scope.fork() if background else scope)
            elif not self._expand(node, scope):
                pending += reversed(node.children)

    def _expand(self, node: Node, scope: _Scope) -> bool:
        """Reads a node that may run commands of its own, and says whether it was one."""
        if node.type in _SUBSHELLS:
            self._subshell(node, scope.fork())
        elif node.type in _TEXTS:
            text = scope.source.text(node)
            if node.type == "expansion" and re.search(rb"[<>]\(", text):
                raise UnreadableScript(MISPARSED)
            self._text(text, node.start_byte, scope)
        elif node.type == "string":
            with self.budget.deeper():
                for child in node.children:
                    if child.type == "command_substitution":
                        self._subshell(child, scope.fork(), quoted=True)
                    elif not self._expand(child, scope):
                        self.visit(child, scope)
        else:
            return False
        return True

    def _subshell(self, node: Node, scope: _Scope, quoted: bool = False) -> None:
        opening = node.children[0].type
        if opening.endswith("`"):
            text = scope.source.text(node).lstrip().removeprefix(b"$")
            self._script(syntax.backtick_script(text, quoted), node.start_byte, scope)
            return
        with self.budget.deeper():
            self.visit(node, scope.using(piped=True) if opening == ">(" else scope)

    def _text(self, text: bytes, start: int, scope: _Scope) -> None:
        for offset, script in syntax.substitutions(text, self.budget):
            self._script(script, start + offset, scope)

    def _script(self, data: bytes, start: int, scope: _Scope) -> None:
        with self.budget.deeper():
            source = syntax.parse(data, scope.source.place(start), self.budget)
            self.visit(source.root, evolve(scope.fork(), source=source))

    def _statement(self, node: Node, scope: _Scope) -> None:
        piped = False
        for stage in stages(node, self.budget):
            here = scope.fork() if piped or stage.join in PIPES else scope
            self._stage(stage, here.using(piped=True) if piped else here)
            piped = stage.join in PIPES

    def _stage(self, stage: Stage, scope: _Scope) -> None:
        words, redirects = split(scope.source, stage)
        inner = self._redirect(redirects, scope)
        before, count = scope.fork(), len(self.found)
        if stage.compound:
            with self.budget.deeper():
                self._compound(stage.compound, inner)
        elif words:
            self.run(words, stage.start, inner)
        if redirects and len(self.found) == count:
            self._record("", [], stage.start, inner)
        for piece in stage.pieces:
            if not self._expand(piece, inner.fork() if piece.type == "subshell" else before):
                self.visit(piece, before)
        for document in stage.documents:
            start, text = syntax.here_document(scope.source, document)
            self._text(text, start, before)

    def _redirect(self, redirects: list[tuple[str, Word]], scope: _Scope) -> _Scope:
        if not redirects:
            return scope
        writes: list[str] = []
        piped, fed = scope.streams.piped, scope.streams.fed
        for operator, target in redirects:
            fed = fed or operator.startswith("<<")
            piped = piped or (operator == "<" and target.text.startswith("<("))
            if paths.is_write(operator, target):
                writes += self._paths(alternatives(target, self.budget), scope)
        files = (*(path for path in writes if path != "/dev/null"), *scope.streams.writes)
        self.budget.spend(len(files))
        return scope.using(writes=files, piped=piped, fed=fed)

    def _paths(self, names: list[str], scope: _Scope) -> list[str]:
        self.budget.spend(len(names) * len(scope.shell.directory))
        return [paths.join(scope.shell.directory, name) for name in names]

    def _compound(self, node: Node, scope: _Scope) -> None:
        if node.type == "function_definition":
            self._define(node, scope)
        elif node.type in _LOOPS:
            self._loop(node, scope)
        elif node.type not in _STATEMENTS:
            raise UnreadableScript(MISPARSED)
        else:
            self.visit(node, scope.fork() if node.type == "subshell" else scope)

    def _loop(self, node: Node, scope: _Scope) -> None:
        directory, count = scope.shell.directory, len(self.found)
        self.visit(node, scope)
        if posixpath.normpath(directory) != posixpath.normpath(scope.shell.directory):
            # The next round starts somewhere else, so what was found holds only for the first.
            del self.found[count:]
            for function in (f for named in self.functions.values() for f in named):
                self.budget.spend(STEP)
                function.read.clear()
            scope.shell.directory = paths.UNKNOWN
            self.visit(node, scope)

    def _define(self, node: Node, scope: _Scope) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None or body is None:
            raise UnreadableScript(MISPARSED)
        [stage] = stages(body, self.budget)
        for redirect in node.children_by_field_name("redirect"):
            stage.pieces += stages(redirect, self.budget)[0].pieces
        function = _Function(stage, scope.source)
        # Any definition may be the one in force: a later one can lie in a branch not taken.
        self.functions.setdefault(syntax.decode(scope.source.text(name)), []).append(function)
        self._call(function, scope)

    def _call(self, function: _Function, scope: _Scope) -> str:
        """Reads a body once for each setting, and returns the directory that it leaves."""
        self.budget.spend(STEP + len(scope.streams.writes))
        setting = (scope.shell.directory, scope.streams)
        if setting not in function.read:
            function.read[setting] = paths.UNKNOWN
            inner = evolve(scope.fork(), source=function.source)
            self._stage(function.body, inner)
            function.read[setting] = inner.shell.directory
        return function.read[setting]

    def run(self, words: list[Word], start: int, scope: _Scope) -> None:
        if _KEYWORD.fullmatch(words[0].shape):
            raise UnreadableScript(MISPARSED)
        name, args = words[0].text, words[1:]
        program = wrappers.program_name(words[0], scope.streams.placeholder)
        if program == "eval":
            raise UnreadableScript("uses eval")
        if program in _INPUT_RUNNERS and scope.streams.fed:
            raise UnreadableScript(limits.FED_SHELL)
        self._record(program, args, start, scope)
        definitions = list(self.functions.get(name, []))  # A body may define the name again.
        left_in = {self._call(function, scope) for function in definitions}
        if program in wrappers.WRAPPERS:
            self._unwrap(name, program, args, scope)
        elif program in wrappers.SHELLS and (script := wrappers.shell_script(args)):
            self._script(syntax.encode(script.text), script.start, scope.using(xargs=False))
        if left_in - {scope.shell.directory}:
            scope.shell.directory = paths.UNKNOWN
        else:
            scope.shell.directory = paths.after(scope.shell.directory, name, args)

    def _unwrap(self, name: str, program: str, args: list[Word], scope: _Scope) -> None:
        wrapped = wrappers.unwrap(program, args)
        if scope.streams.fed and not wrapped.words and (wrapped.shell or program == "exec"):
            raise UnreadableScript(limits.FED_SHELL)
        if not wrapped.words:
            if scope.streams.xargs:  # The program comes from the input.
                raise UnreadableScript(limits.COMPUTED_PROGRAM)
            return
        if wrapped.shell and "$" in wrapped.words[0].text:
            raise UnreadableScript(limits.COMPUTED_PROGRAM)
        if name not in ("builtin", "command", "time"):  # Only behind these does a `cd` last.
            scope = scope.fork()
        if wrapped.directory:
            known = not wrapped.directory.text.startswith("$")
            entered = paths.enter(scope.shell.directory, wrapped.directory)
            scope.shell.directory = entered if known else paths.UNKNOWN
        if program == "xargs":
            scope = scope.using(
                xargs=True, placeholder=wrapped.placeholder or scope.streams.placeholder
            )
        with self.budget.deeper():
            self.run(wrapped.words, wrapped.words[0].start, scope)

    def _record(self, program: str, args: list[Word], start: int, scope: _Scope) -> None:
        texts = [text for arg in args for text in alternatives(arg, self.budget)]
        flags, operands = paths.flags_and_operands(texts)
        self.budget.spend(STEP + 10 * len(flags) + sum(len(w) + 1 for w in scope.streams.writes))
        command = {
            "program": program,
            "args": [arg.text for arg in args],
            "flags": flags,
            "paths": self._paths(operands, scope),
            "writes": list(scope.streams.writes),
            "piped": scope.streams.piped,
        }
        self.found.append((scope.source.place(start), command))
