"""The collapsed likelihood and sampler against the exact engine, on every tiny plan."""

import numpy as np
import pytest
from monte_carlo import MOST_ERRORS, agrees, errors
from tiny_studies import TINY_PLANS

from epident import exact
from epident.inference import shaping, thinning
from epident.inference.bayes import Stopping, sample_posterior
from epident.inference.chain import Chain
from epident.inference.histories import draw_history, draw_trees
from epident.inference.leaps import Leaps
from epident.inference.likelihood import Likelihood
from epident.inference.starting import start_chain
from epident.kernels.moves.layout import STRIDE, THICKEN
from epident.kernels.moves.sampler import Plan
from epident.model.history import OUTSIDE
from epident.model.lowering import contacts, slates
from epident.model.routes import GroupRoute, SurveyRoute
from epident.simulation import simulate

TIMES = np.array([0.0, 1.1, 2.9, 4.4, 6.0])


def _with(kind):
    return [n for n, plan in TINY_PLANS.items() if any(isinstance(r, kind) for r in plan().routes)]


def _chain(name, values=None):
    """A chain at the plan's values, from a cold start on simulated data, with learnt guides."""
    plan, rng = TINY_PLANS[name](), np.random.default_rng(1)
    chain = Chain(simulate(plan, rng).study, rng)
    start_chain(chain, values=plan.parameters.stated_values() if values is None else values)
    chain.run(200, Plan(0, 1, False, 0.3))
    chain.tune_guides()
    return chain


def _state_errors(study, paths):
    cohort = study.cohort
    is_there = (cohort.entry[:, None] <= TIMES) & (cohort.exit[:, None] >= TIMES)
    states = (paths[..., None] <= TIMES).sum(axis=2) % 4
    truth = exact.state_probabilities(study, TIMES)
    return errors((states[..., None] == np.arange(4))[:, is_there], truth[is_there])


def _snapshots(chain, count, spacing=1):
    return chain.run(count * spacing, Plan(0, 1, False, 0.0), spacing)


@pytest.fixture
def every_group_a_pool(monkeypatch):
    monkeypatch.setattr(contacts, "LARGEST_LISTED_GROUP", 1)


@pytest.mark.parametrize("name", TINY_PLANS)
def test_paths_follow_the_exact_posterior(name):
    chain = _chain(name)
    records = _snapshots(chain, 12_000)
    assert _state_errors(chain.study, records.paths).max() < MOST_ERRORS
    if chain.study.disease.has_asymptomatic:
        assert agrees(records.traits, exact.asymptomatic_probabilities(chain.study))


@pytest.mark.parametrize("name", [n for n, p in TINY_PLANS.items() if not p().disease.reinfects])
def test_sparing_the_healthy_changes_nothing(name):
    chain = _chain(name)
    chain.mover.visits[:] = 0.3
    records = _snapshots(chain, 12_000)
    assert _state_errors(chain.study, records.paths).max() < MOST_ERRORS
    if chain.study.disease.has_asymptomatic:
        assert agrees(records.traits, exact.asymptomatic_probabilities(chain.study))


@pytest.mark.parametrize("name", _with(GroupRoute))
@pytest.mark.usefixtures("every_group_a_pool")
def test_pools_follow_it_too(name):
    chain = _chain(name)
    assert len(chain.model.pools.source) > 0
    assert _state_errors(chain.study, _snapshots(chain, 12_000, 4).paths).max() < MOST_ERRORS


@pytest.fixture
def few_candidates(monkeypatch):
    """Thin even the tiniest slate, and seat only a third of the pairs that were never linked."""
    monkeypatch.setattr(slates, "_THIN_SHARE", 2.0)
    monkeypatch.setattr(thinning, "_SEATED_A_LINKED", 0.0)
    monkeypatch.setattr(thinning, "_FEWEST_A_PERSON", 1.0)


def _seldom_reported(name):
    """The plan, with a survey that misses most links and makes few up."""
    plan = TINY_PLANS[name]()
    seldom = {"contacts.s": 0.15, "contacts.c": 0.98}
    return plan.with_values({key: value for key, value in seldom.items() if key in plan.parameters})


