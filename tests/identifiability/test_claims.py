"""The papers' claims, each in a form that could fail. docs/claims.md says which is which."""

import math
from functools import cache

import numpy as np
import pytest
from information_plans import constant_exposure, deviations, estimate, fixed, households, one_survey
from scipy import optimize, stats

from epident import build_study
from epident.exact import expected_information, outcome_law
from epident.files import vary_study
from epident.identifiability.confounding import find_confounding, remedy
from epident.identifiability.estimator import Estimator, Goal, finish
from epident.identifiability.matrices import along, error_of
from epident.identifiability.spectrum import spectrum_of
from epident.identifiability.structural import structural_identifiability
from epident.inference.chain import Chain
from epident.inference.complete import CompleteData
from epident.inference.complete import expected_information as complete_information
from epident.inference.histories import draw_history
from epident.running import Runner
from epident.simulation import Simulator, simulate


def network(people=2, every=2.0, p_0=0.1, p_I=0.8, s=0.85, c=0.9):
    survey = {"kind": "survey", "rates": "constant", "beta": 0.6, "eta": 0.3, "tau": 0.5}
    return build_study(
        people=people,
        start=0,
        end=4,
        disease={"course": "SIR", "xi": 0.15, "gamma": 0.4, "initial_I": fixed(0.3)},
        routes={"contacts": survey | {"s": fixed(s), "c": fixed(c), "every": every}},
        evidence={
            "test": {"kind": "reports", "p_0": fixed(p_0), "p_I": fixed(p_I), "every": every}
        },
    )


def strangers(people, disease, **reports):
    """People who are infected only from outside, and so are independent of one another."""
    return build_study(
        people=people,
        start=0,
        end=4,
        disease={"initial_I": fixed(0)} | disease,
        evidence={"test": {"kind": "reports", "p_0": fixed(0.05)} | reports},
    )


def profiled(study, name):
    """The exact information on one parameter, with the others unknown."""
    at = study.parameters.free_names.index(name)
    return 1 / np.linalg.inv(expected_information(study))[at, at]


@cache
def small_network():
    return estimate(network(8, every=1), 64)


def test_louis_identity_with_its_three_terms_found_separately():
    study, rng = network(), np.random.default_rng(1)
    values, missing = study.parameters.stated_values(), []
    for _ in range(700):
        run = simulate(study, rng)
        chain = Chain(run.study, rng).load(values, run.history.paths)
        chain.log_density()
        chain.tune_guides()
        chain.sweep(30)
        truth, draw = (CompleteData(run.study, h) for h in (run.history, draw_history(chain, rng)))
        gap = truth.score(values) - draw.score(values)
        missing.append(np.outer(gap, gap) / 2)
    complete, observed = complete_information(study, rng, 500), expected_information(study)
    error = np.hypot(complete.error, error_of(np.array(missing)))
    assert (np.abs(complete.matrix - observed - np.mean(missing, axis=0)) <= 4 * error + 1e-6).all()
    assert (np.diag(complete.matrix - observed) > 4 * np.diag(error)).all()


def test_relative_eigenvalues_lie_between_0_and_1():
    shares, errors = np.transpose(spectrum_of(small_network().matrices).relative_eigenvalues)
    assert len(shares) == 5
    assert (shares > -3 * errors).all()
    assert (shares + 3 * errors < 1).all()


def test_the_three_views_are_nested():
    m = small_network().matrices
    for loss in (m.complete - m.given_epidemic, m.given_epidemic - m.observed):
        sizes = deviations(along(loss, np.linalg.eigh(loss.mean(axis=0))[1]))
        assert sizes.min() > -4
        assert sizes.max() > 4


@pytest.mark.parametrize(
    "more",
    [
        {"contacts.every": 1},
        {"test.every": 1},
        {"evidence.swab": {"kind": "reports", "p_0": fixed(0.02), "p_I": fixed(0.7), "every": 4}},
    ],
)
def test_added_rounds_and_channels_add_information_in_every_direction(more):
    gain = expected_information(vary_study(network(), more)) - expected_information(network())
    assert np.linalg.eigvalsh(gain).min() > -1e-8
    assert np.trace(gain) > 0.01


def test_the_estimator_keeps_that_order():
    fewer, more = (estimate(households(every=gap), 48).matrices.observed for gap in (4, 1))
    gain = more - fewer
    sizes = deviations(along(gain, np.linalg.eigh(gain.mean(axis=0))[1]))
    assert sizes.min() > -3
    assert sizes.max() > 3


def test_constant_exposure_determines_only_the_total_hazard():
    found = estimate(constant_exposure(), 48, functions={"hazard": "2 * all.beta + xi"})
    verdicts = {name: profile.verdict for name, profile in found.profiles.items()}
    assert verdicts["xi"] == verdicts["all.beta"] == "not identifiable"
    assert verdicts["hazard"] == "identifiable"
    pinned = estimate(constant_exposure(beta=fixed(0.05)), 48).profiles["test.p_0"]
    assert found.profiles["test.p_0"].se == pytest.approx(pinned.se, rel=0.01)
    [confounding] = find_confounding(found)
    assert confounding.is_exact
    assert "only xi + 2 * all.beta is determined" in confounding.text


