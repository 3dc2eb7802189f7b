"""Every kind of result reloads, keeps text as text, and survives a kill, a full disk or a rival."""

import csv
import hashlib
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from html.parser import HTMLParser
from importlib.metadata import version
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
import tomli_w

import epident
from epident.files import manifest, study_hash, vary_study, write_csv

KINDS = ["check", "simulate", "fit", "mle", "profile", "compare", "forecast", "information"]
KINDS += ["growth", "design", "validate"]
MARKUP = '"></text></svg><script>alert(1)</script>'
IDS = ["007", "NA", MARKUP, "=1+1", "@SUM(1)", "-2+3", "'=quoted", "a,b;c"]
QUIET = {"seed": 7, "jobs": 1, "progress": False}


def _fixed(value):
    return {"value": value, "fixed": True}


PLAN = {
    "study": {"people": "people.csv", "start": 0, "end": 6, "title": MARKUP, "credit": MARKUP},
    "disease": {"course": "SIR", "xi": _fixed(0.1), "gamma": 0.3, "initial_I": _fixed(0.3)},
    "routes": {"home": {"kind": "group", "column": "home", "beta": 0.4}},
    "evidence": {"swab": {"kind": "reports", "every": 1, "p_0": _fixed(0.02), "p_I": _fixed(0.95)}},
    "design": {"vary": {"swab.every": [1, 2]}, "functions": {f"={MARKUP}": "1 / gamma"}},
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    write_csv(pd.DataFrame({"person": IDS, "home": [MARKUP, "=A1"] * 4}), folder / "people.csv")
    (folder / "plan.toml").write_text(tomli_w.dumps(PLAN))
    return folder


@pytest.fixture(scope="module")
def result(inputs):
    """Makes each kind once. None need converge."""
    plan = inputs / "plan.toml"
    rough = QUIET | {"precision": 1}

    def seen():
        return make("simulate").study

    makers = {
        "check": lambda: epident.check(plan),
        "simulate": lambda: epident.simulate(plan, **QUIET),
        "fit": lambda: epident.fit(seen(), ess=20, **QUIET),
        "mle": lambda: epident.fit(seen(), method="mle", ess=10, **QUIET),
        "profile": lambda: make("mle").profile("gamma", jobs=1),
        "compare": lambda: epident.compare(
            vary_study(seen(), {"gamma": _fixed(0.3)}), make("mle"), ess=10, **QUIET
        ),
        "forecast": lambda: make("fit").forecast(9, replicates=10, jobs=1),
        "information": lambda: epident.information(plan, time_limit=0.1, **rough),
        "growth": lambda: epident.information_by_interval(plan, [2], time_limit=0.1, **rough),
        "design": lambda: epident.design(plan, time_limit=0.1, **rough),
        "validate": lambda: epident.validate(plan, replicates=4, ess=20, **QUIET),
    }

    @cache
    def make(kind):
        return makers[kind]()

    return make


def _contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {f.relative_to(folder): f.read_bytes() for f in files if f.name != ".lock"}


def _is_whole(folder, kind):
    """False with no manifest. One that vouches for what is not there raises an error."""
    path = folder / f"{kind}{manifest.SUFFIX}"
    if path.exists():
        manifest.check_intact(folder, manifest.read_manifest(path).files)
    return path.exists()


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_reloads_and_says_what_it_came_from(kind, result, inputs, tmp_path):
    saved = result(kind)
    loaded = epident.load(saved.save(tmp_path))
    assert (loaded.kind, loaded.converged) == (saved.kind, saved.converged)
    assert loaded.seed == (None if kind == "check" else 7)
    made_by = loaded.provenance
    assert (made_by["format_version"], made_by["epident_version"]) == (1, version("epident"))
    for file in inputs.iterdir():
        assert made_by["inputs"][file.name] == hashlib.sha256(file.read_bytes()).hexdigest()


def test_reloaded_tables_keep_their_text_and_digits(result, tmp_path):
    forecast, simulation = result("forecast"), result("simulate")
    risks = epident.load(forecast.save(tmp_path)).tables["risks"]
    pd.testing.assert_frame_equal(risks, forecast.risks.reset_index(), check_exact=True)
    simulation.save(tmp_path)
    with pytest.raises(epident.InputError, match="forecast, simulate"):
        epident.load(tmp_path)
    loaded = epident.load(tmp_path, "simulate")
    pd.testing.assert_frame_equal(loaded.tables["truth/events"], simulation.events)
    assert loaded.records["truth/simulation"]["truth"] == simulation.truth
    (tmp_path / "risks.csv").write_text("person,baseline\n")
    with pytest.raises(epident.InputError, match="has changed"):
        epident.load(tmp_path, "forecast")


@pytest.mark.parametrize("method", ["bayes", "mle"])
def test_fits_stored_in_format_1_still_open(method):
    folder = Path(__file__).parents[1] / "cases/stored_in_format_1" / method
    fit, summary = epident.load(folder), pd.read_csv(folder / "summary.csv", index_col=0)
    for column in ("estimate", "lower", "upper"):
        assert fit.summary[column].to_numpy() == pytest.approx(summary[column], nan_ok=True)
    assert study_hash(fit.study) == fit.provenance["study_hash"]
    assert list(fit.forecast(10, replicates=10, jobs=1).risks.index) == ["007", "b"]


def test_a_later_format_is_refused_by_name(result, tmp_path):
    path = result("check").save(tmp_path) / "check.manifest.json"
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(epident.InputError, match="stored in format 2"):
        epident.load(tmp_path)


class _Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("kind", KINDS)
def test_text_stays_text(kind, result, tmp_path):
    page = _Page((result(kind).save(tmp_path) / "report.html").read_text())
    assert "script" not in page.tags | _Page(result(kind)._repr_html_()).tags
    assert MARKUP in page.text or kind == "compare"  # which names neither study
    for table in tmp_path.rglob("*.csv"):
        for row in csv.reader(table.read_text().splitlines()):
            assert not [cell for cell in row if re.match(r"[=+@]|-(?![\d.e+-]+$|inf$)|-2\+", cell)]


@contextmanager
def _files_of_at_most(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("kind", KINDS)
def test_a_full_disk_changes_nothing(kind, result, tmp_path):
    before = _contents(result(kind).save(tmp_path))
    room = max(map(len, before.values())) - 1
    with pytest.raises(epident.InputError, match="make room"), _files_of_at_most(room):
        result(kind).save(tmp_path)
    assert _contents(tmp_path) == before


def test_replicates_outlast_a_full_disk(inputs, tmp_path):
    options = QUIET | {"replicates": 3, "ess": 20, "out": tmp_path}
    first = epident.validate(inputs / "plan.toml", **options).estimates
    room = (tmp_path / "replicates.sqlite").stat().st_size
    with pytest.raises(epident.InputError, match="make room"), _files_of_at_most(room):
        epident.validate(inputs / "plan.toml", **options | {"seed": 8})
    assert _is_whole(tmp_path, "validate")
    pd.testing.assert_frame_equal(
        epident.validate(inputs / "plan.toml", **options).estimates, first
    )


def test_a_second_run_sets_the_first_aside_whole(result, tmp_path):
    alone = [_contents(result(kind).save(tmp_path / kind)) for kind in ("mle", "fit")]
    result("fit").save(tmp_path / "mle")
    (tmp_path / "mle/earlier").rename(tmp_path / "earlier")
    assert [_contents(tmp_path / "earlier/1"), _contents(tmp_path / "mle")] == alone


def test_other_kinds_of_result_stay_where_they_are(result, tmp_path):
    for kind in ("simulate", "fit", "forecast", "forecast"):
        result(kind).save(tmp_path)
    assert epident.load(tmp_path).report() == result("fit").report()
    assert epident.load(tmp_path, "simulate").seed == 7


def test_stopping_between_any_two_moves_loses_nothing(inputs, tmp_path, monkeypatch):
    old, new = (epident.simulate(inputs / "plan.toml", seed=s, progress=False) for s in (1, 2))
    kept, rename = set(_contents(old.save(tmp_path / "alone")).values()), Path.rename
    moves = 2 * len(kept)

    def rename_until(last):
        calls = count()
        return lambda *paths: sys.exit() if next(calls) == last else rename(*paths)

    for last in range(moves):
        folder = old.save(tmp_path / str(last))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "rename", rename_until(last))
            with pytest.raises(SystemExit):
                new.save(folder)
        assert kept <= set(_contents(folder).values())
        assert _is_whole(folder, "simulate") == (last == 0)
        # Only the manifest leaves before the report, or comes after it.
        assert (folder / "report.html").exists() == (last in (0, 1, moves - 1))


def test_a_killed_run_leaves_no_result_and_no_lock(result, inputs, tmp_path):
    before = _contents(result("check").save(tmp_path))
    script = (
        "import pathlib, sys, epident\n"
        "pathlib.Path.rename = lambda *_: (print(flush=True), input())\n"
        "epident.check(sys.argv[1], out=sys.argv[2])"
    )
    command = [sys.executable, "-c", script, inputs / "plan.toml", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline()  # it holds the lock, and is about to move a file
        run.kill()
    assert before.items() <= _contents(tmp_path).items()
    assert _is_whole(result("simulate").save(tmp_path), "simulate")


def test_runs_at_the_same_time_all_survive_whole(inputs, tmp_path, monkeypatch):
    runs = [epident.simulate(inputs / "plan.toml", seed=s, progress=False) for s in range(4)]
    rename = Path.rename
    monkeypatch.setattr(Path, "rename", lambda *paths: (time.sleep(0.005), rename(*paths)))
    with ThreadPoolExecutor(len(runs)) as pool:
        list(pool.map(lambda run: run.save(tmp_path), runs))
    folders = [tmp_path, *(tmp_path / "earlier").iterdir()]
    assert sorted(epident.load(folder).seed for folder in folders) == [0, 1, 2, 3]
