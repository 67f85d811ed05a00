"""The formats, by the name that `--from` takes. Each is the `FORMAT` of the file of that name."""

from importlib import import_module

from traceguard.adapters.formats import Format
from traceguard.adapters.messages import MessageFormat

# Where two fit a log, the earlier wins.
_NAMES = (
    "claude-code",
    "codex",
    "atif",
    "otel",
    "langchain",
    "pydantic-ai",
    "anthropic",
    "openai",
)

FORMATS: dict[str, Format | MessageFormat] = {
    name: import_module(f"traceguard.adapters.{name.replace('-', '_')}").FORMAT for name in _NAMES
}
