"""The empirical phase diagram: what each design of a grid recovered."""

import math
from collections.abc import Callable, Iterator, Sequence

from epident.identifiability.profiles import VERDICTS
from epident.planning.grid import label_of
from epident.planning.settings import say_value
from epident.planning.validation.phases import beta_xi_correlation
from epident.planning.validation.trial import Trial
from epident.report.charts import GREY, RED, Chart, tint
from epident.report.page import Block, Figure, Section, Table
from epident.report.phase_charts import Cell, cells_chart, correlation_cell, phase_cell, ratio_text
from epident.report.validation.findings import FEWEST_TO_COMPARE, undercovered
from epident.report.validation.recovery import say_predicted, with_error
from epident.report.words import in_prose, number, percent


def phases_section(trials: Sequence[Trial]) -> Section:
    warnings = [
        f"With {trial.design.label}, the 95% intervals hold the truth too seldom for "
        f"{in_prose(names)}."
        for trial in trials
        if (names := undercovered(trial, len(trials)))
    ]
    blocks: list[Block] = [_findings(trials), *_diagrams(trials), _table(trials)]
    return Section("Phase diagram", [block for block in blocks if block], warnings)


def _findings(trials: Sequence[Trial]) -> list[str]:
    phases = [trial.phase() for trial in trials]
    counts = [f"{phases.count(phase)} {phase}" for phase in VERDICTS if phase in phases]
    focus = list(dict.fromkeys(name for trial in trials for name in trial.focus))
    points = [
        f"Judged by {in_prose(focus)}, the {len(trials)} designs are: "
        f"{in_prose(counts) or 'without a verdict'}."
    ]
    if trials[0].refitting.fitted:
        points.append("The data were simulated from each design and fitted with another study.")
    elif trials[0].prediction:
        same = sum(trial.phase() == trial.phase("predicted_verdict") for trial in trials)
        points.append(
            f"The information predicted the same phase for {same} of them. It knows no prior, "
            "whereas these fits use the study's."
        )
    if fizzled := max(trial.fizzled for trial in trials):
        points.append(f"The outbreak fizzled out in up to {percent(fizzled)} of a design's runs.")
    if min(len(trial.results) for trial in trials) < FEWEST_TO_COMPARE:
        points.append("With so few replicates, chance decides many of these verdicts.")
    return points


def _diagrams(trials: Sequence[Trial]) -> Iterator[Block]:
    """Over the first two settings, and again for each combination of any others."""
    keys = list(trials[0].design.settings)
    panels: dict[str, list[Trial]] = {}
    for trial in trials:
        others = {key: trial.design.settings[key] for key in keys[2:]}
        panels.setdefault(f"With {label_of(others)}:" if others else "", []).append(trial)
    views = {
        "Phase found": _found,
        "Phase predicted": _predicted,
        "Lowest coverage": _coverage,
        "Posterior correlation of beta with xi": _correlation,
    }
    caption = (
        "The number in a phase is the largest ratio of an error to its target, so identifiable "
        "means 1 or less. The error found is the larger of the RMSE and the posterior's SD."
    )
    for label, panel in panels.items():
        yield label
        yield Figure([_chart(panel, keys[:2], *view) for view in views.items()], caption, 2)


def _chart(
    trials: Sequence[Trial], keys: Sequence[str], title: str, cell: Callable[[Trial], Cell]
) -> Chart:
    """The grid lists its designs with the last setting changing fastest."""
    settings = {
        key: list(dict.fromkeys(say_value(trial.design.settings[key]) for trial in trials))
        for key in keys
    }
    cells, width = list(map(cell, trials)), len(settings[keys[-1]])
    return cells_chart(title, settings, [cells[k : k + width] for k in range(0, len(cells), width)])


def _found(trial: Trial) -> Cell:
    rows = trial.recovery.loc[trial.focus]
    errors = rows[["relative_rmse", "relative_posterior_sd"]].max(axis=1)
    return phase_cell(trial.phase(), number((errors / rows["target"]).max(), 2))


def _predicted(trial: Trial) -> Cell:
    profiles = trial.prediction.profiles if trial.prediction else {}
    judged = [profiles[name] for name in trial.focus if name in profiles]
    ratio = max((p.se / p.quantity.target for p in judged), default=math.nan)
    least = max((p.least_se / p.quantity.target for p in judged), default=math.nan)
    return phase_cell(trial.phase("predicted_verdict"), ratio_text(ratio, least))


def _coverage(trial: Trial) -> Cell:
    shares = trial.recovery["coverage"][trial.focus].dropna()
    is_low = bool(set(undercovered(trial)) & set(trial.focus))
    return Cell(tint(RED if is_low else GREY, 0.3), percent(shares.min()) if len(shares) else "")


def _correlation(trial: Trial) -> Cell:
    return correlation_cell(beta_xi_correlation(trial))


def _table(trials: Sequence[Trial]) -> Table:
    rows = [
        (
            *map(say_value, trial.design.settings.values()),
            str(name),
            row["verdict"],
            with_error(row, "relative_rmse"),
            number(row["relative_posterior_sd"], 2),
            say_predicted(trial, str(name)),
            with_error(row, "coverage"),
        )
        for trial in trials
        for name, row in trial.recovery.loc[trial.focus].iterrows()
    ]
    keys = list(trials[0].design.settings)
    header = (*keys, "Parameter", "Verdict", "RMSE", "SD", "Predicted", "Coverage")
    caption = (
        "Errors are on the log and logit scales, ± their Monte Carlo error. SD is the posterior's. "
        "Both it and the RMSE must meet the target, since a prior near the truth makes the RMSE "
        "small by itself. recovery.csv has every parameter of every design."
    )
    return Table(header, rows, "l" * (len(keys) + 2), caption)
