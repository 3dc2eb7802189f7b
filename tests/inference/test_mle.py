import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from tiny_studies import TINY_PLANS

import epident
from epident import exact
from epident.files import vary_study
from epident.inference.mle import exact as exact_search
from epident.inference.mle.approximation import summary_table
from epident.inference.mle.maximum import Maximum
from epident.inference.mle.nesting import nest
from epident.inference.mle.profile import DROP
from epident.inference.mle.verdicts import BOUNDARY, CONSTRAINED, FLAT

MOST_ERRORS = 4.5
QUIET = {"seed": 1, "jobs": 1, "progress": False}


def fixed(value):
    return {"value": value, "fixed": True}


def mle(study, **options):
    return epident.fit(study, method="mle", **QUIET | options)


def swabs(**series):
    rows = [(who, t + 1, int(v)) for who, row in series.items() for t, v in enumerate(row)]
    return {"kind": "reports", "file": pd.DataFrame(rows, columns=["person", "time", "value"])}


@cache
def pen(**changes):
    """Three animals that catch and lose an infection several times."""
    answers = swabs(a="111000000111100000", b="001110000001110001", c="000110011000110000")
    study = epident.build_study(
        people=list("abc"),
        start=0,
        end=18,
        disease={"course": "SIS", "initial_I": fixed(0.3)},
        routes={"pen": {"kind": "group"}},
        evidence={"swab": answers | {"p_0": fixed(0.05), "p_I": fixed(0.9)}},
    )
    return study.with_values(
        {k.replace("beta", "pen.beta"): v for k, v in changes.items()}, fix=True
    )


@cache
def pen_fit(**changes):
    return mle(pen(**changes))


@cache
def pen_maximum(**changes):
    return exact.maximum_likelihood(pen(**changes))


def seen_exactly(routes, people=60, **disease):
    """An outbreak in which every change of state is recorded."""
    cases = {"kind": "events", "complete": ["infectious", "removed"], "resolution": 0}
    plan = epident.build_study(
        people=people,
        start=0,
        end=20,
        index_cases=3,
        disease={"course": "SIR", "xi": 0.02, "gamma": 0.3, "initial_I": fixed(0)} | disease,
        routes=routes,
        evidence={"cases": cases},
    )
    return epident.simulate(plan, **QUIET)


def assert_matches(fit, truth):
    maximum, names = fit.sample.maximum, fit.study.parameters.free_names
    assert fit.converged
    assert maximum.is_regular.all()
    errors = np.sqrt(maximum.noise.diagonal())
    gaps = maximum.point - fit.study.parameters.to_point(truth.values)
    assert (np.abs(gaps) < MOST_ERRORS * errors + 1e-3).all()
    summary = fit.summary.loc[names]
    sd = np.sqrt(np.linalg.inv(truth.information).diagonal())
    # The information is also taken at a point that is a little off.
    allowed = MOST_ERRORS * np.hypot(maximum.sd_error, errors / 2) + 1e-3
    assert (np.abs(summary["sd"] / summary["estimate"] / sd - 1) < allowed).all()
    assert (errors <= 0.1 * sd * 1.2).all()


def test_estimates_and_standard_errors_match_the_exact_engine():
    assert_matches(pen_fit(), pen_maximum())


def test_they_match_it_on_a_surveyed_network():
    rounds = [(1, "a", "b"), (2, "a", "b"), (3, "a", "b"), (3, "b", "c"), (4, "b", "c")]
    survey = {
        "kind": "survey",
        "rates": "constant",
        "file": pd.DataFrame(rounds, columns=["time", "person_a", "person_b"]),
        "took_part": "everyone",
        "every": 1,
    } | {key: fixed(v) for key, v in {"beta": 1.0, "tau": 0.4, "s": 0.9, "c": 0.95}.items()}
    answers = swabs(a="11000", b="01110", c="00011") | {"p_0": fixed(0.1), "p_I": fixed(0.85)}
    study = epident.build_study(
        people=list("abc"),
        start=0,
        end=5,
        disease={"course": "SIR", "xi": fixed(0.05), "initial_I": fixed(0.3)},
        routes={"contacts": survey},
        evidence={"swab": answers},
    )
    assert_matches(mle(study), exact.maximum_likelihood(study))


