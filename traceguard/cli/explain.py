"""`traceguard explain`."""

import argparse
from collections.abc import Iterator

from traceguard.cli import output
from traceguard.cli.arguments import Parser, read_as
from traceguard.cli.inputs import note_on, refusing
from traceguard.cli.policy import load_index
from traceguard.compiler.expressions import parse_path
from traceguard.compiler.tree import Problem
from traceguard.core.redaction import Redactor, mask_path
from traceguard.core.values import KeyPath
from traceguard.core.violation import Violation
from traceguard.engine.evaluation import evaluate
from traceguard.engine.index import Index
from traceguard.inputs import file_of, runs_in
from traceguard.report import text
from traceguard.report.document import explained, masked_entry
from traceguard.report.json import dump
from traceguard.trace.runs import run_label
from traceguard.trace.stream import EventStream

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
    parser.add_log_options()
    parser.add_rule_modes()


def run(options: argparse.Namespace) -> int:
    index, redactor = load_index(options.policy, options), Redactor(options.redact_path)
    found = list(_violations(index, options))
    wants_events = options.json or options.save is not None
    objects = [
        ({"path": mask_path(label)} if label else {}) | explained(violation, redactor)
        for label, violation in found
        if wants_events
    ]
    if options.save is not None:
        names = (f"v{n:03}-{v.code}-line{v.line}.json" for n, (_, v) in enumerate(found, 1))
        output.write_files(options.save, dict(zip(names, map(dump, objects), strict=True)))
    if options.json:
        output.write_stdout(dump(objects))
    else:
        entries = ((label, masked_entry(violation, redactor)) for label, violation in found)
        output.write_stdout(text.render_slices(entries, output.use_colour()))
    return output.FOUND if any(not v.advisory for _, v in found) else output.CLEAN


def _violations(index: Index, options: argparse.Namespace) -> Iterator[tuple[str, Violation]]:
    """Each with its run's label, which is empty unless the file holds several."""
    for each in runs_in(options.trace, read_as(options)):
        stream = EventStream(each, options.strict, payloads=True)
        with refusing(label := run_label(file_of(options.trace), each.number)):
            violations = evaluate(index, stream)
        note_on(label, stream.notes())
        yield from ((label if each.number else "", violation) for violation in violations)


def _path(argument: str) -> KeyPath:
    try:
        return parse_path(argument).keys
    except Problem as problem:
        hint = "join keys with dots; a list on the way is entered by itself"
        raise argparse.ArgumentTypeError(f"{problem.message}; {hint}") from None
