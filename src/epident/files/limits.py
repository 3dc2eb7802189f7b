"""The sizes past which a study is refused, before it can exhaust memory."""

import numpy as np

from epident.model.disease import PERIOD_RATES
from epident.model.errors import InputError
from epident.model.routes import GroupRoute, SurveyRoute
from epident.model.study import Study

PEOPLE = 2_000_000
ROUNDS = 100_000
PERSON_ROUNDS = 50_000_000  # as ROWS, so that what is simulated can be read again
TABLES = 100  # routes and kinds of evidence; and, each on their own, covariates, shares and changes
ROUTES_OF_A_PERSON = 12
PARAMETERS = 1000

ROWS = 50_000_000
COLUMNS = 10_000
CELLS = 250_000_000
FILE_BYTES = 2_000_000_000
STUDY_FILE_BYTES = 50_000_000

SAMPLED_PEOPLE = 250_000
SAMPLED_SURVEY_PERSON_ROUNDS = 4_000_000
SAMPLED_INFECTIONS_OF_A_PERSON = 1000

PEOPLE_IN_ALL_DESIGNS = 10_000_000
REPLICATES_IN_ALL_DESIGNS = 1_000_000


def check_size(size: float, limit: int, where: str, what: str) -> None:
    if size > limit:
        raise InputError(
            f"{where}: this comes to more than {limit:,} {what}, which is the limit. "
            "Check it for a slip, or use a part of the study."
        )


def check_rounds(rounds: float, people: int, where: str) -> None:
    check_size(rounds, ROUNDS, where, "rounds")
    check_size(rounds * people, PERSON_ROUNDS, where, "people times rounds")


def check_table(rows: int, columns: int, where: str) -> None:
    check_size(rows, ROWS, where, "rows")
    check_size(columns, COLUMNS, where, "columns")
    check_size(rows * columns, CELLS, where, "cells")


def check_whole(study: Study) -> None:
    """The limits on what the parts come to together."""
    schedules = (getattr(part, "schedule", None) for part in (*study.routes, *study.evidence))
    rounds = sum(len(schedule.times) for schedule in schedules if schedule)
    check_size(rounds * study.size, PERSON_ROUNDS, "The schedules", "people times rounds")
    routes = np.zeros(study.size, dtype=np.int64)
    for route in study.routes:
        routes += route.groups >= 0 if isinstance(route, GroupRoute) else 1
    check_size(routes.max(), ROUTES_OF_A_PERSON, "The study", "routes for one person")
    check_size(len(study.parameters), PARAMETERS, "The study", "parameters")


def check_sampled(study: Study) -> None:
    """The tighter limits of every command that runs the sampler."""
    check_size(study.size, SAMPLED_PEOPLE, "The study", "people to fit or assess")
    for route in study.routes:
        if isinstance(route, SurveyRoute) and (rounds := route.answers or route.schedule):
            size, where = len(rounds.times) * study.size, f"[routes.{route.name}]"
            what = "people times rounds to fit or assess"
            check_size(size, SAMPLED_SURVEY_PERSON_ROUNDS, where, what)
    what = "infections of each person, at its fixed rates"
    check_size(_fewest_cycles(study), SAMPLED_INFECTIONS_OF_A_PERSON, "[disease]", what)


def _fewest_cycles(study: Study) -> float:
    """How often fixed rates take someone round the course, by infection from outside alone."""
    if not study.disease.reinfects:
        return 0.0
    names = ["xi", *(PERIOD_RATES[state] for state in study.disease.states[1:])]
    rates = [p.value for name in names if (p := study.parameters[name]).fixed and p.value]
    return study.duration / sum(1 / rate for rate in rates) if len(rates) == len(names) else 0.0
