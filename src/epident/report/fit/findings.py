"""The findings in plain words."""

from collections.abc import Iterator

import numpy as np

from epident.inference.summary import MOSTLY_PRIOR, MOVED, PARTLY_PRIOR
from epident.model.study import Study
from epident.report.fit.view import FitView
from epident.report.page import Section
from epident.report.words import chance, count, in_prose, percent, source_words, with_interval

_PERIODS = {
    "kappa": ("latent period, from infection to being infectious,", "Nobody becomes infectious"),
    "gamma": ("infectious period", "Nobody recovers"),
    "omega": ("length of immunity", "Nobody loses immunity"),
}
_VERDICTS = {
    MOSTLY_PRIOR: "The data say little about {names}. Any estimate shown is mostly prior, so do "
    "not quote it as a finding.",
    PARTLY_PRIOR: "The prior still has a marked influence on {names}.",
    MOVED: "The data moved {names} far from the prior, but narrowed the range little. Either they "
    "give only a bound, or they disagree with the prior.",
}


def findings_section(view: FitView) -> Section:
    parts = (_size, _reproduction, _sources, _periods, _ratios, _priors, _against_truth)
    points = [point for part in parts for point in part(view)]
    key = "Each figure is a posterior median, with its 95% credible interval in brackets."
    return Section("Findings", [points, key])


def notes_section(view: FitView) -> Section:
    """How the study was read, and which of its values the fit left unused."""
    notes = list(view.study.notes)
    ignored = [p.name for p in view.study.parameters.free if p.value is not None]
    if ignored:
        notes.append(
            f"The fit ignored the `value` of {in_prose(ignored)}, and used "
            "the data. To hold a parameter at its value, add `fixed = true`."
        )
    return Section("Notes", [notes] if notes else [])


def outbreak_findings(view: FitView) -> list[str]:
    """What the sampled outbreaks show, however the parameters were estimated."""
    return [*_size(view), *_sources(view)]


def _size(view: FitView) -> Iterator[str]:
    infected, size = view.draws("people_infected"), view.study.size
    yield (
        f"Of the {size:,} in the cohort, {with_interval(infected, count)} had the infection at "
        f"some time in the study: an attack rate of {with_interval(infected / size, percent)}."
    )


def _reproduction(view: FitView) -> Iterator[str]:
    r0 = view.draws("R0")
    if r0.any():
        yield (
            f"R0 is {with_interval(r0)}: the number whom one case would infect if the rest of the "
            f"cohort were susceptible. The chance that it is above 1 is {chance(np.mean(r0 > 1))}."
            + _caution(view, "R0")
        )


def _sources(view: FitView) -> Iterator[str]:
    sources = source_words(view.study)
    shares = {words: view.draws(f"share.{name}") for name, words in sources.items()}
    none = np.mean(sum(shares.values()) == 0)
    if none > 0.05:
        yield f"The chance that nobody was newly infected during the study is {chance(none)}."
    if none < 0.5 and len(shares) > 1:
        ranked = sorted(shares, key=lambda words: -shares[words].mean())
        parts = [f"{with_interval(shares[words], percent)} {words}" for words in ranked]
        yield f"New infections came {in_prose(parts)}."


def _periods(view: FitView) -> Iterator[str]:
    parameters, unit = view.study.parameters, f"{view.study.clock.unit}s"
    for name, (period, never) in _PERIODS.items():
        if name not in parameters:
            continue
        if not (rates := view.draws(name)).all():
            yield f"{never} in this model: {name} is held at 0."
        else:
            verb = "was fixed at" if parameters[name].fixed else "is"
            length = with_interval(1 / rates, unit=unit)
            yield f"The mean {period} {verb} {length}.{_caution(view, name)}"


def ratio_names(study: Study) -> list[str]:
    """Of the covariates, and of the changes over time."""
    changes = [*study.disease.changes, *(c for route in study.routes for c in route.changes)]
    return [effect.ratio for effect in study.disease.effects] + [c.ratio for c in changes]


def _ratios(view: FitView) -> Iterator[str]:
    """Covariates, changes over time and hidden cases, which are often why a study was run."""
    study = view.study
    names = ratio_names(study)
    for name in (*names, "asymptomatic"):
        if name in study.parameters.free_names:
            draws, meaning = view.draws(name), study.parameters[name].meaning
            value = with_interval(draws) if name in names else with_interval(draws, percent)
            yield f"The {meaning} is {value}.{_caution(view, name)}"


def _priors(view: FitView) -> Iterator[str]:
    verdicts = view.summary["verdict"]
    if view.study.parameters.free and not (verdicts == MOSTLY_PRIOR).any():
        yield "No estimate is mostly prior."
    for verdict, sentence in _VERDICTS.items():
        if names := list(verdicts.index[verdicts == verdict]):
            yield sentence.format(names=in_prose(names))


def _against_truth(view: FitView) -> Iterator[str]:
    if view.truth:
        summary = view.summary
        truth = summary.index.map(view.truth.values.__getitem__)
        inside = int(((summary["lower"] <= truth) & (truth <= summary["upper"])).sum())
        yield (
            f"These data were simulated, and the fit never saw the truth. {inside} of the "
            f"{len(summary)} intervals hold it; about 19 in 20 should."
        )


def _caution(view: FitView, name: str) -> str:
    return " This is mostly prior." if view.summary["verdict"].get(name) == MOSTLY_PRIOR else ""
