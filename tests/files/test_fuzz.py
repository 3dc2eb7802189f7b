"""Whatever they are given, the readers return a study or raise InputError."""

import copy
import datetime as dt
import gzip
from contextlib import suppress

import pandas as pd
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st
from packed_files import workbook, zipped

from epident.files import build_study, describe_study, read_study, spec
from epident.model.errors import InputError

FUZZ = settings(derandomize=True, deadline=None, max_examples=60, database=None)
TABLES = {
    "people.csv": "person,home,age,entry\na,1,3,\nb,1,4.5,{0}\nc,2,7,\n",
    "pairs.csv": "time,person_a,person_b\n{1},a,b\n",
    "took.csv": "time,person\n{1},a\n{1},b\n",
    "log.csv": "person_a,person_b,start,end,weight\na,c,{0},{1},2\n",
    "worn.csv": "person,start,end\na,{0},{1}\nb,{0},{1}\nc,{0},{1}\n",
    "reports.csv": "person,time,value\na,{0},1\nb,{1},0\n",
    "events.csv": "person,event,earliest,latest\na,removed,{0},{1}\n",
}
CLOCKS = [(0, 9, 1.5, 3), tuple(dt.date(2021, 3, day) for day in (1, 9, 2, 4))]
AWKWARD = [
    *("", " ", "NA", "nan", "inf", "-1", "0", "1e999", "1e99", "1,234", "a", '"', "'", "\0", "\n"),
    *(",", ";", "2021-03-04", "0001-01-01", "9999-12-31 23:59", "3/4/2021", "2021-03-04T01:00Z"),
    *("1 May 2021", "%", "%Q", "person", "home", "everyone", "static", "diaries", "days", "é"),
]
SCALARS = st.one_of(
    st.sampled_from([*AWKWARD, *TABLES, 0, 1, 2, 0.5, -1, True, 10**30, 1e-320, dt.time(1)]),
    *(st.floats(), st.dates(), st.datetimes(), st.text(max_size=3)),
)
KEYS = st.sampled_from(
    sorted(
        {
            key
            for shape in vars(spec).values()
            if isinstance(shape, type) and issubclass(shape, spec.Spec)
            for key in spec.keys_of(shape)
        }
        | {"xi", "beta", "s", "p_I", "person", "time", "initial_R"}
    )
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


def valid_study(folder, clock):
    for name, text in TABLES.items():
        (folder / name).write_text(text.format(*clock[2:]))
    survey = {"file": {"path": "pairs.csv"}, "took_part": "took.csv", "rates": "constant"}
    return {
        "study": {"people": {"path": "people.csv"}, "start": clock[0], "end": clock[1]},
        "disease": {
            **{"course": "SEIR", "xi": {"value": 0.1, "prior": "gamma(1, 1)"}},
            **{"external": {"age": {}}, "changes": {"late": {"from": clock[2]}}},
        },
        "routes": {
            "home": {"kind": "group", "column": "home"},
            "met": {"kind": "survey", **survey},
            "near": {"kind": "log", "file": {"path": "log.csv"}, "worn": "worn.csv"},
        },
        "evidence": {
            "ill": {"kind": "reports", "file": {"path": "reports.csv"}, "every": 2},
            "notes": {"kind": "events", "file": "events.csv", "complete": []},
        },
    }


def tables_in(table):
    yield table
    for value in table.values():
        if isinstance(value, dict):
            yield from tables_in(value)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize("clock", CLOCKS)
def test_the_study_that_is_fuzzed_is_valid(folder, clock):
    assert build_study(valid_study(folder, clock), folder=folder).size == 3


@FUZZ
@given(st.sampled_from(CLOCKS), st.data())
def test_any_setting(folder, clock, data):
    changed = copy.deepcopy(valid_study(folder, clock))
    table = data.draw(st.sampled_from(list(tables_in(changed))))
    table[data.draw(st.sampled_from([*table, "value"]) | KEYS)] = data.draw(VALUES)
    with suppress(InputError):
        assert "Parameters" in describe_study(build_study(changed, folder=folder)).sections


@FUZZ
@given(st.sampled_from(CLOCKS), st.sampled_from([*TABLES, "study.toml"]), st.data())
def test_any_damage_to_a_file(folder, clock, name, data):
    (folder / "study.toml").write_text(tomli_w.dumps(valid_study(folder, clock)))
    content = (folder / name).read_bytes()
    first = data.draw(st.integers(0, len(content)))
    last = data.draw(st.integers(first, len(content)))
    patch = data.draw(st.binary(max_size=6) | st.sampled_from(AWKWARD).map(str.encode))
    (folder / name).write_bytes(content[:first] + patch + content[last:])
    with suppress(InputError):
        assert "Parameters" in describe_study(read_study(folder / "study.toml")).sections


PACKED = {
    "people.csv.gz": gzip.compress(b"person,age\na,3\n", mtime=0),
    "people.zip": zipped(**{"people.csv": "person,age\na,3\n"}),
    "people.xlsx": workbook([["person", "age"], ["a", 3]]),
    "people.parquet": pd.DataFrame({"person": ["a"], "age": [3]}).to_parquet(),
}


@FUZZ
@given(st.sampled_from(list(PACKED)), st.data())
def test_any_damage_to_a_packed_file(folder, name, data):
    content = PACKED[name]
    first, patch = data.draw(st.integers(0, len(content))), data.draw(st.binary(max_size=4))
    rest = data.draw(st.sampled_from([content[first + len(patch) :], b""]))
    (folder / name).write_bytes(content[:first] + patch + rest)
    study = {"study": {"people": name, "start": 0, "end": 1}, "disease": {"course": "SIR"}}
    with suppress(InputError):
        assert build_study(study, folder=folder).size >= 1
