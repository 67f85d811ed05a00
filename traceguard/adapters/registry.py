"""The formats, by the name that `--from` takes. Where two fit a log, the earlier wins."""

from traceguard.adapters import (
    anthropic,
    atif,
    claude_code,
    codex,
    langchain,
    openai,
    otel,
    pydantic_ai,
)
from traceguard.adapters.formats import Format
from traceguard.adapters.messages import MessageFormat

FORMATS: dict[str, Format | MessageFormat] = {
    "claude-code": claude_code.FORMAT,
    "codex": codex.FORMAT,
    "atif": atif.FORMAT,
    "otel": otel.FORMAT,
    "langchain": langchain.FORMAT,
    "pydantic-ai": pydantic_ai.FORMAT,
    "anthropic": anthropic.FORMAT,
    "openai": openai.FORMAT,
}
