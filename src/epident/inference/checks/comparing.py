"""Setting a feature of the data against the same feature of data drawn from the fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from epident.kernels.arrays import Floats

FEWEST_ITEMS = 10  # a feature of fewer cases or answers than this is not checked
FEWEST_REPLICATES = 12


@dataclass(frozen=True)
class Feature:
    """What is measured, and what it means to find too much or too little of it."""

    name: str
    meaning: str
    too_high: str
    too_low: str | None  # None for a distance from the model, which cannot be too small
    advice: str
    is_share: bool = False


@dataclass(frozen=True)
class Check:
    subject: str  # the name of a route or a channel, or a part of the disease
    feature: Feature
    reference: str  # what the replicates kept of the fit
    observed: float
    expected: float
    lower: float  # of the middle 95% of the replicates
    upper: float
    p_value: float  # for this check on its own


def compare(
    subject: str,
    feature: Feature,
    reference: str,
    readings: tuple[ArrayLike, ArrayLike],
    step: float = 0.0,
) -> list[Check]:
    """One check of (observed, replicated) readings, or none if too few of them exist.

    A feature of latent paths has a reading for each snapshot. Under the right model each has the
    law of a replicate, so their mean strays no further than one does. The tail is Student's, scaled
    by the replicates' spread on the side in question, since many features are skewed. For a count,
    `step` is what one more would add, and the spread is taken to be at least that.
    """
    observed, replicated = (np.atleast_1d(np.asarray(one, dtype=float)) for one in readings)
    replicated = replicated[np.isfinite(replicated)]
    if np.isfinite(observed).mean() < 0.5 or len(replicated) < FEWEST_REPLICATES:
        return []
    seen, expected = float(np.nanmean(observed)), float(replicated.mean())
    gaps = np.sign(seen - expected) * (replicated - expected)
    one_sided = np.sqrt(2 * np.mean(np.maximum(gaps, 0) ** 2))
    spread = max(one_sided, replicated.std(ddof=1), step, 1e-9) * np.sqrt(1 + 1 / len(gaps))
    above = float(special.stdtr(len(gaps) - 1, (expected - seen) / spread))
    below = float(special.stdtr(len(gaps) - 1, (seen - expected) / spread))
    p_value = 2 * min(above, below) if feature.too_low else above
    lower, upper = np.quantile(replicated, [0.025, 0.975]).tolist()
    return [Check(subject, feature, reference, seen, expected, lower, upper, p_value)]


def compare_each(
    subject: str, features: Sequence[Feature], reference: str, readings: tuple[Floats, Floats]
) -> list[Check]:
    """For readings with the features along their last axis."""
    observed, replicated = readings
    return [
        check
        for k, feature in enumerate(features)
        for check in compare(subject, feature, reference, (observed[..., k], replicated[:, k]))
    ]


def strays(observed: Floats, replicated: Floats, step: ArrayLike) -> tuple[Floats, Floats]:
    """How far each row lies from the replicates' mean, as a root mean square of standard scores.

    A replicate is judged against the others alone, as the data are. `step` is as in `compare`.
    """
    count, floor = len(replicated), np.square(step) / 4
    centre, variance = replicated.mean(axis=0), replicated.var(axis=0)
    gaps = (replicated - centre) * count / (count - 1)
    others = np.maximum(variance * count / (count - 1) - gaps**2 / count, 0)
    return (
        np.sqrt(np.mean((observed - centre) ** 2 / (variance + floor), axis=1)),
        np.sqrt(np.mean(gaps**2 / (others + floor), axis=1)),
    )


def is_like(size: float, observed: float) -> bool:
    """An outbreak of quite another size says nothing of the patterns within this one."""
    return bool(observed / 2 <= size <= 2 * observed)


def ratio(top: float, bottom: float) -> float:
    return float(top / bottom) if bottom > 0 else np.nan
