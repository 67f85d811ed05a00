"""The folder `SESSION/` beside `SESSION.jsonl`, where sub-agents keep their own transcripts."""

import os
from collections.abc import Iterator
from contextlib import suppress

from traceguard.adapters.claude_code.records import is_transcript_record
from traceguard.adapters.documents import LogError
from traceguard.adapters.log import Log
from traceguard.adapters.references import cannot_read, resolve, why_not_found
from traceguard.trace.files import TRACE_SUFFIXES, has_suffix, is_within

_SUBAGENTS = "subagents"


class Folder:
    """Its files go by references, which are relative to the log."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self.transcripts: list[str] = []
        self.others: list[str] = []
        self.faults: list[str] = []
        """Why some part of it could not be listed."""
        self._by_link: dict[str, list[str]] = {}
        name = os.path.basename(log.path or "").removesuffix(".gz")
        self._name, suffix = os.path.splitext(name)
        if log.path and suffix and self._name.strip("."):
            self._list(os.path.dirname(log.path))

    def files_of(self, link: str) -> list[str]:
        return self._by_link.get(link, [])

    def why_none(self, link: str) -> str:
        reference = os.path.join(self._name, _SUBAGENTS, link)
        cause = why_not_found(self._log, reference)
        return cannot_read(link, "it holds no transcript" if "not a file" in cause else cause)

    def _list(self, parent: str) -> None:
        waiting = [self._name] if os.path.isdir(os.path.join(parent, self._name)) else []
        listed = set()
        while waiting:
            reference = waiting.pop()
            path = os.path.join(parent, reference)
            if not os.path.isdir(path):
                self._add(reference)
            elif not is_within(path, parent):
                self.faults.append(cannot_read(reference, why_not_found(self._log, reference)))
            elif (real := os.path.realpath(path)) not in listed:
                listed.add(real)
                try:
                    names = sorted(os.listdir(path), reverse=True)
                except OSError as error:
                    self.faults.append(cannot_read(reference, error))
                else:
                    waiting += (os.path.join(reference, name) for name in names)

    def _add(self, reference: str) -> None:
        _, *folders, name = reference.removesuffix(".gz").split(os.sep)
        is_lines = has_suffix(name, TRACE_SUFFIXES) and name != "journal.jsonl"
        if folders[:1] != [_SUBAGENTS] or not is_lines:
            self.others.append(reference)
            return
        self.transcripts.append(reference)
        self._by_link.setdefault(name, []).append(reference)
        if folders[1:2] == ["workflows"] and len(folders) > 2:
            self._by_link.setdefault(workflow_link(folders[2]), []).append(reference)


def agent_link(agent_id: str) -> str:
    """A link is what a result names: a file or a folder in `subagents/`."""
    return f"agent-{agent_id}.jsonl"


def workflow_link(run_id: str) -> str:
    return f"workflows/{run_id}"


def is_summary(reference: str) -> bool:
    return os.path.basename(reference).startswith("agent-acompact-")


def session_files(log: Log) -> Iterator[str]:
    """The transcripts that are read with the log, and the files that are no agent's log."""
    folder = Folder(log)
    for references, are_read in ((folder.transcripts, True), (folder.others, False)):
        for reference in references:
            path = resolve(log, reference)
            if path and not _needs_judging(log, path, are_read, reference.split(os.sep)[1]):
                yield path


def _needs_judging(log: Log, path: str, is_read: bool, top_folder: str) -> bool:
    from traceguard.adapters.reading import AUTO, read_runs  # which imports every format

    with suppress(OSError, LogError), log.open(path) as part:
        if any(isinstance(value, dict) and is_transcript_record(value) for value in part.head()):
            return not is_read
        if top_folder != "tool-results":  # a tool's output may look like anything
            read_runs(part, AUTO)
            return True
    return False
