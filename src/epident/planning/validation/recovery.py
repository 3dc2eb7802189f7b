"""How well estimates and intervals recover the truth, each figure with its Monte Carlo error."""

import math

import pandas as pd
from scipy import special

from epident.identifiability.profiles import Profile
from epident.identifiability.spectrum import Measured
from epident.inference.scales import on_line, stretch
from epident.kernels.arrays import Floats
from epident.model.parameters import Scale

LEVEL = 0.95

LEADING_COLUMNS = (
    "truth",
    "mean_estimate",
    "bias",
    "rmse",
    "coverage",
    "mean_width",
    "predicted_se",
)

_UNKNOWN = Measured(math.nan, math.nan)
_MOSTLY_PRIOR = 0.9  # the posterior's standard deviation over the prior's


def recovery_row(rows: pd.DataFrame, scale: Scale, predicted: Profile | None) -> dict[str, float]:
    """From one quantity's row for each replicate.

    Unconverged replicates count as they stand. A failed one has no estimate, and counts as an
    interval that missed. `relative` figures are on the log or logit scale.
    """
    fitted = rows[rows["outcome"] != "failed"]
    truth, estimate = fitted["truth"].to_numpy(), fitted["estimate"].to_numpy()
    errors, relative = estimate - truth, on_line(estimate, scale) - on_line(truth, scale)
    is_judged = rows["truth"].notna().all()
    measured = {
        "mean_estimate": _mean(estimate),
        "bias": _mean(errors),
        "rmse": _root_mean_square(errors),
        "coverage": _share(rows["covered"].to_numpy()) if is_judged else _UNKNOWN,
        "mean_width": _mean((fitted["upper"] - fitted["lower"]).to_numpy()),
        "empirical_se": _spread(errors if is_judged else estimate),
        "posterior_sd": _root_mean_square(fitted["sd"].to_numpy()),
        "relative_rmse": _root_mean_square(relative),
        "relative_empirical_se": _spread(relative),
        "relative_posterior_sd": _root_mean_square(fitted["relative_sd"].to_numpy()),
        **_predictions(predicted),
    }
    row = {"truth": rows["truth"].iloc[0] if rows["truth"].nunique() == 1 else rows["truth"].mean()}
    for name, (value, error) in measured.items():
        row |= {name: value, f"{name}_mcse": error}
    return row


def empirical_verdict(row: "pd.Series[float]", target: float, prior_sd: float) -> str:
    """A prior that is centred on the truth gives small errors too, so the data must narrow it."""
    if math.isnan(row["relative_rmse"]):
        return ""
    if row["relative_posterior_sd"] > _MOSTLY_PRIOR * prior_sd:
        return "not identifiable"
    is_precise = max(row["relative_rmse"], row["relative_posterior_sd"]) <= target
    return "identifiable" if is_precise else "weak"


def shortfall_p_value(coverage: float, replicates: int) -> float:
    """The chance that intervals which hold would cover so seldom."""
    return float(special.bdtr(round(coverage * replicates), replicates, LEVEL))


def _predictions(profile: Profile | None) -> dict[str, Measured]:
    if profile is None:
        return {"predicted_se": _UNKNOWN, "relative_predicted_se": _UNKNOWN}
    slope = stretch(profile.quantity.value, profile.quantity.scale == "logit")
    return {
        "predicted_se": Measured(slope * profile.se, slope * profile.se_error),
        "relative_predicted_se": Measured(profile.se, profile.se_error),
    }


def _mean(samples: Floats) -> Measured:
    if len(samples) < 2:
        return Measured(float(samples[0]), math.nan) if len(samples) else _UNKNOWN
    return Measured(float(samples.mean()), float(samples.std(ddof=1) / math.sqrt(len(samples))))


def _root_mean_square(samples: Floats) -> Measured:
    """By the delta method, so that long tails widen the error."""
    square, error = _mean(samples**2)
    root = math.sqrt(square)
    return Measured(root, error / (2 * root) if root else error)


def _spread(samples: Floats) -> Measured:
    if (count := len(samples)) < 2:
        return _UNKNOWN
    return _root_mean_square((samples - samples.mean()) * math.sqrt(count / (count - 1)))


def _share(hits: Floats) -> Measured:
    """The error is Agresti and Coull's, which is not zero when every interval covers."""
    count = len(hits)
    shrunk = (hits.sum() + 2) / (count + 4)
    return Measured(float(hits.mean()), math.sqrt(shrunk * (1 - shrunk) / (count + 4)))
