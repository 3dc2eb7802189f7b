"""The profile likelihood of one parameter, and the interval that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from epident.inference.mle.maximum import Maximum
from epident.inference.mle.steps import REACH, Terrain
from epident.inference.mle.surfaces import Surface
from epident.inference.mle.verdicts import BOUNDARY
from epident.inference.mle.walkers import Crew
from epident.inference.scales import stretch
from epident.kernels.arrays import Floats
from epident.model.parameters import Parameters

_NORMAL_LIMIT = float(special.ndtri(0.975))
DROP = _NORMAL_LIMIT**2 / 2  # of the log likelihood, at the ends of a 95% interval

_SAMPLED_STRIDE, _EXACT_STRIDE = 0.75, 0.25  # in the root of twice the drop
_LONGEST_STEP = 2.0  # on the log and logit scales, as are the next two
_SHORTEST_STEP = 1e-3  # towards a constraint
_FARTHEST = 12.0  # from both the estimate and the search's start


class Node(NamedTuple):
    at: float  # on the log or logit scale
    height: float  # the profile log likelihood, less that at the estimate
    error: float
    is_settled: bool


class End(NamedTuple):
    """One end of the interval, on the natural scale."""

    value: float
    error: float
    is_found: bool  # if not, the likelihood never fell far enough, and `value` ends the range


@dataclass(frozen=True, eq=False)
class ProfileCurve:
    """`heights` are relative to the estimate's, and `errors` are their Monte Carlo errors."""

    name: str
    values: Floats
    heights: Floats
    errors: Floats
    lower: End
    upper: End
    is_settled: bool

    @property
    def has_higher_point(self) -> bool:
        """If so, the fit stopped short of the maximum."""
        return bool((self.heights > 0.25 + 3 * self.errors).any())


def trace_profile(
    surface: Surface, parameters: Parameters, maximum: Maximum, name: str, crew: Crew
) -> ProfileCurve:
    """Walk out from the estimate in each direction, maximising over the other parameters."""
    k = parameters.free_names.index(name)
    others = np.delete(np.arange(len(maximum.point)), k)
    terrain = Terrain(parameters, others, maximum.anchor, surface.pull)
    top = Node(float(maximum.point[k]), 0.0, 0.0, True)
    below, above = ([top, *_walk(surface, terrain, maximum, sign, crew)] for sign in (-1, 1))
    at, heights, errors, settled = np.array([*below[:0:-1], *above]).T
    is_chance = bool(terrain.is_chance[k])
    return ProfileCurve(
        name,
        _natural(at, is_chance),
        heights,
        errors,
        _end(below, -1, is_chance),
        _end(above, 1, is_chance),
        bool(settled.all()) and crew.go_on(),
    )


def _natural(at: Floats, is_chance: bool) -> Floats:
    return np.asarray(special.expit(at) if is_chance else np.exp(at))


def _root(height: float) -> float:
    return float(np.sqrt(2 * max(-height, 0.0)))


def _walk(
    surface: Surface, terrain: Terrain, maximum: Maximum, sign: int, crew: Crew
) -> Iterator[Node]:
    (k,), point = np.setdiff1d(np.arange(len(maximum.point)), terrain.among), maximum.point
    verdict = maximum.verdicts[k]
    stride = _SAMPLED_STRIDE if maximum.method == "stochastic" else _EXACT_STRIDE
    if verdict.kind == BOUNDARY and (verdict.estimate > 0) == (sign > 0):
        return
    surface.go_home()
    step = min(stride * np.sqrt(maximum.covariance[k, k]), 1.0)
    # At first the others follow as the information predicts, and then as they last did.
    slope = maximum.covariance[k] / maximum.covariance[k, k] * maximum.is_regular
    limit, root = max(sign * point[k], sign * maximum.anchor[k]) + _FARTHEST, 0.0
    limit = min(limit, REACH) if terrain.is_chance[k] else limit
    while root < _NORMAL_LIMIT + 0.1 and sign * point[k] < limit and crew.go_on():
        start = point + np.clip(sign * step * slope, -_LONGEST_STEP, _LONGEST_STEP)
        start[k] = point[k] + sign * step
        if not terrain.allows(start) and len(terrain.among):
            start = terrain.nearest_allowed(start, np.eye(len(terrain.among)))
        if not terrain.allows(start):
            if (step := step / 3) < _SHORTEST_STEP:
                return
            continue
        summit = surface.climb(terrain, start) if len(terrain.among) else None
        last, point = point, summit.point if summit else start
        rise = surface.go_to(terrain.parameters.to_values(point))
        error = np.hypot(rise.error, summit.information.shortfall() if summit else 0.0)
        is_settled = rise.is_sound and (summit is None or summit.is_settled)
        yield Node(float(point[k]), rise.value, float(error), is_settled)
        slope = (point - last) / (sign * step) * maximum.is_regular
        gained, root = _root(rise.value) - root, _root(rise.value)
        # Near a boundary the drop grows exponentially, so that long steps would overshoot.
        longest = _LONGEST_STEP if root < stride / 2 or gained < stride / 4 else step * 1.5
        step = min(step * np.clip(stride / max(gained, 1e-9), 0.4, 2.0), longest, _LONGEST_STEP)


def _end(nodes: list[Node], sign: int, is_chance: bool) -> End:
    """The root of twice the drop is close to linear, so it is what is interpolated."""
    inside = max(k for k, node in enumerate(nodes) if node.height > -DROP)
    if inside == len(nodes) - 1:
        return End(float(_natural(np.array(sign * np.inf), is_chance)), 0.0, False)
    near, far = nodes[inside : inside + 2]
    slope = (far.at - near.at) / (_root(far.height) - _root(near.height))
    value = float(
        _natural(np.array(near.at + slope * (_NORMAL_LIMIT - _root(near.height))), is_chance)
    )
    error = abs(slope) * far.error / _NORMAL_LIMIT * stretch(value, is_chance)
    return End(value, error, True)
