"""What is to be judged: the parameters, R0, the external share and the user's own functions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from epident.files.messages import quoted, suggestion
from epident.identifiability.error_free import report_chances
from epident.identifiability.expressions import Function, parse_expression
from epident.identifiability.matrices import Stacked, folds
from epident.identifiability.profiles import DEFAULT_TARGET, Quantity
from epident.kernels.arrays import Floats
from epident.model.errors import InputError
from epident.model.reproduction import reproduction_number
from epident.model.routes import SurveyRoute
from epident.model.study import Study

Functions = Mapping[str, Function | str]

EXTERNAL_SHARE = "share.outside"

_STEP = 1e-5  # on the log and logit scales
_CONSTANT = 1e-8  # a relative gradient


def stated_targets(study: Study) -> dict[str, float]:
    """The largest acceptable standard errors that `[design] targets` names."""
    targets = design_table(study, "targets")
    for name, target in targets.items():
        if (
            isinstance(target, bool)
            or not isinstance(target, Real)
            or not 1e-6 <= float(target) <= 3
        ):
            raise InputError(
                f"[design] targets: expected a standard error from 0.000001 to 3 for "
                f"{quoted(name)}, but found {target!r}. A target of 0.3 asks for about 30%."
            )
    return {name: float(target) for name, target in targets.items()}


def infection_rates(study: Study) -> list[str]:
    """The names of each route's beta, and xi."""
    return [*(route.parameter("beta") for route in study.routes), "xi"]


def list_quantities(
    study: Study, values: Floats, functions: Functions | None = None
) -> list[Quantity]:
    """All but the external share, which needs replicates, with their targets.

    `functions` add to those of `[design] functions`. R0 is left out if nothing free changes it.
    """
    parameters = study.parameters
    found = [
        Quantity(p.name, p.meaning, float(values[parameters.position[p.name]]), p.scale, unit)
        for p, unit in zip(parameters.free, np.eye(len(parameters.free)), strict=True)
    ]
    r0 = _relative("R0", study, values, lambda rows: reproduction_number(study, rows))
    if r0 is not None:
        found.append(replace(r0, meaning="people infected by one case in a susceptible cohort"))
    for name, function in (design_table(study, "functions") | dict(functions or {})).items():
        found.append(_own_function(study, values, name, function))
    targets = stated_targets(study)
    names = [q.name for q in found] + [EXTERNAL_SHARE] * _has_external_share(study, values)
    if unknown := [name for name in targets if name not in names]:
        raise InputError(
            f"[design] targets: {quoted(unknown[0])} is not estimated in this study."
            f"{suggestion(unknown[0], names)} Choose among {', '.join(names)}."
        )
    return [replace(q, target=targets.get(q.name, DEFAULT_TARGET)) for q in found]


def external_share(study: Study, stacked: Stacked) -> Quantity | None:
    """Expected infections from outside over all expected infections, if both kinds were seen.

    The gradient of an expectation is its covariance with the score of the whole history. For the
    part that is linear in that score, the curvature gives the covariance with far less noise.
    """
    cases, outside = stacked["cases"], stacked["outside"]
    if not 0 < outside.sum() < cases.sum():
        return None
    share = float(outside.sum() / cases.sum())
    excess = (outside - share * cases) / (cases.mean() * share * (1 - share))
    matters = _shapes_outbreak(study)
    scores, gradients = stacked["source_score"] * matters, np.empty((len(cases), len(matters)))
    for held in folds(len(cases)):
        slopes = np.linalg.lstsq(scores[~held], excess[~held], rcond=1e-8)[0]
        rest = (excess[held] - scores[held] @ slopes)[:, None] * scores[held]
        gradients[held] = (stacked["source_curvature"][held] @ slopes + rest) * matters
    if not gradients.any():
        return None
    meaning = "expected share of the infections that come from outside"
    target = stated_targets(study).get(EXTERNAL_SHARE, DEFAULT_TARGET)
    return Quantity(EXTERNAL_SHARE, meaning, share, "logit", gradients, target)


def _has_external_share(study: Study, values: Floats) -> bool:
    named = study.parameters.named(values)
    return named["xi"] > 0 and any(named[r.parameter("beta")] > 0 for r in study.routes)


def _shapes_outbreak(study: Study) -> Floats:
    """For each free parameter, 0 if it concerns only what is reported, and otherwise 1."""
    errors = {r.parameter(key) for r in study.routes if isinstance(r, SurveyRoute) for key in "sc"}
    errors.update(report_chances(study))
    return np.array([name not in errors for name in study.parameters.free_names], dtype=float)


def design_table(study: Study, key: str) -> dict[str, Any]:
    """One table within [design], by dotted names."""
    table = study.settings.get("design", {}).get(key, {})
    if not isinstance(table, Mapping):
        raise InputError(
            f"[design] {key}: expected a table, as in `{key} = {{ name = ... }}`, but found "
            f"{table!r}."
        )
    return _flattened(table)


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads a dotted name without quotes as a table within a table."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        is_table = isinstance(value, Mapping)
        flat |= _flattened(value, f"{prefix}{key}.") if is_table else {prefix + key: value}
    return flat


def _own_function(study: Study, values: Floats, name: str, given: Function | str) -> Quantity:
    if name in study.parameters or name in ("R0", EXTERNAL_SHARE):
        raise InputError(f"The function {quoted(name)} has a name that is taken. Choose another.")
    function = (
        parse_expression(given, study.parameters.position) if isinstance(given, str) else given
    )
    if not callable(function):
        raise InputError(
            f'The function {quoted(name)}: expected text such as "xi / gamma", but found {given!r}.'
        )

    def at_each(rows: Floats) -> Floats:
        try:
            return np.array([function(study.parameters.named(row)) for row in rows], dtype=float)
        except (ArithmeticError, ValueError, KeyError) as error:
            raise InputError(
                f"The function {quoted(name)} cannot be worked out at these values ({error!r}). "
                "Check its formula."
            ) from None

    quantity = _relative(name, study, values, at_each)
    if quantity is None:
        raise InputError(
            f"The function {quoted(name)} is zero, infinite, or unchanged by the free parameters, "
            "so it has no relative standard error. For a difference of zero, use a ratio."
        )
    return replace(quantity, meaning=given if isinstance(given, str) and given != name else "")


def _relative(
    name: str, study: Study, values: Floats, function: Callable[[Floats], Floats]
) -> Quantity | None:
    """The function on the log scale, unless it is zero, infinite or constant."""
    point = study.parameters.to_point(values)
    moves = _STEP * np.eye(len(point))
    results = function(study.parameters.to_values(np.vstack([point, point + moves, point - moves])))
    value = float(results[0])
    if value == 0 or not math.isfinite(results.sum()):
        return None
    above, below = results[1:].reshape(2, -1)
    gradient = (above - below) / (2 * _STEP * value)
    return (
        Quantity(name, "", value, "log", gradient) if np.abs(gradient).max() > _CONSTANT else None
    )
