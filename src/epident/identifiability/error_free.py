"""The study that sees true states and true links, at the same rounds and from the same people."""

from dataclasses import replace

import numpy as np

from epident.kernels.arrays import S
from epident.model.disease import STATE_NAMES
from epident.model.evidence import Answers, Reports
from epident.model.parameters import Parameter, Prior
from epident.model.routes import SurveyRoute
from epident.model.study import Study
from epident.simulation import Simulation


def report_chances(study: Study) -> list[str]:
    """The names of the chances of a yes, on all channels of reports."""
    channels = tuple(c.parameter("") for c in study.evidence if isinstance(c, Reports))
    return [name for name in study.parameters.position if name.startswith(channels)]


def without_error(study: Study) -> Study:
    """Surveys never err, and reports' chances are known. `reveal_states` does the rest."""
    parameters = study.parameters
    surveys = [route for route in study.routes if isinstance(route, SurveyRoute)]
    names = (route.parameter(key) for route in surveys for key in "sc")
    sure = {name: 1.0 for name in names if name in parameters}
    stated = parameters.named(parameters.stated_values())
    known = {name: stated[name] for name in report_chances(study)}
    return study.with_values(sure | known, fix=True)


def measures_with_error(study: Study) -> bool:
    """Whether the study has reports on people, or surveys that can err."""
    errs = without_error(study).parameters != study.parameters
    return errs or any(isinstance(channel, Reports) for channel in study.evidence)


def reveal_states(run: Simulation) -> Study:
    """The simulated study, with a perfect test for each state wherever anyone gave a report."""
    study = run.study
    given = [c.answers for c in study.evidence if isinstance(c, Reports) and c.answers]
    if not given:
        return study
    asked = np.unique(np.concatenate([a.person + 1j * a.time for a in given]))
    person, time = asked.real.astype(np.int64), asked.imag.copy()
    true_state = (run.history.paths[person] <= time[:, None]).sum(axis=1) % len(STATE_NAMES)
    tests, chances = [], []
    for state in (state for state in study.disease.states if state != S):
        answers = Answers(person, time, true_state == state)
        test = Reports(name=f"is {STATE_NAMES[state]}", answers=answers, splits_recovered=True)
        tests.append(test)
        chances += [
            Parameter(test.probability(k), "", Prior("beta", 1, 1), float(k == state), fixed=True)
            for k in study.disease.states
        ]
    parameters = replace(study.parameters, members=(*study.parameters, *chances))
    return replace(study, evidence=(*study.evidence, *tests), parameters=parameters)
