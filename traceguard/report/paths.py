"""File paths as code hosts want them."""

import os
from pathlib import Path


def repo_relative(path: str) -> Path:
    """Relative to the working directory where the file lies below it, else absolute."""
    absolute, here = Path(os.path.abspath(path)), Path.cwd()
    return absolute.relative_to(here) if absolute.is_relative_to(here) else absolute
