"""Past a limit, every command refuses before it has used much memory."""

import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import epident
from epident.cli import main
from epident.files import limits
from epident.simulation import simulator

TEST = {"kind": "reports", "every": 1, "p_0": 0.05, "p_I": 0.9}
GROUP = {"kind": "group", "beta": 0.1}
UNSEEN = {"kind": "survey", "rates": "constant", "beta": 0.1, "eta": 0.1, "tau": 0.5}
SURVEY = UNSEEN | {"every": 1, "s": 0.9, "c": 0.9}


def _fixed(value):
    return {"value": value, "fixed": True}


def _plan(people=4, disease=None, routes=None, evidence=None, design=None, **head):
    return {
        "study": {"people": people, "start": 0, "end": 10} | head,
        "disease": {"course": "SIR", "xi": 0.1, "gamma": 0.3, "initial_I": 0.1} | (disease or {}),
        "routes": routes or {},
        "evidence": evidence or {},
        "design": design or {},
    }


def _many(count, table, name="x"):
    return {f"{name}{k}": table for k in range(count)}


def _logs(count):
    pairs = pd.DataFrame(combinations("1234", 2), columns=["person_a", "person_b"])
    spells = pairs.assign(start=1, end=2, weight=10.0 ** np.arange(6))
    return _many(count, {"kind": "log", "file": spells})


def _refused(words, verb, *arguments, **options):
    tracemalloc.start()
    try:
        with pytest.raises(epident.InputError, match=words):
            verb(*arguments, **options)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


TOO_LARGE_TO_READ = {
    "2,000,000 people": _plan(10**12),
    "items in one list": _plan(range(10**12)),
    "100,000 rounds": _plan(evidence={"test": TEST | {"every": 1e-9}}),
    r"test\].*people times rounds": _plan(10_000, evidence={"test": TEST | {"every": 1e-3}}),
    "The schedules": _plan(1000, evidence=_many(6, TEST | {"every": 1e-3})),
    "routes and kinds of evidence": _plan(evidence=_many(101, TEST)),
    "routes for one person": _plan(routes=_many(13, GROUP)),
    "covariates": _plan(disease={"external": _many(101, 1)}),
    "`shares`": _plan(shares=_many(101, 0.5)),
    "100 changes": _plan(disease={"changes": _many(101, {"from": 1})}),
    "10,000 columns": _plan(pd.DataFrame(np.zeros((1, 10_001)))),
}


@pytest.mark.parametrize("words", TOO_LARGE_TO_READ)
def test_a_study_too_large_to_read(words):
    _refused(words, epident.check, TOO_LARGE_TO_READ[words])


@pytest.mark.parametrize("name", ["study.toml", "people.csv"])
def test_a_file_too_large_is_not_opened(name, tmp_path):
    study = '[study]\npeople = "people.csv"\nstart = 0\nend = 1\n[disease]\ncourse = "SIR"\n'
    (tmp_path / "study.toml").write_text(study)
    with (tmp_path / name).open("ab") as file:
        file.truncate(limits.FILE_BYTES + 1)  # sparse, so it takes no room
    _refused(f"{name}.* bytes", epident.check, tmp_path / "study.toml")


def test_too_many_rows_or_parameters(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 3)
    (tmp_path / "people.csv").write_text("person\na\nb\nc\nd\n")
    _refused("3 rows", epident.check, _plan("people.csv"), data=tmp_path)
    monkeypatch.setattr(limits, "PARAMETERS", 3)
    _refused("3 parameters", epident.check, _plan())


@pytest.mark.parametrize("verb", ["fit", "information", "design", "validate"])
def test_too_many_people_for_the_sampler(verb, monkeypatch):
    monkeypatch.setattr(limits, "SAMPLED_PEOPLE", 30)
    plan = _plan(31, design={"targets": {"gamma": 0.3}})
    _refused("30 people to fit or assess", getattr(epident, verb), plan, progress=False)


ENDLESS = {"course": "SIS", "xi": _fixed(1e6), "gamma": _fixed(1e6)}


@pytest.mark.parametrize(
    ("verb", "plan", "words"),
    [
        ("simulate", _plan(20_000, routes={"met": SURVEY}), "spells of contact"),
        ("simulate", _plan(20_000, routes={"met": SURVEY | {"eta": 1e-6}}), "rows of answers"),
        ("fit", _plan(disease=ENDLESS), "infections of each person"),
        ("fit", _plan(routes=_logs(4)), "so many logs"),
        ("information", _plan(1000, routes={"met": SURVEY | {"every": 1e-3}}), "times rounds"),
        ("validate", _plan(4000, routes=_many(2, UNSEEN | {"eta": 1e-5})), "pairs would have"),
        ("design", _plan(design={"vary": _many(4, [*range(10)], "disease.x")}), "designs"),
        (
            "design",
            _plan(design={"vary": {"study.people": [*range(10**5, 10**5 + 999)]}}),
            "in all",
        ),
    ],
)
def test_too_much_work(verb, plan, words):
    _refused(words, getattr(epident, verb), plan, progress=False)


def test_too_many_replicates():
    grid = _plan(design={"vary": {"study.people": [*range(4, 16)]}})
    _refused("--replicates", epident.validate, grid, replicates=10**9)
    _refused("in all designs", epident.validate, grid, replicates=10**5, grid=True, progress=False)


def test_endless_reinfection_is_stopped(monkeypatch):
    monkeypatch.setattr(simulator, "MOST_EPISODES", 10_000)
    _refused("infected more than", epident.simulate, _plan(disease=ENDLESS), progress=False)


def test_running_out_of_memory_gets_a_message(monkeypatch, capsys):
    monkeypatch.setattr(epident, "check", lambda **_: np.empty(2**60, np.uint8))
    assert main(["check", "study.toml"]) == 2
    assert "out of memory" in capsys.readouterr().err