@pytest.mark.parametrize("restriction", [{"gamma": 1.5}, {"beta": 0.0}])
def test_a_likelihood_ratio_matches_the_exact_engine(restriction):
    test = epident.likelihood_ratio(pen_fit(**restriction), pen_fit(), **QUIET)
    truth = 2 * (pen_maximum().log_likelihood - pen_maximum(**restriction).log_likelihood)
    assert test.converged
    assert 0 < test.mcse < 0.3
    assert abs(test.statistic - truth) < MOST_ERRORS * test.mcse
    share = 0.5 if 0 in restriction.values() else 1
    assert test.p_value == pytest.approx(share * stats.chi2.sf(test.statistic, 1))


def test_a_closed_cohort_is_compared_with_an_open_one_across_the_boundary():
    def study(xi):
        answers = swabs(a="110000", b="011000", c="000011") | {"p_0": fixed(0.1), "p_I": fixed(0.9)}
        return epident.build_study(
            people=list("abc"),
            start=0,
            end=6,
            index_cases=["a"],
            disease={"course": "SIR", "xi": xi, "initial_I": fixed(0)},
            routes={"home": {"kind": "group", "beta": fixed(0.2)}},
            evidence={"swab": answers},
        )

    closed, opened = study(fixed(0)), study({"prior": "gamma(1, 1)"})
    test = epident.likelihood_ratio(closed, opened, **QUIET)
    few, many = (exact.maximum_likelihood(one).log_likelihood for one in (closed, opened))
    assert abs(test.statistic - 2 * (many - few)) < MOST_ERRORS * test.mcse < many - few
    assert test.p_value == pytest.approx(stats.chi2.sf(test.statistic, 1) / 2)
    assert "xi on a boundary" in test.report()


def test_a_profile_matches_the_exact_engine():
    changes = {"beta": 0.3}
    profile, top = pen_fit(**changes).profile("gamma", jobs=1), pen_maximum(**changes)
    assert profile.converged
    for end in (profile.curve.lower, profile.curve.upper):
        drop = top.log_likelihood - pen_maximum(**changes, gamma=end.value).log_likelihood
        assert abs(drop - DROP) < MOST_ERRORS * profile.curve.errors.max() < DROP / 2


def test_results_depend_on_neither_jobs_nor_stated_values_nor_priors():
    stated = {"gamma": {"value": 1e-4, "prior": "lognormal(1.5, 0.1)"}, "xi": 50.0}
    other = mle(vary_study(pen(), stated), jobs=2)
    pd.testing.assert_frame_equal(other.summary, pen_fit().summary, check_exact=True)


def test_complete_data_take_the_exact_path(tmp_path):
    run = seen_exactly({"home": {"kind": "group", "beta": 0.3, "size": 4}})
    mle(run.study, out=tmp_path)
    fit, whole = epident.load(tmp_path), epident.complete_data(run).estimates()
    assert fit.sample.maximum.method == "complete"
    assert fit.log_likelihood == pytest.approx(whole.log_likelihood, abs=1e-6)
    for name, estimate in whole.estimate.items():
        row = fit.summary.loc[name]
        assert row["estimate"] == pytest.approx(estimate, rel=1e-4)
        assert row["sd"] == pytest.approx(whole.standard_error[name], rel=1e-4)
        assert row["mcse"] == 0


def test_an_exact_profile_and_r0_match_their_formulas():
    run = seen_exactly({"home": {"kind": "group", "beta": fixed(0.3), "size": 4}})
    fit = mle(run.study)
    gamma, r0 = fit.summary.loc["gamma"], fit.summary.loc["R0"]
    rate, ended = gamma["estimate"], (gamma["estimate"] / gamma["sd"]) ** 2

    def excess(ratio):
        return ended * (ratio - 1 - np.log(ratio)) - DROP

    ends = [rate * optimize.brentq(excess, *span) for span in ((0.1, 1), (1, 10))]
    assert fit.profile("gamma").interval == pytest.approx(ends, rel=1e-3)
    assert r0["estimate"] == pytest.approx(3 * 0.3 / (0.3 + rate))
    assert r0["sd"] == pytest.approx(3 * 0.3 / (0.3 + rate) ** 2 * gamma["sd"], rel=1e-4)


