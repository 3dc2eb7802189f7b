"""What a design must achieve: standard errors, and the power of tests, which comes to the same."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta
from scipy import special

from epident.files import spec as shapes
from epident.files.messages import listed, quoted, suggestion
from epident.identifiability.profiles import DEFAULT_TARGET, Quantity
from epident.identifiability.quantities import (
    design_table,
    infection_rates,
    list_quantities,
    stated_targets,
)
from epident.model.errors import InputError
from epident.model.study import Study
from epident.planning.grid import with_design_keys

_TIGHTEST, _LOOSEST = 1e-6, 3.0  # of targets


class WaldTest(shapes.Spec, kw_only=True):
    """A two-sided test, on the log or logit scale, that a quantity is `against`."""

    against: shapes.Finite
    power: Annotated[float, Meta(ge=0.5, lt=1)] = 0.8
    level: Annotated[float, Meta(gt=0, lt=0.5)] = 0.05

    def needed_se(self, quantity: Quantity) -> float:
        return self._effect(quantity) / float(self._threshold + special.ndtri(self.power))

    def power_at(self, quantity: Quantity, se: float) -> float:
        shift = self._effect(quantity) / se
        return float(special.ndtr(shift - self._threshold) + special.ndtr(-shift - self._threshold))

    @property
    def _threshold(self) -> float:
        return float(-special.ndtri(self.level / 2))

    def _effect(self, quantity: Quantity) -> float:
        ratio = self.against / quantity.value
        if quantity.scale == "logit":
            ratio *= (1 - quantity.value) / (1 - self.against) if self.against < 1 else -1
        if ratio <= 0:
            raise InputError(
                f"[design] power: {quantity.name} is tested on the {quantity.scale} scale, where "
                f"{self.against:g} cannot be. Test against the nearest value that would matter."
            )
        return abs(math.log(ratio))


def stated_tests(study: Study) -> dict[str, WaldTest]:
    tables: dict[str, dict[str, Any]] = {}
    for path, value in design_table(study, "power").items():
        name, _, key = path.rpartition(".")
        if key not in shapes.keys_of(WaldTest):
            raise InputError(
                f"[design] power: found {quoted(path)}, but expected a table for each quantity, as "
                "in `power = { R0 = { against = 1, power = 0.8, level = 0.05 } }`."
            )
        tables.setdefault(name, {})[key] = value
    return {n: shapes.parse(t, WaldTest, f"[design] power {quoted(n)}") for n, t in tables.items()}


def with_aims(plan: Study, unstated: Mapping[str, float]) -> Study:
    """The plan with every aim as a target. `unstated` serves if it has none."""
    plan.parameters.require_free()
    quantities = {q.name: q for q in list_quantities(plan, plan.parameters.stated_values())}
    targets = stated_targets(plan)
    for name, test in stated_tests(plan).items():
        if name not in quantities:
            raise InputError(
                f"[design] power: {quoted(name)} cannot be tested in this study."
                f"{suggestion(name, quantities)} Choose among {listed(quantities, 40)}."
            )
        # With no effect to find, no design has the power.
        needed = max(test.needed_se(quantities[name]), _TIGHTEST)
        targets[name] = min(targets.get(name, _LOOSEST), needed)
    return with_design_keys(plan, targets=targets or dict(unstated))


def default_targets(study: Study, shared: list[str]) -> dict[str, float]:
    """The rates of infection among the `shared` parameters, or failing those all of them."""
    rates = [name for name in infection_rates(study) if name in shared]
    return dict.fromkeys(rates or shared, DEFAULT_TARGET)
