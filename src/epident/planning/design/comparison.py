"""A whole comparison of designs, and its tables."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from epident.files.messages import listed, quoted
from epident.identifiability.scaling import tied_to_people
from epident.model.errors import InputError
from epident.model.study import Study
from epident.planning.design.assessment import Assessment
from epident.planning.design.choices import Choices
from epident.planning.design.criteria import CRITERIA
from epident.planning.design.racing import Race, race_grid
from epident.planning.design.sizing import Sizing, smallest_cohort
from epident.planning.design.truths import Truths
from epident.planning.grid import Grid, label_of
from epident.planning.settings import PEOPLE

NOT_ASSESSED = "not assessed"

_MOST_DIAGRAMS = 3


@dataclass(frozen=True, eq=False)
class Diagram:
    """Designs by [row][column], with every other setting `held`. None was not reached in time."""

    keys: Sequence[str]  # the rows' setting, if there are two, and the columns'
    held: Mapping[str, Any]
    cells: Sequence[Sequence[Assessment | None]]

    @property
    def assessed(self) -> list[Assessment]:
        return [one for row in self.cells for one in row if one]


@dataclass(frozen=True, eq=False)
class Comparison:
    study: Study
    grid: Grid
    drawn: Sequence[str]  # the parameters whose priors were averaged over
    choices: Choices
    sizing: Sizing | None
    is_done: bool  # False if the time limit cut it short

    def table(self) -> pd.DataFrame:
        found = {one.design: self._row(one) for one in self.choices.assessments}
        rows = [
            design.columns | {"cost": design.cost} | found.get(design, {"phase": NOT_ASSESSED})
            for design in self.grid.designs
        ]
        first = [*self.grid.vary, "cost", *found[self.choices.spotlight.design]]
        table = pd.DataFrame(rows)
        table = table[[*first, *table.columns.drop(first)]]
        return table if self.is_done else table.assign(converged=False)

    def sizes_table(self) -> pd.DataFrame:
        tried = self.sizing.tried if self.sizing else ()
        return pd.DataFrame([one.design.columns | {"cost": one.cost} | _row(one) for one in tried])

    def diagram(self, keys: Sequence[str]) -> Diagram:
        """Other settings are held as in the recommended design, or the nearest thing to one."""
        vary = self.grid.vary
        if len(set(keys)) < len(keys) or not set(keys) <= set(vary):
            raise InputError(
                f"Expected different settings among those varied ({listed(vary)}), but found "
                f"{quoted(keys)}."
            )
        held = {k: v for k, v in self.choices.spotlight.design.settings.items() if k not in keys}
        found = {one.design.label: one for one in self.choices.assessments}

        def cell(settings: Mapping[str, Any]) -> Assessment | None:
            return found.get(label_of({key: settings[key] for key in vary}))

        rows = [{keys[0]: value} for value in vary[keys[0]]] if keys[1:] else [{}]
        cells = [[cell(held | row | {keys[-1]: v}) for v in vary[keys[-1]]] for row in rows]
        return Diagram(keys, held, cells)

    def diagrams(self) -> list[Diagram]:
        """The one that [design] asks for, or else the first few pairs of settings."""
        keys = self.grid.spec.diagram or [k for k, v in self.grid.vary.items() if len(v) > 1]
        pairs = combinations(keys, 2 if keys[1:] else 1)
        return [self.diagram(pair) for pair in list(pairs)[:_MOST_DIAGRAMS]]

    def _row(self, one: Assessment) -> dict[str, Any]:
        choices = self.choices
        return _row(one) | {
            "within_budget": one.cost <= choices.budget,
            "frontier": one in choices.frontier,
            "recommended": one is choices.recommended,
            "best_in_budget": one is choices.best,
        }


def check_request(truths: Truths, criterion: str, wants_sizing: bool) -> None:
    if criterion not in CRITERIA:
        raise InputError(
            f"[design] criterion: expected one of {listed(CRITERIA)}, but found "
            f"{quoted(criterion)}."
        )
    # With nothing varied the search is made unasked, so given data only cause it to be left out.
    if wants_sizing and (truths.grid.vary or not tied_to_people(truths.grid.designs[0].study)):
        design = truths.grid.designs[0]
        truths.design({**design.settings, PEOPLE: design.study.size})


def compare_designs(study: Study, race: Race, criterion: str, wants_sizing: bool) -> Comparison:
    grid = race.truths.grid
    choices = race_grid(race, criterion, grid.spec.budget or math.inf)
    sizing = None
    start = choices.spotlight.design
    if wants_sizing and not tied_to_people(start.study) and not race.must_stop():
        sizing = smallest_cohort(race, start)
    return Comparison(study, grid, race.truths.drawn, choices, sizing, not race.was_cut_short)


def _row(one: Assessment) -> dict[str, Any]:
    precisions = one.precisions.items()
    row: dict[str, Any] = {**one.spectrum, "phase": one.phase}
    row |= {f"se:{name}": p.se for name, p in precisions}
    row |= {f"se_mcse:{name}": p.se * p.score.error for name, p in precisions}
    row |= {f"least_se:{name}": p.least for name, p in precisions}
    row |= {f"target:{name}": p.target for name, p in precisions}
    row |= {f"power:{name}": power for name, power in one.powers.items()}
    row |= {f"corr:{beta}:xi": value for beta, value in one.correlations.items()}
    row |= {f"criterion:{name}": score.value for name, score in one.scores.items()}
    if one.is_averaged:
        row |= {"assurance": one.assurance, "prior_draws": len(one.estimates)}
    return row | {
        "meets_targets": one.meets_targets,
        "phase_in_doubt": one.is_phase_in_doubt,
        "weak_or_worse": one.is_weak_or_worse,
        "rough": one.is_rough,
        "mean_infections": float(one.cases.mean()),
        "fizzled": one.fizzled,
        "replicates": sum(estimate.replicates for estimate in one.estimates),
    }
