"""Timing whole processes, in turn, so that a busy machine slows both sides of a ratio."""

import statistics
import subprocess
import sys
from typing import NamedTuple

LONGEST_SECONDS = 120

# A child's peak memory starts from its parent's, so a small process of its own starts each one.
_WATCHER = f"""
import os, signal, sys, time
started = time.perf_counter()
if not (child := os.fork()):
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    signal.alarm({LONGEST_SECONDS})
    os.execvp(sys.argv[1], sys.argv[1:])
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - started, usage.ru_maxrss, os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    time: float
    memory: float


class WrongExit(Exception):
    """A command that did not do its work has no meaningful time."""


def measure(command, exits=(0,)):
    watcher = [sys.executable, "-S", "-c", _WATCHER, *map(str, command)]
    seconds, memory, code = subprocess.check_output(watcher).split()
    if int(code) not in exits:
        overdue = float(seconds) >= LONGEST_SECONDS
        raise WrongExit(f"stopped after {LONGEST_SECONDS} s" if overdue else f"exit {int(code)}")
    return Cost(float(seconds), float(memory))


def ratio(command, baseline, rounds, exits=(0,), baseline_exits=(0,)):
    pairs = [(measure(command, exits), measure(baseline, baseline_exits)) for _ in range(rounds)]
    return Cost(*(statistics.median(a[n] / b[n] for a, b in pairs) for n in range(2)))
