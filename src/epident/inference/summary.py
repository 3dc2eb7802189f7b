"""A posterior as tables: the estimates, what each owes to its prior, and everyone's states."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from epident.kernels.arrays import Floats, Ints
from epident.model.disease import STATE_NAMES
from epident.model.evidence import Reports
from epident.model.parameters import Scale
from epident.model.posterior import Posterior
from epident.model.reproduction import reproduction_number
from epident.model.routes import SurveyRoute
from epident.model.study import Study

MOSTLY_PRIOR = "mostly prior"
PARTLY_PRIOR = "partly prior"
MOSTLY_DATA = "mostly data"
MOVED = "moved far from prior"

_MIDDLE = (0.05, 0.95)
_PRIOR_DRAWS = 4000
_PRIOR_DRAWS_OF_R0 = 1000  # which cost far more
_MOST_STATE_ROWS = 2_000_000
_MOST_GRID_STEPS = 120


def draw_priors(study: Study) -> dict[str, Floats]:
    """Draws of the free parameters and R0 from the joint prior, constraints included.

    They describe the study and not a run, so they are the same whatever the run's seed.
    """
    parameters = study.parameters
    values = parameters.draw(np.random.default_rng(0), _PRIOR_DRAWS)
    draws = {name: values[:, parameters.position[name]] for name in parameters.free_names}
    with np.errstate(all="ignore"):  # very wide priors give rates that overflow
        r0 = reproduction_number(study, values[:_PRIOR_DRAWS_OF_R0])
    r0 = r0[np.isfinite(r0)]
    return draws | ({"R0": r0} if len(r0) and np.ptp(r0) > 1e-9 * r0.max() else {})


def scale_of(study: Study, name: str) -> Scale:
    """For a free parameter or R0."""
    return study.parameters[name].scale if name in study.parameters else "log"


def prior_verdict(draws: Floats, prior: Floats, scale: Scale) -> str:
    """How much an estimate owes to its prior, from how far it has narrowed and moved.

    Quantiles alone are used, since heavy tails would decide any variance. A width ratio of 0.7
    means that the prior supplies half of the precision, and one of 0.4 a sixth.
    """
    narrowing = _width(draws, scale) / max(_width(prior, scale), 1e-300)
    if scale == "logit":  # a probability that is pinned near 0 or 1 still has a wide logit
        narrowing = min(narrowing, _range(draws) / max(_range(prior), 1e-300))
    distance = abs(special.ndtri(np.mean(prior < np.median(draws))))  # in prior deviations
    if narrowing <= 0.4:
        return MOSTLY_DATA
    if distance > 2:
        return MOVED
    return MOSTLY_PRIOR if narrowing > 0.7 and distance < 1 else PARTLY_PRIOR


def _range(draws: Floats) -> float:
    return float(np.ptp(np.quantile(draws, _MIDDLE)))


def _width(draws: Floats, scale: Scale) -> float:
    ends = np.maximum(np.quantile(draws, _MIDDLE), 1e-300)
    low, high = np.log(ends) if scale == "log" else special.logit(np.minimum(ends, 1 - 1e-16))
    return float(high - low)


def meaning_of(study: Study, name: str) -> str:
    if name in study.parameters:
        return study.parameters[name].meaning
    derived = {
        "R0": "people infected by one case in an otherwise susceptible cohort",
        "share.outside": "share of the infections during the study that came from outside",
        "people_infected": "people infected at any time in the study, at its start included",
    }
    route = name.removeprefix("share.")
    return derived.get(name, f"share of the infections during the study that came by {route}")


def summary_table(posterior: Posterior, priors: Mapping[str, Floats]) -> pd.DataFrame:
    """A row for each free parameter and derived quantity, under its name."""
    study, rows = posterior.study, {}
    for name, draws in posterior.draws.items():
        estimate, lower, upper = np.quantile(draws, [0.5, 0.025, 0.975])
        prior = priors.get(name)
        bounds = (np.nan, np.nan) if prior is None else np.quantile(prior, [0.025, 0.975])
        rows[name] = {
            "estimate": estimate,
            "mean": draws.mean(),
            "sd": draws.std(ddof=1),
            "lower": lower,
            "upper": upper,
            "ess": posterior.diagnostics[name].ess,
            "rhat": posterior.diagnostics[name].rhat,
            "meaning": meaning_of(study, name),
            "prior": str(study.parameters[name].prior) if name in study.parameters else "",
            "prior_lower": bounds[0],
            "prior_upper": bounds[1],
            "verdict": "" if prior is None else prior_verdict(draws, prior, scale_of(study, name)),
            "converged": posterior.converged,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")


def states_table(posterior: Posterior, most_rows: int = _MOST_STATE_ROWS) -> pd.DataFrame:
    """The chance of each state, for every person at each report time within their stay.

    With no reports the times are an even grid. Past `most_rows`, each person has only the times at
    which they answered.
    """
    study = posterior.study
    people, times = _state_rows(study, most_rows)
    shares = posterior.snapshots.state_probabilities(people, times)
    columns = {"person": np.array(study.cohort.ids)[people], "time": study.clock.show(times)}
    table = pd.DataFrame(columns | dict(zip(STATE_NAMES, shares.T, strict=True)))
    return table if posterior.converged else table.assign(converged=False)


def round_step(length: float, most_steps: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that covers a length in so many steps."""
    rough = length / most_steps
    power = 10.0 ** math.floor(math.log10(rough))
    return next(m * power for m in (1, 2, 5, 10) if m * power >= rough * (1 - 1e-9))


def _state_rows(study: Study, most_rows: int) -> tuple[Ints, Floats]:
    times = study.report_times()
    if len(times) * study.size > most_rows:
        return _own_report_times(study)
    if not len(times):
        step = round_step(study.duration, np.clip(most_rows // study.size - 1, 2, _MOST_GRID_STEPS))
        times = np.minimum(
            np.arange(0, study.duration * (1 + 1e-9), step).round(12), study.duration
        )
    cohort = study.cohort
    people, columns = np.nonzero((cohort.entry[:, None] <= times) & (times <= cohort.exit[:, None]))
    return people, times[columns]


def _own_report_times(study: Study) -> tuple[Ints, Floats]:
    times, keys = study.report_times(), []
    for channel in study.evidence:
        if isinstance(channel, Reports) and (answers := channel.answers):
            keys.append(answers.person * len(times) + np.searchsorted(times, answers.time))
    for route in study.routes:
        if isinstance(route, SurveyRoute) and route.answers:
            rounds, people = np.nonzero(route.answers.took_part)
            keys.append(people * len(times) + np.searchsorted(times, route.answers.times)[rounds])
    people, columns = np.divmod(np.unique(np.concatenate(keys)), len(times))
    return people, times[columns]
