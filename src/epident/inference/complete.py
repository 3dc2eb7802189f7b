"""The likelihood of complete data: everyone's path, every link's history, and the reports."""

from dataclasses import dataclass

import numpy as np

from epident.inference.complete_fit import Estimates, maximise
from epident.inference.scales import free_chances, stretches
from epident.inference.tallies import Tallied
from epident.kernels.arrays import Floats
from epident.model.errors import InputError
from epident.model.history import History
from epident.model.study import Study
from epident.simulation import Simulator


class CompleteData:
    """One study's answers together with the whole history behind them. It serves one thread.

    `values` are all the parameters on the natural scale, in the study's order. Derivatives are in
    the free ones, on the log and logit scales unless `natural`. Who infected whom is no part of
    the data unless `sources_known`. Event records add nothing to the history.
    """

    def __init__(self, study: Study, history: History, *, sources_known: bool = False) -> None:
        self.study, self.sources_known = study, sources_known
        self._tallied = Tallied(study, history, sources_known)

    def log_likelihood(self, values: Floats) -> float:
        return self._load(values).log_density()

    def score(self, values: Floats, *, natural: bool = False) -> Floats:
        score = self._load(values).score()
        return score / self._stretch()[0] if natural else score

    def observed_information(self, values: Floats, *, natural: bool = False) -> Floats:
        """Minus the Hessian of the log likelihood."""
        with np.errstate(divide="ignore"):  # a value on its boundary lies at infinity
            information = self._load(values).curvature()
        if not natural:
            return information
        stretch, bend = self._stretch()
        information += np.diag(self._tallied.score() * bend)
        return information / np.outer(stretch, stretch)

    def estimates(self) -> Estimates:
        """The maximum likelihood estimates. No prior, constraint or stated value steers them."""
        return maximise(self._tallied)

    def _load(self, values: Floats) -> Tallied:
        return self._tallied.load(self.study.parameters.checked(values))

    def _stretch(self) -> tuple[Floats, Floats]:
        """Each free value's derivative in its log or logit, and that one's in the value."""
        parameters, values = self.study.parameters, self._tallied.values
        stretch = stretches(parameters, values)
        if len(edge := np.flatnonzero(stretch == 0)):
            raise InputError(
                f"{parameters.free_names[edge[0]]} is on its boundary, where there is "
                "no derivative on the natural scale. Fix it, or move it inside."
            )
        return stretch, 1 - 2 * free_chances(parameters) * values[parameters.free_positions]


@dataclass(frozen=True, eq=False)
class ExpectedInformation:
    """In the free parameters, on the log and logit scales."""

    names: list[str]
    matrix: Floats
    error: Floats  # each entry's Monte Carlo standard error
    simulations: int


def expected_information(
    study: Study,
    rng: np.random.Generator,
    simulations: int = 200,
    values: Floats | None = None,
    *,
    sources_known: bool = False,
) -> ExpectedInformation:
    """The mean observed information of simulated complete data, by default at the stated values."""
    if simulations < 2:
        raise InputError(f"A Monte Carlo error needs at least 2 simulations, not {simulations}.")
    values = study.parameters.stated_values() if values is None else values
    simulator, matrices = Simulator(study), []
    for _ in range(simulations):
        run = simulator.simulate(rng, values)
        data = CompleteData(run.study, run.history, sources_known=sources_known)
        matrices.append(data.observed_information(values))
    error = np.std(matrices, axis=0, ddof=1) / np.sqrt(simulations)
    mean = np.mean(matrices, axis=0)
    return ExpectedInformation(study.parameters.free_names, mean, error, simulations)
