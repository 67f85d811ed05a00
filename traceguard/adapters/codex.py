"""To be written."""

from traceguard.adapters.formats import Format

FORMAT = Format("codex", lambda record: False, lambda log: iter(()))
