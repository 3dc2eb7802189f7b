"""What a continuation keeps, the periods under way, and forecasts."""

from dataclasses import replace

import numpy as np
import pytest
from exact.by_hand import contacts, make
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from simulation.plans import ILLNESS, LOG, OUTBREAKS, SIR, SIS, assert_means, unseen

from epident import exact
from epident.kernels.arrays import INFECTIOUS, REMOVED, STATES
from epident.model.disease import Change
from epident.model.errors import InputError
from epident.model.history import NO_SOURCE, History
from epident.model.routes import LinkRates, LogRoute
from epident.simulation import Simulator, simulate


def check_form(study, history):
    entry, exit, paths = study.cohort.entry, study.cohort.exit, history.paths
    assert (paths[:, 1:] >= paths[:, :-1]).all()
    assert (np.isinf(paths) | ((paths > entry[:, None]) & (paths <= exit[:, None]))).all()
    assert np.array_equal(history.route != NO_SOURCE, np.isfinite(paths[:, ::STATES]))
    for links in history.links.values():
        a, b = links.a, links.b
        assert (a < b).all()
        assert (np.maximum(entry[a], entry[b]) <= links.start).all()
        assert ((links.start < links.end) & (links.end <= np.minimum(exit[a], exit[b]))).all()
        step = np.diff(a * study.size + b)
        assert ((step > 0) | ((step == 0) & (links.start[1:] > links.end[:-1]))).all()
    for person, episode in zip(*(history.route >= 0).nonzero(), strict=True):
        time, source = paths[person, STATES * episode], history.infector[person, episode]
        assert history.states_at(np.array([time]))[source, 0] == 2
        if links := history.links.get(study.routes[history.route[person, episode]].name):
            is_pair = (links.a == min(person, source)) & (links.b == max(person, source))
            assert (is_pair & (links.start < time) & (time <= links.end)).any()


def spells_until(links, cut):
    rows = zip(links.a, links.b, links.start, np.minimum(links.end, cut), strict=True)
    return [row for row in rows if row[2] <= cut]


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.sampled_from(list(OUTBREAKS)),
    st.integers(0, 2**32),
    st.floats(0, 4) | st.sampled_from([0, 1.5, 3, 4]),
)
def test_a_continuation_is_a_sound_history_with_the_same_past(name, seed, cut):
    study, rng = OUTBREAKS[name], np.random.default_rng(seed)
    old = simulate(study, rng).history
    new = Simulator(study).continue_history(old, cut, study.parameters.stated_values(), rng)
    check_form(study, old)
    check_form(study, new)
    for person in np.flatnonzero(study.cohort.entry <= cut):
        before, after = old.paths[person], new.paths[person]
        assert np.array_equal(before[before <= cut], after[after <= cut])
    for route, links in old.links.items():
        assert spells_until(links, cut) == spells_until(new.links[route], cut)


@pytest.mark.parametrize("predates_entry", [False, True])
@pytest.mark.parametrize("shape", [0.3, 1.7, 25.0])
@pytest.mark.parametrize("age", [0.0, 0.4, 3.0, 9.0])
def test_a_period_under_way_has_its_conditional_residual(age, shape, predates_entry):
    people, onset = 3000, 1.0
    study = make("SIR", people, SIR | {"gamma": 1.0, "infectious_shape": shape}, end=500.0)
    paths = np.full((people, STATES), np.inf)
    paths[:, : INFECTIOUS + 1] = -np.inf if predates_entry else onset
    nobody = np.full((people, 1), -1)
    old, cut = (
        History(paths, nobody, nobody, np.zeros(people, bool), {}),
        age + onset * (not predates_entry),
    )
    new = Simulator(study).continue_history(
        old, cut, study.parameters.stated_values(), np.random.default_rng(1)
    )

    def survival(time):
        plain = special.gammaincc(shape, shape * time)
        return (
            special.gammaincc(shape + 1, shape * time) - time * plain if predates_entry else plain
        )

    left = new.paths[:, REMOVED] - cut
    assert stats.kstest(survival(age + left) / survival(age), "uniform").pvalue > 1e-4


