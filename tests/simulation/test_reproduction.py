"""R0 against closed forms, sums over all pairs and direct simulation."""

import numpy as np
import pytest
from exact.by_hand import contacts, everyone, make
from simulation.plans import BY_STATE, ILLNESS, SEIR, SIR, TRAIT, WITHIN, unseen

from epident.model import log_exposure
from epident.model.disease import Disease, Effect
from epident.model.reproduction import reproduction_number
from epident.model.routes import GroupRoute, LogRoute
from epident.simulation import Simulator


def stated(study):
    return reproduction_number(study, study.parameters.stated_values())


@pytest.mark.parametrize("shape", [0.4, 1, 30])
@pytest.mark.parametrize(("people", "beta"), [(1, 1), (4, 0.7), (4, 50), (100_000, 1e-5)])
def test_a_whole_cohort(people, beta, shape):
    values = SIR | {"infectious_shape": shape, "home.beta": beta}
    expected = (people - 1) * (1 - (1 + beta / (0.5 * shape)) ** -shape)
    assert stated(make("SIR", people, values, everyone(people))) == pytest.approx(
        expected, rel=1e-5
    )


def test_a_case_who_never_recovers_infects_all_who_can_be_reached():
    forever = SIR | {"gamma": 0, "net.beta": 0.1, "net.density": 0.25, "log.beta": 0.01}
    log = LogRoute(name="log", contacts=contacts((0, 1, 1, 1.001, 1), (1, 2, 0, 4, 1)))
    assert stated(make("SIR", 5, forever, unseen("static"))) == pytest.approx(1)
    assert stated(make("SIR", 5, forever | ILLNESS, unseen("illness"))) == pytest.approx(4)
    assert stated(make("SIR", 5, forever, log)) == pytest.approx(4 / 5)
    assert stated(make("SIR", 5, forever)) == 0


def test_covariates_groups_and_weights_match_a_sum_over_all_pairs():
    rng, people = np.random.default_rng(1), 40
    age, dose, male = rng.normal(size=people), rng.random(people), rng.integers(2, size=people)
    home, pen = rng.integers(-1, 8, people), rng.integers(-1, 3, people)
    weight = np.triu(rng.lognormal(size=(people, people)) * (rng.random((people, people)) < 0.2), 1)
    log = contacts(*[(a, b, 0, 4, weight[a, b]) for a, b in zip(*weight.nonzero(), strict=True)])
    effects = (
        Effect("susceptibility", "age", age),
        Effect("susceptibility", "male", male),
        Effect("infectiousness", "dose", dose),
    )
    betas = {"home.beta": 0.4, "pen.beta": 0.05, "log.beta": 0.2}
    study = make(
        Disease("SIR", effects, has_asymptomatic=True),
        people,
        SIR | TRAIT | betas | {"age": 1.8, "male": 0.6, "dose": 3},
        GroupRoute(name="home", groups=home),
        GroupRoute(name="pen", groups=pen),
        LogRoute(name="log", contacts=log),
    )
    rate = 0.2 * (weight + weight.T)
    for beta, groups in [(0.4, home), (0.05, pen)]:
        rate += beta * ((groups[:, None] == groups) & (groups >= 0) & ~np.eye(people, dtype=bool))
    rate *= 3 ** dose[:, None] * 1.8**age * 0.6**male
    expected = (0.6 * rate / (rate + 0.5) + 0.4 * 0.3 * rate / (0.3 * rate + 0.5)).sum() / people
    assert stated(study) == pytest.approx(expected, rel=1e-3)


def test_networks_match_simulated_pairs():
    # Two people, so that nothing spreads onward; both are susceptible until one is infected.
    second = {key.replace("net", "work"): 0.7 * value for key, value in BY_STATE.items()}
    rates = (
        SEIR | BY_STATE | second | WITHIN | {"home.beta": 0.05, "net.beta": 0.4, "work.beta": 0.9}
    )
    rates |= {"xi": 0, "initial_E": 0, "initial_I": 0, "initial_R": 0, "gamma": 1.5, "kappa": 0.8}
    rates |= {"latent_shape": 2.5, "infectious_shape": 1.6, "work.eta_SE": 3, "work.eta_SI": 0.05}
    routes = unseen("state", [0, 0]), unseen("state", name="work"), everyone(2)
    study = make("SEIR", 2, rates, *routes, end=25.0)
    simulator, values = Simulator(study), study.parameters.stated_values()
    rng, caught = np.random.default_rng(2), []
    for _ in range(4000):
        calm = simulator.simulate_history(values, rng)
        calm.paths[0, 0] = 0.5
        caught.append(simulator.continue_history(calm, 0.5, values, rng).paths[1, 0] < np.inf)
    assert abs(np.mean(caught) - stated(study)) < 4 * np.std(caught) / np.sqrt(len(caught))


