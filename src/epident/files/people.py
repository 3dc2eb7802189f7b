"""The cohort: who is in the study, when, and in which groups."""

import re
import unicodedata
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from epident.files import limits
from epident.files.cells import cell_text, column_key, loose
from epident.files.messages import counted, listed, quoted
from epident.files.sources import Layout, Sources
from epident.files.spec import Code, SourceSpec, StudySpec
from epident.files.table import Table
from epident.files.times import DAY_END, DAY_START, column_times, period
from epident.kernels.arrays import Bools, Floats, Ints
from epident.model.errors import InputError
from epident.model.study import Clock, Cohort

_WHERE = "[study] `people`"
_LAYOUT = Layout(["person"], ["entry", "exit"], ["long"])
_RESERVED = ("person", "entry", "exit")
_FOOTER = re.compile(r"(grand )?totals?:?|sum|mean|average|```.*|# .*", re.IGNORECASE)


def read_cohort(
    spec: StudySpec, sizes: Mapping[str, int], clock: Clock, sources: Sources
) -> tuple[Cohort, Table]:
    """The cohort, and its other columns. `sizes` gives the groups that a plan makes up."""
    if is_head_count(spec.people):
        cohort, columns = _numbered_cohort(spec.people, clock)
    else:
        source = spec.people
        if isinstance(source, list | pd.Series | pd.Index):
            source = pd.DataFrame({"person": pd.Series(list(source), dtype=object)})
        table = sources.open(source, _WHERE, _LAYOUT)
        cohort, columns = _listed_cohort(table, clock, sources.notes)
        if alike := len(cohort) - len(set(map(loose, cohort.ids))):
            sources.notes.append(
                f"{columns.name}: {counted(alike, 'id')} repeated in another case or spelling, "
                "and taken for different people."
            )
    frame = _with_planned_columns(columns.frame, spec.shares, sizes)
    is_index_case = _index_cases(spec.index_cases, cohort.ids, next(iter(sizes.values()), 1))
    cohort = replace(cohort, table=frame.reset_index(drop=True), is_index_case=is_index_case)
    return cohort, replace(columns, frame=frame)


def is_head_count(people: object) -> bool:
    return isinstance(people, int | float) and not isinstance(people, bool)


def natural_key(text: str) -> tuple[list[Any], str]:
    """Sorts p2 before p10."""
    parts: list[Any] = re.split(r"([0-9]+)", text)
    parts[1::2] = [(len(digits.lstrip("0")), digits.lstrip("0")) for digits in parts[1::2]]
    return parts, text


def find_people(names: list[str], ids: tuple[str, ...]) -> Ints:
    """Each name's position in the cohort, or -1. Case is ignored where that leaves no doubt."""
    exact = {person: position for position, person in enumerate(ids)}
    found = np.array([exact.get(name, -1) for name in names], dtype=np.int64)
    if (found < 0).any():
        near: dict[str, int] = {}
        for position, key in enumerate(map(loose, ids)):
            near[key] = -1 if key in near else position
        for k in np.flatnonzero(found < 0):
            found[k] = near.get(loose(names[k]), -1)
    return found


def read_groups(columns: Table, column: str, only: Code | None = None) -> Ints:
    """Each person's group, numbered in the order of their first members, or -1."""
    codes, labels = columns.labels(column)
    if only is not None:
        chosen = loose(cell_text(only))
        if chosen not in labels:
            raise InputError(
                f"{columns.name}: nobody has `{column}` {quoted(only)}. Its values are "
                f"{listed(sorted(set(labels) - {''}, key=natural_key))}. Use one of them."
            )
        labels = [label if label == chosen else "" for label in labels]
    numbers = {label: k for k, label in enumerate(dict.fromkeys(filter(None, labels)))}
    return np.array([numbers.get(label, -1) for label in labels], dtype=np.int64)[codes]


def lookalike_groups(columns: Table, column: str) -> list[str]:
    """The labels that differ from another only by stray punctuation or the letters' width."""
    by_look: dict[str, list[str]] = {}
    for label in sorted(set(columns.labels(column)[1]) - {""}):
        look = unicodedata.normalize("NFKC", label).strip(" .,;:'\"")
        by_look.setdefault(look, []).append(label)
    return [label for labels in by_look.values() if len(labels) > 1 for label in labels]


def _numbered_cohort(count: float, clock: Clock) -> tuple[Cohort, Table]:
    limits.check_size(count, limits.PEOPLE, _WHERE, "people")
    if not (count >= 1 and count % 1 == 0):
        raise InputError(f"{_WHERE}: found {count}, but expected a whole number, at least 1.")
    size = int(count)
    frame = pd.DataFrame(index=pd.RangeIndex(1, size + 1))
    ids = tuple(map(str, range(1, size + 1)))
    cohort = Cohort(ids, frame, np.zeros(size), np.full(size, clock.duration), np.zeros(size, bool))
    return cohort, Table(_WHERE, frame, SourceSpec(path=None))