def test_known_paths_on_a_latent_network_are_fitted_exactly():
    study = epident.simulate(TINY_PLANS["unseen_network_with_exact_times"](), **QUIET).study
    study = study.with_values({"contacts.density": 0.55, "initial_I": 0.25, "xi": 0.08}, fix=True)
    fit = mle(study)
    maximum, moves = fit.sample.maximum, 0.01 * np.eye(2)

    def heights(moves):
        values = study.parameters.to_values(maximum.point + moves)
        return np.array([exact.log_likelihood(study, one) for one in values])

    (top,), up, down = heights(np.zeros((1, 2))), heights(moves), heights(-moves)
    assert maximum.method == "known paths"
    assert fit.log_likelihood == pytest.approx(top, abs=1e-6)
    assert (up - down) / 0.02 == pytest.approx([0, 0], abs=1e-3)
    information = np.linalg.inv(fit.covariance).diagonal()
    assert (2 * top - up - down) / 0.01**2 == pytest.approx(information, rel=1e-3)


def one_case(evidence=(), **routes):
    """Nobody catches it from the index case."""
    rows = pd.DataFrame(
        [("a", "removed", 2.5, 2.5)], columns=["person", "event", "earliest", "latest"]
    )
    cases = {"kind": "events", "file": rows, "complete": ["infectious", "removed"]}
    return epident.build_study(
        people=list("abcd"),
        start=0,
        end=10,
        index_cases=["a"],
        disease={"course": "SIR", "initial_I": fixed(0)},
        routes=routes,
        evidence={"cases": cases, **dict(evidence)},
    )


def test_a_boundary_is_named_and_its_profile_is_one_sided():
    fit = mle(one_case(home={"kind": "group"}))
    xi = fit.summary.loc["xi"]
    assert (xi["verdict"], xi["estimate"], xi["lower"]) == (BOUNDARY, 0, 0)
    assert np.isnan([xi["sd"], xi["upper"]]).all()
    assert fit.summary.loc["R0", "estimate"] == 0
    assert fit.profile("xi").interval == pytest.approx((0, DROP / 30), rel=0.02)


def test_a_boundary_is_found_when_paths_are_latent():
    answers = swabs(a="111000", b="000000", c="000000") | {"p_0": fixed(0.05), "p_I": fixed(0.9)}
    study = epident.build_study(
        people=list("abc"),
        start=0,
        end=6,
        index_cases=["a"],
        disease={"course": "SIR", "initial_I": fixed(0)},
        routes={"home": {"kind": "group"}},
        evidence={"swab": answers},
    )
    truth, summary = exact.maximum_likelihood(study), mle(study).summary
    assert truth.on_boundary == ("xi", "home.beta")
    assert list(summary.index[summary["verdict"] == BOUNDARY]) == ["xi", "home.beta", "R0"]
    gamma = summary.loc["gamma"]
    assert abs(gamma["estimate"] - truth.estimate["gamma"]) < MOST_ERRORS * gamma["mcse"]


@pytest.mark.parametrize("is_latent", [False, True])
def test_twin_routes_are_named_as_a_flat_direction(is_latent):
    twins = {name: {"kind": "group", "beta": 0.15, "size": 4} for name in ("one", "two")}
    if is_latent:
        study = vary_study(pen(xi=0.1), {"routes.twin": {"kind": "group"}})
    else:
        study = seen_exactly(twins).study
    fit = mle(study)
    flat = fit.summary[fit.summary["verdict"] == FLAT]
    assert fit.converged
    assert list(flat.index) == [f"{route.name}.beta" for route in study.routes]
    assert flat[["estimate", "sd", "lower", "upper"]].isna().all(axis=None)
    assert all(name in flat["note"].iloc[0] for name in flat.index)
    assert fit.summary.loc[["gamma", "R0"], "sd"].notna().all()


def test_a_last_step_along_a_flat_ridge_leaves_r0_as_it_was():
    twins = {name: {"kind": "group", "beta": 0.15, "size": 4} for name in ("one", "two")}
    fit = mle(seen_exactly(twins).study)
    maximum, names = fit.sample.maximum, fit.study.parameters.free_names
    point, betas = maximum.point.copy(), [names.index(f"{name}.beta") for name in twins]
    point[betas] = np.log(np.exp(point[betas]).sum() * np.array([0.1, 0.9]))
    slid = summary_table(replace(fit.sample, maximum=replace(maximum, point=point)))
    for figure in ("estimate", "sd"):
        assert slid.loc["R0", figure] == pytest.approx(fit.summary.loc["R0", figure])


def test_a_stored_maximum_opens_without_the_point_of_its_information():
    maximum = mle(one_case({"swab": swabs(a="1000", b="1110", c="1101", d="0111")})).sample.maximum
    fields = json.loads(maximum.to_json())
    del fields["measured_at"]
    assert np.array_equal(Maximum.from_json(json.dumps(fields)).measured_at, maximum.point)


