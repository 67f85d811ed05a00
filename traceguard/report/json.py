"""The JSON report, and the way every command writes JSON."""

import json
from collections.abc import Sequence

from traceguard.core.values import Json
from traceguard.report.document import MaskedViolation, TraceReport


def dump(value: Json, indent: int | None = 2) -> str:
    """Strict, ASCII-only JSON. A CI runner obeys `##[` even inside a string, so that is escaped."""
    return json.dumps(value, indent=indent, allow_nan=False).replace("##[", r"##\u005b") + "\n"


def with_path(path: str, entry: MaskedViolation) -> dict[str, Json]:
    return {"path": path, **entry.as_json()}


def render(reports: Sequence[TraceReport]) -> str:
    reports = [report.with_error_as_entry() for report in reports]
    return dump([with_path(report.label, entry) for report in reports for entry in report.entries])
