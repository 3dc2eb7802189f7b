"""The tables and records of any result, read back from its folder."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from pyarrow import csv

from epident.files import manifest
from epident.files.cells import unguarded

_NAMES = ("person", "person_a", "person_b", "infector", "source", "route", "parameter", "quantity")


@dataclass(frozen=True, eq=False)
class Saved:
    """`tables` holds the CSV files and `records` the JSON ones, by their paths less the ending."""

    kind: str
    provenance: Mapping[str, Any]
    converged: bool
    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    records: Mapping[str, Any] = field(repr=False)

    @property
    def seed(self) -> int | None:
        seed: int | None = self.provenance["seed"]
        return seed


def read_saved(folder: Path, kind: str) -> Saved:
    found = manifest.read_manifest(folder / f"{kind}{manifest.SUFFIX}")
    # The report may since have given way to that of another command.
    manifest.check_intact(folder, {n: d for n, d in found.files.items() if n != "report.html"})
    paths: dict[str, dict[str, Path]] = defaultdict(dict)
    for name in found.files:
        stem, _, ending = name.rpartition(".")
        paths[ending][stem] = folder / name
    tables = {name: _read_table(path) for name, path in paths["csv"].items()}
    records = {name: json.loads(path.read_bytes()) for name, path in paths["json"].items()}
    return Saved(kind, found.provenance, found.converged, tables, records)


def _read_table(path: Path) -> pd.DataFrame:
    """Names stay text, even 007 and NA, and numbers keep every digit."""
    cells = csv.ConvertOptions(
        column_types=dict.fromkeys(_NAMES, "string"), null_values=[""], strings_can_be_null=True
    )
    rows = csv.ParseOptions(newlines_in_values=True)
    frame: pd.DataFrame = csv.read_csv(path, parse_options=rows, convert_options=cells).to_pandas()
    for label, column in frame.items():
        if isinstance(column.dtype, pd.StringDtype):
            frame[label] = unguarded(column)
    return frame.set_axis(unguarded(pd.Series(frame.columns)).tolist(), axis=1)
