"""To be written."""

from traceguard.adapters.formats import Format

FORMAT = Format("otel", lambda record: False, lambda log: iter(()))
