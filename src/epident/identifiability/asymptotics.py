"""Series of plans along which the information may grow: more people, more rounds, more links."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from epident.files import vary_study
from epident.identifiability.scaling import with_denser_links, with_people
from epident.model.errors import InputError
from epident.model.evidence import Reports
from epident.model.routes import SurveyRoute
from epident.model.study import Study


@dataclass(frozen=True, eq=False)
class Series:
    """By the name of each line, a plan for each of `settings`."""

    setting: str  # what varies, in words
    settings: Sequence[float]
    lines: Mapping[str, Sequence[Study]]
    note: str


def cohort_sizes(study: Study, sizes: Sequence[int]) -> Series:
    plans = [with_people(study, size) for size in sizes]
    note = "Contacts and false reports a person are held fixed as the cohort grows."
    return Series("cohort size", sizes, {"observed": plans}, note)


def sparse_and_dense(study: Study, sizes: Sequence[int]) -> Series:
    with_denser_links(study, 1)  # refuses a study that has no such network
    lines = {
        "sparse": [with_people(study, size) for size in sizes],
        "dense": [vary_study(study, {"study.people": size}) for size in sizes],
    }
    note = (
        "A sparse network holds contacts and false reports a person fixed. A dense one holds every "
        "parameter fixed, so that a person's contacts grow with the cohort."
    )
    return Series("cohort size", sizes, lines, note)


def survey_intervals(study: Study, intervals: Sequence[float]) -> Series:
    parts = (*study.routes, *study.evidence)
    names = [p.name for p in parts if isinstance(p, SurveyRoute | Reports) and p.schedule]
    if not names:
        raise InputError("This study has no rounds to vary. Give a survey or reports an `every`.")
    plans = [vary_study(study, {f"{name}.every": gap for name in names}) for gap in intervals]
    note = f"The rounds of {', '.join(names)} all follow the interval."
    return Series("interval between rounds", intervals, {"observed": plans}, note)
