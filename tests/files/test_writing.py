import csv
import datetime as dt
import errno
import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from epident import files
from epident.model.errors import InputError
from epident.model.history import NO_SOURCE, OUTSIDE, History

CASES = Path(__file__).parents[1] / "cases"
IDS = ["=1+1", "'=x", "+7", "-5", "@a", 'a,"b";c', "007", "NA"]
INF = np.inf


def rich_study(build, dated, seed, shuffle=0):
    """A study with every kind of table, at awkward times."""
    rng = np.random.default_rng(seed)
    start = dt.date(2021, 3, 1) if dated else 0

    def at(days):
        return pd.Timestamp(start) + pd.to_timedelta(days, unit="D") if dated else days

    def table(**columns):
        return pd.DataFrame(columns).sample(frac=1, random_state=shuffle)

    a = rng.integers(8, size=30)
    pairs = {"person_a": np.take(IDS, a), "person_b": np.take(IDS, a - rng.integers(1, 8, 30))}
    when, rounds = 2 + 5 * rng.random(30), 2.5 + rng.integers(3, size=30)
    people = table(person=IDS, age=rng.normal(size=8), entry=at(2 * rng.random(8)))
    contacts = table(time=at(rounds), **pairs)
    survey = {"kind": "survey", "rates": "illness", "file": contacts}
    diarists = table(time=at(rounds), person=pairs["person_a"])
    spells = table(**pairs, start=at(when), end=at(when + rng.random(30)), weight=rng.random())
    records = table(person=IDS, event="removed", earliest=at(when[:8]), latest=at(when[:8] + 0.1))
    return build(
        study={
            **{"people": people, "start": start, "end": dt.date(2021, 3, 10) if dated else 10},
            **{"shares": {"jab": 0.5}, "index_cases": 2, "dropout": 0.01},
        },
        disease={
            "xi": {"value": 1 / 3, "prior": "gamma(0.123456789, 7)"},
            "susceptibility": {"age": 1.1, "jab": {}},
            "changes": {"later on": {"from": start, "value": 2}},
        },
        routes={
            "home": {"kind": "group", "size": 3},
            "people": survey | {"took_part": "everyone", "times": list(at(np.unique(rounds)))},
            "diary": survey | {"reporting": "diaries", "took_part": diarists, "groups": "home"},
            "list": survey | {"reporting": "listed", "file": contacts.assign(value=0)},
            "near": {"kind": "log", "file": spells},
        },
        evidence={
            "test": {
                **{"kind": "reports", "every": 0.7, "coverage": 0.5, "p_R": 0.9},
                "file": table(person=pairs["person_a"], time=at(when), value=a % 2),
            },
            "notes": {"kind": "events", "file": records, "complete": ["removed"], "resolution": 2},
        },
    )


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_written_study_reads_back_the_same(build, tmp_path, dated, seed):
    study = rich_study(build, dated, seed).with_values({"gamma": 0.1 + 0.2}, fix=True)
    again = files.read_study(files.write_study(study, tmp_path / "out"))
    assert again.cohort.ids == study.cohort.ids
    assert again.parameters == study.parameters
    pd.testing.assert_frame_equal(again.cohort.table, study.cohort.table)
    assert files.study_hash(again) == files.study_hash(study)
    assert files.study_hash(files.vary_study(study, {})) == files.study_hash(study)


@pytest.mark.parametrize("path", sorted(CASES.glob("*/*.toml")), ids=lambda path: path.stem)
def test_the_known_cases_read_back_the_same(tmp_path, path):
    study = files.read_study(path)
    again = files.read_study(files.write_study(study, tmp_path))
    assert files.study_hash(again) == files.study_hash(study)


def test_the_hash_follows_the_values_and_not_the_order_of_rows(build):
    study = rich_study(build, False, 0)
    assert files.study_hash(rich_study(build, False, 0, shuffle=1)) == files.study_hash(study)
    others = [study, rich_study(build, False, 1), study.with_values({"xi": 0.3})]
    others += [replace(study, evidence=study.evidence[:1]), replace(study, enrolled=0.5)]
    assert len({files.study_hash(other) for other in others}) == len(others)


