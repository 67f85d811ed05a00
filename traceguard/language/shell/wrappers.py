"""Programs that run another: where their own options end, and what they run."""

import re
from collections import deque
from collections.abc import Iterator

from attrs import frozen

from traceguard.language.shell.limits import COMPUTED_PROGRAM, COMPUTED_SCRIPT, UnreadableScript
from traceguard.language.shell.words import Word, literal

SHELLS = {"bash", "sh", "zsh"}
_UNKNOWN_OPTION = "gives a wrapper an option that can't be read"
_LONG_SHELL_VALUES = {"--rcfile", "--init-file", "--emulate"}


def _table(short: str, long: str = "") -> dict[str, str]:
    """As for getopt: `:` follows an option with a value, and `::` one whose value is optional."""
    letters = re.findall(r"(\w)(:*)", short)
    names = re.findall(r"([\w-]+)(:*)", f"{long} help version")
    return {f"-{name}": kind for name, kind in letters} | {f"--{n}": kind for n, kind in names}


WRAPPERS = {
    "builtin": _table(""),
    "command": _table("pvV"),
    "env": _table(
        "0iva:u:C:P:S:",
        "null ignore-environment debug argv0: unset: chdir: split-string: block-signal:: "
        "default-signal:: ignore-signal:: list-signal-handling",
    ),
    "exec": _table("cla:"),
    "nice": _table("0123456789n:", "adjustment:"),
    "nohup": _table(""),
    "sudo": _table(
        "AbBEeHiKklNnPSsVva:c:C:D:g:h:p:r:t:T:u:U:",
        "askpass background bell preserve-env:: edit set-home login remove-timestamp "
        "reset-timestamp list no-update non-interactive preserve-groups stdin shell validate "
        "auth-type: login-class: close-from: chdir: group: host: prompt: role: type: "
        "command-timeout: user: other-user:",
    ),
    "time": _table("ahlpqvVf:o:", "append portability quiet verbose format: output:"),
    "timeout": _table("fpvk:s:", "foreground preserve-status verbose kill-after: signal:"),
    "xargs": _table(
        "0oprtxa:d:E:I:J:L:n:P:R:s:S:e::i::l::",
        "null open-tty interactive no-run-if-empty verbose exit show-limits arg-file: delimiter: "
        "max-args: max-procs: max-chars: process-slot-var: eof:: replace:: max-lines::",
    ),
}


@frozen
class Wrapped:
    words: list[Word]
    directory: Word | None = None
    shell: bool = False
    placeholder: str = ""


def unwrap(program: str, args: list[Word]) -> Wrapped:
    rest = deque(args)
    options = dict(_options(program, rest))

    def given(*names: str) -> Word | None:
        return next((options[name] for name in names if name in options), None)

    if program == "command" and given("-v", "-V"):
        return Wrapped([])
    if program == "timeout" and rest:
        rest.popleft()
    while program in ("env", "sudo", "time") and rest and re.match(r"[^=$`]*=", rest[0].text):
        rest.popleft()
        if program == "sudo":  # Its options may follow an assignment.
            options.update(_options(program, rest))
    words = list(rest)
    if program == "env":
        return Wrapped(words, given("-C", "--chdir"))
    if program == "sudo":
        home = literal("$HOME", 0) if given("-i", "--login") else None
        shell = bool(home or given("-s", "--shell"))
        directory = given("-D", "--chdir") or home
        return Wrapped([] if given("-e", "--edit") else words, directory, shell)
    if program == "xargs" and (mark := given("-I", "-J", "-i", "--replace")):
        return Wrapped(words, placeholder=mark.text or "{}")
    return Wrapped(words)


def _options(program: str, rest: deque[Word]) -> Iterator[tuple[str, Word]]:
    """Takes the options off `rest`. An unknown one might swallow the program's name."""
    while rest and rest[0].text.startswith("-"):
        word = rest.popleft()
        if word.text == "--":
            return
        for name, value in _option(WRAPPERS[program], word, rest):
            if program == "env" and name in ("-S", "--split-string"):
                rest.extendleft(reversed(_split_string(value)))
            yield name, value


def _option(table: dict[str, str], word: Word, rest: deque[Word]) -> Iterator[tuple[str, Word]]:
    long = word.text.startswith("--")
    names = [word.text.partition("=")[0]] if long else [f"-{c}" for c in word.text[1:]]
    for index, name in enumerate(names):
        if name not in table:
            raise UnreadableScript(_UNKNOWN_OPTION)
        if not table[name]:
            yield name, literal("", word.start)
            continue
        skip = len(name) + 1 if long else index + 2
        attached = "=" in word.text if long else skip < len(word.text)
        separate = table[name] == ":" and not attached and rest
        yield name, rest.popleft() if separate else word.tail(skip)
        return


def _split_string(value: Word) -> list[Word]:
    """`env -S` has quoting rules of its own, so only plain words are read."""
    if value.computed or re.search(r"""[\\'"$#]|-\w*S|--split""", value.text):
        raise UnreadableScript(_UNKNOWN_OPTION)
    return [literal(text, value.start) for text in value.text.split()]


def shell_script(args: list[Word]) -> Word | None:
    """The script of a shell's `-c`: its first operand, wherever the option stands."""
    rest, inline = deque(args), False
    while rest and rest[0].text.startswith(("-", "+")):
        word = rest.popleft()
        if word.computed or word.pattern:
            raise UnreadableScript(COMPUTED_SCRIPT)
        if word.text in ("-", "--"):
            break
        letters = "" if word.text.startswith("--") else word.text
        inline = inline or "c" in letters
        values = letters.lower().count("o") + (word.text in _LONG_SHELL_VALUES)
        for _ in range(min(values, len(rest))):
            if rest[0].text.startswith("-"):
                break
            rest.popleft()
    unsure = rest and (rest[0].computed or rest[0].pattern)
    if inline and (unsure or not rest):
        raise UnreadableScript(COMPUTED_SCRIPT)
    if unsure and len(rest) > 1 and "/" not in rest[0].text:  # It may turn out to be `-c`.
        raise UnreadableScript(COMPUTED_SCRIPT)
    return rest[0] if inline else None


def program_name(word: Word, placeholder: str) -> str:
    if word.computed or word.pattern or (placeholder and placeholder in word.text):
        raise UnreadableScript(COMPUTED_PROGRAM)
    return word.text.rpartition("/")[2]
