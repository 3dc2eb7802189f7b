"""From a study back to settings, so that it can be varied or written."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from epident.files import spec as shapes
from epident.files.csv_writer import stamps_as_text
from epident.files.data_tables import DataTable, as_settings, data_tables, people_options
from epident.files.messages import listed, quoted, suggestion
from epident.files.parameters import statement_of
from epident.files.people import is_head_count
from epident.files.reading import build_study
from epident.files.times import read_schedule
from epident.model.catalogue import default_parameters
from epident.model.errors import InputError
from epident.model.evidence import EVENT_NAMES, Evidence
from epident.model.routes import Route
from epident.model.study import Study

Tables = dict[str, Any]

# Keys that say how to read the user's own files, and do not apply to clean ones.
_READING_KEYS = {"file", "took_part", "rounds", "gather", "slot", "worn", "verbatim", *EVENT_NAMES}
_RIVALS = {"every": "times", "times": "every", "size": "column", "column": "size"}


def vary_study(study: Study, changes: Mapping[str, Any]) -> Study:
    """The study with some settings changed. It keeps its data, and reads no file again.

    Keys are `<table name>.<key>`, or a parameter's name. A number given for a parameter sets its
    value, and None removes a key. `routes.<name>` and `evidence.<name>` stand for whole tables.
    """
    settings = restate(study, _in_memory, keep_plan=True)
    for key, value in shapes.plain(changes).items():
        _change(settings, study, key, value)
    varied = build_study(settings)
    inputs = getattr(study.settings, "inputs", {}) | getattr(varied.settings, "inputs", {})
    return replace(
        varied,
        settings=shapes.Settings(varied.settings, inputs),
        notes=tuple(dict.fromkeys(study.notes + varied.notes)),
    )


def restate(study: Study, source: Callable[[DataTable], Any], *, keep_plan: bool) -> Tables:
    """Settings for the study as it now is, with each clean table named by `source`.

    A head count, `shares` and a group's `size` stay as they are if `keep_plan`; otherwise the
    people's table takes their place.
    """
    if "study" not in study.settings:
        raise InputError("This study has no settings. Make it with read_study or build_study.")
    settings: Tables = shapes.plain(study.settings)
    for section, members in (("routes", study.routes), ("evidence", study.evidence)):
        settings[section] = {m.name: _member(study, m, settings[section][m.name]) for m in members}
    _restate_head(study, settings["study"])
    _restate_parameters(study, settings)
    planned = _planned_columns(settings, keep_plan)
    for table in data_tables(study):
        owner = _table_of(settings, table.owner)
        if table.owner != "study":
            owner.update({table.key: source(table)}, **table.options)
        elif not (keep_plan and is_head_count(owner["people"])):
            people = source(table._replace(frame=table.frame.drop(columns=planned)))
            codes = {key: value for key, value in people_options(study).items() if key != "decimal"}
            owner["people"] = {"path": people, **codes} if codes else people
    return settings


def _in_memory(table: DataTable) -> pd.DataFrame:
    frame = table.frame.copy(deep=False)
    for label, column in table.frame.items():
        if column.dtype.kind == "M":
            frame[label] = stamps_as_text(column)
    return frame


def _member(study: Study, member: Route | Evidence, table: Tables) -> Tables:
    table = {key: value for key, value in table.items() if key not in _READING_KEYS}
    if not hasattr(member, "schedule"):
        return table
    spec = shapes.parse(table, shapes.ScheduledSpec, member.name, open=True)
    stated, schedule = read_schedule(spec, study.clock, study.cohort, member.name), member.schedule
    if not (stated and schedule and np.array_equal(stated.times, schedule.times)):
        table = {key: table[key] for key in table if key not in ("every", "times", "coverage")}
        if schedule:
            table["times"] = as_settings(study, schedule.times)
    if schedule and (schedule.coverage != 1 or "coverage" in table):
        table["coverage"] = float(schedule.coverage)
    return table


def _restate_head(study: Study, head: Tables) -> None:
    for key, value, default in (("enrolled", study.enrolled, 1), ("dropout", study.dropout, 0)):
        if value != default or key in head:
            head[key] = float(value)
    index_cases = [study.cohort.ids[k] for k in np.flatnonzero(study.cohort.is_index_case)]
    if head.get("index_cases", 0) != len(index_cases):
        head["index_cases"] = index_cases


def _restate_parameters(study: Study, settings: Tables) -> None:
    defaults = {parameter.name: parameter for parameter in default_parameters(study)}
    for parameter in study.parameters:
        default = defaults.get(parameter.name)
        if default is None:
            continue  # its route or evidence has been taken out
        table, key = _place_of(settings, parameter.name)
        if key in table or statement_of(parameter) != statement_of(default):
            table[key] = _options_of(table.get(key)) | statement_of(parameter)


def _options_of(given: Any) -> Tables:
    """What a covariate's or a change's table says, apart from its parameter."""
    stated = given if isinstance(given, dict) else {}
    return {k: v for k, v in stated.items() if k not in shapes.keys_of(shapes.ParameterSpec)}


def _planned_columns(settings: Tables, keep_plan: bool) -> list[str]:
    """The people's columns that will be made up again, and so must not be passed on."""
    head = settings["study"]
    sized = {name: route for name, route in settings["routes"].items() if route.get("size")}
    if keep_plan:
        return [*head.get("shares", {}), *sized]
    head.pop("shares", None)
    for name, route in sized.items():
        route["column"] = name
        del route["size"]
    return []


def _table_of(settings: Tables, name: str) -> Tables:
    fixed = {key: settings[key] for key in ("study", "disease", "design") if key in settings}
    tables: dict[str, Tables] = fixed | settings["routes"] | settings["evidence"]
    if name not in tables:
        raise InputError(
            f"There is no table {quoted(name)} to vary.{suggestion(name, tables)} The tables are "
            f"{listed(tables)}."
        )
    return tables[name]


def _place_of(settings: Tables, name: str) -> tuple[Tables, str]:
    """The table that holds a parameter or a setting, and its key there."""
    owner, dot, key = name.partition(".")
    disease = settings["disease"]
    if not dot:
        return disease, name
    if owner in (*shapes.TARGETS, "xi"):
        return disease.setdefault("changes" if owner == "xi" else owner, {}), key
    table = settings[owner] if owner in ("routes", "evidence") else _table_of(settings, owner)
    return (table["changes"] if key in table.get("changes", {}) else table), key


def _change(settings: Tables, study: Study, name: str, value: Any) -> None:
    table, path = _place_of(settings, name)
    *inner, key = path.split(".")
    for part in inner:
        given = table.setdefault(part, {})
        table[part] = given if isinstance(given, dict) else {"value": given}
        table = table[part]
    parameter_name = name.removeprefix("disease.")
    if value is None:
        table.pop(key, None)
    elif parameter_name in study.parameters:
        stated = table.get(key) or statement_of(study.parameters[parameter_name])
        table[key] = stated | (value if isinstance(value, dict) else {"value": value})
    else:
        table[key] = value
        table.pop(_RIVALS.get(key, ""), None)
