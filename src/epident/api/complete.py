"""What if everything had been seen?"""

import numpy as np

from epident.api.options import choose_seed
from epident.api.progress import announce_compilation
from epident.api.reconstruction import SampledHistory
from epident.api.simulate import Simulation
from epident.api.study import StudyLike, as_study
from epident.files.reading import PathLike
from epident.inference import complete
from epident.model.errors import InputError


def complete_data(
    outbreak: Simulation | SampledHistory, *, sources_known: bool = False
) -> complete.CompleteData:
    """The complete-data likelihood of a simulation, or of a history drawn from a fit."""
    if not isinstance(outbreak, Simulation | SampledHistory):
        raise InputError(
            "Complete data need a whole history, such as the result of epident.simulate, but "
            f"found {type(outbreak).__name__}. For a study's own data, use fit with method='mle'."
        )
    return complete.CompleteData(outbreak.study, outbreak.history, sources_known=sources_known)


def expected_information(
    study: StudyLike,
    *,
    simulations: int = 200,
    seed: int | None = None,
    data: PathLike | None = None,
    sources_known: bool = False,
) -> complete.ExpectedInformation:
    """The expected information of complete data, at the study's values."""
    plan, rng = as_study(study, data), np.random.default_rng(choose_seed(seed))
    announce_compilation()
    return complete.expected_information(plan, rng, simulations, sources_known=sources_known)