THINNED = ["state_rates", "diaries_with_onset_windows", "late_entry_and_withdrawal"]
THINNED += ["closed_population", "asymptomatic_on_a_survey", "unseen_network_with_exact_times"]


@pytest.mark.parametrize("name", THINNED)
@pytest.mark.usefixtures("few_candidates")
def test_a_thinned_slate_gives_the_same_paths_links_and_score(name):
    plan, rng, times = _seldom_reported(name), np.random.default_rng(1), np.array([0.4, 2.9, 5.7])
    study, values = simulate(plan, rng).study, plan.parameters.stated_values()
    chain = Chain(study, rng, thin_above=0)
    start_chain(chain, values=values)
    paths, scores, candidates = [], [], 0
    on = np.zeros((1200, study.size, study.size, len(times)))
    for linked in on:
        chain.run(3, Plan(0, 1, False, 0.0))
        paths.append(chain.state.paths.copy())
        scores.append(chain.score())
        candidates += chain.chains.slate.passed_over.any()
        links = draw_history(chain, rng).links["contacts"]
        is_on = (links.start[:, None] < times) & (times <= links.end[:, None])
        np.add.at(linked, (links.a, links.b), is_on)
    assert candidates > 0
    assert _state_errors(study, np.array(paths)).max() < MOST_ERRORS
    a, b = np.triu_indices(study.size, 1)
    assert agrees(on[:, a, b], exact.link_probabilities(study, "contacts", times))
    point, steps = plan.parameters.to_point(values), 1e-4 * np.eye(len(scores[0]))
    up, down = (
        np.array([exact.log_likelihood(study, plan.parameters.to_values(point + s)) for s in side])
        for side in (steps, -steps)
    )
    assert agrees(scores, (up - down) / 2e-4)


def test_the_comparison_rejects_a_wrong_target():
    parameters = TINY_PLANS["state_rates"]().parameters
    wrong = parameters.stated_values()
    wrong[parameters.position["gamma"]] *= 1.3
    chain = _chain("state_rates", wrong)
    assert _state_errors(chain.study, _snapshots(chain, 12_000).paths).max() > MOST_ERRORS


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("name", TINY_PLANS)
def test_score_is_the_gradient(name, pooled, monkeypatch):
    monkeypatch.setattr(contacts, "LARGEST_LISTED_GROUP", 1 if pooled else 12)
    plan, rng = TINY_PLANS[name](), np.random.default_rng(2)
    parameters = plan.parameters
    point = parameters.to_point(parameters.stated_values())
    for _ in range(3):
        simulation = simulate(plan, rng)
        study, history = simulation.study, simulation.history
        likelihood = Likelihood(study).load(
            parameters.stated_values(), history.paths, history.is_asymptomatic
        )
        score = likelihood.score()
        up, down = (
            [likelihood.load(parameters.to_values(point + step)).log_density() for step in steps]
            for steps in (1e-5 * np.eye(len(point)), -1e-5 * np.eye(len(point)))
        )
        assert score == pytest.approx((np.array(up) - down) / 2e-5, abs=1e-6)


@pytest.mark.parametrize("name", TINY_PLANS)
def test_a_trajectory_has_the_gradient_of_its_own_coordinates(name):
    chain = _chain(name)
    values = chain.values.copy()
    shaping.set_knees(chain, values[None])
    slope = shaping._log_posterior(chain)[1]

    def height(shift):
        shaping._shift(chain, values, shift)
        return shaping._log_posterior(chain)[0]

    differences = [(height(step) - height(-step)) / 2e-5 for step in 1e-5 * np.eye(len(slope))]
    assert slope == pytest.approx(differences, abs=1e-5)


def _loaded(chain, count):
    records = _snapshots(chain, count, spacing=3)
    for paths, traits in zip(records.paths, records.traits, strict=True):
        yield chain.load(paths=paths, traits=traits)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("name", TINY_PLANS)