def test_varying_exposure_separates_them():
    found = estimate(
        constant_exposure(120, size=40), 48
    )  # one group of the three has no index case
    assert found.matrices.span.shape == (3, 3)
    assert found.profiles["xi"].verdict == "identifiable"
    assert found.profiles["all.beta"].lower > 0.1


def test_exposure_that_varies_unseen_does_not():
    """Everyone's exposure changes at once, and the one round comes at the end."""
    closure = {"changes": {"closed": {"from": 3} | fixed(0)}}
    study = constant_exposure(12, {"times": [6], "every": None, "p_0": fixed(0.05)}, **closure)
    estimator = Estimator(study, 1, Goal(functions={"hazard": "all.beta + xi"}, focus=["xi"]))
    with Runner() as runner:
        finish([estimator], runner)
    found = estimator.estimate
    assert found.profiles_given_epidemic["xi"].lower > 0.1
    assert found.profiles["xi"].verdict == "not identifiable"
    assert found.profiles["hazard"].verdict == "identifiable"
    assert find_confounding(found)[0].parameters == ("xi", "all.beta")


def test_independent_households_add_up():
    one = expected_information(households(3))
    for people in (15, 60):
        observed = estimate(households(people), 48).matrices.observed
        assert np.abs(deviations(observed, one * people / 3)).max() < 4


def test_the_rates_lose_ever_less_as_all_intervals_shrink():
    kept = []
    for gap in (2, 0.2, 0.01):
        matrices = estimate(network(8, every=gap, p_0=0.02, p_I=0.98, s=0.98, c=0.98), 24).matrices
        kept.append(spectrum_of(matrices).relative_eigenvalues[0].value)
    assert kept[0] < 0.3 < kept[1] < 0.85 < kept[2]


def test_one_survey_determines_only_the_ratio_of_the_link_rates():
    found = estimate(one_survey(), 48, functions={"ratio": "contacts.eta / contacts.tau"})
    for name in ("contacts.eta", "contacts.tau"):
        assert found.profiles[name].verdict == "not identifiable"
        assert found.profiles[name].se == math.inf
    assert found.profiles["xi"].verdict == "identifiable"
    # 190 pairs each say yes with chance 0.05 + 0.85 * 0.2.
    se = math.sqrt(0.22 * 0.78 / 190) / (0.85 * 0.2 * 0.8)
    assert abs(found.profiles["ratio"].se - se) < 4 * found.profiles["ratio"].se_error
    assert "only contacts.eta / contacts.tau is determined" in find_confounding(found)[0].text
    assert "If contacts.tau were known" in remedy(found, "contacts.eta")
    assert "Survey contacts more often" in remedy(found, "contacts.eta")


def test_transmission_and_progression_can_be_swapped():
    """One case stays infectious, and a test shows only when the housemate becomes so too."""
    still = dict.fromkeys(("xi", "gamma", "initial_E", "initial_I"), fixed(0))
    blind_to_latency = {"p_0": fixed(0.05), "p_E": fixed(0.05), "p_I": fixed(0.9)}
    study = build_study(
        people=2,
        start=0,
        end=4,
        index_cases=1,
        disease={"course": "SEIR", "kappa": 1.5} | still,
        routes={"home": {"kind": "group", "beta": 0.4}},
        evidence={"test": {"kind": "reports", "times": [1, 2, 4]} | blind_to_latency},
    )
    found = structural_identifiability(study, starts=6)
    assert found.verdict == "locally identifiable"
    assert found.twins == pytest.approx(np.array([[0.4, 1.5]]), rel=1e-4)


def test_one_round_confounds_incidence_with_sensitivity():
    def found(*times):
        disease = {"course": "SIR", "xi": 0.3, "gamma": fixed(0.2)}
        return structural_identifiability(strangers(1, disease, p_I=0.8, times=times), starts=2)

    assert found(2).involved == ("xi", "test.p_I")
    assert found(1, 2, 4).rank == 2


@pytest.mark.parametrize("worse", [{"s": 0.6}, {"c": 0.7}, {"p_0": 0.3}, {"p_I": 0.5}])
def test_errors_of_measurement_take_information_in_every_direction(worse):
    loss = expected_information(network()) - expected_information(network(**worse))
    assert np.linalg.eigvalsh(loss).min() > -1e-8
    assert np.trace(loss) > 0.001


def test_added_rounds_can_add_to_the_missing_information():
    disease, rng = {"course": "SIR", "xi": fixed(0.5), "gamma": fixed(1)}, np.random.default_rng(1)
    once, often = (strangers(1, disease, p_I=0.7, every=gap) for gap in (4, 0.5))
    few, many = (complete_information(study, rng, 300) for study in (once, often))
    observed_gain = (expected_information(often) - expected_information(once)).item()
    complete_gain, error = (many.matrix - few.matrix).item(), np.hypot(few.error, many.error).item()
    assert 0 < observed_gain < complete_gain - 4 * error


