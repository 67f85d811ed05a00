"""`traceguard explain`."""

import argparse

from traceguard.cli import output
from traceguard.cli.arguments import Parser
from traceguard.cli.inputs import note_on, trace_or_refusal
from traceguard.cli.policy import load_index
from traceguard.compiler.expressions import parse_path
from traceguard.compiler.tree import Problem
from traceguard.core.redaction import Redactor
from traceguard.core.values import Path
from traceguard.engine.evaluation import evaluate
from traceguard.report import text
from traceguard.report.document import explained, masked_entry
from traceguard.report.json import dump
from traceguard.trace.reading import Reading

EXAMPLE = "traceguard explain run.jsonl policy.yaml --json --redact-path arguments.ssn"


def add_arguments(parser: Parser) -> None:
    parser.add_argument("trace", metavar="TRACE", help="one file, or - for standard input")
    parser.add_argument("policy", metavar="POLICY")
    parser.add_argument("--json", action="store_true", help="print the events in full, masked")
    parser.add_argument("--save", metavar="DIR", help="also write each violation to a file in DIR")
    parser.add_argument(
        "--redact-path",
        action="append",
        default=[],
        type=_path,
        metavar="PATH",
        help="also mask the value at this path from the event's root; repeatable",
    )
    parser.add_rule_modes()


def run(options: argparse.Namespace) -> int:
    index, redactor = load_index(options.policy, options), Redactor(options.redact_path)
    with trace_or_refusal(options.trace) as rows:
        reading = Reading(rows, options.strict, payloads=True)
        violations = evaluate(index, reading)
    note_on(options.trace, reading.note())
    wants_events = options.json or options.save is not None
    objects = [explained(violation, redactor) for violation in violations if wants_events]
    if options.save is not None:
        names = (f"v{n:03}-{v.code}-line{v.line}.json" for n, v in enumerate(violations, 1))
        output.write_files(options.save, dict(zip(names, map(dump, objects), strict=True)))
    entries = (masked_entry(violation, redactor) for violation in violations)
    shown = dump(objects) if options.json else text.render_slices(entries, output.use_colour())
    output.write_stdout(shown)
    return output.FOUND if any(not v.advisory for v in violations) else output.CLEAN


def _path(argument: str) -> Path:
    try:
        return parse_path(argument).keys
    except Problem as problem:
        hint = "join keys with dots; a list on the way is entered by itself"
        raise argparse.ArgumentTypeError(f"{problem.message}; {hint}") from None
