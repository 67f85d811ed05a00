"""`traceguard policy`."""

import argparse
from functools import partial

from attrs import evolve

from traceguard.cli.arguments import TRACE_HELP, Parser, UsageError
from traceguard.cli.batch import add_report_arguments, judge_traces
from traceguard.cli.inputs import refuse_trace
from traceguard.cli.output import protect_inputs
from traceguard.compiler.program import compile_file
from traceguard.core.violation import Violation
from traceguard.engine.evaluation import evaluate
from traceguard.engine.index import Index
from traceguard.trace.runs import Run
from traceguard.trace.stream import EventStream

EXAMPLE = "traceguard policy runs/ policy.yaml --strict"


def add_arguments(parser: Parser) -> None:
    parser.usage = (
        "%(prog)s [options] TRACE... POLICY\n       %(prog)s [options] --policy POLICY TRACE..."
    )
    parser.add_argument("files", nargs="+", metavar="TRACE", help=TRACE_HELP)
    parser.add_argument("--policy", metavar="POLICY", help="the policy, if it is not given last")
    add_report_arguments(parser)
    parser.add_rule_modes()


def run(options: argparse.Namespace) -> int:
    *traces, policy = options.files if options.policy is None else [*options.files, options.policy]
    if not traces:
        raise UsageError("both a trace and a policy are needed", "traceguard policy")
    protect_inputs(options.output, [policy])
    return judge_traces(
        partial(_judge, load_index(policy, options), options.strict), traces, options
    )


def load_index(path: str, options: argparse.Namespace) -> Index:
    refuse_trace(path, "a policy")
    program = compile_file(path)
    if options.advisory:
        program = evolve(program, rules=tuple(evolve(r, advisory=True) for r in program.rules))
    return Index(program)


def _judge(index: Index, strict: bool, run: Run) -> tuple[list[Violation], list[str]]:
    stream = EventStream(run, strict)
    return evaluate(index, stream), stream.notes()
