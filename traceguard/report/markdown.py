"""Outside text in Markdown. Inside code it cannot become a link, a mention or HTML."""

import re
from collections.abc import Iterable

from traceguard.core.redaction import escape


def code(text: str) -> str:
    text = escape(text)
    ticks = _more_ticks_than(text, 1)
    padding = " " if "`" in text or text != text.strip() else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def table_row(*cells: str) -> str:
    # A bar ends a cell even inside code, and a backslash before it would undo its escape.
    escaped = (re.sub(r"(\\*+)(\|?)", _escaped_bar, cell) for cell in cells)
    return f"| {' | '.join(escaped)} |"


def _escaped_bar(match: re.Match[str]) -> str:
    return f"{match[1] * 2}\\|" if match[2] else match[1]


def block(lines: Iterable[str]) -> str:
    text = "\n".join(lines)
    fence = _more_ticks_than(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _more_ticks_than(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
