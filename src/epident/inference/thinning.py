"""Choosing afresh which pairs a thinned slate seats.

A pair that was never reported is seated if it was ever linked, and otherwise with a small chance
q. Summing over whether it was ever linked then gives a seated pair the factor Y - (1 - q), where Y
is its ratio to a pair never linked, and any other pair a constant. The slate is one more latent
variable with a simple conditional law, so the sampler stays exact.
"""

import numpy as np

from epident.kernels.arrays import INFECTED, INFECTIOUS, REMOVED, Bools, Ints
from epident.kernels.layout import Chains, Slate, State
from epident.model.lowering.chains import with_slate
from epident.model.lowering.slates import owners, refuse_if_too_large, reported_pairs, thinned_slate
from epident.model.study import Study

_SEATED_A_LINKED = 3.0  # pairs never linked, for each one that was but went unreported
_FEWEST_A_PERSON = 4.0


def passing_seats(slate: Slate, infector: Ints) -> Bools:
    """The seats of pairs in which one infected the other. `infector` is -1 for none."""
    padded, owner = np.append(infector, -1), owners(slate)
    return np.asarray((padded[owner] == slate.partner) | (padded[slate.partner] == owner))


def _linked_chance(chains: Chains) -> np.ndarray:
    """By seat: that a candidate who passed no infection was ever linked; 0 for other seats."""
    passed_over = chains.slate.passed_over
    return np.where(
        passed_over > 0, 1 - (1 - passed_over) * np.exp(-chains.log_weight[0].clip(-600)), 0
    )


def linked_seats(chains: Chains, has_passed: Bools, rng: np.random.Generator) -> Bools:
    """A draw of the candidates that were ever linked. Only one seat of each pair should be read."""
    is_linked = has_passed | (rng.random(len(has_passed)) < _linked_chance(chains))
    return np.asarray(is_linked & (chains.slate.passed_over > 0))


class Thinner:
    def __init__(self, study: Study) -> None:
        self._study, self._reported = study, reported_pairs(study)
        self._pairs = study.size * (study.size - 1) // 2
        self.share = min(0.5, 2 * _FEWEST_A_PERSON / study.size)  # q
        self._rank = np.arange(study.size)

    def tune(self, chains: Chains) -> None:
        """Seat enough pairs that the slate says little about the link rates."""
        linked = np.nansum(_linked_chance(chains).clip(0)) / 2 / self._pairs
        self.share = float(
            min(0.9, max(_SEATED_A_LINKED * linked, _FEWEST_A_PERSON / self._study.size))
        )

    def reseat(self, chains: Chains, kept: Ints, rng: np.random.Generator) -> Chains:
        """A new slate, with the pairs `kept` (as a * size + b, a < b) and a random share of all."""
        refuse_if_too_large(self._study, 2 * self.share * self._pairs, len(chains.spans))
        places = rng.choice(
            self._pairs, rng.binomial(self._pairs, self.share), replace=False, shuffle=False
        )
        b = ((1 + np.sqrt(1 + 8.0 * places)) // 2).astype(np.int64)
        drawn = (places - b * (b - 1) // 2) * self._study.size + b
        candidates = np.setdiff1d(np.concatenate([kept, drawn]), self._reported)
        return self._seated(chains, candidates, self.share)

    def in_order(self, chains: Chains, order: Ints) -> Chains:
        """The same pairs, with everyone's partners seated in this order from now on."""
        self._rank, slate, owner = np.argsort(order), chains.slate, owners(chains.slate)
        is_candidate = (slate.passed_over > 0) & (slate.partner < owner)
        candidates = slate.partner[is_candidate] * self._study.size + owner[is_candidate]
        return self._seated(chains, candidates, 1 - slate.passed_over.max())

    def _seated(self, chains: Chains, candidates: Ints, share: float) -> Chains:
        rounds, reported = chains.rounds[1:-1], self._reported
        return with_slate(
            chains, thinned_slate(self._study, rounds, reported, candidates, share, self._rank)
        )

    def linked_pairs(self, chains: Chains, infector: Ints, rng: np.random.Generator) -> Ints:
        slate, owner = chains.slate, owners(chains.slate)
        is_kept = linked_seats(chains, passing_seats(slate, infector), rng) & (
            slate.partner < owner
        )
        return np.asarray(slate.partner[is_kept] * self._study.size + owner[is_kept])

    def adopted_pairs(self, state: State, rng: np.random.Generator) -> Ints:
        """For each case that nobody seated could have infected, a pair with someone who could."""
        cases, paths, pairs = state.tally.cases[: state.tally.case_count[0]], state.paths, []
        for case in cases[state.pressure[cases] == 0]:
            time = paths[case, INFECTED]
            able = np.flatnonzero((paths[:, INFECTIOUS] < time) & (time <= paths[:, REMOVED]))
            if len(able):
                a, b = sorted((case, rng.choice(able)))
                pairs.append(a * self._study.size + b)
        return np.array(pairs, dtype=np.int64)
