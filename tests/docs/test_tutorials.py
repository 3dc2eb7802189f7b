"""Each tutorial is followed as written, and what it says will happen must happen."""

import os
import re

import pandas as pd
import pytest
from docs.manual import DOCS, TUTORIAL, blocks, commands, read, rows

import epident
from epident.cli import main

PLANNING, ANALYSING = DOCS / "tutorial-planning.md", DOCS / "tutorial-analysing.md"


def follow(page, capsys):
    """Run the page's commands and Python in order. Return what each command printed."""
    printed = {}
    for language, text in blocks(page, "sh", "python"):
        if language == "python":
            exec(text, {})
            continue
        for program, *words in commands(text):
            if program == "cd":
                os.chdir(*words)
                continue
            assert program == "epident"
            assert main([*words, "--jobs=1"]) == 0, words
            printed[words[0]] = " ".join(capsys.readouterr().out.split())
    return printed


@pytest.mark.parametrize(("page", "file"), [(PLANNING, "plan.toml"), (ANALYSING, "study.toml")])
def test_the_study_file_is_shown_whole(page, file):
    assert "\n".join(text for _, text in blocks(page, "toml")) == read(TUTORIAL / file)


def test_the_rows_that_are_shown_are_in_the_files():
    for (_, text), file in zip(blocks(ANALYSING, "csv"), ("line_list", "swabs"), strict=True):
        assert set(text.splitlines()) <= set(read(TUTORIAL / f"{file}.csv").splitlines())


def test_planning(clone, capsys):
    printed = follow(PLANNING, capsys)
    assert not epident.check("epident-simulate/study.toml").is_plan

    se, error = re.search(r"home\.beta weak (\S+) ± (\S+)", printed["information"]).groups()
    assert abs(float(se) - 0.8) < 4 * float(error)

    designs = pd.read_csv("epident-design/designs.csv").set_index(["study.people", "swabs.every"])
    assert designs.query("recommended")["cost"].to_dict() == {(120, 2): 13_560}
    assert designs.loc[(60, 2), "se:home.beta"] == pytest.approx(0.4, rel=0.15)
    assert designs.loc[(120, 7), "meets_targets"] == "no"

    recovery = pd.read_csv("epident-validate/recovery.csv", index_col=0).loc[["home.beta", "xi"]]
    assert ((recovery["relative_rmse"] - 0.3).abs() < 4 * recovery["relative_rmse_mcse"]).all()


def test_analysing(clone, capsys):
    printed = follow(ANALYSING, capsys)
    for fact in ("48 people", "12 groups", "31 records", "340 reports"):
        assert fact in printed["check"]
        assert fact in read(ANALYSING)

    fit = epident.load("epident-fit")
    assert not fit.checks.warnings
    assert fit.summary.loc["kappa", "verdict"] == "mostly prior"
    for name, estimate, interval, _ in rows(read(ANALYSING)):
        draws, stated = fit.draws[name.strip("`")], [estimate, *interval.split(" to ")]
        for share, value in zip((0.5, 0.025, 0.975), stated, strict=True):
            # The page's figure is rounded, and is from a run with as much error as this one.
            allowed = 4 * (2 * share * (1 - share) / 400) ** 0.5
            assert (draws < float(value) * 0.97).mean() < share + allowed
            assert (draws < float(value) * 1.03).mean() > share - allowed

    sources = fit.reconstruction.infectors.query("person == 'C1' and route == 'home'")
    assert sources["probability"].max() < 0.5 < 0.85 < sources["probability"].sum()
    assert 0.5 < float(re.search(r"that is (\S+) fewer", printed["forecast"])[1]) < 1.5


def test_without_its_code_a_void_swab_is_refused(clone):
    study = clone / "examples" / "tutorial" / "study.toml"
    study.write_text(read(study).replace('missing = ["void"]', ""), encoding="utf-8")
    with pytest.raises(epident.InputError, match=r"swabs\.csv, row 14"):
        epident.check(study)
