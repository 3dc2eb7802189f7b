"""Whole commands as a user runs them: start-up, reading, the work and the report.

This loads nothing heavy, since a child's peak memory starts from its parent's.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

CASES = Path(__file__).parents[1] / "tests" / "cases"
UNCONVERGED = 3


def timed(work, *arguments, environment=None):
    """One row. The peak memory is that of the largest process, if the command starts several."""
    command = [sys.executable, "-m", "epident", *map(str, arguments)]
    began = time.perf_counter()
    child = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, env=os.environ | (environment or {})
    )
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, UNCONVERGED):
        raise subprocess.CalledProcessError(child.returncode, command)
    return {
        "work": work,
        "seconds": time.perf_counter() - began,
        "CPU seconds": used.ru_utime + used.ru_stime,
        "peak MB": used.ru_maxrss // 1024,
        "converged": child.returncode == 0,
    }


def _tiny_fit(out):
    return "fit", CASES / "exact" / "free.toml", "--seed", 1, "--out", out


def start_up():
    """The middle one of five runs, so that a first compilation does not count."""
    runs = (
        [timed("epident --help", "--help") for _ in range(5)],
        [timed("epident fit, three people", *_tiny_fit(f"tiny-{k}")) for k in range(5)],
    )
    return [sorted(rows, key=lambda row: row["seconds"])[2] for rows in runs]


def compilation():
    empty = {"NUMBA_CACHE_DIR": os.path.abspath("empty-cache")}
    return [timed("epident fit, three people, compiling", *_tiny_fit("cold"), environment=empty)]