def test_infectors_follow_the_exact_posterior(name, pooled, monkeypatch):
    if pooled and name not in _with(GroupRoute):
        pytest.skip("no groups")
    monkeypatch.setattr(contacts, "LARGEST_LISTED_GROUP", 1 if pooled else 12)
    chain = _chain(name)
    study, truth = chain.study, exact.source_probabilities(chain.study)
    trees = [draw_trees(loaded, chain.rng)[0] for loaded in _loaded(chain, 1200)]
    route, infector = np.array([t.route for t in trees]), np.array([t.infector for t in trees])
    assert agrees((route == OUTSIDE).sum(axis=2), truth.outside)
    for k, one in enumerate(study.routes):
        counts = ((route == k)[..., None] & (infector[..., None] == range(study.size))).sum(axis=2)
        assert agrees(counts, truth.routes[one.name])


@pytest.mark.parametrize("name", _with(SurveyRoute))
def test_links_follow_the_exact_posterior(name):
    chain, times = _chain(name), np.array([0.4, 1.6, 3.0, 5.7])
    study = chain.study
    surveys = [route.name for route in study.routes if isinstance(route, SurveyRoute)]
    a, b = np.triu_indices(study.size, 1)
    entry, exit_ = study.cohort.entry[:, None], study.cohort.exit[:, None]
    is_there = (entry <= times) & (times <= exit_)
    chances, drawn = [], np.zeros((600, len(surveys), study.size, study.size, len(times)))
    for on, loaded in zip(drawn, _loaded(chain, len(drawn)), strict=True):
        chances.append(
            loaded.link_chances(times).swapaxes(2, 3)[:, a, b] * (is_there[a] & is_there[b])
        )
        history = draw_history(loaded, chain.rng)
        for k, links in enumerate(history.links[route] for route in surveys):
            is_on = (links.start[:, None] < times) & (times <= links.end[:, None])
            np.add.at(on[k], (links.a, links.b), is_on)
    truth = np.stack([exact.link_probabilities(study, route, times) for route in surveys])
    assert agrees(drawn[:, :, a, b], truth)
    assert agrees(chances, truth)


@pytest.mark.parametrize(
    "name", ["closed_population", "state_rates", "late_entry_and_withdrawal", "sis_in_pens"]
)
def test_leaps_keep_the_exact_posterior(name):
    chain = _chain(name)
    chain.make_room(40 if chain.study.disease.reinfects else 1)
    leaps, paths, changes = Leaps(chain, chain.rng), [], 0
    for iteration in range(3000):
        before = chain.state.paths.copy()
        leaps.leap()
        changes += not np.array_equal(before, chain.state.paths)
        if iteration % 10 == 0:
            chain.sweep()
            # Some states are left only by sweeps, so more draws would understate their errors.
            paths.append(chain.state.paths.copy())
    assert changes > 0
    assert _state_errors(chain.study, np.array(paths)).max() < MOST_ERRORS


@pytest.mark.parametrize(
    ("name", "free"),
    [
        ("state_rates", ["contacts.tau_SI"]),
        ("state_rates", ["initial_I"]),
        ("irregular_rounds_with_absences", ["contacts.s", "contacts.c"]),
        ("overlapping_groups_with_serology", ["xi"]),
        ("overlapping_groups_with_serology", ["initial_R"]),
        ("gamma_periods_with_lagged_events", ["kappa"]),
        ("asymptomatic_cases", ["asymptomatic"]),
        ("asymptomatic_cases", ["asymptomatic_infectiousness"]),
        ("log_drawn_from_state_rates", ["symptoms.p_E", "symptoms.p_I"]),
        ("sis_in_pens", ["gamma"]),
        ("gamma_periods_with_lagged_events", ["gamma"]),
    ],
)
def test_parameters_follow_the_exact_posterior(name, free):
    plan = TINY_PLANS[name]()
    others = {p.name: p.value for p in plan.parameters if p.name not in free}
    study = simulate(plan, np.random.default_rng(3)).study.with_values(others, fix=True)
    posterior = sample_posterior(study, 4, Stopping(ess=2000))
    assert posterior.converged
    moments = exact.posterior_moments(study)
    assert set(moments) == set(free)
    for parameter, (mean, _) in moments.items():
        assert agrees(posterior.draws[parameter].ravel(), mean)


