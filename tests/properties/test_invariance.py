"""Names, the order of rows, the start and the unit of time change no result.

Set EPIDENT_RANDOM_STUDIES to try more studies.
"""

import os
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pytest
from monte_carlo import MOST_ERRORS, errors
from random_studies import random_outbreak

from epident import exact
from epident.files import build_study, study_hash
from epident.files.restating import restate
from epident.inference.bayes import Stopping, sample_posterior
from epident.inference.likelihood import Likelihood
from epident.model.reproduction import reproduction_number

SEEDS = range(int(os.environ.get("EPIDENT_RANDOM_STUDIES", "12")))

_MOMENTS = ("start", "end", "from", "until", "spells", "times", "rounds")
_MOMENTS += ("time", "entry", "exit", "earliest", "latest")
_SPANS = ("every", "resolution", "lags")
_PEOPLE = ("person", "person_a", "person_b", "index_cases")
_RATES = ("xi", "kappa", "gamma", "omega", "beta", "eta", "tau")


def _is_rate(name):
    return name.rpartition(".")[2].partition("_")[0] in _RATES


def _each(function, value):
    if isinstance(value, dict):
        return {key: _each(function, item) for key, item in value.items()}
    if isinstance(value, list | pd.Series):
        return [_each(function, item) for item in value]
    return None if pd.isna(value) else function(value)


@dataclass(frozen=True)
class Retelling:
    """Another way to write the same study down."""

    names: dict = field(default_factory=dict)
    start: float | pd.Timestamp = 0.0
    unit: float = 1.0  # of the new ones, in one of the old
    shuffles: bool = False

    def of(self, study):
        return build_study(self._table(restate(study, lambda table: table.frame, keep_plan=False)))

    def factors(self, study):
        return np.array([1 / self.unit if _is_rate(p.name) else 1 for p in study.parameters])

    def order(self, study, retold):
        """Each retold person's position in the study."""
        ids = [self.names.get(person, person) for person in study.cohort.ids]
        return [ids.index(person) for person in retold.cohort.ids]

    def _table(self, table):
        return {key: self._entry(key, value) for key, value in table.items()}

    def _entry(self, key, value):
        if key in _MOMENTS:
            return _each(self._moment, value)
        if key in _SPANS:
            return _each(lambda span: span * self.unit, value)
        if key in _PEOPLE:
            return _each(lambda person: self.names.get(person, person), value)
        if _is_rate(key):
            return value | {"value": value["value"] / self.unit}
        if isinstance(value, pd.DataFrame):
            rows = value.sample(frac=1, random_state=1) if self.shuffles else value
            frame = pd.DataFrame(self._table(rows.reset_index(drop=True)))
            return frame[frame.columns[::-1]] if self.shuffles else frame
        return self._table(value) if isinstance(value, dict) else value

    def _moment(self, time):
        if isinstance(self.start, pd.Timestamp):
            return (self.start + pd.Timedelta(days=time)).round("us").isoformat()
        return self.start + time * self.unit


NEW_NAMES = {"a": "Zoë", "b": "007", "c": "p 10"}
RETELLINGS = {
    "new names": Retelling(names=NEW_NAMES),
    "a later start": Retelling(start=1000.1),
    "a negative start": Retelling(start=-3.3),
    "dates": Retelling(start=pd.Timestamp("2024-02-27")),
    "seconds for days": Retelling(unit=86_400),
    "weeks for days": Retelling(unit=1 / 7),
}

_outbreak = cache(random_outbreak)


def _findings(study, values, paths, traits):
    """What has no unit. A density has one, which a ratio of two cancels."""
    parameters, likelihood = study.parameters, Likelihood(study)
    point = parameters.to_point(values)
    other = parameters.to_values(point - 0.3 * (1 + np.arange(len(point)) % 2))
    return [
        exact.log_likelihood(study, values) - exact.log_likelihood(study, other),
        likelihood.load(values, paths, traits).log_density() - likelihood.load(other).log_density(),
        *parameters.log_priors(values),
        float(reproduction_number(study, values)),
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_likelihoods_priors_and_r0_are_the_same(seed):
    study, history = _outbreak(seed).study, _outbreak(seed).history
    values = study.parameters.stated_values()
    expected = _findings(study, values, history.paths, history.is_asymptomatic)
    for name, retelling in RETELLINGS.items():
        retold = retelling.of(study)
        order, own = retelling.order(study, retold), values * retelling.factors(study)
        paths = history.paths[order] * retelling.unit
        found = _findings(retold, own, paths, history.is_asymptomatic[order])
        assert found == pytest.approx(expected, abs=1e-7), name
        if retelling.unit == 1:
            same = pytest.approx(exact.log_likelihood(study), abs=1e-7)
            assert exact.log_likelihood(retold) == same, name


@pytest.mark.parametrize("seed", SEEDS)
def test_the_order_of_rows_and_columns_leaves_the_very_same_study(seed):
    study = _outbreak(seed).study
    assert study_hash(Retelling(shuffles=True).of(study)) == study_hash(Retelling().of(study))


def _draws(study, retelling, seed):
    """(draw, quantity), in the study's own unit and on the log and logit scales."""
    posterior = sample_posterior(retelling.of(study), seed, Stopping(chains=2))
    values = posterior.values.reshape(-1, len(study.parameters)) / retelling.factors(study)
    others = [posterior.draws[name].ravel() for name in ("R0", "people_infected")]
    return np.column_stack([study.parameters.to_point(values), *others])


@pytest.mark.parametrize("seed", SEEDS[::6])
def test_fits_under_the_default_priors_agree(seed):
    study = _outbreak(seed).study
    plain = _draws(study, Retelling(), seed)
    assert np.array_equal(_draws(study, Retelling(shuffles=True), seed), plain)
    retold = _draws(study, Retelling(NEW_NAMES, start=-50.5, unit=24, shuffles=True), seed)
    count = min(len(plain), len(retold))
    assert errors(plain[:count] - retold[:count], 0.0).max() < MOST_ERRORS
