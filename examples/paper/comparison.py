"""Our Tables 1 and 2 beside the paper's, and our Figure 7."""

import numpy as np
import pandas as pd
from published import TABLE_1, TABLE_2

from epident.files import output_folder, write_csv
from epident.identifiability.matrices import Matrices, error_of
from epident.identifiability.spectrum import spectrum_of
from epident.planning.validation.recovery import LEVEL
from epident.report.charts import COLOURS, GREY, INK, Axis, Bars, Chart, Points, Rule, Spans
from epident.report.page import Figure, Page, Section, Table
from epident.report.validation.recovery import plus_minus, with_error

EIGHT = list(TABLE_2)


def write_comparison(trials, seed, out):
    tables = {
        "Replicates": outcomes_table(trials),
        "Table 1: information": information_table(trials),
        "Table 2: parameter recovery": recovery_table(trials),
        "Predicted and actual standard errors": prediction_table(trials),
    }
    sections = [Section(title, [table]) for title, table in tables.items()]
    sections.append(Section("Figure 7", [information_figure(trials), recovery_figure(trials)]))
    subtitle = f"100 people for 30 days, under three regimes of observation. Seed {seed}."
    page = Page("The paper's simulation study, redone", subtitle, sections)
    with output_folder(out) as folder:
        (folder / "report.html").write_text(page.html(), encoding="utf-8")
        text = "\n".join(markdown(title, table) for title, table in tables.items())
        (folder / "tables.md").write_text(text, encoding="utf-8")
        for name in ("recovery", "estimates", "fits"):
            parts = {regime: getattr(trial, name) for regime, trial in trials.items()}
            write_csv(pd.concat(parts, names=["regime"]).reset_index(), folder / f"{name}.csv")


def markdown(title, table):
    rule = ["---" if side == "l" else "---:" for side in table.sides]
    rows = (f"| {' | '.join(row)} |" for row in (table.header, rule, *table.rows))
    return "\n".join([f"### {title}", "", *rows, "", table.caption, ""])


def short(name):
    return name.rpartition(".")[2]


def outcomes_table(trials):
    rows = [
        (regime, str(len(trial.results)), *map(str, trial.outcomes.values()))
        for regime, trial in trials.items()
    ]
    rule = next(iter(trials.values())).refitting.stopping
    caption = (
        f"Each fit starts cold, and runs until ESS ≥ {rule.ess:g} and R-hat ≤ {rule.rhat:g} or for "
        f"{rule.iterations:,.0f} iterations a chain. Unconverged fits are in every figure below."
    )
    return Table(("Regime", "Replicates", "Converged", "Unconverged", "Failed"), rows, "l", caption)


def eight_matrices(trial):
    """The information on the paper's eight parameters, were the others known."""
    at = [trial.plan.parameters.free_names.index(name) for name in EIGHT]
    whole, span = trial.prediction.matrices, np.eye(len(at))
    parts = (whole.complete, whole.given_epidemic, whole.observed)
    return Matrices(*(part[:, at][:, :, at] for part in parts), span, span)


def information_table(trials):
    rows = []
    for regime, trial in trials.items():
        rows.append((regime, "paper", *TABLE_1[regime]))
        views = {"ours, its 8": eight_matrices(trial), "ours, all": trial.prediction.matrices}
        for label, matrices in views.items():
            spectrum = spectrum_of(matrices)
            traces = (np.trace(m, axis1=1, axis2=2) for m in (matrices.complete, matrices.observed))
            figures = [(trace.mean(), float(error_of(trace))) for trace in traces]
            figures += [spectrum.lambda_min, spectrum.condition, spectrum.trace_ratio]
            rows.append(("", label, *(plus_minus(*figure) for figure in figures)))
    header = ("Regime", "Source", "tr I_C", "tr I_O", "Least eigenvalue", "Condition", "Retained")
    caption = (
        "Ours is the expected information on the log and logit scales, ± its Monte Carlo error: "
        "for the eight parameters of Table 2, and for all, with the link rates and p_0. A least "
        "eigenvalue within noise of zero, which may then be negative, gives an infinite condition."
    )
    return Table(header, rows, "ll", caption)


