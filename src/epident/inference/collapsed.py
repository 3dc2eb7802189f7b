"""The collapsed sampler as a whole: its start, its warm-up and its run."""

from collections.abc import Callable, Sequence

import numpy as np

from epident.inference.chain import NEVER, Chain
from epident.inference.joint_moves import has_rounds, new_stretcher, useful_part
from epident.inference.leaps import Leaps, is_nearly_closed
from epident.inference.likelihood import THINNED_ABOVE, Likelihood
from epident.inference.shaping import allow_long_trajectories, climb, set_knees, shape_trajectories
from epident.inference.starting import start_chain
from epident.inference.trace import join_records
from epident.kernels.arrays import Floats
from epident.kernels.moves.layout import LONG_TRAJECTORY, Records
from epident.kernels.moves.sampler import Plan
from epident.model.study import Study

_WINDOWS = (5, 10, 15, 20, 20, 20, 15)  # iterations between the tunings of a warm-up
_DEAR_WINDOWS = (4, 6, 9, 11, 12, 14, 12)  # for iterations of several sweeps
_ROUGH_WINDOWS = 4  # after these the chain is near the posterior
_THINNED_ABOVE = 200  # people: below this, running every pair is about as quick
_MOST_SWEEPS = 12  # in an iteration
_TRIAL_LEAPS = 100
_NANOSECONDS_A_CALL = 2e8  # of work between looks at the clock and at Ctrl-C


