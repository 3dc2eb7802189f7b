"""Which designs stand out among those assessed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from epident.identifiability.profiles import SURE
from epident.planning.design.assessment import Assessment
from epident.planning.design.criteria import Score


@dataclass(frozen=True, eq=False)
class Choices:
    assessments: Sequence[Assessment]
    criterion: str
    budget: float = math.inf

    def score(self, one: Assessment) -> Score:
        return one.scores[self.criterion]

    @cached_property
    def cheapest(self) -> Assessment | None:
        """Of those that meet the targets with room to spare, whatever the budget."""
        shown = (one for one in self.assessments if one.meets_targets == "yes")
        return min(shown, key=lambda one: (one.cost, one.scores["targets"].value), default=None)

    @property
    def recommended(self) -> Assessment | None:
        return self.cheapest if self.cheapest and self.cheapest.cost <= self.budget else None

    @property
    def maybe_cheaper(self) -> list[Assessment]:
        """Those that would be the cheapest if they proved to meet the targets, by cost."""
        price = self.cheapest.cost if self.cheapest else math.inf
        unsure = (one for one in self.assessments if one.meets_targets == "borderline")
        return sorted((one for one in unsure if one.cost < price), key=lambda one: one.cost)

    @property
    def affordable(self) -> list[Assessment]:
        return [one for one in self.assessments if one.cost <= self.budget]

    @cached_property
    def best(self) -> Assessment | None:
        """Within the budget, if the criterion is finite for any."""
        finite = (one for one in self.affordable if self.score(one).value < math.inf)
        return min(finite, key=lambda one: (self.score(one).value, one.cost), default=None)

    @cached_property
    def rivals(self) -> list[Assessment]:
        """The affordable designs that Monte Carlo error cannot tell from the best."""
        if self.best is None:
            return []
        best = self.score(self.best)
        others = ((one, self.score(one)) for one in self.affordable if one is not self.best)
        return [
            one
            for one, score in others
            if score.value < math.inf
            and math.log(score.value / best.value) < SURE * score.gap_error(best)
        ]

    @cached_property
    def frontier(self) -> list[Assessment]:
        """Each is more precise than all that cost no more. The cheapest is first."""
        found, least = [], math.inf
        for one in sorted(self.assessments, key=lambda one: (one.cost, self.score(one).value)):
            if self.score(one).value < least:
                found.append(one)
                least = self.score(one).value
        return found

    @property
    def spotlight(self) -> Assessment:
        """The recommended design, or failing that the nearest thing to one."""
        nearest = min(
            self.affordable or self.assessments,
            key=lambda one: (one.scores["targets"].value, one.cost),
        )
        return self.recommended or self.cheapest or nearest
