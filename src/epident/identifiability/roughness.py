"""When the expected information is a poor guide to one study."""

import numpy as np
from numpy.typing import ArrayLike

from epident.kernels.arrays import Floats

ROUGH_SE = 0.35  # past this, an estimate's distribution is seldom near normal
FIZZLED = 0.1  # of the cohort infected

_FEW_CASES = 10


def fizzled_share(cases: ArrayLike, people: int) -> float:
    """Of the outbreaks with these numbers of cases."""
    return float(np.mean(np.asarray(cases) < FIZZLED * people))


def are_erratic(cases: Floats) -> bool:
    """Whether the mean information owes much to outbreaks larger than many studies see."""
    return bool(np.quantile(cases, 0.25) < max(_FEW_CASES, cases.mean() / 2))
