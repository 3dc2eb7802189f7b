"""Time epident, through Python and through the command, with the peak memory of each piece.

    python benchmarks/run.py                  # everything, which takes a few hours
    python benchmarks/run.py small            # every feature on a small input; or `large`
    python benchmarks/run.py high fit_large   # some pieces

`simulation` needs EoN, the peer that it is compared with: install the extra `benchmarks`.
"""

import argparse
import contextlib
import importlib
import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import features

SIZES = ("small", "large")

# By name: its steps, each of which is a module, its function, and the arguments.
FEATURES = {
    f"{feature}_{size}": [
        ("features", way, {"feature": feature, "size": size})
        for way in ("through_python", "through_the_command")
        if way == "through_python" or feature in features.VERBS
    ]
    for size in SIZES
    for feature in (*features.VERBS, *features.FUNCTIONS)
}
TARGETS = {
    "high": ("sampling", "run", {"case": "high"}),
    "moderate": ("sampling", "run", {"case": "moderate"}),
    "sparse": ("sampling", "run", {"case": "sparse"}),
    "high_mle": ("sampling", "maximum_likelihood", {"case": "high"}),
    "static_sir": ("sampling", "run", {"case": "static_sir"}),
    "hidden_network": ("sampling", "run", {"case": "hidden_network"}),
    "high_baseline": ("sampling", "run", {"case": "high", "baseline": True}),
    "moderate_baseline": ("sampling", "run", {"case": "moderate", "baseline": True}),
    "sparse_baseline": ("sampling", "run", {"case": "sparse", "baseline": True, "limit": 600}),
    **{
        f"{kind}_{work}_{people}": ("scale", work, {"kind": kind, "people": people})
        for kind, work, sizes in (
            ("survey", "sweeps", (100, 1000, 10_000)),
            ("survey", "fit", (1000,)),
            ("survey", "memory", (10_000,)),
            ("known", "sweeps", (1000, 10_000, 100_000)),
            ("known", "fit", (1000, 10_000, 100_000)),
            ("seldom_tested", "fit", (1000,)),
        )
        for people in sizes
    },
    "simulation": ("simulation", "run", {}),
    "high_information": ("information", "run", {}),
    "start_up": ("commands", "start_up", {}),
    "compilation": ("commands", "compilation", {}),
}
PIECES = FEATURES | {name: [step] for name, step in TARGETS.items()}
GROUPS = {size: [name for name in FEATURES if name.endswith(size)] for size in SIZES}


def measure(module, function, arguments):
    rows = getattr(importlib.import_module(module), function)(**arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return [row | {"peak MB": row.get("peak MB", peak)} for row in rows]


def run_step(step):
    """In a process of its own, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        for row in fresh.submit(measure, *step).result():
            shown = {k: f"{v:.3g}" if isinstance(v, float) else v for k, v in row.items()}
            print("; ".join(f"{key}: {value}" for key, value in shown.items()), flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pieces", nargs="*", metavar="PIECE", help=", ".join([*GROUPS, *PIECES]))
    asked = parser.parse_args().pieces or PIECES
    pieces = dict.fromkeys(piece for name in asked for piece in GROUPS.get(name, [name]))
    if unknown := pieces.keys() - PIECES.keys():
        parser.error(f"no such piece: {', '.join(sorted(unknown))}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    # An installed package has its bytecode. Without it, every start takes two seconds longer.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in pieces:
            for step in PIECES[name]:
                run_step(step)


if __name__ == "__main__":
    main()
