"""Lane operations whose machine code depends on the processor."""

import os
import subprocess
import sys

import numba
import numpy as np

from epident.kernels.arrays import LANES
from epident.kernels.lanes import pick, read, read_codes, write


@numba.njit
def _picked(options, codes):
    out = np.empty_like(options)
    for row in range(len(options)):
        write(out, (row, 0), pick(read(options, (row, 0)), read_codes(codes, (row, 0))))
    return out


def test_pick_takes_the_lane_that_the_lowest_bits_name():
    rng = np.random.default_rng(1)
    options = rng.standard_normal((200, LANES))
    codes = rng.integers(256, size=options.shape, dtype=np.uint8)
    assert np.array_equal(_picked(options, codes), np.take_along_axis(options, codes % LANES, 1))


def test_pick_is_the_same_on_a_processor_with_no_extensions():
    subprocess.run(
        [sys.executable, __file__], env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True
    )


if __name__ == "__main__":
    test_pick_takes_the_lane_that_the_lowest_bits_name()