def check_states(histories, study):
    times = np.array([2.0, 4.5, 6.9])
    states = np.eye(STATES)[[history.states_at(times) for history in histories]]
    assert_means(states, exact.state_probabilities(study, times))


def forecasts(study, runs=2000):
    simulator, values = Simulator(study), study.parameters.stated_values()
    rng = np.random.default_rng(2)
    pasts = (simulator.simulate_history(values, rng) for _ in range(runs))
    return [simulator.continue_history(past, 3.0, values, rng, until=7.0) for past in pasts]


def test_a_forecast_has_the_law_of_a_longer_study():
    def study(end):
        lasting = (Change("closure", np.array([[2.0, end]])),)
        values = SIR | ILLNESS | {"gamma": 0.15, "closure": 0.2}
        stays = [(0, end), (1, end), (0, 3.5)]
        return make("SIR", 3, values, unseen("illness", changes=lasting), end=end, stays=stays)

    check_states(forecasts(study(4.0)), study(7.0))


def test_a_forecast_repeats_a_timed_log_and_keeps_a_static_one():
    def study(end, *rows):
        log = LogRoute(name="log", contacts=contacts(*rows))
        return make(
            "SIS", 3, SIS | {"log.beta": 2}, log, end=end, stays=[(0, end), (0, end), (1, end)]
        )

    short = study(4.0, (0, 1, 0.1, 0.5, 3), (1, 2, 1, 4, 1))
    longer = study(7.0, (0, 1, 0.1, 0.5, 3), (0, 1, 4.1, 4.5, 3), (1, 2, 1, 7, 1))
    check_states(forecasts(short), longer)


def test_a_log_with_rates_is_kept_to_the_end_and_then_goes_on_by_its_rates():
    log = contacts((0, 1, 1, 4, 1), (1, 2, 3.2, 3.8, 1))
    alike = {f"net.{rate}_{kind}": 0.2 for rate in ("eta", "tau") for kind in ("HH", "HI", "II")}
    route = LogRoute(name="net", contacts=log, links=LinkRates("illness"))
    histories = forecasts(make("SIR", 3, SIR | ILLNESS | alike, route), runs=1000)
    assert all(spells_until(h.links["net"], 4.0) == spells_until(log, 4.0) for h in histories)
    on_at_end = [
        np.bincount(links.a + links.b - 1, links.end == 7, 3)
        for links in (history.links["net"] for history in histories)
    ]
    assert_means(on_at_end, 0.5 + 0.5 * np.exp(-0.4 * 3) * np.array([1, -1, -1]))


def test_known_links_take_the_place_of_a_latent_network():
    latent = make("SIR", 3, SIR | ILLNESS, unseen("illness"))
    log = contacts((0, 1, 0.5, 2, 1), (1, 2, 1, 3.5, 1))
    simulator, values = Simulator(latent), latent.parameters.stated_values()
    rng, times = np.random.default_rng(3), np.array([1.5, 3.9])
    pasts = (replace(simulator.simulate_history(values, rng), links={}) for _ in range(2000))
    histories = [
        simulator.continue_history(h, 0, values, rng, known_links={"net": log}) for h in pasts
    ]
    known = replace(latent, routes=(LogRoute(name="net", contacts=log),))
    states = np.eye(STATES)[[history.states_at(times) for history in histories]]
    assert_means(states, exact.state_probabilities(known, times))
    assert histories[0].links["net"] is log


def test_a_continuation_that_makes_no_sense_is_refused():
    study, rng = OUTBREAKS["links by state"], np.random.default_rng(4)
    history, values = simulate(study, rng).history, study.parameters.stated_values()
    with pytest.raises(InputError, match="from 5 to 4"):
        Simulator(study).continue_history(history, 5, values, rng)
    with pytest.raises(InputError, match="needs the links"):
        Simulator(study).continue_history(replace(history, links={}), 1, values, rng)
    with pytest.raises(InputError, match="no such"):
        Simulator(study).continue_history(history, 1, values, rng, known_links={"other": LOG})
