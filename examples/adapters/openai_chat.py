"""Prints OpenAI chat messages as a trace, as `traceguard convert --from openai` does."""

import sys

from traceguard.cli.script import run_script, script_parser

if __name__ == "__main__":
    parser = script_parser(__doc__)
    parser.add_argument(
        "--error-prefix",
        action="append",
        default=[],
        help="a tool's output that starts so is a failure; the log has no flag for one",
    )
    sys.exit(run_script(parser, "openai"))
