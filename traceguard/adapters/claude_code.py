"""To be written."""

from traceguard.adapters.formats import Format

FORMAT = Format("claude_code", lambda record: False, lambda log: iter(()))
