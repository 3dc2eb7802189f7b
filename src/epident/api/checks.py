"""Does the fitted model explain the data?"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd

from epident.api.result import Shown
from epident.inference.checks import ModelChecks, Sensitivity, check_model, prior_sensitivity
from epident.model.posterior import Posterior, Snapshots
from epident.model.study import Study
from epident.report.fit.checks import checks_section, sensitivity_section
from epident.report.page import Page, Section
from epident.report.study import study_page

_CHECKS_STREAM = 3


@dataclass(frozen=True, eq=False, repr=False)
class Checks(Shown):
    """A fit's model checks and, if it is Bayesian, its sensitivity to the priors."""

    study: Study
    predictive: ModelChecks
    sensitivities: Sequence[Sensitivity] = ()

    @classmethod
    def of_snapshots(cls, study: Study, snapshots: Snapshots, seed: int) -> Self:
        rng = np.random.default_rng([seed, _CHECKS_STREAM])
        return cls(study, check_model(study, snapshots, rng))

    @classmethod
    def of_posterior(cls, sample: Posterior, seed: int) -> Self:
        study = sample.study
        shifts = prior_sensitivity(study.parameters, sample.values, {"R0": sample.draws["R0"]})
        return cls(study, cls.of_snapshots(study, sample.snapshots, seed).predictive, shifts)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each check, with its p-value and whether it failed."""
        return self.predictive.table()

    @property
    def priors(self) -> pd.DataFrame:
        """How far each estimate would move if the priors had twice their weight."""
        rows = [asdict(one) for one in self.sensitivities]
        return pd.DataFrame(rows, columns=["quantity", "shift", "prior"]).set_index("quantity")

    @property
    def warnings(self) -> list[str]:
        """What failed, and what to try. With none, the model passed."""
        return self.page().warnings

    def sections(self) -> list[Section]:
        return [
            checks_section(self.study, self.predictive),
            sensitivity_section(self.sensitivities),
        ]

    def page(self) -> Page:
        return study_page("Model checks", self.study, self.sections())
