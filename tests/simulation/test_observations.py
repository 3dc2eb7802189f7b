"""The law and the form of simulated data."""

from collections import Counter
from dataclasses import astuple, replace

import numpy as np
import pytest
from exact.by_hand import events, everyone, make, planned_reports, planned_survey
from scipy import stats
from simulation.plans import ERRORS, ILLNESS, OBSERVED, SIR, TEST, assert_means
from tiny_studies import TINY_PLANS

from epident import exact
from epident.model.errors import InputError
from epident.model.evidence import Reports
from epident.model.routes import LinkRates, LogRoute
from epident.simulation import Simulator, observe, simulate


def data_key(study):
    parts = [
        getattr(part, "answers", None) or getattr(part, "records", None)
        for part in (*study.routes, *study.evidence)
    ]
    return tuple(column.tobytes() for part in parts if part for column in astuple(part))


def chance_of_turnout(study):
    """The likelihood is given who was asked."""
    entry, exit = study.cohort.entry, study.cohort.exit
    chance = 1.0
    for part in (*study.routes, *study.evidence):
        if schedule := getattr(part, "schedule", None):
            times, answers = schedule.times[:, None], part.answers
            asked = len(answers.person) if isinstance(part, Reports) else answers.took_part.sum()
            missed = ((entry <= times) & (times <= exit)).sum() - asked
            chance *= schedule.coverage**asked * (1 - schedule.coverage) ** missed
    return chance


def orderings(study):
    """A diary's single yes between two who both took part could have come from either."""
    route = study.routes[0]
    if getattr(route, "reporting", None) != "diaries":
        return 1
    rows = route.answers
    both = rows.took_part[rows.round, rows.a] & rows.took_part[rows.round, rows.b]
    return 2 ** int((both & (rows.yes == 1)).sum())


@pytest.mark.parametrize("name", OBSERVED)
def test_data_sets_come_as_often_as_their_likelihood_says(name):
    simulator, rng, runs = Simulator(OBSERVED[name]), np.random.default_rng(1), 2000
    # The data sets to count are chosen from other runs, so that choosing them biases nothing.
    pilot = [simulator.simulate(rng).study for _ in range(300)]
    examples = {data_key(study): study for study in pilot}
    chosen = [key for key, _ in Counter(map(data_key, pilot)).most_common(25)]
    chances = [
        np.exp(exact.log_likelihood(study)) * chance_of_turnout(study) * orderings(study)
        for study in map(examples.get, chosen)
    ]
    seen = Counter(data_key(simulator.simulate(rng).study) for _ in range(runs))
    counts = [seen[key] for key in chosen]
    expected = runs * np.array([*chances, 1 - sum(chances)])
    assert stats.chisquare([*counts, runs - sum(counts)], expected).pvalue > 1e-4


@pytest.mark.parametrize("name", TINY_PLANS)
def test_simulated_data_are_possible(name):
    simulator, rng = Simulator(TINY_PLANS[name]()), np.random.default_rng(1)
    for _ in range(3):
        assert np.isfinite(exact.log_likelihood(simulator.simulate(rng).study))


def cohort(*parts, people=60, **fields):
    values = SIR | ILLNESS | ERRORS | TEST | {"net.eta_HH": 0.03, "net.eta_HI": 0.02}
    return replace(make("SIR", people, values | {"home.beta": 0.01}, *parts), **fields)


def same(one, other):
    return all(map(np.array_equal, astuple(one), astuple(other)))


def test_designs_share_the_outbreak_and_the_channels_they_have_in_common():
    reports = planned_reports(1, 2, coverage=0.5)
    extra = replace(events(name="cases", complete=["removed"]), records=None)
    lean = simulate(cohort(planned_survey("illness"), reports), np.random.default_rng(1))
    rich = simulate(
        cohort(planned_survey("illness", 1, 3), extra, reports), np.random.default_rng(1)
    )
    assert np.array_equal(lean.history.paths, rich.history.paths)
    assert same(lean.history.links["net"], rich.history.links["net"])
    assert same(lean.study.evidence[0].answers, rich.study.evidence[1].answers)
    assert lean.study.routes[0].answers is None


