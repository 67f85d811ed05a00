"""Prints OpenTelemetry spans as a trace, as `traceguard convert --from otel` does."""

import argparse
import sys
from typing import Any

from traceguard.cli.script import run_script, script_parser

Events = list[dict[str, Any]]


def choose(runs: list[Events], options: argparse.Namespace) -> Events:
    if options.trace_id is not None:
        runs = [run for run in runs if options.trace_id in run[0]["metadata"]["trace_ids"]]
    if not runs:
        raise ValueError("no agent's run has that trace id")
    if len(runs) > 1:
        ids = ", ".join(sorted(repr(run[0]["run_id"]) for run in runs))
        raise ValueError(f"choose one run with --trace-id: {ids}")
    if not options.names_only and any("arguments" in e.get("unrecorded", ()) for e in runs[0]):
        raise ValueError("a call has no arguments; turn on content capture, or pass --names-only")
    return runs[0]


if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument("--trace-id", help="the run to take, if the export holds several")
    parser.add_argument("--names-only", action="store_true", help="accept calls without arguments")
    sys.exit(run_script(parser, "otel", choose))
