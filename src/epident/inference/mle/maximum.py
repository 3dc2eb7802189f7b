"""What a maximum likelihood fit finds."""

import json
from dataclasses import asdict, dataclass
from typing import Literal, Self

import numpy as np

from epident.inference.mle.verdicts import REGULAR, Verdict
from epident.kernels.arrays import Bools, Floats
from epident.model.posterior import Snapshots

DEFAULT_ESS = 100  # a Monte Carlo error of a tenth of a standard error

Method = Literal["complete", "known paths", "stochastic"]

_ARRAYS = ("point", "anchor", "measured_at", "covariance", "doubt", "noise", "sd_error", "rhat")


@dataclass(frozen=True, eq=False)
class Maximum:
    """Arrays are by free parameter, on the log and logit scales.

    `point` is finite: for a parameter with no ordinary estimate, it is where the search halted.
    """

    method: Method
    point: Floats
    anchor: Floats  # about where the searches started
    measured_at: Floats  # where the information was, one step before `point`
    covariance: Floats  # the inverse of the observed information
    doubt: Floats  # its part from the directions whose information cannot be told from zero
    noise: Floats  # the Monte Carlo covariance of `point`
    sd_error: Floats  # the Monte Carlo error of each standard error, as a share of it
    rhat: Floats
    verdicts: list[Verdict]
    log_likelihood: float  # NaN if paths are latent, since only differences can then be measured
    shortfall: float  # of the log likelihood at `point` below its maximum, as expected
    draws: int  # behind the estimates
    is_settled: bool
    disputed: list[str]  # the parameters on which searches from different starts disagree

    @property
    def converged(self) -> bool:
        return self.is_settled and not self.disputed

    @property
    def is_regular(self) -> Bools:
        return np.array([verdict.kind == REGULAR for verdict in self.verdicts], dtype=bool)

    def to_json(self) -> str:
        fields = asdict(self) | {name: getattr(self, name).tolist() for name in _ARRAYS}
        return json.dumps(fields, indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        fields.setdefault("measured_at", fields["point"])  # not every stored fit has it
        fields |= {name: np.array(fields[name], dtype=float) for name in _ARRAYS}
        return cls(**fields | {"verdicts": [Verdict(**one) for one in fields["verdicts"]]})


@dataclass(frozen=True, eq=False)
class Fitted:
    """The maximum, and outbreaks drawn given the data at the estimate."""

    maximum: Maximum
    snapshots: Snapshots
    cases: Floats  # (chain, draw, source): from outside, then by each route
    people_infected: Floats  # (chain, draw)
