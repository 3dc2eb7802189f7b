"""Files as people save them give the clean file's result, or a message that names the cause."""

import datetime as dt
import gzip
import io

import pandas as pd
import pytest
from packed_files import workbook, zipped

from epident.files import limits
from epident.model.errors import InputError

PEOPLE = {"people": ["007", "José", "p10", "p2"]}
CLEAN = "person,time,value\n007,1.5,1\nJosé,2,0\np2,3,\np10,3,1\n"
MARCH = {"start": dt.date(2021, 3, 1), "end": dt.date(2021, 4, 30)}


def answers(build, content, study=PEOPLE, name="r.csv", **options):
    reports = {"kind": "reports", "file": {"path": name, **options}}
    built = build(study=study, evidence={"e": reports}, files={name: content})
    found = built.evidence[0].answers
    people = [built.cohort.ids[k] for k in found.person]
    return list(zip(people, found.time, found.value, strict=True))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        (CLEAN.replace(",", ";").replace(".", ","), {}),
        (CLEAN.replace(",", "\t").encode("utf-16"), {}),
        (CLEAN.replace("\n", "\r\n").encode("cp1252"), {}),
        (CLEAN.replace(",\n", ",NA\n").replace(",", "   ").encode("utf-8-sig"), {}),
        ("Symptoms, week 1\n\n" + CLEAN.upper().replace(",", " , ") + ",,\n\n", {}),
        (CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",-\n"), {}),
        (CLEAN + "007,1.5,1\n", {}),
        (CLEAN.partition("\n")[2], {"header": ["person", "time", "value"]}),
        (gzip.compress(CLEAN.encode()), {"name": "r.csv.gz"}),
        (zipped(a=CLEAN), {"name": "r.zip"}),
        (zipped(a="x", b=CLEAN), {"name": "r.zip", "member": "b"}),
        (pd.read_csv(io.StringIO(CLEAN)).to_parquet(), {"name": "r.parquet"}),
        (
            workbook(
                [
                    ["Title"],
                    ["Person", "Time", "Value"],
                    *(["007", 1.5, 1], ["José", 2, 0], ["p10", 3, "+"]),
                ]
            ),
            {"name": "r.xlsx"},
        ),
        (
            "ID,Day,Ill\np10,3,ja\n007,1.5,ja\nJosé,2,nein\np2,3,9\n",
            {
                "columns": {"person": "id", "time": "day", "value": "ill"},
                **{"yes": ["ja"], "no": ["nein"], "missing": {"value": [9]}},
            },
        ),
        ("person,1.5,2,3\n007,1,,\nJosé,,0,\np10,,,1\n", {"wide": True}),
        (
            "person,a,b,c,x\n007,1,,,5\nJosé,,0,,5\np10,,,1,5\n",
            {"wide": {"a": 1.5, "b": 2, "c": 3}},
        ),
        (
            "person,time,value,test\n007,1.5,1,pcr\nJosé,2,0,PCR\np2,3,1,x\np10,3,1,pcr\n",
            {"where": {"test": "pcr"}},
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_spelling_gives_the_same_answers(build, content, options):
    expected = [("007", 1.5, True), ("José", 2, False), ("p10", 3, True)]
    assert answers(build, content, **options) == expected


@pytest.mark.parametrize(
    "days",
    [
        ("2021-03-04", "2021-03-14"),
        ("2021/3/4", "2021/3/14"),
        ("20210304", "20210314"),
        ("04/03/2021", "14/03/2021"),
        ("3/4/2021", "3/14/2021"),
        ("4.3.2021", "14.3.2021"),
        ("4 March 2021", "Mar 14 2021"),
        ("2021-03-04 00:00:00", "2021-03-14 00:00:00"),
        ("2021-03-04T12:00", "3/14/2021 12:00 PM"),
    ],
)
def test_dates_in_the_usual_spellings_are_rounds_at_noon(build, days):
    content = "person,time,value\n1,{},1\n1,{},1\n".format(*days)
    assert [time for _, time, _ in answers(build, content, MARCH)] == [3.5, 13.5]


def test_a_format_settles_an_ambiguous_date(build):
    content = "person,time,value\n1,03/04/2021,1\n"
    with pytest.raises(InputError, match=r"row 2: .*03/04/2021.*day or the month first"):
        answers(build, content, MARCH)
    assert answers(build, content, MARCH, date_format="%d/%m/%Y")[0][1] == 33.5


def test_time_zones_are_converted_to_that_of_the_start(build):
    content = "person,time,value\n1,2021-03-02T05:00:00Z,1\n"
    start = dt.datetime(2021, 3, 1, tzinfo=dt.timezone(dt.timedelta(hours=1)))
    assert answers(build, content, MARCH | {"start": start})[0][1] == 1.25
    with pytest.raises(InputError, match="time zone"):
        answers(build, content, MARCH)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\nbob,1,1\n", r"r\.csv, row 7: person 'bob' is not among"),
        (CLEAN + "7,1,1\n", "leading zeros"),
        (CLEAN + "p2,11,1\n", "row 6: `time` '11' is outside the study"),
        (CLEAN + "p2,,1\n", "row 6: `time` is empty"),
        (CLEAN + "p2,soon,1\n", "row 6: `time` 'soon' is not a number"),
        (CLEAN + "p2,1,maybe\n", "neither yes nor no"),
        (CLEAN + "007,1.5,0\n", "row 6: this contradicts row 2"),
        (CLEAN + "p2,1,1,1\n", "row 6: there are more cells"),
        ("person,time,value\np2,1,1\n" + "\n" * 60 + "p2,1,1,1,1,1\n", "line 63"),
        ("person;time;value\np2;1,500;1\n", "decimal comma or a thousands"),
        ("person,day,value\np2,1,1\n", "columns = { time ="),
        ("person,time,value,Value\np2,1,1,0\n", "two columns"),
        ("", "empty"),
        (gzip.compress(CLEAN.encode())[:-9], "damaged"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_table_gets_a_message_that_names_the_cause(build, content, message):
    with pytest.raises(InputError, match=message):
        answers(build, content)


def test_an_archive_that_unpacks_past_the_limit_is_refused(build, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    for content in (gzip.compress(b"1" * 2000), zipped(a="1" * 2000)):
        with pytest.raises(InputError, match="1,000 bytes"):
            answers(build, content)


def test_ids_are_text_in_natural_order(build):
    assert build(study=PEOPLE).cohort.ids == ("007", "José", "p2", "p10")
    floats = pd.DataFrame({"person": [10.0, 7.0]})
    assert build(study={"people": floats}).cohort.ids == ("7", "10")


def test_a_totals_row_is_not_taken_for_a_person(build):
    with pytest.raises(InputError, match="row 3: 'Total' looks like a footer"):
        build(study={"people": "p.csv"}, files={"p.csv": "person,age\n1,5\nTotal,5\n"})


def test_people_come_from_a_long_table_with_ids_unique_within_a_group(build):
    frame = pd.DataFrame({"pen": [2, 1, 1], "animal": [1, 1, 1], "day": [1, 1, 2]})
    people = {"path": frame, "columns": {"person": ["pen", "animal"]}}
    with pytest.raises(InputError, match="long = true"):
        build(study={"people": people})
    cohort = build(study={"people": people | {"long": True}}).cohort
    assert cohort.ids == ("1_1", "2_1")
    assert cohort.table.to_dict("list") == {"pen": ["1", "2"], "animal": ["1", "1"]}


def test_groups_that_look_alike_are_pointed_out(build):
    files = {"people.csv": "person,home\na,North\nb,North.\nc,1.1\nd,11\n"}
    routes = {"home": {"kind": "group", "column": "home"}}
    [note] = build(study={"people": "people.csv"}, routes=routes, files=files).notes
    assert "in `home`, 'north', 'north.' look alike" in note


def test_two_points_in_a_number_mark_thousands(build):
    files = {"people.csv": "person;income\na;1.200.000\nb;86.420\n"}
    disease = {"external": {"income": {}}}
    [effect] = build(study={"people": "people.csv"}, disease=disease, files=files).disease.effects
    assert effect.covariate.tolist() == [1_200_000, 86_420]


def test_accents_in_a_workbook_are_composed_as_in_text(build):
    files = {"people.xlsx": workbook([["person"], ["Zoe\u0308"]])}
    assert build(study={"people": "people.xlsx"}, files=files).cohort.ids == ("Zo\u00eb",)


def test_reports_with_no_answer_at_all_are_pointed_out(build):
    evidence, files = (
        {"e": {"kind": "reports", "file": "r.csv"}},
        {"r.csv": "person,time,value\n1,2,"},
    )
    [note] = build(evidence=evidence, files=files).notes
    assert "every answer in it is missing" in note


def test_numbering_by_rows_loses_nobody_whose_cells_are_all_empty(build):
    frame = pd.DataFrame({"onset": [2.5, None, 4.5, None]})
    assert build(study={"people": {"path": frame, "row_ids": True}}).size == 4
    study = {"people": {"path": "people.csv", "row_ids": True}}
    assert build(study=study, files={"people.csv": "onset,end\n2,3\nNA,\n4,5\n\n"}).size == 3
    with pytest.raises(InputError, match="row 3: it is blank"):
        build(study=study, files={"people.csv": "onset,end\n2,3\n,\n4,5\n"})


def test_missing_codes_for_a_column_that_is_not_there_are_refused(build):
    people = {"path": pd.DataFrame({"person": [1, 2], "Age": [30, 999]})}
    assert build(study={"people": people | {"missing": {"age": [999]}}}).size == 2
    with pytest.raises(InputError, match="`missing`: unknown key 'aged'"):
        build(study={"people": people | {"missing": {"aged": [999]}}})


def test_columns_left_out_of_a_long_table_of_people_are_pointed_out(build):
    frame = pd.DataFrame({"person": [1, 1, 2], "home": ["a", "a", "b"], "ward": [1, 2, 2]})
    [note] = build(study={"people": {"path": frame, "long": True}}).notes
    assert note.endswith("vary within a person, and were left out: ward.")
