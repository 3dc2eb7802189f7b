"""Applying one design's settings to a plan, those that are not one key of the file included."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import pandas as pd

from epident.files import vary_study
from epident.files.messages import quoted
from epident.identifiability.scaling import unscheduled, with_denser_links, with_people
from epident.model.errors import InputError
from epident.model.evidence import Evidence, Reports
from epident.model.routes import Route, SurveyRoute
from epident.model.study import Study

PEOPLE, DENSITY, DURATION = "study.people", "study.density", "study.duration"

_FOR_ALL_ROUNDS = ("study.every", "study.times", "study.coverage")
_ACTING_ON_SCHEDULES = (*_FOR_ALL_ROUNDS, DURATION, "study.end", "study.enrolled", "study.dropout")
_ACCURACIES = ("sensitivity", "specificity")


def apply_settings(study: Study, settings: Mapping[str, Any]) -> Study:
    """Tables come and go first. Scaling comes last: other values are as for the plan's own size."""
    tables = {key: value for key, value in settings.items() if _is_whole_table(key)}
    left_out = tuple(f"{key.partition('.')[2]}." for key, value in tables.items() if value is False)
    if changes := {key: value or None for key, value in tables.items() if value is not True}:
        study = vary_study(study, changes)
    changes = {}
    # What is said of one table overrides what is said of all.
    for key in sorted(settings, key=lambda key: key not in _FOR_ALL_ROUNDS):
        if key not in (*tables, PEOPLE, DENSITY) and not key.startswith(left_out):
            changes |= spelled_out(study, key, settings[key])
    if changes:
        study = vary_study(study, changes)
    _require_schedules(study, settings)
    if DENSITY in settings:
        study = with_denser_links(study, _positive(DENSITY, settings[DENSITY]))
    return with_people(study, settings[PEOPLE]) if PEOPLE in settings else study


def _require_schedules(study: Study, settings: Mapping[str, Any]) -> None:
    """Otherwise fewer people or rounds would seem to cost less, and to lose nothing."""
    keys = [key for key in settings if key in _ACTING_ON_SCHEDULES]
    if keys and (names := unscheduled(study)):
        raise InputError(
            f"{keys[0]} would not change who is asked in {quoted(names[0])}, which has data but no "
            "schedule. Give it `every` or `times`."
        )


def check_choice(study: Study, key: str, value: Any) -> None:
    """Refuse what would otherwise change nothing, or not the plan."""
    section, _, name = key.partition(".")
    if section == "design" or key.endswith(".file"):
        raise InputError(f"{quoted(key)} cannot be varied. Write a study file for each value.")
    if not _is_whole_table(key):
        return
    if not (isinstance(value, bool) or (isinstance(value, dict) and value)):
        raise InputError(f"{quoted(key)}: expected true, false or a table, not {quoted(value)}.")
    if value is True and name not in study.settings.get(section, {}):
        raise InputError(f"{quoted(key)} is true, but the study has no table [{key}]. Add it.")


def say_value(value: Any) -> str:
    """One value of a setting, much as the study file has it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k} = {say_value(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(say_value, value))}]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def parts_of(study: Study) -> list[Route | Evidence]:
    return [*study.routes, *study.evidence]


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_whole_table(key: str) -> bool:
    return key.startswith(("routes.", "evidence.")) and key.count(".") == 1


def spelled_out(study: Study, key: str, value: Any) -> dict[str, Any]:
    """The keys of the study file that one setting stands for, with their values."""
    owner, _, last = key.rpartition(".")
    parts = parts_of(study)
    if key == DURATION:
        start, length = study.clock.start, _positive(key, value)
        if isinstance(start, pd.Timestamp):
            return {"study.end": (start + pd.Timedelta(days=length)).to_pydatetime()}
        return {"study.end": start + length}
    if key in _FOR_ALL_ROUNDS:
        names = [part.name for part in parts if getattr(part, "schedule", None)]
        if not names:
            raise InputError("This study has no rounds. Give a survey or reports an `every`.")
        return {f"{name}.{last}": value for name in names}
    part = next((part for part in parts if part.name == owner), None)
    if last in _ACCURACIES and isinstance(part, Reports | SurveyRoute):
        return _accuracy(part, last, _positive(key, value, 1))
    return {key: value}


def _accuracy(part: Reports | SurveyRoute, which: str, chance: float) -> dict[str, Any]:
    """A perfect test is taken as known to be so: it cannot be estimated on the boundary."""
    is_sensitivity = which == "sensitivity"
    if isinstance(part, SurveyRoute):
        key, value = "s" if is_sensitivity else "c", chance
    elif is_sensitivity:
        key, value = "p_I", chance
    else:
        key, value = "p_S" if part.splits_recovered else "p_0", 1 - chance
    return {part.parameter(key): {"value": value, "fixed": True} if chance == 1 else value}


def _positive(key: str, value: Any, most: float = 1e9) -> float:
    if not (is_number(value) and 0 < value <= most):
        raise InputError(
            f"{key}: expected a number above 0 and at most {most:,.0f}, but found {quoted(value)}."
        )
    return float(value)