def _listed_cohort(table: Table, clock: Clock, notes: list[str]) -> tuple[Cohort, Table]:
    codes, distinct = pd.factorize(table.ids("person"))
    names: list[str] = distinct.tolist()
    if not names:
        raise InputError(f"{table.name}: it lists nobody. Add a row for each person.")
    limits.check_size(len(names), limits.PEOPLE, table.name, "people")
    if _FOOTER.fullmatch(names[-1]):
        raise table.error(
            int(np.argmax(codes)),
            f"{quoted(names[-1])} looks like a footer and not like a person. Remove the row, or "
            "use another id.",
        )
    first_rows = np.unique(codes, return_index=True)[1]
    entry, exit = _stays(table, clock)
    own_id = ["person"] if len(table.own_names("person")) == 1 else []
    columns = {name: table.text(name) for name in table.other_columns([*own_id, "entry", "exit"])}
    columns = {name: text for name, text in columns.items() if column_key(name) not in _RESERVED}

    def differs(values: Any) -> Bools:
        numbered = pd.factorize(values)[0]
        return np.asarray(numbered != numbered[first_rows][codes])

    if len(names) < len(table):
        if table.spec.long and (varying := [n for n in columns if differs(columns[n]).any()]):
            columns = {name: text for name, text in columns.items() if name not in varying}
            notes.append(
                f"{table.name}: these columns vary within a person, and were left out: "
                f"{listed(varying)}."
            )
        table.refuse(
            np.any([differs(values) for values in (entry, exit, *columns.values())], axis=0),
            lambda k: (
                f"person {quoted(names[codes[k]])} is also in row "
                f"{table.frame.index[first_rows[codes[k]]]}, with other values. Keep one row. If "
                'ids are unique only within a group, use `columns = { person = ["group", "id"] }`; '
                "if the table has many rows a person, add `long = true`."
            ),
        )
    order = sorted(range(len(names)), key=lambda k: natural_key(names[k]))
    rows = first_rows[order]
    frame = pd.DataFrame(
        {name: text.mask(text == "") for name, text in columns.items()}, index=table.frame.index
    ).iloc[rows]
    ids = tuple(names[k] for k in order)
    cohort = Cohort(ids, frame, entry[rows], exit[rows], np.zeros(len(ids), bool))
    own = table.spec
    spec = SourceSpec(path=None, yes=own.yes, no=own.no, decimal=own.decimal)
    return cohort, Table(table.name, frame, spec)


def _stays(table: Table, clock: Clock) -> tuple[Floats, Floats]:
    def read(column: str, part_of_day: float, default: float) -> Floats:
        if not table.has(column):
            return np.full(len(table), default)
        times = column_times(table, column, clock).at(part_of_day)
        table.refuse(
            (times < 0) | (times > clock.duration),
            lambda k: (
                f"{table.shown(column, k)} is outside {period(clock)}. Leave it empty for "
                "someone who was there at that end of the study."
            ),
        )
        return np.where(np.isnan(times), default, times)

    entry, exit = read("entry", DAY_START, 0.0), read("exit", DAY_END, clock.duration)
    table.refuse(exit <= entry, lambda _: "`exit` must come after `entry`. Correct one of them.")
    return entry, exit


def _with_planned_columns(
    frame: pd.DataFrame, shares: Mapping[str, float], sizes: Mapping[str, int]
) -> pd.DataFrame:
    limits.check_size(len(shares), limits.TABLES, "[study] `shares`", "columns")
    taken = {*map(column_key, frame.columns), *_RESERVED}
    for name in [*shares, *sizes]:
        if column_key(name) in taken or not column_key(name):
            raise InputError(
                f"[study]: `shares`, or a route's `size`, would make up a column {quoted(name)}, "
                "but that name is taken. Use the people's own column, or another name."
            )
        taken.add(column_key(name))
    people = len(frame)
    planned = {name: _share_out(name, share, people) for name, share in shares.items()}
    planned |= {name: np.arange(people) // size + 1 for name, size in sizes.items()}
    for name, values in planned.items():
        frame = frame.copy(deep=False)
        frame[name] = pd.array(list(map(str, values.tolist())), dtype="str")
    return frame


def _share_out(name: str, share: float, people: int) -> Ints:
    """1 for that share of the people, picked by a shuffle that depends on the name alone."""
    lots = np.random.PCG64(zlib.crc32(name.encode())).random_raw(people)
    has_it = np.zeros(people, dtype=np.int64)
    has_it[np.argsort(lots)[: round(share * people)]] = 1
    return has_it


def _index_cases(given: int | list[str | int], ids: tuple[str, ...], group_size: int) -> Bools:
    where = "[study] `index_cases`"
    if isinstance(given, int):
        if given > len(ids):
            raise InputError(f"{where}: {given} is more than the {len(ids)} people. Lower it.")
        chosen = np.argsort(np.arange(len(ids)) % group_size, kind="stable")[:given]
    else:
        chosen = find_people([cell_text(name) for name in given], ids)
        if (chosen < 0).any():
            unknown = given[int(np.argmin(chosen))]
            raise InputError(f"{where}: {quoted(unknown)} is not among the people. Check the id.")
    is_index_case = np.zeros(len(ids), dtype=bool)
    is_index_case[chosen] = True
    return is_index_case
