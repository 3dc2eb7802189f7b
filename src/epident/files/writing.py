"""Writing a study, and the truth behind a simulated one."""

import datetime as dt
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from epident.files.csv_writer import write_csv
from epident.files.data_tables import DataTable, ids_of, spells_table
from epident.files.reading import PathLike
from epident.files.restating import restate
from epident.files.spec import TARGETS
from epident.kernels.arrays import INFECTED, STATES
from epident.model.evidence import EVENT_NAMES
from epident.model.history import OUTSIDE, History
from epident.model.routes import LogRoute
from epident.model.study import Study


def write_study(study: Study, folder: PathLike, *, keep_plan: bool = False) -> Path:
    """Write study.toml and its data files in the clean layout, and return the former's path.

    With `keep_plan`, a head count and the groups and shares made up from it stay as settings.
    """
    target = Path(folder)
    target.mkdir(parents=True, exist_ok=True)

    def save(table: DataTable) -> str:
        write_csv(table.frame, target / f"{table.name}.csv")
        return f"{table.name}.csv"

    settings = restate(study, save, keep_plan=keep_plan)
    if study.cohort.is_index_case.any() and not keep_plan:
        index_cases = np.flatnonzero(study.cohort.is_index_case)
        settings["study"]["index_cases"] = [study.cohort.ids[k] for k in index_cases]
    path = target / "study.toml"
    path.write_text("\n".join(_sections(settings)), encoding="utf-8")
    return path


def write_truth(study: Study, history: History, folder: PathLike) -> None:
    """Write truth/events.csv and truth/links.csv in the folder."""
    target = Path(folder) / "truth"
    target.mkdir(parents=True, exist_ok=True)
    write_csv(events_table(study, history), target / "events.csv")
    write_csv(links_table(study, history), target / "links.csv")


def events_table(study: Study, history: History) -> pd.DataFrame:
    """A row for each infection, and an empty one for each person who had none.

    `source` is the infector's id, "outside" or "initial". A change from before a person's entry
    is shown at their entry.
    """
    episodes = history.paths.reshape(study.size, -1, STATES)
    is_shown = episodes[:, :, INFECTED] < np.inf
    is_shown[:, 0] = True
    person = np.nonzero(is_shown)[0]
    entry = study.cohort.entry[person]
    times = np.maximum(episodes[is_shown], entry[:, None])
    route, infector = history.route[is_shown], history.infector[is_shown]

    source = pd.Series(ids_of(study, infector)).where(infector >= 0)
    source = source.mask(times[:, INFECTED] == entry, "initial").mask(route == OUTSIDE, "outside")
    names = dict(enumerate(route.name for route in study.routes)) | {OUTSIDE: "outside"}
    columns: dict[str, Any] = {"person": ids_of(study, person)}
    columns |= {event: study.clock.show(times[:, k]) for k, event in enumerate(EVENT_NAMES)}
    columns |= {"source": source, "route": pd.Series(route).map(names).astype("str")}
    if study.disease.course == "SEIRS":
        columns["waned"] = study.clock.show(times[:, -1])
    if study.disease.has_asymptomatic:
        columns["asymptomatic"] = history.is_asymptomatic[person].astype(np.int64)
    return pd.DataFrame(columns)


def links_table(study: Study, history: History) -> pd.DataFrame:
    """Every spell of contact on the survey and log routes."""
    parts = []
    for route in study.routes:
        known = route.contacts if isinstance(route, LogRoute) else None
        if (contacts := history.links.get(route.name, known)) is not None:
            parts.append(spells_table(study, contacts).assign(route=route.name))
    if not parts:
        return pd.DataFrame(columns=["person_a", "person_b", "start", "end", "route"])
    return pd.concat(parts, ignore_index=True)


def _sections(settings: dict[str, Any]) -> Iterator[str]:
    """The TOML, with each parameter on one line, as people write it."""
    for title in ("study", "disease"):
        yield from _section(title, settings[title])
    for kind in ("routes", "evidence"):
        for name, table in settings[kind].items():
            yield from _section(f"{kind}.{_key(name)}", table)
    if settings.get("design"):
        yield from _section("design", settings["design"])


def _section(title: str, table: dict[str, Any]) -> Iterator[str]:
    inner = [key for key in table if key in (*TARGETS, "changes") and title.count(".") < 2]
    inner = [key for key in inner if isinstance(table[key], dict)]
    own = _pairs({key: value for key, value in table.items() if key not in inner})
    yield "\n".join([f"[{title}]", *own, ""])
    for key in inner:
        yield "\n".join([f"[{title}.{key}]", *_pairs(table[key]), ""])


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items() if value is not None]


def _key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, pd.Timestamp) and value.tzinfo is None and value == value.normalize():
        value = dt.date(value.year, value.month, value.day)
    return tomli_w.dumps({"_": value}).removeprefix("_ = ").rstrip("\n")
