"""Options, file paths, and the directory that `cd` leaves ("" for the one it started in)."""

import re

from traceguard.language.shell.limits import MAX_DIRECTORY
from traceguard.language.shell.words import Word

# A path that holds `$` lies nowhere in particular, so tests on it are undecided.
UNKNOWN = "$PWD"
_PREVIOUS = "$OLDPWD"


def join(directory: str, path: str) -> str:
    if not directory or path.startswith(("/", "~")):
        return path
    return f"{directory.removesuffix('/')}/{path}"


def flags_and_operands(args: list[str]) -> tuple[list[str], list[str]]:
    flags: list[str] = []
    operands: list[str] = []
    for index, arg in enumerate(args):
        if arg == "--":
            return flags, operands + args[index + 1 :]
        if arg.startswith("--"):
            flags.append(arg.partition("=")[0])
        elif arg.startswith("-") and arg != "-":
            flags += [f"-{letter}" for letter in arg[1:]]
        else:
            operands.append(arg)
    return flags, operands


def is_write(operator: str, target: Word) -> bool:
    if operator == ">&" and re.fullmatch(r"[0-9]+-?|-", target.text):
        return False
    piped = target.computed and target.text.startswith(">(")
    return ">" in operator and not piped


def enter(directory: str, target: Word) -> str:
    if target.computed or target.pattern or target.text.startswith(("~-", "~+")):
        path = target.text if target.text.startswith("$") else UNKNOWN
    else:
        path = join(directory, target.text)
    return path if len(path) <= MAX_DIRECTORY else UNKNOWN


def after(directory: str, program: str, args: list[Word]) -> str:
    """The directory once the shell itself has run a command."""
    if program not in ("cd", "pushd", "popd"):
        return directory
    flags, operands = flags_and_operands([arg.text for arg in args])
    if program == "popd" or operands == ["-"]:
        return _PREVIOUS
    if program == "pushd" and (flags or not operands or operands[0].startswith("+")):
        return UNKNOWN
    if not operands:
        return "~"
    return enter(directory, args[-1]) if operands == [args[-1].text] else UNKNOWN
