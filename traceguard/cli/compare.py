"""`traceguard compare`."""

import argparse

from traceguard.cli import output
from traceguard.cli.arguments import Parser
from traceguard.cli.inputs import note_on, refuse_second_stdin, trace_or_refusal
from traceguard.gate.compare import Run, compare, reduce_run
from traceguard.report.comparison import render_json, render_text

EXAMPLE = "traceguard compare accepted.jsonl candidate.jsonl"


def add_arguments(parser: Parser) -> None:
    parser.add_argument("accepted", metavar="ACCEPTED", help="a trace that you trust")
    parser.add_argument("candidate", metavar="CANDIDATE", help="a trace to hold against it")
    parser.add_format(("text", "json"))


def run(options: argparse.Namespace) -> int:
    refuse_second_stdin([options.accepted, options.candidate])
    comparison = compare(_read(options.accepted), _read(options.candidate))
    output.write_stdout((render_json if options.format == "json" else render_text)(comparison))
    return output.FOUND if comparison.divergence else output.CLEAN


def _read(path: str) -> Run:
    with trace_or_refusal(path) as rows:
        reduced = reduce_run(rows)
    note_on(path, reduced.note)
    return reduced
