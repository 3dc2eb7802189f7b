"""Comparing designs. Where infection comes only from outside and is timed exactly, the
information about log xi is the expected number of cases, so the right answers are known."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tomli_w
from scipy import stats

import epident
from epident.cli import main
from epident.planning.design.assessment import Assessment, Precision
from epident.planning.design.criteria import Score

EXACT = {"kind": "events", "complete": ["infectious", "removed"], "resolution": 0}
SIZES = {"study.people": [70, 140, 280]}


def fixed(value):
    return {"value": value, "fixed": True}


def outside_only(xi=0.05, gamma=None, **design):
    return {
        "study": {"people": 100, "start": 0, "end": 10},
        "disease": {"course": "SIR", "xi": xi, "gamma": gamma or fixed(0.3), "initial_I": fixed(0)},
        "evidence": {"cases": EXACT},
        "design": design,
    }


def true_se(people, xi=0.05, duration=10):
    return (people * -np.expm1(-xi * duration)) ** -0.5


def design(study, **options):
    return epident.design(study, **{"seed": 1, "jobs": 1, "progress": False} | options)


def prose(result):
    return " ".join(result.page().text().split())


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    out = tmp_path_factory.mktemp("grid")
    study = outside_only(
        gamma=0.3,
        targets={"xi": 0.15},
        vary=SIZES | {"study.duration": [4, 10]},
        cost={"person": 10, "duration": 20},
        budget=2900,
    )
    return design(study, out=out), out


def test_standard_errors_are_the_known_ones(grid):
    table = pd.read_csv(grid[1] / "designs.csv")
    leading = [*SIZES, "study.duration", "cost", "lambda_min", "condition", "phase", "se:xi"]
    assert list(table)[:7] == leading
    known = true_se(table["study.people"], duration=table["study.duration"])
    assert (abs(table["se:xi"] - known) < 4 * table["se_mcse:xi"]).all()
    assert list(table["phase"]) == ["identifiable" if se < 0.15 else "weak" for se in known]


def test_the_choices_are_the_known_ones(grid):
    found = grid[0]
    assert found.recommended.settings == {"study.people": 140, "study.duration": 10}
    assert found.best_in_budget is found.recommended
    assert list(found.frontier["cost"]) == [780, 900, 1600, 3000]
    phases = found.phase_diagram("study.duration", "study.people")
    assert list(phases.loc["10"]) == ["weak", "identifiable", "identifiable"]
    assert "Recommendation Run the study with 140 people and a length of 10" in prose(found)
    assert "contacts a person are held fixed" in prose(found)
    assert "prediction is rough" not in prose(found)


def test_the_recommended_study_is_a_plan(grid):
    plan = epident.read_study(grid[1] / "recommended" / "study.toml")
    assert (plan.size, plan.duration) == (140, 10)
    assert plan.settings["design"]["targets"] == {"xi": 0.15}
    assert "vary" not in plan.settings["design"]
    assert plan.settings["study"]["people"] == 140
    assert [path.name for path in (grid[1] / "recommended").iterdir()] == ["study.toml"]
    assert len(epident.simulate(plan, seed=1).study.evidence[0].records.person) > 0


def test_criteria_are_those_of_the_information_matrix(grid):
    for one in grid[0].comparison.choices.assessments:
        sizes = np.linalg.eigvalsh(one.estimates[0].matrices.observed.mean(axis=0))
        scores = {name: score.value for name, score in one.scores.items()}
        assert scores["D"] == pytest.approx(sizes.prod() ** -0.25)
        assert scores["A"] == pytest.approx(np.mean(1 / sizes) ** 0.5)
        assert scores["E"] == pytest.approx(sizes[0] ** -0.5)
        assert scores["Ds"] == pytest.approx(one.precisions["xi"].se)
        assert one.scores["Ds"].error == pytest.approx(one.precisions["xi"].score.error)


def test_shared_random_numbers_sharpen_a_comparison():
    rng = np.random.default_rng(1)
    gaps, errors = [], []
    for _ in range(400):
        common = rng.normal(size=80)
        first, second = common[:40] + 0.3 * rng.normal(size=40), common
        gaps.append(first.mean() - second.mean())
        errors.append(Score(1, first).gap_error(Score(1, second)))
    assert np.mean(errors) == pytest.approx(np.std(gaps), rel=4 / math.sqrt(2 * 400))


def test_a_design_on_the_edge_gets_the_replicates_but_not_the_recommendation():
    found = design(outside_only(targets={"xi": float(true_se(140))}, vary=SIZES), precision=0.003)
    assert list(found.table["meets_targets"]) == ["no", "borderline", "yes"]
    assert found.recommended.settings == {"study.people": 280}
    first, edge, _ = found.table["replicates"]
    assert edge > 2 * first
    assert "1 cheaper design might do, but too narrowly" in prose(found)


def test_a_small_study_needs_a_margin_for_its_real_errors():
    target = 1.03 * float(true_se(70, 0.015))
    cases = np.arange(1, 71)
    chances = stats.binom.pmf(cases, 70, -np.expm1(-0.15))
    errors = np.log(-np.log1p(-cases / 70.01) / 0.15)
    assert math.sqrt(chances @ errors**2) > target
    found = design(outside_only(0.015, targets={"xi": target}, vary=SIZES), precision=0.03)
    assert found.table.loc[0, "phase"] == "identifiable"
    assert found.recommended.settings == {"study.people": 140}


def test_the_smallest_cohort_has_the_power_and_little_to_spare():
    found = design(outside_only(power={"xi": {"against": 0.04, "power": 0.9}}))
    shift = stats.norm.ppf(0.975) + stats.norm.ppf(0.9)
    needed = (true_se(1) * shift / math.log(0.05 / 0.04)) ** 2
    assert needed < found.smallest_cohort.study.size < 1.2 * needed
    assert 0.9 < found.cohort_sizes.query("meets_targets == 'yes'")["power:xi"].min() < 0.95
    assert found.recommended is None
    assert "No design meets the targets" in prose(found)


def test_a_missing_value_is_averaged_over_its_prior():
    study = outside_only(
        {"prior": "lognormal(-3, 0.5)"}, targets={"xi": 0.3}, vary={"study.people": [200]}
    )
    found = design(study)
    (one,) = found.comparison.choices.assessments
    rates = np.exp(stats.norm.ppf((np.arange(1000) + 0.5) / 1000, -3, 0.5))
    known = np.log(true_se(200, rates))
    error = known.std() / math.sqrt(len(one.estimates))
    assert abs(math.log(one.precisions["xi"].se) - known.mean()) < 4 * error
    assert len({estimate.values[0] for estimate in one.estimates}) == len(one.estimates) > 1
    assert "drawn from the prior for xi" in prose(found)


def test_small_outbreaks_are_counted_and_called_rough():
    found = design(outside_only(0.001, targets={"xi": 1.5}, vary={"study.people": [100]}))
    assert found.table.loc[0, "fizzled"] == 1
    assert "fizzles out, infecting under 10% of the cohort, in 100%" in prose(found)
    assert "The prediction is rough" in prose(found)


def test_doubt_about_the_target_is_kept_apart_from_doubt_about_a_hopeless_design():
    def with_bounds(least, se, most):
        one = Assessment(None, [SimpleNamespace(is_flattered=False)], ())
        vars(one)["precisions"] = {"xi": Precision(Score(se, np.zeros(2)), 0.5, least, most)}
        return one.phase, one.is_phase_in_doubt, one.is_weak_or_worse

    assert with_bounds(0.4, 0.48, 0.6) == ("identifiable", True, False)
    assert with_bounds(0.9, 1.2, 2) == ("weak", False, False)
    assert with_bounds(1.5, math.inf, math.inf) == ("weak", False, True)
    assert with_bounds(0.3, math.inf, math.inf) == ("weak", True, True)
    assert with_bounds(4, math.inf, math.inf) == ("not identifiable", False, False)


def test_a_given_log_is_assessed_at_its_own_size_alone():
    study = outside_only(targets={"xi": 0.15})
    pairs = pd.DataFrame({"person_a": [1], "person_b": [100], "start": [0.5], "end": [2.5]})
    study["routes"] = {"work": {"kind": "log", "file": pairs, "beta": fixed(0.1)}}
    found = design(study)
    assert found.cohort_sizes.empty
    assert "no other size is tried" in prose(found)
    assert "no contacts by work after the last in its file" in prose(found)


def test_a_flat_direction_is_not_mended_by_more_people():
    study = outside_only(gamma=0.3, targets={"home.beta": 0.3})
    study["routes"] = {"home": {"kind": "group", "size": 1, "beta": 0.2}}
    found = design(study)
    assert list(found.table["phase"]) == ["not identifiable"]
    assert list(found.cohort_sizes["study.people"]) == [100]
    assert found.best_in_budget is None
    assert "No design meets the targets" in found.report()


def test_a_run_cut_short_says_so_and_resumes_to_the_same_result(tmp_path):
    study = outside_only(targets={"xi": 0.15}, vary=SIZES)
    path, out = tmp_path / "plan.toml", tmp_path / "out"
    path.write_text(tomli_w.dumps(study))
    command = ["design", str(path), "--out", str(out)]
    assert main([*command, "--seed", "1", "--time-limit", "1e-6"]) == 3
    assert list(pd.read_csv(out / "designs.csv")["phase"])[1:] == ["not assessed"] * 2
    assert "reached its time limit" in (out / "report.html").read_text()
    assert main([*command, "--jobs", "2"]) == 0
    design(study, out=tmp_path / "whole")
    assert (out / "designs.csv").read_text() == (tmp_path / "whole" / "designs.csv").read_text()

    study["design"]["budget"] = 1
    path.write_text(tomli_w.dumps(study))
    assert main(command) == 0
    assert json.loads((out / "design.json").read_text())["recommended"] is None
    assert not (out / "recommended" / "study.toml").exists()
    assert "No design meets the targets within the budget" in (out / "report.html").read_text()
