"""To be written."""

from traceguard.adapters.formats import Format

FORMAT = Format("atif", lambda record: False, lambda log: iter(()))
