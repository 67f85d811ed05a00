"""Finding a suite's traces. Unlike `glob`, this lists each folder once and hides no error."""

import fnmatch
import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from traceguard.trace.files import has_suffix, passed_over

_WILDCARD = re.compile(r"[*?[]")


class Found(NamedTuple):
    paths: list[str]
    """With each missing file and unreadable folder, so that it becomes an invalid attempt."""
    notes: list[str]


class _Listing:
    def __init__(self, folder: str) -> None:
        with os.scandir(folder or os.curdir) as entries:
            is_folder = {entry.name: _is_folder(entry) for entry in entries}
        self.names = sorted(is_folder)
        self.folders = {name for name in self.names if is_folder[name]}

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted(name[::-1] for name in self.names)

    def matching(self, pattern: str) -> list[str]:
        names = fnmatch.filter(self._candidates(pattern), pattern)
        return names if pattern.startswith(".") else [n for n in names if not n.startswith(".")]

    def _candidates(self, pattern: str) -> list[str]:
        """By the pattern's fixed start or end, or every case would try every other's files."""
        if os.path.normcase("A") != "A":
            return self.names
        fixed = re.split(r"[*?[\]]", pattern)
        by_start = _starting(self.names, fixed[0])
        by_end = _starting(self._backwards, fixed[-1][::-1])
        if len(by_start) <= len(by_end):
            return [self.names[n] for n in by_start]
        return [self._backwards[n][::-1] for n in by_end]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that cannot be followed may lead to one
        return True


def _starting(names: list[str], start: str) -> range:
    return range(bisect_left(names, start), bisect_left(names, start + "\U0010ffff"))


class Finder:
    """Patterns mean what they do to `glob.glob(recursive=True)`, relative to `root`."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._listings: dict[str, _Listing] = {}
        self._trees: dict[tuple[str, bool], list[str]] = {}
        self._unreadable: list[str] = []

    def find(self, pattern: str, suffixes: tuple[str, ...]) -> Found:
        self._unreadable = []
        named = os.path.join(self._root, "./-" if pattern == "-" else pattern)
        # A file's own name may hold [ or *, so it is tried as it stands first.
        outright = os.path.lexists(named) or not _WILDCARD.search(pattern)
        found = Found([], [])
        for path in [named] if outright else sorted(self._matches(pattern)):
            if os.path.isdir(path):
                files = sorted(self._files_below(path))
                found.paths.extend(file for file in files if has_suffix(file, suffixes))
                found.notes.extend(passed_over(path, files, suffixes))
            else:
                found.paths.append("./-" if path == "-" else path)
        found.paths.extend(sorted(self._unreadable))
        return found

    def _matches(self, pattern: str) -> Iterator[str]:
        head, last = os.path.split(pattern)
        for folder in self._folders(head):
            yield from self._matches_in(folder, last)

    def _folders(self, pattern: str) -> list[str]:
        head, last = os.path.split(pattern)
        if head == pattern or not _WILDCARD.search(pattern):
            return [os.path.join(self._root, pattern)]
        if last == "**":
            return [each for top in self._folders(head) for each in self._tree(top, hidden=False)]
        return [path for path in self._matches(pattern) if not os.path.isfile(path)]

    def _matches_in(self, folder: str, pattern: str) -> Iterator[str]:
        is_root = folder == os.path.join(self._root, "")  # which no wildcard matches
        if pattern == "**":
            for each in self._tree(folder, hidden=False):
                yield from self._matches_in(each, "*")
            if not is_root and self._listing(folder):
                yield os.path.join(folder, "")
        elif not _WILDCARD.search(pattern):
            if (pattern or not is_root) and self._exists(folder, pattern):
                yield os.path.join(folder, pattern)
        elif listing := self._listing(folder):
            yield from (os.path.join(folder, name) for name in listing.matching(pattern))

    def _exists(self, folder: str, name: str) -> bool:
        try:
            os.lstat(os.path.join(folder, name))
        except OSError as error:
            self._note(folder, error)
            return False
        return True

    def _files_below(self, top: str) -> Iterator[str]:
        for folder in self._tree(top, hidden=True):
            if listing := self._listing(folder):
                files = (name for name in listing.names if name not in listing.folders)
                yield from (os.path.join(folder, name) for name in files)

    def _tree(self, top: str, hidden: bool) -> list[str]:
        if (top, hidden) not in self._trees:
            self._trees[top, hidden] = list(self._descend(top, hidden, ()))
        return self._trees[top, hidden]

    def _descend(self, folder: str, hidden: bool, above: tuple[str, ...]) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in above:
            return
        yield folder
        listing = self._listing(folder)
        for name in listing.folders if listing else ():
            if hidden or not name.startswith("."):
                yield from self._descend(os.path.join(folder, name), hidden, (*above, real))

    def _listing(self, folder: str) -> _Listing | None:
        key = os.path.join(folder, "")
        if key not in self._listings:
            try:
                self._listings[key] = _Listing(folder)
            except OSError as error:
                self._note(folder, error)
        return self._listings.get(key)

    def _note(self, folder: str, error: OSError) -> None:
        if not isinstance(error, (FileNotFoundError, NotADirectoryError)):
            self._unreadable.append(folder or os.curdir)
