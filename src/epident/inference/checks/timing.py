"""Are transmissions timed as in outbreaks simulated from the fit?"""

import numpy as np

from epident.inference.checks.comparing import (
    FEWEST_ITEMS,
    FEWEST_REPLICATES,
    Check,
    Feature,
    compare,
    compare_each,
    is_like,
    strays,
)
from epident.inference.checks.replicates import NEW_OUTBREAKS, Replicates
from epident.inference.histories import draw_trees
from epident.inference.transmissions import Transmissions, each_loaded
from epident.kernels.arrays import INFECTED, INFECTIOUS, REMOVED, STATES, Floats
from epident.model.history import History
from epident.model.lowering.contacts import lower_contacts

_GAP_BINS = 8
_MOST_PAIRS = 20_000
_SHAPES = (
    "Estimate the shapes of the periods (`latent_shape`, `infectious_shape`) by giving each a "
    "`prior`. If the course has no latent period, try SEIR."
)
_GAPS = Feature(
    "onsets of close contacts",
    "how far the gaps between their onsets stray from the model's, in standard deviations",
    "the gaps between the onsets of close contacts follow another pattern than the model's",
    None,
    _SHAPES,
)
_FEATURES = (
    Feature(
        "spread of the serial interval",
        "its interquartile range, over the sum of those quartiles",
        "the time from one onset to the next varies more than the model allows",
        "the time from one onset to the next is more regular than the model allows",
        _SHAPES,
    ),
    Feature(
        "timing within the infectious period",
        "share of the infector's period that had passed at a transmission, on average",
        "cases infect others later in their infectious period than the model allows",
        "cases infect others earlier in their infectious period than the model allows",
        "The model has a case equally infectious throughout. Check the offsets and lags of the "
        "recorded events, and the course and shapes of the periods.",
        is_share=True,
    ),
)


def check_timing(replicates: Replicates) -> list[Check]:
    study, snapshots = replicates.study, replicates.snapshots
    cases = np.isfinite(snapshots.paths[..., INFECTED::STATES]).sum() / len(snapshots)
    if cases < FEWEST_ITEMS or not study.routes:
        return []
    trees = (draw_trees(one, replicates.rng)[0] for one in each_loaded(study, snapshots))
    observed = np.array([_readings(tree) for tree in trees])
    replicated = np.array([_readings(history) for history in replicates.new_outbreaks])
    size = observed[:, -1].mean()
    alike = replicated[[is_like(other, size) for other in replicated[:, -1]]]
    checks = compare_each("transmission", _FEATURES, NEW_OUTBREAKS, (observed, alike))
    return checks + _check_gaps(replicates)


def _check_gaps(replicates: Replicates) -> list[Check]:
    """Between first onsets, in small groups and logs.

    Sampled infectors bend towards the fitted periods and so hide a misfit. These gaps do not.
    """
    study = replicates.study
    contacts = lower_contacts(study)
    person = np.repeat(np.arange(study.size), np.diff(contacts.first))
    pairs = np.unique((person * study.size + contacts.partner)[person < contacts.partner])
    a, b = np.divmod(pairs[:: len(pairs) // _MOST_PAIRS + 1], study.size)

    def gaps(paths: Floats) -> Floats:
        first, second = paths[a, INFECTIOUS], paths[b, INFECTIOUS]
        is_seen = np.isfinite(first) & np.isfinite(second)
        return np.asarray(np.abs(first[is_seen] - second[is_seen]))

    observed = [gaps(paths) for paths in replicates.snapshots.paths]
    size = float(np.mean([len(one) for one in observed]))
    drawn = (gaps(history.paths) for history in replicates.new_outbreaks)
    alike = [one for one in drawn if is_like(len(one), size)]
    if size < 3 * FEWEST_ITEMS or len(alike) < FEWEST_REPLICATES:
        return []
    edges = np.quantile(np.concatenate(alike), np.arange(1, _GAP_BINS) / _GAP_BINS)

    def shares(rows: list[Floats]) -> Floats:
        counts = np.array([np.bincount(edges.searchsorted(r), minlength=_GAP_BINS) for r in rows])
        return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))

    distances = strays(shares(observed), shares(alike), 1 / size)
    return compare("transmission", _GAPS, NEW_OUTBREAKS, distances)


def _readings(history: History) -> Floats:
    """The features, and last the number of transmissions."""
    passed = Transmissions.of(history)
    readings = np.array([np.nan, np.nan, len(passed.infector)])
    if len(serial := np.sort(passed.intervals(INFECTIOUS))) >= FEWEST_ITEMS:
        low, high = serial[len(serial) // 4], serial[-1 - len(serial) // 4]
        readings[0] = (high - low) / (high + low)
    is_whole = np.isfinite(passed.infector[:, [INFECTIOUS, REMOVED]]).all(axis=1)
    if is_whole.sum() >= FEWEST_ITEMS:
        onset, removal = passed.infector[is_whole, INFECTIOUS], passed.infector[is_whole, REMOVED]
        readings[1] = np.mean((passed.infectee[is_whole, INFECTED] - onset) / (removal - onset))
    return readings