@pytest.mark.parametrize("reporting", ["pairs", "diaries", "listed"])
def test_questions_can_be_repeated_and_rows_are_in_order(reporting):
    survey = planned_survey("illness", 1, 2, 3, coverage=0.6, reporting=reporting)
    plan, rng = cohort(survey, planned_reports(1, 2, coverage=0.5)), np.random.default_rng(2)
    first, values = simulate(plan, rng), plan.parameters.stated_values()
    unscheduled = replace(
        first.study,
        routes=(replace(first.study.routes[0], schedule=None),),
        evidence=(replace(first.study.evidence[0], schedule=None),),
    )
    before, asked = first.study.routes[0].answers, first.study.evidence[0].answers
    for study, repeats, is_same in [
        (first.study, False, False),
        (first.study, True, True),
        (unscheduled, False, True),
    ]:
        again = observe(study, first.history, values, rng, repeat_questions=repeats)
        rows, answers = again.routes[0].answers, again.evidence[0].answers
        assert np.array_equal(rows.took_part, before.took_part) == is_same
        assert np.array_equal(answers.person, asked.person) == is_same
        assert not same(rows, before)
        assert (np.diff((rows.round * 60 + rows.a) * 60 + rows.b) > 0).all()
        assert (rows.a < rows.b).all()
        assert (np.diff(10 * answers.person + answers.time) > 0).all()


def test_the_unenrolled_and_those_who_drop_out_are_not_asked():
    plan = cohort(everyone(4000), planned_reports(0, 1, 3), people=4000, enrolled=0.6, dropout=0.3)
    answers = simulate(plan, np.random.default_rng(3)).study.evidence[0].answers
    asked = np.zeros((4000, 4), dtype=bool)
    asked[answers.person, answers.time.astype(int)] = True
    assert asked[:, 0].sum() == 2400
    assert (asked[:, 0] >= asked[:, 1]).all()
    assert (asked[:, 1] >= asked[:, 3]).all()
    assert_means(asked[asked[:, 0]][:, [1, 3]], np.exp(-0.3 * np.array([1, 3])))


def test_the_records_of_the_unenrolled_say_nothing():
    plan = cohort(everyone(3), events(complete=["infectious", "removed"]), people=3, enrolled=0.0)
    first, rng = simulate(plan, np.random.default_rng(4)), np.random.default_rng(5)
    assert exact.log_likelihood(first.study) == pytest.approx(0, abs=1e-9)
    values = plan.parameters.stated_values()
    again = observe(first.study, first.history, values, rng, repeat_questions=True)
    assert same(again.evidence[0].records, first.study.evidence[0].records)


def test_only_the_records_that_make_someone_a_known_case_are_kept():
    given = events(
        (0, "infectious", -3, -2),
        (0, "removed", -1, 0),
        (1, "infected", -1, 0),
        (1, "removed", 1, 1),
        (2, "removed", -2, -1),
        complete=["removed"],
    )
    result = simulate(cohort(everyone(60), given), np.random.default_rng(6))
    records, paths = result.study.evidence[0].records, result.history.paths
    early = records.latest <= 0
    assert records.person[early].tolist() == [0, 0, 1]
    assert result.history.states_at(np.zeros(1))[:2, 0].tolist() == [3, 2]
    assert np.array_equal(records.earliest[~early], paths[np.isfinite(paths[:, 2]), 2])


def test_a_log_is_drawn_once_and_then_kept():
    plan = cohort(LogRoute(name="net", contacts=None, links=LinkRates("illness")))
    first = simulate(plan, np.random.default_rng(7))
    second = simulate(first.study, np.random.default_rng(8))
    assert same(first.study.routes[0].contacts, first.history.links["net"])
    assert same(second.study.routes[0].contacts, first.history.links["net"])
    assert same(second.history.links["net"], first.history.links["net"])


def _with_an_unknown_xi(plan):
    members = tuple(replace(p, value=np.nan) if p.name == "xi" else p for p in plan.parameters)
    return replace(plan, parameters=replace(plan.parameters, members=members))


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (cohort(Reports(name="test")), "neither data nor a schedule"),
        (cohort(events(complete=["removed"]), dropout=0.1), "drop out"),
        (cohort(events(complete=["removed"], symptomatic_only=True), enrolled=0.5), "not enrolled"),
        (cohort(planned_survey("illness"), people=30_000), "at most 50,000,000"),
        (make("SIS", 10**5, SIR | {"home.beta": 0.3}, everyone(10**5)), "meetings"),
        (_with_an_unknown_xi(cohort()), "finite rate"),
    ],
)
def test_what_cannot_be_simulated_is_refused(plan, message):
    with pytest.raises(InputError, match=message):
        simulate(plan, np.random.default_rng(0))
