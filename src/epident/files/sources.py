"""Where tables come from: files, DataFrames and graphs."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from epident.files import formats, limits
from epident.files.cells import cell_text, column_key, loose
from epident.files.messages import counted, quoted
from epident.files.spec import Source, SourceSpec, parse, unknown_key
from epident.files.table import Table
from epident.model.errors import InputError


@dataclass(frozen=True)
class Layout:
    """The columns that one kind of table must have, and may have."""

    required: Sequence[str]
    optional: Sequence[str] = ()
    options: Sequence[str] = ()  # which of `long` and `wide` make sense


@dataclass
class Sources:
    """Opens one study's tables, and keeps what the user should be told about them."""

    folder: Path
    inputs: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def open(self, source: Source, where: str, layout: Layout) -> Table:
        spec = source_spec(source, where)
        _check_options(spec, where, layout)
        name, frame = self._load(spec, where, _wanted(spec, layout))
        if spec.row_ids:
            if any(column_key(label) == "person" for label in frame.columns):
                raise InputError(f"{name}: it has a `person` column, so remove `row_ids`.")
            frame = frame.assign(person=np.arange(1, len(frame) + 1))
        _check_missing_codes(spec, frame, where, layout)
        if not len(frame):
            self.notes.append(f"{name}: it has no rows.")
        return self._select(Table(name, frame, spec))

    def _load(self, spec: SourceSpec, where: str, wanted: list[str]) -> tuple[str, pd.DataFrame]:
        if isinstance(spec.path, str):
            path = self.folder / spec.path
            advice = f"Check {where}, or name the folder of the data files with --data."
            content = formats.read_bytes(path, limits.FILE_BYTES, advice)
            self.inputs[path.resolve()] = hashlib.sha256(content).hexdigest()
            return str(path), formats.read_frame(content, str(path), spec, wanted)
        if isinstance(spec.path, pd.DataFrame):
            limits.check_table(*spec.path.shape, where)
            frame = formats.numbered(spec.path)
            # Where rows are people, an empty one is someone of whom nothing was recorded.
            return where, frame if spec.row_ids else frame.dropna(how="all")
        if hasattr(spec.path, "edges") and "person_a" in wanted:
            edges = spec.path.edges(data=True)
            rows = [{**data, "person_a": a, "person_b": b} for a, b, data in edges]
            return where, formats.numbered(pd.DataFrame(rows, columns=None if rows else wanted))
        raise InputError(
            f"{where}: expected a file's name or a DataFrame, but found {quoted(spec.path)}."
        )

    def _select(self, table: Table) -> Table:
        for column, values in table.spec.where.items():
            chosen = {
                loose(cell_text(v)) for v in (values if isinstance(values, list) else [values])
            }
            codes, labels = table.labels(column)
            matches = np.array([label in chosen for label in labels], dtype=bool)[codes]
            if not matches.any():
                raise InputError(
                    f"{table.name}: no row has `{column}` {quoted(values)}. Check `where`."
                )
            kept = counted(int(matches.sum()), "row")
            self.notes.append(f"{table.name}: `where` kept {kept} of {len(table):,}.")
            table = table.keep(matches)
        return table


def source_spec(source: Source, where: str) -> SourceSpec:
    return parse(source, SourceSpec, where) if isinstance(source, dict) else SourceSpec(path=source)


def _check_options(spec: SourceSpec, where: str, layout: Layout) -> None:
    known = (*layout.required, *layout.optional)
    for option, names in (("columns", spec.columns), ("constants", spec.constants)):
        for name in names:
            if name not in known:
                raise unknown_key(name, known, f"{where}, `{option}`")
    for option in ("long", "wide"):
        if getattr(spec, option) and option not in layout.options:
            raise InputError(f"{where}: `{option}` does not apply to this table. Remove it.")
    if spec.row_ids and "person" not in known:
        raise InputError(f"{where}: `row_ids` needs a table with a row for each person.")


def _check_missing_codes(spec: SourceSpec, frame: pd.DataFrame, where: str, layout: Layout) -> None:
    """Under a misspelt column, a code such as 999 would be read as a number."""
    if not isinstance(spec.missing, dict):
        return
    names = (*map(cell_text, frame.columns), *layout.required, *layout.optional)
    keys = set(map(column_key, names))
    for name in spec.missing:
        if column_key(name) not in keys:
            raise unknown_key(name, tuple(dict.fromkeys(names)), f"{where}, `missing`")


def _wanted(spec: SourceSpec, layout: Layout) -> list[str]:
    """The user's names for the columns by which the header is known."""
    given = {*spec.constants, *(["person"] if spec.row_ids else [])}
    needed = [c for c in layout.required if c not in given and (c == "person" or not spec.wide)]
    names = [spec.columns.get(column, column) for column in dict.fromkeys([*needed, *spec.columns])]
    return [part for name in names for part in ([name] if isinstance(name, str) else name)]
