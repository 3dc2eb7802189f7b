"""One chain of the collapsed sampler."""

import numpy as np

from epident.inference.guides import new_mover
from epident.inference.joint_moves import new_hamiltonian, new_stretcher
from epident.inference.likelihood import THINNED_ABOVE, Likelihood
from epident.inference.link_guides import reseated
from epident.inference.trace import join_records
from epident.kernels.arrays import STATES, Floats
from epident.kernels.layout import Slate
from epident.kernels.moves.layout import OUTBREAK_MEASURES, Mover, Records
from epident.kernels.moves.paths import walk_guides
from epident.kernels.moves.sampler import Plan, iterate
from epident.model.study import Study

NEVER = 2**62  # as a spacing of snapshots
_ITERATIONS_A_SLATE = 3
_SPARED_ABOVE = 200  # people: in fewer, the outbreak's size can change too much for it
_VISITS_AN_INFECTION, _FEWEST_VISITS = 4.0, 0.08


class Chain(Likelihood):
    """Load values and paths, call `tune_guides`, then `sweep` or `run`.

    Guides tuned at other values only cost acceptance, so the values may be loaded anew at any time.
    But a guide must not be tuned to the paths from which the chain then goes on, except in warm-up.
    """

    mover: Mover

    def __init__(
        self,
        study: Study,
        rng: np.random.Generator,
        like: Likelihood | None = None,
        *,
        thin_above: int = THINNED_ABOVE,
    ) -> None:
        super().__init__(study, like, thin_above=thin_above)
        self.rng = rng
        self.hamiltonian, self.stretcher = new_hamiltonian(self), new_stretcher(self)
        self._guided_slate: Slate | None = None
        self._since_slate = 0
        sources = len(study.routes) + 1
        self.share: Floats = np.full(sources, 1 / sources)  # of the cases, by source

    def tune_guides(self) -> None:
        """Fit the guides to the loaded values and to `share`."""
        if self.study.disease.reinfects:
            used = np.isfinite(self.state.paths).sum(axis=1).max() // STATES + 1
            if 2 * used + 4 > self.state.paths.shape[1] // STATES:
                self.make_room(3 * used + 4)
        self.seat_by_onset()
        boost = self.mover.grid.boost if hasattr(self, "mover") else None
        self.mover = new_mover(self, (self.hamiltonian, self.stretcher), self.share.copy(), boost)
        self._draw_headings()
        self.log_density()  # other paths were tried on the way
        self._guided_slate = None if self.chains is None else self.chains.slate

    def walk_guides(self, paths: Floats | None = None) -> tuple[Floats, Floats]:
        """These paths, or an uncorrected draw of everyone's, and their guides' log densities."""
        while True:
            self._get_ready()
            draw = paths is None
            walked = np.array(self.state.paths if draw else paths), np.empty(self.study.size)
            mover = self.mover._replace(visits=np.ones(self.study.size))
            walk_guides(self.model, self.state, self.chains, mover, self.rng, walked, draw)
            if not np.isposinf(walked[1]).any():
                return walked
            self._double_room()

    def spare_the_healthy(self) -> None:
        """Until the guides are next tuned, seldom visit those who are hardly ever infected."""
        if self.study.size > _SPARED_ABOVE and not self.study.disease.reinfects:
            never = self.walk_guides(np.full_like(self.state.paths, np.inf))[1]
            infected = np.where(np.isfinite(never), -np.expm1(never), 1.0)
            self.mover.visits[:] = np.clip(_VISITS_AN_INFECTION * infected, _FEWEST_VISITS, 1.0)

    def rough_log_likelihood(self) -> float:
        """Of the data alone: the density of the present paths, less theirs under the guides."""
        guided = self.walk_guides(self.state.paths)[1][self.mover.people]
        return float(self.log_density() - guided[np.isfinite(guided)].sum())

    def sweep(self, sweeps: int = 1) -> None:
        """Update everyone's path this many times, at the loaded values.

        Fresh headings keep the paths of calls far apart from swinging in time with one another.
        """
        self._draw_headings()
        self.run(1, Plan(0, sweeps, False, 0.0))

    def run(self, iterations: int, plan: Plan, spacing: int = NEVER) -> Records:
        if self.thinner is None:
            return self._iterate(iterations, plan, spacing)
        parts = []
        for done in range(0, iterations, _ITERATIONS_A_SLATE):
            count = min(_ITERATIONS_A_SLATE, iterations - done)
            parts.append(self._iterate(count, plan._replace(first=plan.first + done), spacing))
            self._since_slate += count
            if self._since_slate >= _ITERATIONS_A_SLATE:
                if plan.learning_rate > 0 and self.chains is not None:
                    self.thinner.tune(self.chains)
                self.reseat(self.rng)
                self._since_slate = 0
        return join_records(parts)

    def _draw_headings(self) -> None:
        self.mover.headings[:] = np.copysign(1.0, self.rng.random(self.study.size) - 0.5)

    def _get_ready(self) -> None:
        if len(self.mover.proposal.path) != self.state.paths.shape[1]:
            self.tune_guides()
        self.log_density()
        if self.chains and self._guided_slate and self.chains.slate is not self._guided_slate:
            chance = reseated(self.mover.grid.link_chance, self._guided_slate, self.chains.slate)
            self.mover = self.mover._replace(grid=self.mover.grid._replace(link_chance=chance))
            self._guided_slate = self.chains.slate

    def _iterate(self, iterations: int, plan: Plan, spacing: int) -> Records:
        self._get_ready()
        snapshots = (plan.first + iterations) // spacing - plan.first // spacing
        records = Records(
            values=np.empty((iterations, len(self.state.values))),
            sources=np.empty((iterations, len(self.share))),
            sizes=np.empty((iterations, len(OUTBREAK_MEASURES))),
            slopes=np.empty((iterations, len(self.hamiltonian.positions))),
            spacing=spacing,
            paths=np.empty((snapshots, *self.state.paths.shape)),
            traits=np.empty((snapshots, self.study.size), dtype=np.int8),
        )
        iterate(self.model, self.state, self.chains, self.mover, self.rng, plan, records)
        if self.mover.proposal.ran_out_of_room[0]:
            self._double_room()
        return records

    def _double_room(self) -> None:
        self.make_room(2 * self.state.paths.shape[1] // STATES)
        self.tune_guides()
