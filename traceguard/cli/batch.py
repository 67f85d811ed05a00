"""What `check` and `policy` share: judge many traces, then write one report."""

import argparse
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib import import_module

from traceguard.cli import output
from traceguard.cli.arguments import Parser
from traceguard.cli.inputs import jobs_for, note_on, refuse_second_stdin
from traceguard.cli.workers import map_files
from traceguard.core.redaction import mask_text
from traceguard.core.violation import Violation
from traceguard.report import text
from traceguard.report.document import TraceReport, masked_entry
from traceguard.trace.files import failure_reason, open_argument, trace_files
from traceguard.trace.lines import Row
from traceguard.trace.reading import UnusableTraceError

Judge = Callable[[Iterable[Row]], tuple[list[Violation], str | None]]
"""Gives a trace's violations, and a note for stderr."""


def add_report_arguments(parser: Parser) -> None:
    parser.add_format(("text", "json", "junit", "sarif", "github"))
    parser.add_output()
    parser.add_jobs()


def judge_traces(judge: Judge, arguments: Sequence[str], options: argparse.Namespace) -> int:
    refuse_second_stdin(arguments)
    paths, reports = [], []
    for argument in arguments:
        try:
            paths += trace_files(argument)
        except OSError as error:
            reports.append(TraceReport(mask_text(error.filename), error=failure_reason(error)))
    output.protect_inputs(options.output, paths)
    reports += map_files(partial(_judge_file, judge), paths, jobs_for(paths, options.jobs))
    for report in reports:
        note_on(report.path, report.error or report.note)
    # With no trace read, an empty report would look like a pass.
    if not all(report.error for report in reports):
        many = len(arguments) > 1 or os.path.isdir(arguments[0])
        output.emit(_render(reports, options, many), options.output)
    if any(report.error for report in reports):
        return output.ERROR
    return output.FOUND if any(report.failed for report in reports) else output.CLEAN


def _judge_file(judge: Judge, path: str) -> TraceReport:
    try:
        with open_argument(path) as rows:
            violations, note = judge(rows)
    except (OSError, UnusableTraceError) as error:
        return TraceReport(mask_text(path), error=failure_reason(error))
    return TraceReport(mask_text(path), tuple(map(masked_entry, violations)), note=note)


def _render(reports: list[TraceReport], options: argparse.Namespace, many: bool) -> str:
    if options.format == "text":
        return text.render(reports, many, output.use_colour(options.output))
    document: str = import_module(f"traceguard.report.{options.format}").render(reports)
    return document