def test_provenance_has_the_hash_of_every_input():
    found = files.provenance(files.read_study(CASES / "static_sir/study.toml"), seed=5)
    assert (found["format_version"], found["seed"]) == (1, 5)
    assert found["inputs"] == {
        name: hashlib.sha256((CASES / "static_sir" / name).read_bytes()).hexdigest()
        for name in ("study.toml", "links.csv", "events.csv")
    }


def test_no_written_cell_is_a_formula(tmp_path):
    frame = pd.DataFrame({"=h": ["=1+1", " @a", "-x", "a;=b"], "n": [-1.5, np.nan, 1e-300, 2]})
    files.write_csv(frame, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        assert list(csv.reader(file)) == [
            *(["'=h", "n"], ["'=1+1", "-1.5"], ["'@a", ""], ["'-x", "1e-300"], ["a;=b", "2"])
        ]


def test_the_truth_has_a_row_for_each_episode(build, tmp_path):
    people = pd.DataFrame({"person": ["a", "b", "c"], "entry": [1, 0, 0]})
    study = build(
        study={"people": people}, disease={"course": "SIS"}, routes={"pen": {"kind": "group"}}
    )
    history = History(
        np.array([[-INF, -INF, 3, 3, 5, 5, INF, INF], [2, 2, *[INF] * 6], [INF] * 8]),
        route=np.array([[NO_SOURCE, OUTSIDE], [0, NO_SOURCE], [NO_SOURCE] * 2]),
        infector=np.array([[-1, -1], [0, -1], [-1, -1]]),
        is_asymptomatic=np.zeros(3, bool),
        links={},
    )
    files.write_truth(study, history, tmp_path)
    assert (tmp_path / "truth/events.csv").read_text().split() == [
        "person,infected,infectious,removed,source,route",
        *("a,1,1,3,initial,", "a,5,5,,outside,outside", "b,2,2,,a,pen", "c,,,,,"),
    ]
    assert (tmp_path / "truth/links.csv").read_text() == "person_a,person_b,start,end,route\n"


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != ".lock")
    return {p.relative_to(folder).as_posix(): p.read_text() for p in files}


def run(folder, text, error=None, name="truth/a.csv", **options):
    with files.output_folder(folder, **options) as staging:
        (staging / name).parent.mkdir(exist_ok=True)
        (staging / name).write_text(text)
        if error:
            raise error


def test_later_runs_keep_earlier_results_and_other_files(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    for text in "123":
        run(tmp_path, text)
    assert contents(tmp_path) == {
        **{"mine.txt": "mine", "truth/a.csv": "3"},
        **{"earlier/1/truth/a.csv": "1", "earlier/2/truth/a.csv": "2"},
    }


def test_a_failed_run_changes_nothing(tmp_path):
    run(tmp_path, "1")
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, "2", KeyboardInterrupt())
    with pytest.raises(InputError, match="No space"):
        run(tmp_path, "2", OSError(errno.ENOSPC, "No space left on device"))
    assert contents(tmp_path) == {"truth/a.csv": "1"}


def test_a_bad_destination_is_refused_before_the_run(tmp_path):
    (tmp_path / "file").write_text("")
    with pytest.raises(InputError, match="cannot be written"):
        run(tmp_path / "file" / "out", "1", AssertionError("the run began"))


def test_the_studys_own_files_are_never_displaced(build, tmp_path):
    study = build(study={"people": "people.csv"}, files={"people.csv": "person\n1\n"})
    with pytest.raises(InputError, match="study's own people"):
        run(tmp_path, "new", name="people.csv", study=study)
    assert contents(tmp_path) == {"people.csv": "person\n1\n", "results/1/people.csv": "new"}
