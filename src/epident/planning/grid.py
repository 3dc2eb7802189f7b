"""The [design] table, and the designs that it lists."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, field

from epident.files import limits
from epident.files import spec as shapes
from epident.files.messages import listed, quoted, suggestion
from epident.identifiability.quantities import design_table, stated_targets
from epident.model.errors import InputError
from epident.model.evidence import Evidence, Reports
from epident.model.routes import Route, SurveyRoute
from epident.model.schedule import Schedule
from epident.model.study import Study
from epident.planning.settings import apply_settings, check_choice, is_number, parts_of, say_value

MOST_DESIGNS = 1000

_OVERHEADS = ("person", "fixed", "duration")


class DesignSpec(shapes.Spec, kw_only=True):
    targets: dict[str, Any] = field(default_factory=dict)
    functions: dict[str, Any] = field(default_factory=dict)
    power: dict[str, Any] = field(default_factory=dict)
    vary: dict[str, Any] = field(default_factory=dict)
    cost: dict[str, Any] = field(default_factory=dict)
    budget: shapes.Positive | None = None
    criterion: str = "targets"
    diagram: Annotated[list[str], Meta(min_length=2, max_length=2)] | None = None


@dataclass(frozen=True, eq=False)
class Design:
    """`study` is the varied plan. Its own [design] table has no `vary`."""

    settings: Mapping[str, Any]  # one value for each key of `vary`
    study: Study
    cost: float

    @property
    def label(self) -> str:
        return label_of(self.settings)

    @property
    def columns(self) -> dict[str, Any]:
        """The settings as cells of a table."""
        return {k: v if is_number(v) else say_value(v) for k, v in self.settings.items()}


@dataclass(frozen=True, eq=False)
class Grid:
    """Every combination of the values in `vary`, the last setting changing fastest."""

    vary: Mapping[str, list[Any]]
    designs: tuple[Design, ...]
    spec: DesignSpec


def read_grid(study: Study) -> Grid:
    """With no `vary`, the one design is the study as it stands."""
    spec = shapes.parse(study.settings.get("design", {}), DesignSpec, "[design]")
    stated_targets(study)
    vary = _checked_vary(study)
    choices = itertools.product(*vary.values())
    designs = tuple(make_design(study, dict(zip(vary, one, strict=True))) for one in choices)
    _check_cost_names(study, designs)
    for key in spec.diagram or ():
        if key not in vary or len(set(spec.diagram or ())) < 2:
            raise InputError(
                f"[design] diagram: expected two different keys of `vary` ({listed(vary)}), but "
                f"found {quoted(spec.diagram)}."
            )
    return Grid(vary, designs, spec)


def make_design(study: Study, settings: Mapping[str, Any]) -> Design:
    try:
        varied = apply_settings(study, settings)
    except InputError as error:
        raise InputError(f"[design] vary: with {label_of(settings)}: {error}") from None
    plan = with_design_keys(varied, vary=None, diagram=None, cost=_prices_that_apply(varied))
    return Design(settings, plan, cost_of(varied))


def with_design_keys(study: Study, **keys: Any) -> Study:
    """The study with these keys of its [design] table set, or removed if None."""
    table = {k: v for k, v in (study.settings.get("design", {}) | keys).items() if v is not None}
    inputs = getattr(study.settings, "inputs", {})
    return replace(study, settings=shapes.Settings({**study.settings, "design": table}, inputs))


def label_of(settings: Mapping[str, Any]) -> str:
    pairs = (f"{key} = {say_value(value)}" for key, value in settings.items())
    return ", ".join(pairs) or "the study as it stands"


def cost_of(study: Study) -> float:
    """The expected cost. With no prices, each person enrolled and each answer counts 1."""
    people = study.enrolled * study.size
    amounts = {"person": people, "fixed": 1.0, "duration": study.duration}
    prices = {"person": 1.0}
    for part in parts_of(study):
        turns = _turns(study, part)
        amounts[part.name] = people if turns is None else turns
        prices[part.name] = float(turns is not None)
    prices = _prices(study) or prices
    total = math.fsum(price * amounts.get(name, 0.0) for name, price in prices.items())
    return float(f"{total:.12g}")  # so that rounding breaks no tie, and no budget


def _turns(study: Study, part: Route | Evidence) -> float | None:
    """The expected number of times that someone takes part in a round, if there are rounds."""
    if isinstance(part, SurveyRoute | Reports) and part.schedule:
        return _scheduled_turns(study, part.schedule)
    if isinstance(part, SurveyRoute) and part.answers:
        return float(part.answers.took_part.sum())
    return len(part.answers.time) if isinstance(part, Reports) and part.answers else None


def _scheduled_turns(study: Study, schedule: Schedule) -> float:
    cohort = study.cohort
    stays, counts = np.unique(cohort.entry + 1j * cohort.exit, return_counts=True)
    total = 0.0
    for stay, count in zip(stays, counts, strict=True):
        times = schedule.times[(stay.real <= schedule.times) & (schedule.times <= stay.imag)]
        total += count * np.exp(-study.dropout * (times - stay.real)).sum()
    return float(study.enrolled * schedule.coverage * total)


def _prices(study: Study) -> dict[str, float]:
    prices = design_table(study, "cost")
    for name, price in prices.items():
        if not (is_number(price) and 0 <= price < 1e100):
            raise InputError(
                f"[design] cost: expected a price of 0 or more for {quoted(name)}, but found "
                f"{quoted(price)}."
            )
    return prices


def _prices_that_apply(study: Study) -> dict[str, float] | None:
    """Without those of tables that a design leaves out, so that its study file stands alone."""
    known, prices = {*_OVERHEADS, *(part.name for part in parts_of(study))}, _prices(study)
    kept = {name: price for name, price in prices.items() if name in known}
    return (kept or {"person": 0}) if prices else None


def _check_cost_names(study: Study, designs: tuple[Design, ...]) -> None:
    studies = (study, *(design.study for design in designs))
    tables = (part.name for one in studies for part in parts_of(one))
    known = tuple(dict.fromkeys((*_OVERHEADS, *tables)))
    for name in _prices(study):
        if name not in known:
            raise InputError(
                f"[design] cost: there is nothing called {quoted(name)} to pay for."
                f"{suggestion(name, known)} Choose among {listed(known)}."
            )


def _checked_vary(study: Study) -> dict[str, list[Any]]:
    vary = design_table(study, "vary")
    for key, values in vary.items():
        if not isinstance(values, list) or not values:
            raise InputError(
                f"[design] vary: expected a list of values for {quoted(key)}, such as [1, 3, 6], "
                f"but found {quoted(values)}."
            )
    if (count := math.prod(map(len, vary.values()))) > MOST_DESIGNS:
        raise InputError(
            f"[design] vary: this comes to {count:,} designs, and the limit is {MOST_DESIGNS:,}. "
            "Vary fewer settings, or use fewer values."
        )
    for key, values in vary.items():
        if len(set(map(say_value, values))) < len(values):
            raise InputError(f"[design] vary: {quoted(key)} lists a value twice. Remove one.")
        try:
            for value in values:
                check_choice(study, key, value)
        except InputError as error:
            raise InputError(f"[design] vary: {error}") from None
    sizes = [n if is_number(n) else study.size for n in vary.get("study.people", [study.size])]
    people = sum(sizes) * count // len(sizes)
    limits.check_size(people, limits.PEOPLE_IN_ALL_DESIGNS, "[design] vary", "people in all")
    return vary