def test_more_data_can_lower_the_smallest_eigenvalue():
    """A further test brings a parameter of its own, on which it says little."""
    swab = {"kind": "reports", "p_0": 0.001, "p_I": fixed(0.9), "every": 4}
    before = households(3, every=4)
    after = vary_study(before, {"evidence.swab": swab})
    for name in before.parameters.free_names:
        assert profiled(after, name) > profiled(before, name)
    old, new = (np.linalg.eigvalsh(expected_information(study))[0] for study in (before, after))
    assert new < old / 10


def test_information_in_proportion_to_the_cohort_does_not_rule_out_a_distant_twin():
    def study(people, xi=0.4, kappa=1.5):
        disease = {"course": "SEIR", "xi": xi, "kappa": kappa, "gamma": fixed(0.3)}
        reports = {"p_E": fixed(0.05), "p_I": fixed(0.9), "times": [1, 2, 4]}
        return strangers(people, disease | {"initial_E": fixed(0)}, **reports)

    one = expected_information(study(1))
    assert np.linalg.eigvalsh(one)[0] > 1e-3
    assert expected_information(study(3)) == pytest.approx(3 * one, rel=1e-6)
    law, swapped = outcome_law(study(3)), outcome_law(study(3, xi=1.5, kappa=0.4))
    assert law.probabilities == pytest.approx(swapped.probabilities, rel=1e-9)


def test_false_reports_drown_a_sparse_network():
    """With no transmission the pairs are independent, so the cohort has a multiple of one's."""

    def information(people):
        settings = {"study.people": 2, "contacts.tau": fixed(0.4), "contacts.eta": 1.6 / people}
        settings |= {"xi": fixed(0), "cases.resolution": 4}
        return math.comb(people, 2) * profiled(vary_study(one_survey(), settings), "contacts.eta")

    assert information(100_000) == pytest.approx(information(10_000), rel=0.02)


def test_no_density_gives_beta_more_information_than_there_are_people():
    rng, everyone_meets = np.random.default_rng(1), {"home.size": 100, "home.beta": 0.03}
    homes, dense = households(100), vary_study(households(100), everyone_meets)
    for study in (homes, dense):
        found = complete_information(study, rng, 30)
        at = found.names.index("home.beta")
        assert 10 < found.matrix[at, at] + 4 * found.error[at, at] < 100


def test_a_state_that_no_report_shows_stays_missing_however_short_the_interval():
    def kept(p_E):
        disease = {"course": "SEIR", "xi": 0.5, "kappa": 1.5, "gamma": fixed(0.3)}
        disease["initial_E"] = fixed(0)
        study = strangers(20, disease, p_E=fixed(p_E), p_I=fixed(0.99), every=0.02)
        return spectrum_of(estimate(study, 24).matrices).relative_eigenvalues[0]

    hidden, shown = kept(0.05), kept(0.5)
    assert hidden.value + 4 * hidden.error < 0.5 < shown.value - 4 * shown.error


def test_complete_data_estimates_are_normal_with_the_stated_errors():
    plan, rng, count = households(600), np.random.default_rng(1), 150
    simulator, scores = Simulator(plan), []
    for _ in range(count):
        run = simulator.simulate(rng)
        fit = CompleteData(run.study, run.history).estimates()
        errors = {n: fit.estimate[n] - plan.parameters[n].value for n in fit.estimate}
        scores.append([error / fit.standard_error[name] for name, error in errors.items()])
    for one in np.transpose(scores):
        assert abs(one.mean()) < 4 / math.sqrt(count)
        assert abs(one.std() - 1) < 4 / math.sqrt(2 * count)
        assert stats.kstest(one, "norm").pvalue > 1e-3


def test_contact_data_sharpen_beta_and_xi_but_are_not_needed_to_part_them():
    route = {"kind": "survey", "rates": "constant", "eta": fixed(0.3), "tau": fixed(0.5)}
    surveys = [{}, *({"every": 2, "s": fixed(right), "c": fixed(right)} for right in (0.7, 0.99))]
    unseen, poor, rich = (
        build_study(network().settings, routes={"contacts": route | {"beta": 0.6} | survey})
        for survey in surveys
    )
    assert np.linalg.eigvalsh(expected_information(unseen))[0] > 1e-4
    for name in ("contacts.beta", "xi"):
        assert profiled(unseen, name) < profiled(poor, name) < profiled(rich, name)


def test_taking_a_noisy_survey_as_true_biases_beta():
    """The estimate from endless data maximises the expected log likelihood."""
    truth = outcome_law(network(c=0.7)).probabilities

    def limit(assumed):
        def loss(beta):
            law = outcome_law(assumed.with_values({"contacts.beta": beta}))
            return -truth @ np.log(law.probabilities)

        return optimize.minimize_scalar(loss, bounds=(0.01, 3), options={"xatol": 1e-3}).x

    assert limit(network(c=0.7)) == pytest.approx(0.6, abs=0.005)
    assert limit(network(s=1, c=1)) < 0.55
