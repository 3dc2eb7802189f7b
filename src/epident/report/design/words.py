"""Designs, costs and standard errors in plain words."""

import math
from typing import Any

from epident.files.messages import counted
from epident.model.study import Study
from epident.planning.design.assessment import Assessment, Precision
from epident.planning.settings import DENSITY, DURATION, PEOPLE, is_number, say_value
from epident.report.words import count, in_prose, number, plus_minus


def say_design(one: Assessment) -> str:
    """As in "200 people, contacts rounds every 3 days and no pcr"."""
    design = one.design
    phrases = [_phrase(design.study, key, value) for key, value in design.settings.items()]
    return in_prose(phrases) or "the settings in the study file"


def say_cost(cost: float) -> str:
    return count(cost) if cost >= 100 or cost % 1 == 0 else number(cost)


def say_se(precision: Precision) -> str:
    if precision.se < math.inf:
        return plus_minus(precision.se, precision.se * precision.score.error)
    return f"over {number(precision.least, 2)}" if precision.least < math.inf else "infinite"


def _phrase(study: Study, key: str, value: Any) -> str:
    owner, _, last = key.partition(".")
    unit, shown = study.clock.unit, say_value(value)
    if owner in ("routes", "evidence"):
        stated = f" as {shown}" if isinstance(value, dict) else " included"
        return f"{last}{stated}" if value else f"no {last}"
    rounds = "round" if owner == "study" else f"round of {owner}"
    if not is_number(value):
        return f"a {rounds} at each of {shown}" if last == "times" else f"{key} = {shown}"
    share, span = f"{100 * value:.4g}%", f"{shown} {unit}{'s' * (value != 1)}"
    by_key = {
        PEOPLE: counted(study.size, "person", "people"),
        DURATION: f"a length of {span}",
        DENSITY: f"{shown} times the contacts",
        "study.enrolled": f"{share} enrolled",
        "study.dropout": f"dropout at {shown} a {unit}" if value else "no dropout",
    }
    by_last = {
        "every": f"a {rounds} every {span.removeprefix('1 ')}",
        "coverage": f"{share} coverage" + f" of {owner}" * (owner != "study"),
        "sensitivity": f"{owner} sensitivity of {share}",
        "specificity": f"{owner} specificity of {share}",
    }
    return by_key.get(key) or by_last.get(last) or f"{key} = {shown}"
