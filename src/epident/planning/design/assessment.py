"""What is known so far of one design: at the stated values, or on average over the priors."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from epident.identifiability.estimator import Estimate
from epident.identifiability.profiles import LEAST_INFORMATION, SURE, VERDICTS, Profile, Verdict
from epident.identifiability.quantities import stated_targets
from epident.identifiability.roughness import ROUGH_SE, are_erratic, fizzled_share
from epident.identifiability.spectrum import spectrum_of
from epident.kernels.arrays import Floats
from epident.planning.design.aims import stated_tests
from epident.planning.design.criteria import (
    CRITERIA,
    UNBOUNDED,
    Score,
    alphabetic,
    averaged,
    standard_error,
)
from epident.planning.grid import Design

Standing = Literal["yes", "borderline", "no"]

USELESS_SE = LEAST_INFORMATION**-0.5

_LARGEST_MARGIN = 0.15  # past this, the priors hold errors in


@dataclass(frozen=True, eq=False)
class Precision:
    """One target's standard error, which Monte Carlo error puts from `least` to `most`."""

    score: Score
    target: float
    least: float
    most: float

    @property
    def se(self) -> float:
        return self.score.value

    @property
    def verdict(self) -> Verdict:
        if self.se <= self.target:
            return "identifiable"
        return "not identifiable" if self.least >= USELESS_SE else "weak"

    @property
    def safe_target(self) -> float:
        """Real errors exceed a large-sample se by a share of about se^2, as a log count's do."""
        return self.target / (1 + min(self.target**2, _LARGEST_MARGIN))

    @property
    def is_clear(self) -> bool:
        """Surely within the target, and probably within its margin too."""
        return self.most <= self.target and self.se * (1 + self.score.error) <= self.safe_target

    def straddles(self, se: float) -> bool:
        return self.least < se < self.most


