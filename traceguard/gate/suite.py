"""The suite file: which policy holds for which traces, and how often to sample."""

import contextlib
import glob
import os
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from traceguard.compiler.diagnostics import ParseError
from traceguard.compiler.reader import Fields, Reader, load, read_source
from traceguard.compiler.tree import Node, Scalar
from traceguard.core.redaction import shown
from traceguard.core.spelling import did_you_mean
from traceguard.core.values import distinct
from traceguard.report.gate_document import Verdict
from traceguard.trace.files import NoTraceFiles, trace_files

T = TypeVar("T")
_SUITE_KEYS = ("cases", "max_invalid_rate", "require_manifest")
_CASE_KEYS = ("id", "policy", "traces", "min_attempts", "expect", "expect_rules")


class SuiteParseError(ParseError):
    code = "E_SUITE_PARSE"


class Case(NamedTuple):
    id: str
    policy: str
    traces: tuple[str, ...]
    empty_globs: tuple[str, ...] = ()
    min_attempts: int = 1
    expect: Verdict | None = None
    expect_rules: frozenset[str] | None = None


class Suite(NamedTuple):
    cases: tuple[Case, ...]
    max_invalid_rate: float = 0.0
    require_manifest: tuple[str, ...] = ()


def load_suite(path: str) -> Suite:
    def lower(reader: Reader, root: Node) -> Suite:
        return _SuiteReader(reader, os.path.dirname(path)).suite(root)

    return load(read_source(path, SuiteParseError), path, lower, SuiteParseError)


def parse_rate(text: str) -> float | None:
    with contextlib.suppress(ValueError):
        if 0 <= (rate := float(text)) <= 1:
            return rate
    return None


def distinct_files(paths: list[str]) -> tuple[str, ...]:
    """A file named twice, under whatever names, counts once."""
    return tuple(distinct(paths, os.path.realpath))


class _SuiteReader:
    def __init__(self, reader: Reader, directory: str) -> None:
        self._reader, self._directory = reader, directory
        self._ids: set[str] = set()
        self._globbed: dict[str, list[str]] = {}

    def suite(self, root: Node) -> Suite:
        reader = self._reader
        if (fields := reader.fields(root, "a suite", _SUITE_KEYS)) is None:
            return Suite(())
        listed = reader.needed(fields, "cases", "a suite")
        cases = [self._case(item) for item in (reader.items(listed, "'cases'") if listed else ())]
        return Suite(
            tuple(case for case in cases if case),
            _optional(fields, "max_invalid_rate", self._rate, 0.0),
            _optional(fields, "require_manifest", self._strings, ()),
        )

    def _case(self, node: Node) -> Case | None:
        reader = self._reader
        if (fields := reader.fields(node, "a case", _CASE_KEYS)) is None:
            return None
        name, policy, traces = (reader.needed(fields, key, "a case") for key in _CASE_KEYS[:3])
        globs = {
            g.text: self._files(g) for g in (reader.texts(traces, "'traces'") if traces else ())
        }
        expect_rules = _optional(fields, "expect_rules", self._strings, None)
        if expect_rules is not None and "expect" not in fields.keys() | fields.misspelt:
            reader.error(fields["expect_rules"].key, "'expect_rules' needs 'expect'")
        return Case(
            id=self._id(name) if name else "",
            policy=self._policy(policy) if policy else "",
            traces=distinct_files([path for paths in globs.values() for path in paths]),
            empty_globs=tuple(pattern for pattern, paths in globs.items() if not paths),
            min_attempts=_optional(fields, "min_attempts", self._count, 1),
            expect=_optional(fields, "expect", self._verdict, None),
            expect_rules=None if expect_rules is None else frozenset(expect_rules),
        )

    def _id(self, node: Node) -> str:
        if not (name := self._reader.text(node, "'id'")):
            return ""
        if name.text in self._ids:
            self._reader.error(name, f"duplicate case id '{shown(name.text)}'")
        self._ids.add(name.text)
        return name.text

    def _policy(self, node: Node) -> str:
        if not (name := self._reader.text(node, "'policy'")):
            return ""
        path = os.path.join(self._directory, name.text)
        if not os.path.isfile(path):
            hint = "paths are relative to the suite file"
            self._reader.error(name, f"there is no policy file '{shown(path)}'", hint)
        return path

    def _files(self, node: Scalar) -> list[str]:
        if node.text not in self._globbed:
            try:
                self._globbed[node.text] = self._expand(node.text)
            except ValueError:  # NUL, or a lone surrogate
                self._reader.error(node, "this cannot be a file's name")
        return self._globbed.get(node.text, [])

    def _expand(self, pattern: str) -> list[str]:
        if b"\0" in os.fsencode(pattern):
            raise ValueError(pattern)
        # A file's own name may hold [ or *, so it is tried as it stands first.
        literal = os.path.lexists(os.path.join(self._directory, pattern))
        root = self._directory or None
        files = []
        for name in (
            [pattern] if literal else sorted(glob.glob(pattern, root_dir=root, recursive=True))
        ):
            with contextlib.suppress(NoTraceFiles):
                files += trace_files(os.path.join(self._directory, "./-" if name == "-" else name))
        return files

    def _strings(self, node: Node, what: str) -> tuple[str, ...]:
        items = self._reader.items(node, what, may_be_empty=True)
        texts = (self._reader.text(item, f"an entry of {what}") for item in items)
        return tuple(text.text for text in texts if text)

    def _count(self, node: Node, what: str) -> int:
        return self._reader.integer(node, what, 1)

    def _rate(self, node: Node, what: str) -> float:
        rate = parse_rate(node.text) if isinstance(node, Scalar) and node.plain else None
        if rate is None:
            self._reader.error(node, f"{what} must be a number from 0 to 1", "10% is 0.1")
        return rate or 0.0

    def _verdict(self, node: Node, what: str) -> Verdict | None:
        if not (word := self._reader.text(node, what)):
            return None
        if word.text in list(Verdict):
            return Verdict(word.text)
        hint = did_you_mean(word.text, Verdict) or f"expected {', '.join(Verdict)}"
        self._reader.error(word, f"unknown verdict '{shown(word.text)}'", hint)
        return None


def _optional(fields: Fields, key: str, read: Callable[[Node, str], T], default: T) -> T:
    return read(fields[key].value, f"'{key}'") if key in fields else default
