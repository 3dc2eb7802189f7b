"""Designs of small household studies, with each later feature of the model."""

import numpy as np
import pandas as pd
import pytest

import epident
from epident.files import read_study, study_hash, vary_study, write_study
from epident.identifiability.replicates import Sampling, score_replicate
from epident.planning.design.truths import Truths
from epident.planning.grid import make_design, with_design_keys
from epident.simulation import simulate

SWABS = {"kind": "reports", "every": 2, "p_0": 0.03, "p_I": 0.9}
HOUSEHOLDS = epident.build_study(
    people=24,
    start=0,
    end=12,
    index_cases=2,
    disease={"course": "SIR", "xi": 0.03, "gamma": 0.3, "initial_I": {"value": 0.1, "fixed": True}},
    routes={"home": {"kind": "group", "size": 4, "beta": 0.2}},
    evidence={"swabs": SWABS},
)
LINKS = {"rates": "constant", "eta": 0.02, "tau": 0.3, "beta": 0.2}
LATENT = {"kappa": 0.5, "initial_E": 0.05, "swabs.p_E": 0.4}
STAYS = pd.DataFrame({"person": range(1, 25), "entry": [0, 3] * 12, "exit": [None, 8, None] * 8})
EVENTS = {"kind": "events", "complete": ["infectious"], "resolution": 1}
MORE_PEOPLE = {"study.people": [20, 28]}

# What is added to the plan, and what is then varied.
FEATURES = {
    "SIS": ({"course": "SIS"}, MORE_PEOPLE),
    "SEIRS": ({"course": "SEIRS", "omega": 0.2} | LATENT, MORE_PEOPLE),
    "gamma periods": ({"infectious_shape": {"value": 2.5, "fixed": False}}, MORE_PEOPLE),
    "a covariate": (
        {"study.shares": {"jab": 0.5}, "susceptibility.jab": 0.4},
        {"study.shares.jab": [0.25, 0.5]},
    ),
    "hidden cases": (
        {"asymptomatic": 0.3, "swabs.asymptomatic": "healthy"},
        {"evidence.pcr": [False, SWABS | {"asymptomatic": "same"}]},
    ),
    "a change": (
        {"home.changes": {"masks": {"from": 6, "value": 0.5}}},
        {"home.changes.masks.from": [4, 8]},
    ),
    "entry and exit": ({"study.people": STAYS}, {"study.dropout": [0, 0.1]}),
    "a drawn log": ({"routes.work": {"kind": "log"} | LINKS}, {"study.density": [1, 2]}),
    "events": ({"evidence.cases": EVENTS}, {"study.enrolled": [0.5, 1]}),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_each_design_is_scored_and_written_as_the_same_plan(feature, tmp_path):
    changes, vary = FEATURES[feature]
    designs = Truths(with_design_keys(vary_study(HOUSEHOLDS, changes), vary=vary)).grid.designs
    first, second = (score_replicate(one.study, 1, 0, Sampling())["squares"] for one in designs)
    assert np.isfinite(first).all()
    assert np.isfinite(second).all()
    assert not np.array_equal(first, second)
    again = read_study(write_study(designs[1].study, tmp_path, keep_plan=True))
    assert study_hash(again) == study_hash(designs[1].study)


def test_a_design_that_leaves_out_a_priced_test_stands_alone():
    plan = with_design_keys(vary_study(HOUSEHOLDS, {"evidence.pcr": SWABS}), cost={"pcr": 5})
    (alone,) = Truths(make_design(plan, {"evidence.pcr": False}).study).grid.designs
    assert alone.cost == 0


def test_links_within_households_do_not_thin_as_the_cohort_grows():
    survey = {"kind": "survey", "groups": "home", "within": 10, "within_tau": 1} | LINKS
    larger = make_design(vary_study(HOUSEHOLDS, {"routes.met": survey}), {"study.people": 48})
    eta, within = (larger.study.parameters[f"met.{key}"].value for key in ("eta", "within"))
    assert eta == pytest.approx(0.02 * 23 / 47)
    assert eta * within == pytest.approx(0.2)


def pilot():
    seen = simulate(vary_study(HOUSEHOLDS, {"swabs.coverage": 0.5}), np.random.default_rng(1)).study
    return vary_study(seen, {"swabs.every": None, "swabs.coverage": None})


@pytest.mark.parametrize(
    ("key", "value"), [("enrolled", 0.5), ("dropout", 0.1), ("duration", 20), ("people", 48)]
)
def test_a_setting_that_the_given_data_would_ignore_is_refused(key, value):
    with pytest.raises(epident.InputError, match=r"'swabs'.*`every`"):
        make_design(pilot(), {f"study.{key}": value})


def test_given_answers_are_priced_one_by_one():
    study = with_design_keys(pilot(), cost={"swabs": 3})
    assert make_design(study, {}).cost == 3 * len(study.evidence[0].answers.time)