class CollapsedSampler:
    def __init__(
        self, study: Study, rng: np.random.Generator, like: Likelihood | None = None
    ) -> None:
        self.chain = Chain(
            study,
            rng,
            like,
            thin_above=_THINNED_ABOVE if study.report_times().size else THINNED_ABOVE,
        )
        model, chains = self.chain.model, self.chain.chains
        # A trajectory through the pair chains costs more than a sweep, and more so with rounds.
        self._sweeps = 1 + (chains is not None) + has_rounds(self.chain)
        pair_work = 0 if chains is None else chains.caught.size * (30 + 3 * len(chains.spans))
        pool_work = int((np.diff(model.pools.first_member) ** 2).sum()) // 4
        listed_work = 20 * (len(model.contacts.start) + len(model.reports.time))
        self.cost = float(
            self._sweeps * (2000 * study.size + listed_work + pool_work + 2 * pair_work)
        )

        self._leaps: Leaps | None = None
        self._leap_spacing = NEVER

    def start(self, number: int) -> None:
        start_chain(self.chain, number)
        self.chain.sweep(6)

    def warm_up(self, stretch: int, go_on: Callable[[], bool], *, is_brief: bool = False) -> int:
        """Tune the moves over `stretch` times the usual number of iterations, and return it.

        A brief warm-up reaches the posterior, but leaves the moves only roughly tuned.
        """
        usual = _WINDOWS if self._sweeps == 1 else _DEAR_WINDOWS
        windows = usual[: _ROUGH_WINDOWS if is_brief else None]
        slopes = np.empty((0, len(self.chain.hamiltonian.positions)))
        self.chain.stretcher, self.chain.hamiltonian.sizes[2] = new_stretcher(self.chain), 0.0
        draws = self.chain.values[None].copy()
        for window, length in enumerate(windows):
            self._tune(slopes, np.median(draws, axis=0), is_early=stretch == 1 and window < 3)
            learning_rate = 0.6 / np.sqrt(stretch * length / 5)
            parts = self._run(
                stretch * length, Plan(0, self._sweeps, True, learning_rate), NEVER, go_on
            )
            if not parts:
                break
            records, earlier = join_records(parts), 0 if window < _ROUGH_WINDOWS else None
            slopes = np.concatenate([slopes[:earlier], records.slopes])
            draws = np.concatenate([draws[:earlier], records.values[:, : draws.shape[1]]])
            if window == _ROUGH_WINDOWS - 1 and not is_brief:
                set_knees(self.chain, draws)
                slopes = slopes[:0]
            cases = records.sources.sum(axis=0) + 0.5
            self.chain.share = cases / cases.sum()
        allow_long_trajectories(self.chain)
        if not is_brief:
            self._balance()
            self._try_leaps(go_on)
        self.chain.stretcher = useful_part(self.chain, self.chain.mover)
        self.chain.mover = self.chain.mover._replace(stretcher=self.chain.stretcher)
        return stretch * sum(windows)

    def advance(self, iterations: int, first: int, spacing: int) -> Records:
        parts, end = [], first + iterations
        while first < end:
            stop = min(end, (first // self._leap_spacing + 1) * self._leap_spacing)
            parts.append(
                self.chain.run(stop - first, Plan(first, self._sweeps, True, 0.0), spacing)
            )
            if self._leaps is not None and stop % self._leap_spacing == 0:
                self._leaps.leap()
            first = stop
        return join_records(parts)

    def _balance(self) -> None:
        """Spend about as long on the paths as on trajectories through the pair chains."""
        if has_rounds(self.chain) and len(self.chain.hamiltonian.positions):
            step, length, long_share = self.chain.hamiltonian.sizes
            length *= 1 + (LONG_TRAJECTORY - 1) * long_share
            sweeps = int(np.clip(length / step + 1.3, 3, _MOST_SWEEPS))
            self.cost, self._sweeps = self.cost * sweeps / self._sweeps, sweeps

    def standing(self) -> float:
        """Roughly the log of the posterior mass around the chain, up to a shared constant."""
        chain, heights = self.chain, []
        for _ in range(5):
            chain.run(1, Plan(0, self._sweeps, True, 0.0))
            prior = chain.study.parameters.log_priors(chain.values).sum()
            heights.append(chain.rough_log_likelihood() + prior)
        return float(np.median(heights))

    def restart_from(self, other: "CollapsedSampler") -> None:
        state = other.chain.state
        self.chain.load(other.chain.values, state.paths, state.trait).tune_guides()

    def _try_leaps(self, go_on: Callable[[], bool]) -> None:
        """Give leaps half of the time if they are seen to get somewhere, and else a tenth."""
        if self.chain.thinner or (self._leaps is None and not is_nearly_closed(self.chain)):
            return
        leaps = self._leaps or Leaps(self.chain, self.chain.rng)
        if leaps.can_regrow or leaps.can_swap:
            cost = leaps.cost() + self.cost / self._sweeps
            trials = int(min(5 * _NANOSECONDS_A_CALL / cost, _TRIAL_LEAPS))
            people = self.chain.study.size
            far = max(4, 0.1 * people)
            is_useful = far <= people and any(leaps.leap() >= far for _ in range(trials) if go_on())
            self._leaps = leaps
            self._leap_spacing = int(np.ceil(cost / self.cost * (1 if is_useful else 9)))

    def _run(
        self, iterations: int, plan: Plan, spacing: int, go_on: Callable[[], bool]
    ) -> list[Records]:
        size, parts = max(1, int(_NANOSECONDS_A_CALL / self.cost)), []
        for done in range(0, iterations, size):
            if go_on():
                parts.append(self.chain.run(min(size, iterations - done), plan, spacing))
        return parts

    def _tune(self, slopes: Floats, typical: Floats, *, is_early: bool) -> None:
        if slopes.shape[1] and is_early:
            climb(self.chain)
        elif slopes.shape[1]:
            shape_trajectories(self.chain, slopes)
        chain, values = self.chain, self.chain.values.copy()
        chain.load(values if is_early else typical).tune_guides()
        if not is_early:
            chain.spare_the_healthy()
        chain.load(values)


def rescue_stragglers(samplers: Sequence[object]) -> list[int]:
    """Restart from the best chain any that is caught where there is next to no posterior mass.

    Returns which. A chain in a mode that might matter is left there, for R-hat to show.
    """
    chains = [one for one in samplers if isinstance(one, CollapsedSampler)]
    if not chains or chains[0].chain.thinner is not None:  # slates differ, so densities do too
        return []
    standings = np.array([one.standing() for one in chains])
    margin = 30 + 0.3 * len(chains[0].chain.mover.people)  # more than the guides could be out by
    stragglers = np.flatnonzero(standings < standings.max() - margin).tolist()
    for number in stragglers:
        chains[number].restart_from(chains[int(standings.argmax())])
    return list(stragglers)
