"""The process behind both `traceguard` and `python -m traceguard`."""

import gc
import sys

from traceguard.cli import main


def start() -> int:
    # Events hold no cycles, and the collector's passes over them cost more than the checks.
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()  # or Python's last collection, on the way out, adds a tenth to a short run
    return status


if __name__ == "__main__":
    sys.exit(start())
