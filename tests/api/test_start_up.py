"""What a fresh process loads, and that it never compiles without saying so."""

import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
TINY, PLAN = CASES / "exact/free.toml", CASES / "exact/plan.toml"
ANNOUNCEMENT = "Compiling for this computer"

# The cache is hidden, and the process ends at the point where it would compile.
UNCACHED = """
import os, epident
from numba.core import caching, dispatcher
caching.FunctionCache.load_overload = lambda *_: None
dispatcher._FunctionCompiler.compile = lambda *_: os._exit(0)
{}
os._exit(1)
"""


def run(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("call", "count"),
    [
        (f"epident.simulate({str(PLAN)!r}, progress=False)", 1),
        (f"epident.expected_information({str(PLAN)!r})", 1),
        (f"epident.forecast({str(CASES / 'stored_in_format_1/bayes')!r}, until=50)", 1),
        (
            "import numba, epident.api.progress as progress\n"
            "progress.announce_compilation(), numba.njit(lambda: 1)()",
            0,
        ),
    ],
    ids=["a run", "complete data", "a stored fit", "someone else's"],
)
def test_our_compilations_are_announced(call, count):
    assert run(UNCACHED.format(call)).stderr.count(ANNOUNCEMENT) == count


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        (["check"], {"numba", "h5py"}),
        (["fit", "--ess=20"], {"networkx", "rich", "scipy.optimize", "scipy.stats", "xarray"}),
    ],
    ids=["check", "fit"],
)
def test_a_command_loads_only_what_it_needs(command, unneeded, tmp_path):
    code = "import sys, epident.cli; assert epident.cli.main() == 0; print(*sys.modules)"
    loaded = run(code, *command, TINY, "--seed=1", "--out", tmp_path).stdout.splitlines()[-1]
    assert "pandas" in loaded.split()
    assert not unneeded & set(loaded.split())
