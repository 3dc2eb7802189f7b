import datetime as dt

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epident.files.spells import Spells, merge
from epident.model.errors import InputError

MARCH = {"start": dt.date(2021, 3, 1), "end": dt.date(2021, 3, 20)}
SPELLS = "person_a,person_b,start,end"
PAIRS = "time,person_a,person_b"
RECORDS = "person,event,earliest,latest"


def table(header, *rows):
    return pd.DataFrame(list(rows), columns=header.split(","))


def rows_of(*columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


def log(build, file, study=None, **options):
    found = build(study=study, routes={"r": {"kind": "log", "file": file, **options}})
    spells = found.routes[0].contacts
    return rows_of(spells.a, spells.b, spells.start, spells.end, spells.weight)


def survey(build, file, **options):
    route = {"kind": "survey", "rates": "constant", "file": file, **options}
    found = build(routes={"r": route}).routes[0].answers
    return rows_of(found.times[found.round], found.a, found.b, found.yes), found.took_part


def records(build, file, study=None, **options):
    channel = {"kind": "events", "complete": [], "file": file, **options}
    found = build(study=study, evidence={"e": channel}).evidence[0].records
    return rows_of(found.person, found.event, found.earliest, found.latest)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9), st.integers(1, 4)), min_size=1))
def test_merging_keeps_the_time_covered_and_leaves_spells_apart(rows):
    owner, start, length = np.array(rows).T
    merged = merge(Spells(owner, start * 1.0, (start + length) * 1.0, np.ones(len(rows))))
    covered = [(o, t) for o, s, e in rows_of(*merged[:3]) for t in range(int(s), int(e))]
    assert covered == sorted({(o, t) for o, s, n in rows for t in range(s, s + n)})
    assert ((merged.start[1:] > merged.end[:-1]) | (np.diff(merged.owner) > 0)).all()


def test_a_pairs_spells_count_once_in_either_direction(build):
    file = table(SPELLS, (2, 1, 1, 3), (1, 2, 1, 3), (1, 2, 2, 4), (1, 2, 4, 5), (3, 1, 0, 1))
    assert log(build, file) == [(0, 1, 1, 5, 1), (0, 2, 0, 1, 1)]
    with pytest.raises(InputError, match="another weight"):
        log(build, file.assign(weight=[1, 1, 2, 1, 1]))


def test_a_graph_is_a_static_log(build):
    graph = nx.Graph([(3, 1, {"weight": 2.0}), (1, 2, {"weight": 0.5})])
    assert log(build, graph) == [(0, 1, 0, 10, 0.5), (0, 2, 0, 10, 2)]


def test_spells_outside_the_study_are_clipped_only_on_request(build):
    file = table(SPELLS, (1, 2, 8, 12), (1, 3, 11, 12))
    with pytest.raises(InputError, match=r"row 1: .*clip = true"):
        log(build, file)
    assert log(build, file, clip=True) == [(0, 1, 8, 10, 1)]


def test_sensor_slots_join_into_spells(build):
    file = table(PAIRS, (0.2, 1, 2), (0.3, 2, 1), (0.4, 1, 2), (0.7, 1, 2))
    assert np.allclose(log(build, file, slot=[-0.1, 0]), [(0, 1, 0.1, 0.4, 1), (0, 1, 0.6, 0.7, 1)])
    with pytest.raises(InputError, match="slot"):
        log(build, file)
    hours = {"path": table(PAIRS, (36, 1, 2)), "unit": "hours", "origin": dt.date(2021, 3, 2)}
    assert log(build, hours, MARCH, slot=[-12, 0]) == [(0, 1, 2, 2.5, 1)]


def test_unworn_time_takes_the_pairs_mean_contact(build):
    worn = table("person,start,end", (1, 0, 6), (2, 2, 8), (3, 0, 10), (4, 0, 10))
    found = log(build, table(SPELLS, (1, 2, 3, 4), (3, 4, 0, 1)), worn=worn)
    assert found == [(0, 1, 0, 2, 0.25), (0, 1, 3, 4, 1), (0, 1, 6, 10, 0.25), (2, 3, 0, 1, 1)]
    with pytest.raises(InputError, match="person '2' had no sensor on"):
        log(build, table(SPELLS, (1, 2, 1, 4)), worn=worn)
    with pytest.raises(InputError, match="no wear time for person '4'"):
        log(build, table(SPELLS, (1, 2, 3, 4)), worn=worn[:3])


def test_pairs_diaries_and_lists_count_their_answers(build):
    file = table(PAIRS, (5, 2, 1), (5, 1, 2), (5, 1, 3))
    everyone = {"took_part": "everyone", "every": 5}
    assert survey(build, file, **everyone)[0] == [(5, 0, 1, 1), (5, 0, 2, 1)]
    diarists = table("time,person", (5, 1), (5, 2))
    found, took_part = survey(build, file, took_part=diarists, reporting="diaries")
    assert found == [(5, 0, 1, 2), (5, 0, 2, 1)]
    assert took_part.tolist() == [[True, True, False, False]]
    with pytest.raises(InputError, match="row 3: person '3' did not take part"):
        survey(build, file, took_part=diarists)
    answered = file.assign(value=["no", "no", ""])
    assert survey(build, answered, reporting="listed")[0] == [(5, 0, 1, 0)]
    with pytest.raises(InputError, match='reporting = "listed"'):
        survey(build, answered, **everyone)
    with pytest.raises(InputError, match="no round at 5"):
        survey(build, file, took_part="everyone", every=2)


