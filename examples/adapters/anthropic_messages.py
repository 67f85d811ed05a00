"""Prints Anthropic messages as a trace, as `traceguard convert --from anthropic` does."""

import sys

from traceguard.cli.script import run_script, script_parser

if __name__ == "__main__":
    sys.exit(run_script(script_parser(__doc__), "anthropic"))