def test_ordered_chances_stay_ordered():
    """The case says yes less often than the rest do, so the chances meet at the pooled share."""
    answers = swabs(a="1000", b="1110", c="1101", d="0111")
    summary = mle(one_case({"swab": answers})).summary.loc[["swab.p_0", "swab.p_I"]]
    assert list(summary["verdict"]) == [CONSTRAINED] * 2
    assert list(summary["estimate"]) == pytest.approx([10 / 16] * 2, abs=1e-4)
    assert summary["estimate"].is_monotonic_increasing


def test_searches_that_end_apart_are_not_called_converged(monkeypatch):
    """Each search is made to end where it started."""
    study = epident.simulate(TINY_PLANS["unseen_network_with_exact_times"](), **QUIET).study
    study = study.with_values({"contacts.density": 0.55, "initial_I": 0.25, "xi": 0.08}, fix=True)
    climb, shifts = exact_search.climb, iter([0, 0, 0, 3])

    def displaced(*arguments):
        summit = climb(*arguments)
        summit.point[0] += next(shifts)
        return summit

    monkeypatch.setattr(exact_search, "climb", displaced)
    fit = mle(study)
    assert not fit.converged
    assert "disagree about gamma" in fit.report()


def test_a_large_survey_is_refused():
    routes = {"contacts": {"kind": "survey", "rates": "static"}}
    study = epident.build_study(
        people=1501, start=0, end=1, disease={"course": "SIR"}, routes=routes
    )
    with pytest.raises(epident.InputError, match="at most 1,500 people"):
        mle(study)


def log_study(**links):
    rates = {"rates": "illness", "eta_HH": 0.02, "eta_HI": 0.005, "eta_II": 0.02}
    rates |= {"tau_HH": 0.3, "tau_HI": 0.6, "tau_II": 0.3}
    full = seen_exactly({"net": {"kind": "log", "beta": 0.4} | rates}, people=30).study
    tables = epident.files.study_tables(full)
    log, cases = (next(t for name, t in tables.items() if key in name) for key in ("net", "cases"))
    ids = list(full.cohort.ids)
    return epident.build_study(
        people=ids,
        start=0,
        end=20,
        index_cases=[ids[k] for k in np.flatnonzero(full.cohort.is_index_case)],
        disease={"course": "SIR", "initial_I": fixed(0)},
        routes={"net": {"kind": "log", "file": log} | links},
        evidence={
            "cases": {"kind": "events", "file": cases, "complete": ["infectious", "removed"]}
        },
    )


def test_illness_is_found_to_change_contact_rates():
    test = epident.likelihood_ratio(
        log_study(rates="constant"), log_study(rates="illness"), **QUIET
    )
    assert (test.degrees_of_freedom, test.mcse) == (4, 0)
    difference = test.full.log_likelihood - test.restricted.log_likelihood
    assert test.statistic == pytest.approx(2 * difference)
    assert test.p_value < 0.001
    assert "net.eta_HH = net.eta_HI = net.eta_II" in test.report()


def test_a_route_that_is_left_out_is_held_at_zero():
    nesting = nest(one_case(), one_case(home={"kind": "group"}))
    assert (nesting.held, nesting.on_boundary) == ({"home.beta": 0}, ["home.beta"])


@pytest.mark.parametrize(
    ("studies", "words"),
    [
        (lambda: (pen(), pen(gamma=1)), "other way round"),
        (lambda: (pen(), pen()), "nothing to test"),
        (lambda: (pen(gamma=1, beta=1), pen(xi=0.1)), "holds xi at 0.1"),
        (lambda: (pen(gamma=1), vary_study(pen(), {"study.end": 19})), r"differ in \[study\]"),
        (
            lambda: (one_case(), one_case({"swab": swabs(a="10")})),
            r"only one has \[evidence.swab\]",
        ),
        (
            lambda: (
                one_case({"s": swabs(a="11")}),
                one_case({"s": swabs(a="10")}, h={"kind": "group"}),
            ),
            r"differ in \[evidence.s\]",
        ),
        (lambda: (log_study(), log_study(rates="constant")), r"differ in \[routes.net\]"),
    ],
)
def test_studies_that_are_not_nested_are_refused(studies, words):
    with pytest.raises(epident.InputError, match=words):
        epident.likelihood_ratio(*studies(), **QUIET)
