"""The counts and exposures from which complete data give estimates in closed form."""

import numpy as np

from epident.inference.tallies import Tallied
from epident.kernels import layout
from epident.kernels.arrays import E, I, R


class Counts:
    """By position: each estimate as `scale` * events / totals, and whether that is exact."""

    def __init__(self, data: Tallied) -> None:
        tally, term = data.state.tally, data.model.priors.term
        self.events, self.totals = tally.yes.copy(), tally.yes + tally.no
        self.scale, self.is_exact = np.ones(len(term)), term == layout.YES_NO_TERM
        self._count_courses(data)
        self._count_infections(data)
        self._count_links(data)

    def _count_courses(self, data: Tallied) -> None:
        tally, slots, is_free = data.state.tally, data.model.slots, data.model.priors.is_free
        for state in (E, I, R):
            rate, shape = slots.period_rate[state], slots.period_shape[state]
            self.events[rate], self.totals[rate] = tally.ended[state], tally.total_time[state]
            self.is_exact[rate] = not is_free[shape] and data.state.values[shape] == 1
        is_drawn = is_free[slots.start]  # these share what the fixed ones leave with S
        shares = slots.start[is_drawn]
        self.events[shares] = tally.starts[is_drawn]
        self.totals[shares] = tally.starts[0] + tally.starts[is_drawn].sum()
        self.scale[shares] = 1 - data.state.values[slots.start[~is_drawn]].sum()
        self.is_exact[shares] = layout.IMMUNITY not in data.model.effects.target

    def _count_infections(self, data: Tallied) -> None:
        model, tally = data.model, data.state.tally
        rates, cases = model.slots.rate[:, 0, 0], tally.case_count[0]
        self.events[rates] = data.powers[rates] + cases / len(rates)
        self.totals[rates] = tally.exposure.sum(axis=1)
        factors = model.slots.rate[:, :, 1:]
        is_plain = (factors >= len(data.values)).all(axis=(1, 2)) & model.effects.is_uniform
        self.is_exact[rates] = is_plain & (cases == 0)  # no case is left to be shared out

    def _count_links(self, data: Tallied) -> None:
        model = data.model
        for source in np.flatnonzero(model.links.is_logged):
            counts = data.state.tally.links[source]
            eta, tau = model.slots.eta[source, ..., 0], model.slots.tau[source, ..., 0]
            if model.links.is_static[source]:
                on, off = counts[..., layout.STARTED_ON], counts[..., layout.STARTED_OFF]
                parts = [(eta, on, on + off)]
                self.is_exact[eta] = (model.slots.eta[source, ..., 1] >= len(data.values)).all()
            else:
                parts = [
                    (eta, counts[..., layout.FORMED], counts[..., layout.TIME_OFF]),
                    (tau, counts[..., layout.BROKEN], counts[..., layout.TIME_ON]),
                ]
            for slots, events, totals in parts:
                np.add.at(self.events, slots, events)
                np.add.at(self.totals, slots, totals)
