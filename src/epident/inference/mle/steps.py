"""Newton steps that are of bounded length, keep to the constraints and stay finite."""

from dataclasses import dataclass

import numpy as np
import scipy

from epident.inference.scales import free_chances, stretches
from epident.kernels.arrays import Bools, Floats, Ints
from epident.model.parameters import Parameters

REACH = 30.0  # of a logit: beyond it a probability is too near 1 for its digits

_LONGEST_STEP = 1.0  # on the log and logit scales, as are the next two
_MARGIN = 1e-7  # kept from a constraint
_TOUCHING = 1e-4
_STIFF = 1e6  # the curvature that stands for a constraint


def made_positive(matrix: Floats, least: float) -> Floats:
    sizes, directions = np.linalg.eigh(matrix)
    return np.asarray(directions * np.maximum(np.abs(sizes), least) @ directions.T)


@dataclass(frozen=True, eq=False)
class Terrain:
    """Where a search may go. Only the free parameters `among` move.

    A maximum on a boundary lies at infinity on the log and logit scales. So a tether, whose pull
    is never more than `pull`, draws the search towards `anchor`, and it halts where the log
    likelihood has about that much left to gain.
    """

    parameters: Parameters
    among: Ints
    anchor: Floats
    pull: float

    @property
    def is_chance(self) -> Bools:
        return free_chances(self.parameters)

    def tether(self, point: Floats) -> tuple[float, Floats, Floats]:
        """Its height, and its slope and curvature among the parameters that move."""
        away = (point - self.anchor)[self.among]
        length = np.hypot(1, away)
        return -self.pull * length.sum(), -self.pull * away / length, self.pull / length**3

    def allows(self, point: Floats) -> bool:
        return bool(self.parameters.allows(self.parameters.to_values(point)))

    def touching(self, point: Floats) -> Bools:
        """For each constraint, whether the point lies on it."""
        slack, normals = self._constraints(point)
        return np.asarray(slack < _TOUCHING * np.linalg.norm(normals, axis=1))

    def stiffness(self, point: Floats) -> Floats:
        """A curvature that leaves free only the directions along the constraints touched."""
        normals = self._constraints(point)[1][self.touching(point)]
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return _STIFF * normals.T @ normals

    def step(self, point: Floats, score: Floats, precision: Floats) -> Floats:
        """The best allowed point nearby on a quadratic with this slope and curvature."""
        damping = 1e-6
        while np.abs(move := np.linalg.solve(precision, score)).max(initial=0) > _LONGEST_STEP:
            precision, damping = precision + damping * np.eye(len(score)), 2 * damping
        target = self._moved(point, np.asarray(move, dtype=float))
        return target if self.allows(target) else self.nearest_allowed(target, precision)

    def nearest_allowed(self, point: Floats, precision: Floats) -> Floats:
        """In the metric of `precision`. If there is none, the point returned is not allowed."""
        root = np.linalg.inv(np.linalg.cholesky(precision)).T
        lengths = np.linalg.norm(self._constraints(point)[1], axis=1)
        rows = lengths > 0

        def slack(z: Floats) -> Floats:
            left = self._constraints(self._moved(point, root @ z))[0]
            return np.asarray(left[rows] / lengths[rows] - _MARGIN)

        def slopes(z: Floats) -> Floats:
            normals = self._constraints(self._moved(point, root @ z))[1]
            return np.asarray(-normals[rows] / lengths[rows, None] @ root)

        def distance(z: Floats) -> float:
            return float(z @ z / 2)

        if not rows.any():
            return point
        found = scipy.optimize.minimize(
            distance,
            np.zeros(len(root)),
            jac=np.copy,
            method="SLSQP",
            constraints=scipy.optimize.NonlinearConstraint(slack, 0, np.inf, jac=slopes),
            tol=1e-12,
        )
        return self._moved(point, root @ found.x)

    def _moved(self, point: Floats, move: Floats) -> Floats:
        moved = point.copy()
        moved[self.among] += np.clip(move, -REACH, REACH)
        return np.where(self.is_chance, np.minimum(moved, REACH), moved)

    def _constraints(self, point: Floats) -> tuple[Floats, Floats]:
        """Each one's slack, and the slope at which the parameters that move use it up."""
        (matrix, bounds), at = self.parameters.constraint_rows(), self.parameters.free_positions
        values = self.parameters.to_values(point)
        slopes = matrix[:, at] * stretches(self.parameters, values)
        return bounds - matrix @ values, slopes[:, self.among]