@dataclass(frozen=True, eq=False)
class Assessment:
    design: Design
    estimates: Sequence[Estimate]  # one at the stated values, or one for each draw of them
    shared: Sequence[str]  # the parameters that every design estimates

    @property
    def cost(self) -> float:
        return self.design.cost

    @property
    def is_averaged(self) -> bool:
        return len(self.estimates) > 1

    @cached_property
    def precisions(self) -> dict[str, Precision]:
        """By the name of each target."""
        names = stated_targets(self.design.study)
        if self.is_averaged:
            return {name: _over_draws([_at(e, name) for e in self.estimates]) for name in names}
        return {name: _at(self.estimates[0], name) for name in names}

    @property
    def phase(self) -> Verdict:
        return max((p.verdict for p in self.precisions.values()), key=VERDICTS.index)

    @property
    def meets_targets(self) -> Standing:
        """Chains that were too short flatter a design, so they can only show that it fails."""
        precisions = self.precisions.values()
        if any(p.least > p.target for p in precisions):
            return "no"
        is_shown = all(p.is_clear for p in precisions) and not self.is_flattered
        return "yes" if is_shown else "borderline"

    @property
    def is_phase_in_doubt(self) -> bool:
        """Whether Monte Carlo error could move it into the identifiable phase, or out of it."""
        is_near_target = any(p.straddles(p.target) for p in self.precisions.values())
        return (is_near_target or self.is_flattered) and self.meets_targets != "no"

    @property
    def is_weak_or_worse(self) -> bool:
        """It is called weak, but more replicates might show it to be not identifiable."""
        is_near_nothing = any(p.straddles(USELESS_SE) for p in self.precisions.values())
        return is_near_nothing and self.phase == "weak"

    @property
    def is_flattered(self) -> bool:
        return 2 * sum(e.is_flattered for e in self.estimates) > len(self.estimates)

    @cached_property
    def scores(self) -> dict[str, Score]:
        """By the name of each criterion."""
        ratios = (p.score.over(p.target) for p in self.precisions.values())
        scores = {"targets": max(ratios, key=lambda score: score.value)}
        for criterion in (name for name in CRITERIA if name not in scores):
            names = list(self.precisions) if criterion == "Ds" else self.shared
            each = [alphabetic(estimate, criterion, names) for estimate in self.estimates]
            scores[criterion] = averaged(each, USELESS_SE) if self.is_averaged else each[0]
        return scores

    @cached_property
    def powers(self) -> dict[str, float]:
        """Of each test. Over the priors, it is the chance of a significant result."""
        return {
            name: float(np.mean([test.power_at(p.quantity, p.se) for p in self._profiles_of(name)]))
            for name, test in stated_tests(self.design.study).items()
        }

    @property
    def assurance(self) -> float:
        """The share of the draws at which every target is met."""
        met = (
            all(_at(estimate, name).verdict == "identifiable" for name in self.precisions)
            for estimate in self.estimates
        )
        return sum(met) / len(self.estimates)

    @cached_property
    def correlations(self) -> dict[str, float]:
        """Of each free beta with xi, by the beta's name."""
        study = self.design.study
        free = study.parameters.free_names
        betas = [route.parameter("beta") for route in study.routes if "xi" in free]
        return {
            beta: _median([estimate.correlation(beta, "xi") for estimate in self.estimates])
            for beta in betas
            if beta in free
        }

    @cached_property
    def spectrum(self) -> Mapping[str, float]:
        spectra = [spectrum_of(estimate.matrices) for estimate in self.estimates]
        return {
            "lambda_min": _median([max(one.lambda_min.value, 0.0) for one in spectra]),
            "condition": _median([one.condition.value for one in spectra]),
        }

    @cached_property
    def cases(self) -> Floats:
        """The infections in each simulated study, with as many studies for every draw."""
        count = min(estimate.replicates for estimate in self.estimates)
        return np.concatenate([estimate.cases[:count] for estimate in self.estimates])

    @property
    def fizzled(self) -> float:
        return fizzled_share(self.cases, self.design.study.size)

    @property
    def has_erratic_outbreaks(self) -> bool:
        return 2 * sum(are_erratic(e.cases) for e in self.estimates) >= len(self.estimates)

    @property
    def loose_targets(self) -> list[str]:
        return [name for name, p in self.precisions.items() if p.se > ROUGH_SE]

    @property
    def is_rough(self) -> bool:
        """Whether the expected information is a poor guide to one study's estimates."""
        return bool(self.loose_targets) or self.has_erratic_outbreaks or self.is_flattered

    def _profiles_of(self, name: str) -> list[Profile]:
        return [estimate.profiles[name] for estimate in self.estimates]


def _at(estimate: Estimate, name: str) -> Precision:
    target, profile = stated_targets(estimate.study)[name], estimate.profiles.get(name)
    if profile is None:  # the external share, if no replicate had both kinds of infection
        return Precision(UNBOUNDED, target, math.inf, math.inf)
    most = profile.lower**-0.5 if profile.lower > 0 else math.inf
    return Precision(standard_error(estimate, name), target, profile.least_se, most)


def _over_draws(each: Sequence[Precision]) -> Precision:
    """The spread between draws holds the Monte Carlo error of each."""
    targets = np.log([p.target for p in each])
    target = math.exp(targets.mean()) if np.ptp(targets) else each[0].target
    mean = averaged([p.score for p in each], USELESS_SE)
    if mean is UNBOUNDED or all(p.verdict == "not identifiable" for p in each):
        return Precision(UNBOUNDED, target, _median([p.least for p in each]), math.inf)
    score = Score(mean.value, mean.influence - targets)
    reach = math.exp(SURE * score.error)
    return Precision(
        score, target, min(score.value / reach, 0.999 * USELESS_SE), score.value * reach
    )


def _median(values: Sequence[float]) -> float:
    known = [value for value in values if not math.isnan(value)]
    return float(np.median(known)) if known else math.nan
