"""argparse, bent to this tool's conventions, and the options that commands share."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from traceguard.cli.output import Refusal, write_stdout
from traceguard.core.redaction import shown

TRACE_HELP = "a .jsonl file, a directory of them, or - for standard input"


class UsageError(Refusal):
    def __init__(self, message: str, program: str = "traceguard") -> None:
        super().__init__(f"{shown(message, 500)}\n  see '{program} --help'")


class Parser(argparse.ArgumentParser):
    def __init__(self, program: str, description: str, example: str) -> None:
        super().__init__(
            prog=program,
            description=description,
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or every new option could break someone's script
        )

    def parse(self, words: list[str]) -> argparse.Namespace:
        # parse_intermixed_args mishandles `--` before Python 3.12.
        return self.parse_args(words) if "--" in words else self.parse_intermixed_args(words)

    def error(self, message: str) -> NoReturn:
        raise UsageError(message, self.prog)

    def _print_message(self, message: str, file: Any = None) -> None:
        write_stdout(message)  # argparse's own would swallow a failed write

    def add_format(self, formats: Sequence[str]) -> None:
        self.add_argument("--format", choices=formats, default="text", help="default: text")

    def add_output(self) -> None:
        self.add_argument("--output", metavar="PATH", help="write to this file instead of stdout")

    def add_jobs(self) -> None:
        self.add_argument(
            "--jobs", type=positive, default=1, metavar="N", help="spread files over N processes"
        )

    def add_rule_modes(self) -> None:
        self.add_argument("--strict", action="store_true", help="add the checks of 'check'")
        self.add_argument("--advisory", action="store_true", help="make every rule advisory")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be an integer of at least 1")
    return int(text)
