"""The `epident` command: a thin shell over the Python functions of the same names.

A command is a module with `QUESTION`, `add_options(parser)` and `run(options)`, which returns the
verb's result. It imports nothing heavy until it runs, so that `--help` is instant.
"""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Sequence

from epident.cli import check, compare, demo, design, fit, forecast, information, simulate, validate
from epident.cli.options import build_parser
from epident.model.errors import InputError

COMMANDS = (demo, check, simulate, fit, compare, forecast, information, design, validate)

BAD_INPUT, UNCONVERGED, INTERRUPTED = 2, 3, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    # Our matrices are small, and the cores are for the chains. This must precede NumPy's import.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    gc.set_threshold(100_000)  # the imports make many lasting objects, and no garbage
    atexit.register(gc.freeze)  # nor is it worth going through them on the way out
    logging.basicConfig(format="%(message)s")
    try:
        options = build_parser(COMMANDS).parse_args(arguments)
        result = options.run(options)
    except InputError as error:
        print(f"epident: {error}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("epident: out of memory. Use fewer --jobs, or a smaller study.", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("epident: stopped. Earlier results are untouched.", file=sys.stderr)
        return INTERRUPTED
    print(result)
    if options.out is not None:
        print(f"\nThe results are in {options.out}. Open {options.out / 'report.html'} first.")
    return 0 if result.converged else UNCONVERGED
