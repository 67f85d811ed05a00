"""GitHub Actions workflow commands, which annotate the lines of a pull request."""

from collections.abc import Iterator, Sequence

from traceguard.core.redaction import escape
from traceguard.report.document import TraceReport
from traceguard.report.paths import repo_relative


def render(reports: Sequence[TraceReport]) -> str:
    return "".join(line for report in reports for line in _commands(report))


def _commands(report: TraceReport) -> Iterator[str]:
    run = f"{escape(report.label)}: " if report.run else ""
    if report.error:
        yield command("error", report.path, run + report.error, line=1, title="unreadable trace")
    for entry in report.entries:
        level = "warning" if entry.advisory else "error"
        text = run + "\n".join(entry.lines())
        yield command(level, report.path, text, line=max(1, entry.line), title=entry.code)


def command(level: str, path: str, message: str, **properties: object) -> str:
    named = {"file": escape(repo_relative(path)), **properties}
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in named.items())
    return f"::{level} {listed}::{_data(message)}\n"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
