"""The command that redoes the paper's study, on a far smaller cohort."""

import importlib
import sys
from pathlib import Path

import pandas as pd

import epident
from epident.files import read_study, vary_study

FOLDER = Path(__file__).parents[2] / "examples" / "paper"


def test_it_writes_every_table_and_the_figure(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    small = {"study.people": 8, "study.end": 12}
    monkeypatch.setattr(epident, "read_study", lambda path: vary_study(read_study(path), small))
    options = ["--replicates=2", "--ess=20", "--jobs=1", f"--out={tmp_path}"]
    monkeypatch.setattr(sys, "argv", ["reproduce.py", *options])
    assert importlib.import_module("reproduce").main() == 0
    tables = (tmp_path / "tables.md").read_text(encoding="utf-8")
    assert tables.count("### ") == 4
    assert "| 0.3021 | 0.0021 | 0.0266 |" in tables
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<svg") >= 6
    fits = pd.read_csv(tmp_path / "fits.csv")
    assert fits["regime"].value_counts().to_dict() == {"high": 2, "moderate": 2, "sparse": 2}
