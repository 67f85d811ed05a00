"""Words, globs, links and file paths in text. Each takes time in proportion to the text."""

import fnmatch
import posixpath
import re
from collections.abc import Iterator

from traceguard.core.values import Json
from traceguard.language.expressions.operands import Unusable

_JOINED_BEFORE = re.compile(r"(?<=[\w-])|(?<=[\w-]\.)").match
_JOINED_AFTER = re.compile(r"\.?[\w-]").match
_LINK = re.compile(r"https?://|(?<![\w.-])(?=www\.)").search
_AUTHORITY = re.compile(r"[^\s/?#\\]*+").match
_HOST = re.compile(r"[\w-]++(?:\.++[\w-]++)*+").match
# A browser reads an escape, or another script's full stop, as part of the host.
_GOES_ON = re.compile(r"\.?%[0-9a-f]{2}|[\u3002\uff0e\uff61][a-z0-9]").match


def mentions(text: str, word: str) -> bool:
    text, word = text.casefold(), word.casefold()
    return any(
        not _JOINED_BEFORE(text, at) and not _JOINED_AFTER(text, at + len(word))
        for at in _occurrences(text, word)
    )


def _occurrences(text: str, word: str) -> Iterator[int]:
    """Where they overlap, each next one costs only the part that is new."""
    at, period = text.find(word), 0
    while at >= 0:
        yield at
        if period and text.startswith(word[-period:], at + len(word)):
            at += period
        else:
            previous, at = at, text.find(word, at + 1)
            period = at - previous if 0 < at - previous <= len(word) // 2 else 0


def fits_glob(text: str, glob: str) -> bool:
    return fnmatch.fnmatchcase(text, glob.replace("[", "[[]"))


def hosts(text: str) -> list[str]:
    text, found, at, end, last_at_sign = text.lower(), [], 0, -1, -1
    while link := _LINK(text, at):
        start = link.end()
        if start > end and (authority := _AUTHORITY(text, start)):
            end, last_at_sign = authority.end(), text.rfind("@", start, authority.end())
        start = max(start, last_at_sign + 1)
        host = _HOST(text, start)
        if _GOES_ON(text, host.end()) if host else text.startswith(("[", "%", "/", "\\"), start):
            raise Unusable(0, "has a link whose host cannot be read")
        if host:
            found.append(host[0])
        at = host.end() if host else start + (start == link.start())
    return found


def is_inside(path: str, directory: str, cwd: Json) -> bool:
    own, outer = _normalised(path, cwd, 0), _normalised(directory, cwd, 1)
    return own == outer or own.startswith(outer.rstrip("/") + "/")


def _normalised(path: str, cwd: Json, operand: int) -> str:
    if not path or "$" in path or "`" in path:
        raise Unusable(operand, "is empty" if not path else "is computed by the shell")
    if re.match(r"[A-Za-z]:[\\/]|\\\\", path):
        raise Unusable(operand, "is a Windows path")
    if not path.startswith(("/", "~")):
        if not isinstance(cwd, str) or not cwd.startswith(("/", "~")):
            raise Unusable(operand, "is a relative path, and the event has no metadata.cwd")
        path = f"{cwd}/{path}"
    root, _, rest = path.partition("/")
    if not root:
        return posixpath.normpath(f"/{rest.lstrip('/')}")
    below = posixpath.normpath(rest.lstrip("/"))
    if below.partition("/")[0] == "..":
        raise Unusable(operand, "leaves the home directory, whose place is not known")
    return root if below == "." else f"{root}/{below}"
