"""The pytest plugin: `assert_trace`, and a test for each trace under `traceguard_traces`.

pytest imports this in every project that has TraceGuard installed, so the rest loads on use.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from traceguard.library import Policy, PolicySource
    from traceguard.trace.reading import Trace

__all__ = ["assert_trace"]
_OPTION = "traceguard_traces"


class _TraceFailure(AssertionError, pytest.fail.Exception):  # type: ignore[name-defined,misc]
    """An assertion that pytest shows without a traceback, whose arguments would be unmasked."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.msg, self.pytrace = message, False


def assert_trace(trace: "Trace", policy: "Policy | PolicySource | None" = None) -> None:
    """Fails the test on any structural or blocking policy violation. A `str` policy is a path."""
    __tracebackhide__ = True
    if lines := _failures(trace, policy):
        raise _TraceFailure("\n".join(lines))


def _failures(trace: "Trace", policy: "Policy | PolicySource | None") -> list[str]:
    __tracebackhide__ = True
    from traceguard.engine.evaluation import Evaluation
    from traceguard.library import Policy, check_trace, compile_policy
    from traceguard.trace.reading import Reading, open_trace

    if policy is None:
        return list(map(str, check_trace(trace)))
    if not isinstance(policy, Policy):
        policy = compile_policy(Path(policy) if isinstance(policy, str) else policy)
    with open_trace(trace) as rows:
        reading = Reading(rows, strict=True)
        evaluation = Evaluation(policy._index).run(reading)
    violations = evaluation.violations(reading)
    if any(not violation.advisory for violation in violations):
        return list(map(str, violations))
    return [reason] if (reason := reading.why_unusable()) else []


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(_OPTION, "directory whose .jsonl traces become tests", default="tests/traces")


def pytest_configure(config: pytest.Config) -> None:
    """`testpaths` must not hide the traces; paths on the command line may."""
    traces = _directory(config)
    if config.args_source is pytest.Config.ArgsSource.TESTPATHS and traces and traces.is_dir():
        roots = (Path(os.path.abspath(config.rootpath / root)) for root in config.args)
        if not any(traces.is_relative_to(root) for root in roots):
            config.args.append(str(traces))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    traces = _directory(parent.config) if file_path.suffix == ".jsonl" else None
    if traces and file_path.is_relative_to(traces):
        return _TraceFile.from_parent(parent, path=file_path)
    return None


def _directory(config: pytest.Config) -> Path | None:
    setting = config.getini(_OPTION)
    return Path(os.path.abspath(config.rootpath / setting)) if setting else None


class _TraceFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield _TraceItem.from_parent(self, name="traceguard")


class _TraceItem(pytest.Item):
    def runtest(self) -> None:
        beside = [self.path.with_suffix(suffix) for suffix in (".yaml", ".yml")]
        policies = [path for path in beside if os.path.lexists(path)]
        for policy in policies:
            assert_trace(self.path, policy)
        if not policies:
            assert_trace(self.path)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, (_TraceFailure, OSError, ValueError)):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"trace {self.path.name}"
