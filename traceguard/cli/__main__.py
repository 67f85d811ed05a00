"""`python -m traceguard.cli`."""

import sys

from traceguard.cli import main

if __name__ == "__main__":
    sys.exit(main())
