"""A whole study as one `Model`."""

import numpy as np

from epident.kernels import layout
from epident.kernels.arrays import STATES
from epident.model.lowering.contacts import lower_contacts, lower_pools, starts_of
from epident.model.lowering.people import lower_people
from epident.model.lowering.slots import (
    epoch_edges,
    lower_effects,
    lower_links,
    lower_priors,
    lower_slots,
    report_channels,
)
from epident.model.study import Study


def _lower_reports(study: Study) -> layout.Reports:
    answered = [(k, c.answers) for k, c in enumerate(report_channels(study)) if c.answers]
    none = np.empty(0, dtype=np.int64)
    person = np.concatenate([none, *(answers.person for _, answers in answered)])
    time = np.concatenate([np.empty(0), *(answers.time for _, answers in answered)])
    code = np.concatenate([none, *(2 * k + answers.value for k, answers in answered)])
    order = np.lexsort((time, person)) if len(answered) > 1 else np.arange(len(person))
    return layout.Reports(starts_of(person[order], study.size), time[order], code[order])


def lower(study: Study, *, is_thinned: bool = False) -> layout.Model:
    """Raises InputError if anyone's event records are impossible on their own."""
    slots, effects, states = lower_slots(study), lower_effects(study), list(study.disease.states)
    links = lower_links(study, slots, is_thinned)
    following = np.full(STATES, -1)
    following[states] = np.roll(states, -1)
    return layout.Model(
        duration=float(study.duration),
        following=following,
        epochs=epoch_edges(study),
        people=lower_people(study),
        reports=_lower_reports(study),
        contacts=lower_contacts(study),
        pools=lower_pools(study),
        links=links,
        slots=slots,
        effects=effects,
        priors=lower_priors(study, slots, effects),
    )
