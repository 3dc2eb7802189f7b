"""What one plan's replicates show, in words."""

import numpy as np
import pandas as pd

from epident.identifiability.roughness import FIZZLED, ROUGH_SE
from epident.planning.validation.misfit import unused_tables
from epident.planning.validation.recovery import LEVEL, shortfall_p_value
from epident.planning.validation.trial import Trial
from epident.report.page import Section
from epident.report.words import in_prose, number, percent, plus_minus

FEWEST_TO_COMPARE = 10  # replicates: with fewer, a Monte Carlo error is itself too rough

_FALSE_ALARMS = 0.05  # over all quantities
_AGREEMENT = 0.2


def findings_section(trial: Trial) -> Section:
    table = trial.recovery.dropna(subset="coverage")
    points = [*_assumptions(trial), *_coverage(trial, table)]
    if len(trial.results) - trial.outcomes["failed"] >= FEWEST_TO_COMPARE:
        points += [_bias(table), *_predictions(trial, table), *_targets(trial, table)]
    else:
        points.append("There are too few estimates to judge bias or precision. Use 100 or more.")
    if trial.fizzled:
        points.append(
            f"The outbreak fizzled out, infecting under {FIZZLED:.0%} of the cohort, in "
            f"{percent(trial.fizzled)} of the replicates. They are in every figure."
        )
    return Section("Findings", [points], coverage_warnings(trial))


def undercovered(trial: Trial, designs: int = 1) -> list[str]:
    """The quantities whose intervals miss more often than chance explains."""
    coverage, count = trial.recovery["coverage"].dropna(), len(trial.results)
    return [
        str(name)
        for name, share in coverage.items()
        if shortfall_p_value(share, count) * len(coverage) * designs < _FALSE_ALARMS
    ]


def coverage_warnings(trial: Trial) -> list[str]:
    if not (names := undercovered(trial)):
        return []
    shares = [f"{name} ({percent(trial.recovery['coverage'][name])})" for name in names]
    cause = (
        "That is the cost of the fitted study's assumptions, unless it happens without --fit too."
        if trial.refitting.fitted
        else "Check first whether a prior is far from the stated value."
    )
    return [f"The 95% intervals hold the truth too seldom for {in_prose(shares)}. {cause}"]


def _assumptions(trial: Trial) -> list[str]:
    if not trial.refitting.fitted:
        return []
    points = ["The data were simulated from one study and fitted with another."]
    if unused := unused_tables(trial.fitted, trial.plan):
        points[0] += f" The fit knew nothing of {in_prose(unused)}."
    if extra := trial.recovery.index[trial.recovery["truth"].isna()].tolist():
        points.append(f"The simulated study has no {in_prose(extra)}, so there is no truth there.")
    return points


def _coverage(trial: Trial, table: pd.DataFrame) -> list[str]:
    if table.empty:
        return []
    count, low, high = len(trial.results), table["coverage"].min(), table["coverage"].max()
    shares = percent(low) + ("" if percent(low) == percent(high) else f" to {percent(high)}")
    text = f"The 95% intervals held the truth in {shares} of {count:,} replicates."
    if not undercovered(trial):
        noise = 100 * np.sqrt(LEVEL * (1 - LEVEL) / count)
        text += (
            " None falls short by more than chance explains: the Monte Carlo error is about "
            f"{number(noise, 2)} percentage points."
        )
    return [text]


def _bias(table: pd.DataFrame) -> str:
    size = table["bias"].abs()
    biased = table[(size > 3 * table["bias_mcse"]) & (size > 0.25 * table["empirical_se"])]
    if biased.empty:
        return "No estimate has a bias that is both clear and over a quarter of its spread."
    parts = [
        f"{name} ({number(row['mean_estimate'])} on average, against a true {number(row['truth'])})"
        for name, row in biased.iterrows()
    ]
    return f"The estimates are biased for {in_prose(parts)}."


def _predictions(trial: Trial, table: pd.DataFrame) -> list[str]:
    if trial.prediction is None or trial.refitting.fitted:
        return []
    table = table.dropna(subset=["relative_predicted_se", "relative_empirical_se"])
    is_sharp = table["relative_predicted_se"] <= ROUGH_SE
    sharp, points = table[is_sharp], []
    predicted, found = sharp["relative_predicted_se"], sharp["relative_empirical_se"]
    noise = np.hypot(sharp["relative_predicted_se_mcse"], sharp["relative_empirical_se_mcse"])
    apart = sharp.index[(found - predicted).abs() > _AGREEMENT * predicted + 2 * noise].tolist()
    if len(sharp):
        low, high = (number(ratio, 2) for ratio in (found / predicted).agg(["min", "max"]))
        span = low if low == high else f"{low} to {high}"
        points.append(
            f"Where the plan determines a quantity well, its estimates spread {span} times as "
            "widely as the information predicted. "
            + (
                f"For {in_prose(apart)} the gap is over 20%, even allowing for Monte Carlo error."
                if apart
                else "No gap is clearly over 20%."
            )
        )
    if rough := table.index[~is_sharp].tolist():
        points.append(
            f"For {in_prose(rough)} the prediction is only rough: the data say less, so the prior "
            "and the skew of the likelihood matter."
        )
    if trial.prediction.is_flattered:
        points.append("The predictions may be too hopeful. `epident information` refines them.")
    return points


def _targets(trial: Trial, table: pd.DataFrame) -> list[str]:
    points = []
    for name, target in trial.targets.items():
        if name not in table.index or not table["verdict"][name]:
            points.append(f"The target for {name} cannot be checked here.")
            continue
        found, error = table["relative_rmse"][name], table["relative_rmse_mcse"][name]
        verdict = "is met" if found <= target else "is missed"
        if abs(found - target) <= 2 * error:
            verdict = "is met within Monte Carlo error"
        if found <= target and table["verdict"][name] == "not identifiable":
            verdict = "is met only because the prior lies near the truth"
        elif found <= target < (spread := table["relative_posterior_sd"][name]):
            verdict = f"is met by the estimates, but not by the posterior's SD of {spread:.2g}"
        points.append(
            f"The target of {target:g} for {name} {verdict}: the relative RMSE is "
            f"{plus_minus(found, error)}."
        )
    return points
