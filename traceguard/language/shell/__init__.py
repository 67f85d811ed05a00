"""The simple commands in a shell script, as far as its text shows them."""

from traceguard.language.shell.limits import UnreadableScript
from traceguard.language.shell.reader import commands

__all__ = ["UnreadableScript", "commands"]