@pytest.mark.parametrize(("beta", "gamma"), [(3, 0.4), (40, 5), (1, 0.05)])
def test_a_bursty_log_matches_simulated_pairs(beta, gamma):
    # Separate pairs, each with its own case, who turns infectious at a random point of the log.
    rng, pairs = np.random.default_rng(3), 20_000
    bursts = [(0.5, 0.52, 1), (0.53, 0.6, 2), (0.61, 0.62, 1), (3.0, 3.01, 1)]
    values = SIR | {"xi": 0, "log.beta": beta, "gamma": gamma, "infectious_shape": 2}
    one = make(
        "SIR", 2, values, LogRoute(name="log", contacts=contacts(*[(0, 1, *b) for b in bursts]))
    )
    start, end, weight = np.array(bursts).T
    start = ((start - 4 * rng.random((pairs, 1))) % 4)[:, None] + 4 * np.arange(-1, 40)[:, None]
    start, end = start.reshape(pairs, -1), (start + end - np.array(bursts)[:, 0]).reshape(pairs, -1)
    period = rng.gamma(2, 1 / (2 * gamma), (pairs, 1))
    exposure = (np.clip(end, 0, period) - np.clip(start, 0, period)) @ np.tile(weight, 41)
    chance = -np.expm1(-beta * exposure)
    assert abs(chance.mean() - stated(one)) < 4 * chance.std() / np.sqrt(pairs)


def test_draws_are_taken_together_and_the_result_is_smooth():
    study = make("SEIR", 30, SEIR | BY_STATE | {"infectious_shape": 2}, unseen("state"))
    values = study.parameters.stated_values() * np.exp(1e-4 * np.arange(6).reshape(2, 3, 1))
    values[..., study.parameters.position["gamma"]] = 0.5
    together = reproduction_number(study, values)
    assert together.shape == (2, 3)
    assert together[1, 1] == pytest.approx(reproduction_number(study, values[1, 1]), rel=1e-12)
    steps = np.diff(together.ravel())
    assert steps == pytest.approx(steps[0], rel=2e-3)


@pytest.mark.parametrize(("people", "error"), [(40, 1e-5), (3000, 0.03)])
def test_many_numeric_covariates_are_counted_by_proxy(people, error):
    """Interpolating in all eight would take 7 ** 8 classes. A small cohort needs no proxies."""
    rng = np.random.default_rng(4)
    columns, ratios = rng.normal(size=(8, people)), rng.lognormal(0, 0.3, 8)
    effects = tuple(Effect("susceptibility", f"x{k}", x) for k, x in enumerate(columns))
    values = SIR | {"home.beta": 0.01} | {f"x{k}": ratio for k, ratio in enumerate(ratios)}
    rate = 0.01 * (ratios[:, None] ** columns).prod(axis=0)
    study = make(Disease("SIR", effects), people, values, everyone(people))
    assert stated(study) == pytest.approx((people - 1) * np.mean(rate / (rate + 0.5)), rel=error)


def test_logged_pairs_count_the_same_a_few_at_a_time(monkeypatch):
    spells = [(a, b, 0.3 * a, 0.3 * a + 0.1 * b, b) for a in range(5) for b in range(a + 1, 5)]
    log = LogRoute(name="log", contacts=contacts(*spells))
    home = GroupRoute(name="home", groups=np.array([0, 0, 1, 1, 1]))
    values = SIR | {"log.beta": 2.0, "home.beta": 0.3}
    at_once = stated(make("SIR", 5, values, log, home))
    assert 0 < at_once < 4
    monkeypatch.setattr(log_exposure, "_PAIRS_AT_ONCE", 3)
    assert stated(make("SIR", 5, values, log, home)) == pytest.approx(at_once, rel=1e-12)
