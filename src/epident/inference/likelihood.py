"""The collapsed likelihood of one study: p(paths, data | values), with the network summed out."""

import zlib
from typing import Self

import numpy as np
from numpy.typing import NDArray

from epident.inference.thinning import Thinner
from epident.kernels.arrays import LANES, STATES, WANED, Bools, Floats, Ints
from epident.kernels.density import log_density
from epident.kernels.layout import Chains, Model
from epident.kernels.pairs.smoothing import find_link_chances
from epident.kernels.sources import draw_sources
from epident.model.history import NO_SOURCE
from epident.model.lowering import lower, lower_chains, new_state
from epident.model.lowering.chains import with_room_for_queries
from epident.model.lowering.slates import can_thin, in_order, owners
from epident.model.study import Study

THINNED_ABOVE = 1500  # people

_SETTLING_STEPS = 3
_DIFFERENCE = 1e-4  # on the log and logit scales


class Likelihood:
    """A lowered study with one set of values and paths loaded. It serves one thread at a time."""

    def __init__(
        self, study: Study, like: "Likelihood | None" = None, *, thin_above: int = THINNED_ABOVE
    ) -> None:
        """`like`, for the same study, lends its arrays of data.

        Above `thin_above` people, a survey route that allows it runs the chains of only some
        pairs. The density is then that of the paths, the data and the present slate of pairs.
        """
        self.study = study
        is_thinned = (
            like.thinner is not None if like else study.size > thin_above and can_thin(study)
        )
        self.model: Model = like.model if like else lower(study, is_thinned=is_thinned)
        self.chains: Chains | None = lower_chains(study, self.model, like.chains if like else None)
        self.state = new_state(self.model)
        self.thinner: Thinner | None = Thinner(study) if is_thinned else None
        self._is_slate_stale = is_thinned

    @property
    def values(self) -> Floats:
        """The loaded values: a view, not a copy."""
        return self.state.values[: len(self.study.parameters)]

    def load(
        self,
        values: Floats | None = None,
        paths: Floats | None = None,
        traits: Ints | Bools | None = None,
    ) -> Self:
        """Replace whichever of these is given. Paths must lie within their event windows."""
        if paths is not None:
            self.make_room(int(np.isfinite(paths[:, STATES - 1 :: STATES]).sum(axis=1).max()) + 1)
            width = min(paths.shape[1], self.state.paths.shape[1])
            self.state.paths[:] = np.inf
            self.state.paths[:, :width] = paths[:, :width]
            self._is_slate_stale = self.thinner is not None
        if values is not None:
            self.values[:] = values
        if traits is not None:
            self.state.trait[:] = traits
        return self

    def make_room(self, episodes: int) -> None:
        """Let paths hold at least this many episodes."""
        old = self.state
        if STATES * episodes > old.paths.shape[1]:
            self.state = new_state(self.model, episodes)._replace(
                values=old.values, trait=old.trait
            )
            self.state.paths[:, : old.paths.shape[1]] = old.paths

    def log_density(self) -> float:
        """Also brings everything in `state` and `chains` up to date."""
        self._settle_slate()
        return log_density(self.model, self.state, self.chains, False)

    def draw_sources(self, rng: np.random.Generator, draws: int = 1) -> tuple[Ints, Ints]:
        """Routes and infectors as in a `History`, by (draw, person, episode). Call after
        `log_density`."""
        drawn = np.full((draws, len(self.state.pressure), 2), [NO_SOURCE + 1, -1])
        draw_sources(self.model, self.state, self.chains, rng, drawn)
        shape = (draws, self.study.size, self.state.paths.shape[1] // STATES)
        return drawn[..., 0].reshape(shape) - 1, drawn[..., 1].reshape(shape)

    def reseat(self, rng: np.random.Generator) -> None:
        """One Gibbs step of a thinned slate. Call after `log_density`, and before the next."""
        assert self.thinner is not None
        assert self.chains is not None
        route, infector = (drawn[0, :, 0] for drawn in self.draw_sources(rng))
        on_route = np.where(route == self.chains.source[0] - 1, infector, -1)
        kept = self.thinner.linked_pairs(self.chains, on_route, rng)
        adopted = self.thinner.adopted_pairs(self.state, rng)
        self.chains = self.thinner.reseat(self.chains, np.concatenate([kept, adopted]), rng)

    def seat_by_onset(self) -> None:
        """Put people who fell ill at about the same time side by side.

        It changes no result. Their blocks are then in fewer states at a time, and so quicker.
        """
        if self.chains is None:
            return
        changes = self.state.paths[:, :WANED].clip(0, self.model.duration)
        order = np.argsort(changes.sum(axis=1), kind="stable")
        if self.thinner is not None:
            self.chains = self.thinner.in_order(self.chains, order)
        else:
            slate = in_order(self.chains.slate, order)
            self.chains = lower_chains(self.study, self.model, self.chains._replace(slate=slate))

    def _settle_slate(self) -> None:
        """Let a thinned slate adapt to paths that were loaded from elsewhere."""
        if self._is_slate_stale and self.thinner is not None and self.chains is not None:
            self._is_slate_stale = False
            rng = np.random.default_rng(zlib.crc32(self.state.paths.tobytes()))
            self.chains = self.thinner.reseat(self.chains, np.empty(0, dtype=np.int64), rng)
            for _ in range(_SETTLING_STEPS):
                self.log_density()
                self.thinner.tune(self.chains)
                self.reseat(rng)

    def log_density_and_score(self) -> tuple[float, Floats]:
        """The score is in the free parameters, on the log and logit scales."""
        self._settle_slate()
        total = log_density(self.model, self.state, self.chains, True)
        return total, self.state.gradient[self.study.parameters.free_positions]

    def score(self) -> Floats:
        return self.log_density_and_score()[1]

    def block_chances(self, times: Floats) -> NDArray[np.float32]:
        """(survey route, block, time, lane): each seated link's chance, given paths and data."""
        self.log_density()
        assert self.chains is not None
        routes, seats = self.chains.caught.shape
        blocks = np.zeros((routes, seats // LANES, len(times), LANES), dtype=np.float32)
        roomy = with_room_for_queries(self.chains, len(times))
        find_link_chances(self.model, self.state, roomy, np.array(times, dtype=float), blocks)
        mirror = self.chains.slate.mirror.reshape(-1, LANES)
        for at_once in np.moveaxis(blocks, 2, 0):  # only one seat of each pair has been filled
            at_once += at_once.reshape(routes, seats)[:, mirror]
        return blocks

    def link_chances(self, times: Floats) -> NDArray[np.float32]:
        """The same by (survey route, person, time, partner), for every pair."""
        blocks, size = self.block_chances(times), self.study.size
        assert self.chains is not None
        slate = self.chains.slate
        owner, partner = (one.reshape(-1, LANES) for one in (owners(slate), slate.partner))
        chances = np.zeros((len(blocks), size + 1, size + 1, len(times)), dtype=np.float32)
        chances[:, owner, partner] = blocks.swapaxes(2, 3)
        return chances[:, :size, :size].swapaxes(2, 3)

    def curvature(self, among: Ints | None = None, *, central: bool = True) -> Floats:
        """Minus the Hessian given the paths, among these free parameters (by default all)."""
        parameters, values = self.study.parameters, self.values.copy()
        among = np.arange(len(parameters.free)) if among is None else among
        point, here = parameters.to_point(values), None if central else self.score()

        def score_beside(k: int, sign: int) -> Floats:
            moved = parameters.to_values(point + sign * _DIFFERENCE * (np.arange(len(point)) == k))
            self.values[parameters.free_positions] = moved[parameters.free_positions]
            return self.score()

        rows = [
            (score_beside(k, -1) - score_beside(k, 1)) / 2
            if here is None
            else here - score_beside(k, 1)
            for k in among
        ]
        self.load(values)
        matrix = np.reshape(rows, (len(among), len(point)))[:, among] / _DIFFERENCE
        return np.asarray((matrix + matrix.T) / 2)
