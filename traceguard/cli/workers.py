"""Running one function over many files: in order, on several processes if asked, with progress."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_PROGRESS_AFTER_SECONDS = 1.0
_MOST_ON_WINDOWS = 61
_work: Callable[[Any], Any]
"""In a worker process, the function to run: it is sent once, not with each file."""


def map_files(work: Callable[[T], R], items: Sequence[T], jobs: int) -> list[R]:
    """`work` must be picklable, and `jobs` 1 if an item is standard input."""
    parallel = jobs > 1 and len(items) > 1
    results = _in_processes(work, items, jobs) if parallel else map(work, items)
    if len(items) > 1 and sys.stderr is not None and sys.stderr.isatty():
        return _with_progress(results, len(items))
    return list(results)


def _with_progress(results: Iterator[R], total: int) -> list[R]:
    started, done = time.monotonic(), []
    for result in results:
        done.append(result)
        if time.monotonic() - started > _PROGRESS_AFTER_SECONDS:
            from tqdm import tqdm  # only now: short work never pays for the import

            done += tqdm(results, initial=len(done), total=total, unit="trace", leave=False)
    return done


def _in_processes(work: Callable[[T], R], items: Sequence[T], jobs: int) -> Iterator[R]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    jobs = min(jobs, len(items), _MOST_ON_WINDOWS if sys.platform == "win32" else jobs)
    size = max(1, min(64, len(items) // (jobs * 8)))
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=(work,)) as pool:
        try:
            # Not pool.map: it cancels futures on the way out, which races with the kill below.
            batches = [pool.submit(_run, items[n : n + size]) for n in range(0, len(items), size)]
            for batch in batches:
                yield from batch.result()
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _start_worker(work: Callable[[Any], Any]) -> None:
    import threading

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """However the parent dies: a worker left behind holds stdout open, and a pipeline hangs."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(items: Sequence[Any]) -> list[Any]:
    return [_work(item) for item in items]
