"""Parameters, their priors, and the one mapping from their names to a vector."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from epident.kernels.arrays import Bools, Floats, Ints
from epident.model.errors import InputError

Family = Literal["gamma", "lognormal", "beta", "logitnormal"]
Scale = Literal["log", "logit"]


@dataclass(frozen=True)
class Prior:
    """gamma(shape, rate), lognormal(mean, sd), beta(a, b) or logitnormal(mean, sd)."""

    family: Family
    a: float
    b: float

    def __str__(self) -> str:
        return f"{self.family}({self.a:.4g}, {self.b:.4g})"

    @property
    def scale(self) -> Scale:
        return "log" if self.family in ("gamma", "lognormal") else "logit"

    def quantile(self, level: ArrayLike) -> Floats:
        levels = np.asarray(level, dtype=float)
        if self.family == "gamma":
            return np.asarray(special.gammaincinv(self.a, levels) / self.b)
        if self.family == "beta":
            return np.asarray(special.betaincinv(self.a, self.b, levels))
        normal = self.a + self.b * special.ndtri(levels)
        return np.asarray(np.exp(normal) if self.family == "lognormal" else special.expit(normal))

    def on_line(self, value: Floats) -> Floats:
        """The log density on the log or logit scale."""
        a, b = self.a, self.b
        x = np.log(value) if self.scale == "log" else special.logit(value)
        if self.family == "gamma":
            return np.asarray(a * (x + np.log(b)) - b * value - special.gammaln(a))
        if self.family == "beta":
            return np.asarray((a + b) * np.log(value) - b * x - special.betaln(a, b))
        return np.asarray(-0.5 * ((x - a) / b) ** 2 - np.log(b * np.sqrt(2 * np.pi)))


@dataclass(frozen=True)
class Parameter:
    """One rate, shape or ratio (on the log scale) or probability (on the logit scale)."""

    name: str
    meaning: str  # in plain words, for reports
    prior: Prior
    value: float | None = None  # the truth of a plan; a fit reads it only if `fixed`
    fixed: bool = False
    default_prior: bool = True

    @property
    def scale(self) -> Scale:
        return self.prior.scale


@dataclass(frozen=True)
class Constraint:
    """The prior is cut to where the sum of weight * value is at most `bound`."""

    weights: Mapping[str, float]
    bound: float
    text: str  # as users would write it: "contacts.s + contacts.c > 1"


@dataclass(frozen=True)
class Parameters:
    """A study's parameters, in the order of every vector of values.

    `values` always means all of them on the natural scale. A `point` holds the free ones alone,
    on the log and logit scales. Both may have leading axes.
    """

    members: tuple[Parameter, ...]
    constraints: tuple[Constraint, ...] = ()

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)

    def __contains__(self, name: object) -> bool:
        return name in self.position

    def __getitem__(self, name: str) -> Parameter:
        return self.members[self.position[name]]

    @cached_property
    def position(self) -> dict[str, int]:
        return {parameter.name: k for k, parameter in enumerate(self.members)}

    @cached_property
    def free(self) -> tuple[Parameter, ...]:
        return tuple(parameter for parameter in self.members if not parameter.fixed)

    @cached_property
    def free_names(self) -> list[str]:
        return [parameter.name for parameter in self.free]

    @cached_property
    def free_positions(self) -> Ints:
        return self.positions(self.free_names)

    @cached_property
    def _free_is_probability(self) -> Bools:
        return np.array([parameter.scale == "logit" for parameter in self.free], dtype=bool)

    def positions(self, names: Sequence[str]) -> Ints:
        return np.array([self.position[name] for name in names], dtype=np.int64)

    def named(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.position, values.tolist(), strict=True))

    def stated_values(self) -> Floats:
        """The truth of a plan. No fit may call this."""
        missing = [parameter.name for parameter in self.members if parameter.value is None]
        if missing:
            raise InputError(
                f"This needs a value for every parameter, and {', '.join(missing)} "
                f"{'has' if len(missing) == 1 else 'have'} none. Give each one in the study file, "
                f"as in `{missing[0].rpartition('.')[2]} = 0.1`."
            )
        return np.array([parameter.value for parameter in self.members], dtype=float)

    def require_free(self) -> None:
        if not self.free:
            raise InputError("This needs a free parameter, and all are fixed. Free at least one.")

    def checked(self, values: ArrayLike) -> Floats:
        """A vector of values that came from a user."""
        vector = np.asarray(values, dtype=float)
        limits = np.array([1.0 if p.scale == "logit" else 1e300 for p in self.members])
        if vector.shape != limits.shape or not ((vector >= 0) & (vector <= limits)).all():
            raise InputError(
                "`values` must hold a finite rate or a probability for each of "
                f"{', '.join(self.position)}, in that order."
            )
        return vector

    def to_point(self, values: Floats) -> Floats:
        free = values[..., self.free_positions]
        return np.log(free) - np.log1p(-free * self._free_is_probability)

    def to_values(self, point: Floats) -> Floats:
        fixed = [parameter.value if parameter.fixed else np.nan for parameter in self.members]
        values = np.tile(np.array(fixed, dtype=float), (*point.shape[:-1], 1))
        is_probability = self._free_is_probability
        values[..., self.free_positions] = np.where(
            is_probability, special.expit(point), np.exp(np.where(is_probability, 0, point))
        )
        return values

    def log_priors(self, values: Floats) -> Floats:
        """`Prior.on_line` for each free parameter, along the last axis. Constraints are ignored."""
        parts = np.empty((*values.shape[:-1], len(self.free)))
        for k, (parameter, at) in enumerate(zip(self.free, self.free_positions, strict=True)):
            parts[..., k] = parameter.prior.on_line(values[..., at])
        return parts

    def constraint_rows(self) -> tuple[Floats, Floats]:
        """The matrix A and vector b of the constraints A @ values <= b."""
        matrix = np.zeros((len(self.constraints), len(self)))
        for row, constraint in zip(matrix, self.constraints, strict=True):
            row[self.positions(list(constraint.weights))] = list(constraint.weights.values())
        return matrix, np.array([constraint.bound for constraint in self.constraints], dtype=float)

    def allows(self, values: Floats) -> Bools:
        matrix, bounds = self.constraint_rows()
        return np.asarray((values @ matrix.T <= bounds).all(axis=-1))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """`count` vectors of values from the joint prior, constraints included."""
        values = self.to_values(np.zeros((count, len(self.free))))
        for block in self._independent_blocks():
            names = [name for name in self.free_names if name in block]
            cut = replace(
                self, constraints=tuple(c for c in self.constraints if block >= set(c.weights))
            )
            values[:, self.positions(names)] = cut._draw_by_rejection(rng, names, values[0], count)
        return values

    def _independent_blocks(self) -> list[set[str]]:
        blocks = [{name} for name in self.free_names]
        for constraint in self.constraints:
            tied = set(constraint.weights)
            touching = [block for block in blocks if block & tied]
            blocks = [block for block in blocks if not block & tied] + [tied.union(*touching)]
        return blocks

    def _draw_by_rejection(
        self, rng: np.random.Generator, names: list[str], others: Floats, count: int
    ) -> Floats:
        columns = self.positions(names)
        batch = max(count, 1000) if self.constraints else count
        kept = np.empty((0, len(names)))
        for _ in range(1000):
            tries = np.tile(others, (batch, 1))
            for column, name in zip(columns, names, strict=True):
                tries[:, column] = self[name].prior.quantile(rng.random(batch))
            kept = np.concatenate([kept, tries[self.allows(tries)][:, columns]])
            if len(kept) >= count:
                return kept[:count]
        raise InputError(
            f"The priors and fixed values of {', '.join(names)} leave almost no room for "
            f"{' and '.join(c.text for c in self.constraints)}. Change them."
        )

    def with_values(self, values: Mapping[str, float], *, fix: bool = False) -> Self:
        """The same parameters with these values, which are fixed too if `fix`."""
        for name, value in values.items():
            if name not in self:
                known = ", ".join(parameter.name for parameter in self)
                raise InputError(f"This study has no parameter {name!r}. It has {known}.")
            is_chance = self[name].scale == "logit"
            if not (0 <= value <= 1 if is_chance else 0 <= value < np.inf):
                wanted = "a probability from 0 to 1" if is_chance else "a number from 0 up"
                raise InputError(f"{name}: expected {wanted}, but found {value}.")
        members = tuple(
            replace(p, value=values[p.name], fixed=p.fixed or fix) if p.name in values else p
            for p in self.members
        )
        return replace(self, members=members)
