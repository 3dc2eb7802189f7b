"""The report of a maximum likelihood fit."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from epident.files.messages import listed
from epident.inference.mle.maximum import Maximum
from epident.report.fit.curve import curve_section
from epident.report.fit.estimates import held_fixed
from epident.report.fit.findings import notes_section, outbreak_findings, ratio_names
from epident.report.fit.view import FitView
from epident.report.page import Page, Section, Table
from epident.report.study import inputs_section, provenance_section, study_page
from epident.report.words import count, number, percent

Row = Mapping[Any, Any]  # of the summary

_KIND = "What the data say about the outbreak, by maximum likelihood"
_PERIODS = {"kappa": "latent period", "gamma": "infectious period", "omega": "length of immunity"}
_EXACT = {
    "complete": "Nothing is latent, so this is the exact complete-data likelihood",
    "known paths": "Everyone's times are known and the network is summed out exactly",
}


def mle_page(view: FitView, maximum: Maximum, further: Sequence[Section] = ()) -> Page:
    """The whole report. `further` sections follow the epidemic curve."""
    sections = [
        _findings(view),
        _estimates(view),
        curve_section(view),
        *further,
        _search(view, maximum),
        notes_section(view),
        inputs_section(view.study),
        provenance_section(view.provenance),
    ]
    return study_page(_KIND, view.study, sections)


def brief_mle_page(view: FitView, maximum: Maximum, further: Sequence[Section] = ()) -> Page:
    """The findings and estimates, for a terminal or a notebook, with every warning."""
    warnings = Section("", [], [warning for section in further for warning in section.warnings])
    own = [_findings(view), _estimates(view), _search(view, maximum)]
    return study_page(_KIND, view.study, [*own, warnings, notes_section(view)])


def interval_words(row: Row, say: Callable[[float], str] = number) -> str:
    if math.isnan(row["lower"]) or math.isnan(row["upper"]):
        return ""
    return f"{say(row['lower'])} to {say(row['upper'])}"


def estimate_words(row: Row, unit: str = "") -> str:
    """As in "2.51 days (1.90 to 3.42)"."""
    aside = interval_words(row) or row["verdict"]
    estimate = f"{number(row['estimate'])} {unit}".strip()
    return aside if math.isnan(row["estimate"]) else f"{estimate} ({aside})"


def _findings(view: FitView) -> Section:
    rows = view.summary.to_dict("index")
    notes = list(dict.fromkeys(row["note"] for row in rows.values() if row["note"]))
    key = (
        "Rates, periods and R0 are maximum likelihood estimates, with 95% confidence intervals in "
        "brackets. No prior shapes them. Counts, shares, curves and who infected whom take those "
        "estimates as true, so their ranges leave out the doubt about the parameters."
    )
    if notes:
        key += ' Where there is no interval, `fit.profile("name")` finds what limits the data give.'
    return Section("Findings", [[*outbreak_findings(view), *_rates(view, rows), *notes], key])


def _rates(view: FitView, rows: Mapping[Hashable, Row]) -> Iterator[str]:
    study = view.study
    if rows["R0"]["estimate"] > 0:
        yield (
            f"R0 is {estimate_words(rows['R0'])}: the number whom one case would infect if the "
            "rest of the cohort were susceptible."
        )
    for name, period in _PERIODS.items():
        if name in rows and interval_words(row := rows[name]):
            length = dict(row)
            length.update(
                estimate=1 / row["estimate"], lower=1 / row["upper"], upper=1 / row["lower"]
            )
            words = estimate_words(length, f"{study.clock.unit}s")
            yield f"The mean {period} is {words}."
    for name in ratio_names(study):
        if name in rows:
            yield f"The {rows[name]['meaning']} is {estimate_words(rows[name])}."


def _estimates(view: FitView) -> Section:
    is_sampled, rows = view.summary["sd_mcse"].max() > 0, []
    for name, row in view.summary.to_dict("index").items():
        say = count if name == "people_infected" else number
        errors = [number(row["sd"], 2), *[number(row["mcse"], 1)] * int(is_sampled)]
        rows.append(
            [str(name), say(row["estimate"]), interval_words(row, say), *errors, row["verdict"]]
        )
    errors = ["Std error", *["MC error"] * int(is_sampled)]
    caption = (
        f"Rates are per {view.study.clock.unit}. Intervals are symmetric on the log scale for "
        "rates and the logit scale for probabilities. With few cases, prefer a profile likelihood."
    )
    table = Table(
        ["Quantity", "Estimate", "95% interval", *errors, "Remark"],
        rows,
        align="lrr" + "r" * len(errors) + "l",
        caption=caption
        + " The MC (Monte Carlo) error is what another seed changes." * int(is_sampled),
        details=list(view.summary["meaning"]),
    )
    return Section("Estimates", [table, *held_fixed(view.study)])


def _search(view: FitView, maximum: Maximum) -> Section:
    status = f"{'Converged' if maximum.converged else 'Not converged'}. {_method(view, maximum)}"
    section = Section("Convergence", [status])
    if not maximum.is_settled:
        warning = (
            "This fit has not converged: the search was stopped before it had settled. Do not "
            "rely on any number here. Run it again with a longer --time-limit. If that does not "
            "help, fix poorly determined parameters, or use --method bayes."
        )
        return replace(section, warnings=[warning])
    if maximum.disputed:
        warning = (
            "This fit has not converged: searches from different starts disagree about "
            f"{listed(maximum.disputed, 8)}. The likelihood seems to have more than one peak, and "
            "the figures here describe only one. Fix a parameter, or use --method bayes."
        )
        return replace(section, warnings=[warning])
    return section


def _method(view: FitView, maximum: Maximum) -> str:
    if maximum.method in _EXACT:
        return (
            f"{_EXACT[maximum.method]}, and the estimates have no Monte Carlo error. The log "
            f"likelihood is {maximum.log_likelihood:,.2f}."
        )
    method = (
        f"{len(view.posterior.draws['R0'])} chains set out from different starts, with seed "
        f"{view.provenance['seed']}, and the estimates average {maximum.draws:,} draws of the "
        "unseen outbreak. Standard errors are by Louis' identity."
    )
    if not (is_regular := maximum.is_regular).any():
        return method
    ratios = np.sqrt(maximum.noise.diagonal() / maximum.covariance.diagonal())[is_regular]
    return (
        f"{method} The largest Monte Carlo error of an estimate is {percent(ratios.max())} of its "
        f"standard error, and that of a standard error is "
        f"{percent(maximum.sd_error[is_regular].max())} of it."
    )
