"""File paths as code hosts want them."""

import os


def repo_relative(path: str) -> str:
    """Relative to the working directory where the file lies below it, else absolute."""
    here = os.path.join(os.getcwd(), "")
    return os.path.normpath(os.path.join(here, path)).removeprefix(here).replace(os.sep, "/")