def recovery_table(trials):
    columns, rows = ("mean_estimate", "bias", "rmse", "coverage", "mean_width"), []
    for name in EIGHT:
        for k, (regime, trial) in enumerate(trials.items()):
            row = trial.recovery.loc[name]
            title = "" if k else f"{short(name)} {row['truth']:g}"
            rows.append((title, regime, "ours", *(with_error(row, column) for column in columns)))
            rows.append(("", "", "paper", *TABLE_2[name][regime]))
    header = ("Truth", "Regime", "Source", "Mean", "Bias", "RMSE", "Coverage", "Width")
    caption = "Ours are posterior medians and 95% intervals, ± Monte Carlo errors."
    return Table(header, rows, "lll", caption)


def prediction_table(trials):
    columns = ("relative_predicted_se", "relative_empirical_se")
    rows = [
        (
            short(name),
            *(with_error(one.recovery.loc[name], c) for one in trials.values() for c in columns),
        )
        for name in trials["high"].names
    ]
    header = [f"{regime}: {kind}" for regime in trials for kind in ("predicted", "actual")]
    caption = (
        "On the log and logit scales. The prediction is from the expected information and knows "
        "no prior; the actual figure is the spread of the posterior medians."
    )
    return Table(("Parameter", *header), rows, "l", caption)


def information_figure(trials):
    spectra = [trial.precision_spectra(EIGHT) for trial in trials.values()]
    kept = np.array([spectrum_of(eight_matrices(one)).trace_ratio for one in trials.values()])
    regimes, places = Axis(categories=list(trials)), np.arange(len(trials))
    shares = [Bars(k - 0.3, k + 0.3, 0, kept[k, 0], colour=COLOURS[k]) for k in places]
    shares.append(
        Spans(places, places, *(kept[:, 0] + s * kept[:, 1] for s in (-2, 2)), colour=INK)
    )
    conditions, least = [s[:, -1] / s[:, 0] for s in spectra], [s[:, 0] for s in spectra]
    charts = [
        Chart(strips(conditions), regimes, Axis(scale="log"), "(a) Condition number"),
        Chart(strips(least), regimes, Axis(scale="log"), "(b) Least eigenvalue"),
        Chart(shares, regimes, Axis(limits=(0, 1), is_percent=True), "(c) Information retained"),
    ]
    caption = (
        "For the eight parameters, on the log and logit scales. In (a) and (b) each dot is one "
        "data set, whose information is read from its inverse posterior covariance, and the bar is "
        "the median. That includes the prior, which holds the least eigenvalue up, so that the "
        "condition number can fall as the data thin out. (c) is tr I_O / tr I_C of the expected "
        "information."
    )
    return Figure(charts, caption, columns=3)


def strips(samples):
    marks = []
    for k, values in enumerate(samples):
        across = k + np.linspace(-0.25, 0.25, len(values))
        marks.append(Points(across, values, 2.5, 0.5, colour=COLOURS[k]))
        marks.append(Spans(k - 0.35, k + 0.35, *[np.median(values)] * 2, colour=INK))
    return marks


def recovery_figure(trials):
    coverage, spread, rmse = [Rule(x=LEVEL, colour=GREY)], [Rule(x=1, colour=GREY)], []
    for k, (regime, trial) in enumerate(trials.items()):
        table, y = trial.recovery.loc[EIGHT], np.arange(len(EIGHT)) + 0.25 * (k - 1)
        ratios = (trial.estimates["estimate"] / trial.estimates["truth"]).unstack()[EIGHT]
        spread += whiskers(*ratios.quantile([0.5, 0.05, 0.95]).to_numpy(), y, k, regime)
        for marks, column in ((coverage, "coverage"), (rmse, "rmse")):
            value, margin = table[column], 2 * table[f"{column}_mcse"]
            marks += whiskers(value, value - margin, value + margin, y, k, regime)
    names = Axis(categories=[short(name) for name in EIGHT])
    charts = [
        Chart(coverage, Axis(limits=(None, 1.01), is_percent=True, ticks=4), names, "(d) Coverage"),
        Chart(spread, Axis(scale="log", ticks=4), names, "(e) Estimate over truth"),
        Chart(rmse, Axis(scale="log", ticks=4), names, "(f) RMSE"),
    ]
    caption = (
        "Lines in (d) and (f) reach two Monte Carlo errors each way. In (e) they hold the middle "
        "90% of the estimates."
    )
    return Figure(charts, caption, columns=3)


def whiskers(middle, low, high, y, k, label):
    return [
        Spans(low, high, y, y, 1.5, colour=COLOURS[k]),
        Points(middle, y, 3, colour=COLOURS[k], label=label),
    ]