def test_thickening_keeps_the_posterior_of_an_unseen_network():
    plan = TINY_PLANS["unseen_network_with_exact_times"]().with_values({"initial_I": 0}, fix=True)
    free, rng = ["contacts.beta", "contacts.density"], np.random.default_rng(3)
    simulation = simulate(plan, rng)
    others = {p.name: p.value for p in plan.parameters if p.name not in free}
    study = simulation.study.with_values(others, fix=True)
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-9, 9, 45)]), axis=-1).reshape(-1, 2)
    values, chain = study.parameters.to_values(grid), Chain(study, rng)
    start_chain(chain)
    assert len(chain.mover.people) == 0  # so the density at these paths is the likelihood
    log_weights = [chain.load(one).log_density() for one in values]
    weights = np.exp(log_weights + study.parameters.log_priors(values).sum(axis=1))
    chain.load(values[len(values) // 2])
    drawn = chain.run(20_000, Plan(0, 1, True, 0.0)).values[:, : values.shape[1]]
    assert chain.mover.counts[THICKEN, 1] > 2000
    assert agrees(study.parameters.to_point(drawn), weights @ grid / weights.sum())


def test_trajectories_that_are_lost_and_retried_keep_the_exact_posterior():
    plan, free = TINY_PLANS["irregular_rounds_with_absences"](), ["contacts.s", "contacts.c"]
    others = {p.name: p.value for p in plan.parameters if p.name not in free}
    rng = np.random.default_rng(3)
    chain = Chain(simulate(plan, rng).study.with_values(others, fix=True), rng)
    start_chain(chain)
    shaping.set_knees(chain, chain.run(200, Plan(0, 1, True, 0.0)).values[:, : len(chain.values)])
    shaping.shape_trajectories(chain, chain.run(200, Plan(0, 1, True, 0.0)).slopes)
    chain.hamiltonian.root[:] *= 3  # far too wide for the first, coarse steps
    chain.hamiltonian.sizes[:] = 1.2, 3.2, 0.2
    drawn = chain.run(30_000, Plan(0, 1, True, 0.0)).values
    for parameter, (mean, sd) in exact.posterior_moments(chain.study).items():
        own = drawn[:, chain.study.parameters.position[parameter]]
        assert agrees(own, mean)
        assert agrees((own - mean) ** 2, sd**2)


def test_strides_keep_the_exact_posterior():
    plan, free = TINY_PLANS["state_rates"](), ["contacts.beta", "contacts.tau_SI"]
    others = {p.name: p.value for p in plan.parameters if p.name not in free}
    rng = np.random.default_rng(3)
    chain = Chain(simulate(plan, rng).study.with_values(others, fix=True), rng)
    start_chain(chain)
    chain.stretcher = chain.stretcher._replace(thickened=chain.stretcher.thickened[:0])
    chain.tune_guides()
    chain.hamiltonian.root[:] = [[1.0, 0.0], [0.5, 0.8]]  # one parameter drags the other
    parameters = chain.study.parameters
    drawn = chain.run(10_000, Plan(0, 10, True, 0.0)).values[:, : len(parameters)]
    assert 0.3 < chain.mover.counts[STRIDE, 1] / 90_000 < 0.9
    # On the log scale, as the squares of the values have tails too long for batch means.
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-7, 7, 15)]), axis=-1).reshape(-1, 2)
    values = parameters.to_values(grid)
    log_weights = [exact.log_likelihood(chain.study, one) for one in values]
    weights = np.exp(log_weights + parameters.log_priors(values).sum(axis=1))
    for power in (1, 2):
        assert agrees(parameters.to_point(drawn) ** power, weights @ grid**power / weights.sum())


@pytest.mark.parametrize("name", _with(SurveyRoute))
def test_refused_moves_leave_the_pairs_as_a_fresh_weighing_would(name):
    chain = _chain(name)
    for _ in range(30):
        chain.run(3, Plan(0, 2, True, 0.0))
        carried = chain.chains.log_weight.copy(), chain.chains.caught.copy()
        chain.log_density()
        assert carried[0] == pytest.approx(chain.chains.log_weight, abs=1e-9)
        assert carried[1] == pytest.approx(chain.chains.caught, abs=1e-9)