def test_sensor_records_are_gathered_into_rounds(build):
    file = table(PAIRS, (4.5, 1, 2), (5, 2, 1), (7, 1, 3), (9.5, 3, 4), (9, 1, 4))
    found, took_part = survey(build, file, gather=[-1, 0], every=5, took_part="recorded")
    assert found == [(5, 0, 1, 1), (10, 2, 3, 1)]
    assert took_part.tolist() == [[True, True, False, False], [False, False, True, True]]


def test_a_report_outside_a_stay_is_refused(build):
    people = table("person,entry,exit", (1, 2, None))
    reports = {"kind": "reports", "file": table("person,time,value", (1, 1, 1))}
    with pytest.raises(InputError, match="from 2 to 10, and not at 1"):
        build(study={"people": people}, evidence={"e": reports})


def test_whole_numbers_need_a_resolution_and_lags_are_taken_off(build):
    file = table(RECORDS, (2, "removed", 10, None), (1, "Infectious", -3, 4))
    with pytest.raises(InputError, match="`resolution` is required"):
        records(build, file)
    found = records(build, file, resolution=1, lags={"infectious": 2})
    assert found == [(0, 1, -5, 3), (1, 2, 10, np.inf)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(1, "removed", 11, 11)], "after the end"),
        ([(1, "removed", 3, 2)], "is before"),
        ([(1, "died", 3, 3)], "must be infected"),
        ([(1, "removed", 3, 3), (1, "removed", 4, 4)], "removed at two different times"),
        ([(1, "removed", 3, 3), (1, "infectious", 4, 4)], "removed before infectious"),
    ],
)
def test_impossible_records_are_refused(build, rows, message):
    with pytest.raises(InputError, match=message):
        records(build, table(RECORDS, *rows), resolution=1)


def test_wide_events_take_offsets_the_earliest_of_several_and_undated_cases(build):
    file = table(
        "person,onset,rash,death,absent",
        (1, "2021-03-05", "2021-03-19", None, 1),
        (2, "2021-03-05", "2021-03-06", "2021-03-07", 0),
        (3, None, None, None, 1),
        (4, None, None, None, 0),
    )
    infectious = {"column": "onset", "offset": -1, "unknown_if": "absent"}
    removed = {"earliest_of": [{"column": "rash", "offset": 3}, "death"]}
    assert records(build, file, MARCH, infectious=infectious, removed=removed) == [
        *[(0, 1, 3, 4), (0, 2, 21, 22), (1, 1, 3, 4), (1, 2, 6, 7)],
        (2, 1, -20, np.inf),
    ]
    infectious = {"column": "onset", "happened_if": "absent"}
    assert records(build, file, MARCH, infectious=infectious)[-1] == (2, 1, 0, 20)


def test_a_missing_date_is_filled_from_a_window_on_another_column(build):
    file = pd.DataFrame(
        {"person": [1, 2, 3], "onset": [5, None, None], "absent": [9, 6, None]}, dtype="Int64"
    )
    infectious = {"column": "onset", "otherwise": {"column": "absent", "window": [-3, 0]}}
    found = records(build, file, infectious=infectious, resolution=1)
    assert found == [(0, 1, 5, 6), (1, 1, 3, 7)]
    with pytest.raises(InputError, match="`window` must run forwards"):
        records(build, file, infectious={"column": "onset", "window": [0, -3]}, resolution=1)


def test_rounding_carries_no_window_or_round_past_an_exit(build):
    """In floating point, 0.2 + 0.1 and 3 * 0.1 are both more than 0.3."""
    files = {"people.csv": "person,exit\na,0.3\n", "cases.csv": "person,day\na,0.2\n"}
    cases = {"kind": "events", "file": "cases.csv", "complete": [], "resolution": 0.1}
    evidence = {"cases": cases | {"removed": "day"}, "test": {"kind": "reports", "every": 0.1}}
    cases, test = build(study={"people": "people.csv"}, evidence=evidence, files=files).evidence
    assert cases.records.latest[0] == test.schedule.times[2] == 0.3


def test_the_files_own_code_for_no_marks_no_undated_case(build):
    rows = table("person,onset,ill", (1, 2.5, "ja"), (2, None, "Nein"), (3, None, "ja"))
    infectious = {"column": "onset", "happened_if": "ill"}
    found = records(build, {"path": rows, "no": ["nein"]}, infectious=infectious)
    assert found == [(0, 1, 2.5, 2.5), (2, 1, 0, 10)]
