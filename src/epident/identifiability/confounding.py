"""Which combinations of parameters the data cannot tell apart, and what would help, in words."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from epident.identifiability.estimator import Analysis
from epident.identifiability.matrices import along, error_of
from epident.identifiability.profiles import LEAST_INFORMATION, Profile, Profiler
from epident.identifiability.quantities import infection_rates
from epident.identifiability.structural import sparse_basis
from epident.inference.scales import stretches
from epident.kernels.arrays import Floats

_LEAST_PART = 0.15  # of an estimated direction, for a parameter to be named
_MOST_NOISE = 0.5  # beyond it, an eigenvalue that may be zero may as well be ample
_CLOSE_CORRELATION = 0.9
_WORTH_FIXING = 0.7  # the ratio of standard errors


@dataclass(frozen=True, eq=False)
class Confounding:
    parameters: tuple[str, ...]
    direction: Floats  # of these parameters, on the log and logit scales
    is_exact: bool  # no amount of such data would help
    text: str


def find_confounding(analysis: Analysis) -> list[Confounding]:
    """Exactly flat directions, then those that are all but flat, then close trade-offs."""
    span = analysis.matrices.span
    exact = sparse_basis(linalg.null_space(span.T).T if span.size else np.eye(len(span)))
    found = [_name(analysis, direction, is_exact=True) for direction in exact]
    found += [_name(analysis, direction, is_exact=False) for direction in _faint(analysis)]
    for first, second in itertools.combinations(analysis.study.parameters.free_names, 2):
        correlation = analysis.correlation(first, second)
        is_named = any({first, second} <= set(one.parameters) for one in found)
        if abs(correlation) > _CLOSE_CORRELATION and not is_named:
            text = (
                f"The estimates of {first} and {second} trade off closely (correlation "
                f"{correlation:.2f}), so knowing one would sharpen the other."
            )
            direction = np.array([1, np.sign(correlation)]) / math.sqrt(2)
            found.append(Confounding((first, second), direction, False, text))
    return found


def remedy(analysis: Analysis, name: str) -> str:
    """For a quantity that misses its target: what to fix, and what to measure."""
    return " ".join(filter(None, [_what_to_fix(analysis, name), _what_to_measure(analysis, name)]))


def _faint(analysis: Analysis) -> Floats:
    """(direction, parameter): where the information is under the least that counts, or noise."""
    samples, span = analysis.matrices.observed, analysis.matrices.span
    sizes, turn = np.linalg.eigh(span.T @ samples.mean(axis=0) @ span)
    axes = span @ turn
    noise = 2 * error_of(along(samples, axes))
    is_faint = (sizes < np.maximum(LEAST_INFORMATION, noise)) & (noise < _MOST_NOISE)
    if not is_faint.any():
        return np.empty((0, len(span)))
    return sparse_basis(axes[:, is_faint].T, _LEAST_PART)


def _name(analysis: Analysis, direction: Floats, *, is_exact: bool) -> Confounding:
    moved = np.flatnonzero(direction)
    names = tuple(analysis.study.parameters.free_names[k] for k in moved)
    if len(names) == 1:
        text = f"The data say {'nothing' if is_exact else 'next to nothing'} of {names[0]}."
    else:
        together = f"{', '.join(names[:-1])} and {names[-1]}"
        text = f"{together} are {'confounded' if is_exact else 'all but confounded'}: "
        if len(names) == 2:
            text += f"only {_held_combination(analysis, direction, is_exact)} is determined."
        else:
            steps = zip(names, direction[moved] / np.abs(direction).max(), strict=True)
            moves = ", ".join(f"{name} by {step:+.2g}" for name, step in steps)
            text += f"the data look the same after moving {moves}, on the log and logit scales."
    return Confounding(names, direction[moved], is_exact, text)


def _held_combination(analysis: Analysis, direction: Floats, is_exact: bool) -> str:
    """What stays the same along a direction in two parameters, near the present values."""
    moved = np.flatnonzero(direction)
    first, second = (analysis.study.parameters.free[k] for k in moved)
    hazards = set(infection_rates(analysis.study))
    if {first.name, second.name} <= hazards and direction[moved].prod() < 0:  # hazards add
        a, b = (direction * stretches(analysis.study.parameters, analysis.values))[moved]
        weight = f"{-a / b:.{3 if is_exact else 2}g}"
        return f"{first.name} + {'' if weight == '1' else weight + ' * '}{second.name}"
    one, other = (p.name if p.scale == "log" else f"odds({p.name})" for p in (first, second))
    power = direction[moved[0]] / direction[moved[1]]
    is_one = abs(abs(power) - 1) < (1e-3 if is_exact else _LEAST_PART)
    return f"{one} {'/' if power > 0 else '*'} {other}{'' if is_one else f' ^ {abs(power):.2g}'}"


def _what_to_fix(analysis: Analysis, name: str) -> str:
    profile, names = analysis.profiles[name], analysis.study.parameters.free_names
    gradient = np.atleast_2d(profile.quantity.gradient).mean(axis=0)
    partners = [k for k in np.argsort(-np.abs(profile.direction)) if np.delete(gradient, k).any()]
    options = {names[k]: _if_known(analysis, profile, k).se for k in partners[:3]}
    best = min(options, key=options.__getitem__, default=None)
    if best is None or not options[best] < min(_WORTH_FIXING * profile.se, LEAST_INFORMATION**-0.5):
        return ""
    return f"If {best} were known and fixed, the standard error would be {options[best]:.2g}."


def _if_known(analysis: Analysis, profile: Profile, known: int) -> Profile:
    matrices, quantity = analysis.matrices, profile.quantity
    others = np.delete(np.eye(len(matrices.span)), known, axis=1)
    axes, sizes, _ = np.linalg.svd(others.T @ matrices.span, full_matrices=False)
    metric = others.T @ matrices.given_epidemic.mean(axis=0) @ others
    profiler = Profiler(others.T @ matrices.observed @ others, axes[:, sizes > 1e-6], metric)
    return profiler.profile(replace(quantity, gradient=quantity.gradient @ others))


def _what_to_measure(analysis: Analysis, name: str) -> str:
    now, target = analysis.profiles[name].se, analysis.profiles[name].quantity.target
    timed, whole = analysis.profiles_given_epidemic[name].se, analysis.complete_profiles[name].se
    if timed <= target:
        return (
            "Test people more often or more accurately, or record when they fall ill: exact "
            f"disease times would give a standard error of {timed:.2g}."
        )
    if whole < _WORTH_FIXING * timed:
        return (
            "Survey contacts more often or more accurately, or log them: whole contact histories, "
            f"with exact disease times, would give a standard error of {whole:.2g}."
        )
    if math.isinf(whole):
        return "Not even complete data would determine it: that takes more varied circumstances."
    times = (now if now < math.inf else whole) ** 2 / target**2
    return (
        f"Even complete data would give a standard error of {whole:.2g}. The target takes "
        f"{'about' if now < math.inf else 'over'} {float(f'{times:.2g}'):,g} times the data."
    )
