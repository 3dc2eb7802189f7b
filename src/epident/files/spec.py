"""The shape of a study file. Every setting is checked here, wherever it came from."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
import pandas as pd
from msgspec import Meta, field

from epident.files import limits
from epident.files.messages import listed, quoted, suggestion
from epident.model.disease import Course, Target
from epident.model.errors import InputError
from epident.model.routes import LinkForm, Reporting

Finite = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Positive = Annotated[float, Meta(gt=0, le=1e100)]
NonNegative = Annotated[float, Meta(ge=0, le=1e100)]
Offset = Annotated[float, Meta(ge=-1e100, le=1e100)]
Share = Annotated[float, Meta(ge=0, le=1)]
PositiveShare = Annotated[float, Meta(gt=0, le=1)]
Code = str | bool | int | float
EventName = Literal["infected", "infectious", "removed"]
Time = Any  # a number, a date, or a date and hour
Source = Any  # a path, a DataFrame, a graph, or a table shaped as SourceSpec

TARGETS: tuple[Target, ...] = ("susceptibility", "infectiousness", "external", "immunity")


class Settings(dict[str, Any]):
    """A study's settings, which remember where its files were and what they held."""

    def __init__(self, tables: Mapping[str, Any], inputs: Mapping[Path, str]) -> None:
        super().__init__(tables)
        self.inputs = dict(inputs)  # each file's SHA-256


class Spec(msgspec.Struct, kw_only=True):
    """One table of the study file."""


class FileSpec(Spec, kw_only=True):
    study: dict[str, Any]
    disease: dict[str, Any]
    routes: dict[str, Any] = {}
    evidence: dict[str, Any] = {}
    design: dict[str, Any] = {}


class SourceSpec(Spec, kw_only=True):
    path: Any
    member: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: Annotated[list[str], Meta(min_length=1)] | None = None
    columns: dict[str, str | Annotated[list[str], Meta(min_length=1)]] = {}
    constants: dict[str, Any] = {}
    where: dict[str, Code | list[Code]] = {}
    row_ids: bool = False
    long: bool = False
    wide: bool | dict[str, Time] = False
    missing: list[Code] | dict[str, list[Code]] = []
    yes: list[Code] = []
    no: list[Code] = []
    decimal: Literal[".", ","] | None = None
    date_format: str | None = None
    unit: Literal["seconds", "minutes", "hours", "days"] | None = None
    origin: Time = None


class StudySpec(Spec, kw_only=True):
    people: Source
    start: Time
    end: Time
    index_cases: Annotated[int, Meta(ge=0)] | list[str | int] = 0
    shares: dict[str, Share] = {}
    enrolled: PositiveShare = 1.0
    dropout: NonNegative = 0.0
    title: str = ""
    credit: str = ""


class ParameterSpec(Spec, kw_only=True):
    value: Finite | None = None
    fixed: bool | None = None
    prior: str | None = None


class EffectSpec(ParameterSpec, kw_only=True):
    column: str | None = None
    level: Code | None = None


class ChangeSpec(ParameterSpec, kw_only=True):
    spells: list[tuple[Time, Time]] | None = None
    since: Time = field(default=None, name="from")
    until: Time = None
    on: str | list[str] | None = None


class DiseaseSpec(Spec, kw_only=True):
    course: Course
    susceptibility: dict[str, Any] = {}
    infectiousness: dict[str, Any] = {}
    external: dict[str, Any] = {}
    immunity: dict[str, Any] = {}
    changes: dict[str, Any] = {}


class ScheduledSpec(Spec, kw_only=True):
    kind: str
    file: Source = None
    every: Positive | None = None
    times: Annotated[list[Time], Meta(min_length=1)] | None = None
    coverage: Share | None = None


class SurveySpec(ScheduledSpec, kw_only=True):
    rates: LinkForm
    took_part: Source = None
    rounds: list[Time] = []
    reporting: Reporting = "pairs"
    groups: str | None = None
    gather: tuple[Offset, Offset] | None = None
    changes: dict[str, Any] = {}


class LogSpec(Spec, kw_only=True):
    kind: str
    file: Source = None
    rates: LinkForm | None = None
    slot: tuple[Offset, Offset] | None = None
    worn: Source = None
    clip: bool = False
    changes: dict[str, Any] = {}


class GroupSpec(Spec, kw_only=True):
    kind: str
    column: str | None = None
    only: Code | None = None
    size: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    changes: dict[str, Any] = {}


class ReportsSpec(ScheduledSpec, kw_only=True):
    ordered: bool = True
    asymptomatic: Literal["same", "healthy", "own"] | None = None


class EventColumnSpec(Spec, kw_only=True):
    column: str | None = None
    offset: Offset = 0.0
    window: tuple[Offset, Offset] = (0.0, 0.0)
    earliest_of: list[Any] = []
    otherwise: Any = None
    happened_if: str | None = None
    unknown_if: str | None = None


class EventsSpec(Spec, kw_only=True):
    kind: str
    complete: list[EventName]
    file: Source = None
    resolution: NonNegative | None = None
    lags: dict[EventName, Offset] = {}
    symptomatic_only: bool | None = None
    verbatim: bool = False
    infected: Any = None
    infectious: Any = None
    removed: Any = None


ROUTE_KINDS: dict[str, type[Spec]] = {"survey": SurveySpec, "log": LogSpec, "group": GroupSpec}
EVIDENCE_KINDS: dict[str, type[Spec]] = {"reports": ReportsSpec, "events": EventsSpec}

_CHOICES = {
    "course": '"SEIR", "SIR", "SEIRS" or "SIS"',
    "rates": '"state", "illness", "constant" or "static"',
    "reporting": '"pairs", "diaries" or "listed"',
    "asymptomatic": '"same", "healthy" or "own"',
    "unit": '"seconds", "minutes", "hours" or "days"',
    "decimal": '"." or ","',
    "lags": 'a number for any of "infected", "infectious" and "removed"',
    "complete": 'a list, perhaps empty, of the kinds of event ("infected", "infectious", '
    '"removed") for which no row means that it did not happen',
    "people": "a head count, or a file with a `person` column",
    "start": "a number or a date",
    "end": "a number or a date",
}

AnySpec = TypeVar("AnySpec", bound=Spec)


def plain(value: Any, depth: int = 0) -> Any:
    """A copy of nested settings in built-in types. Tables of data are left as they are."""
    if depth > 12:
        raise InputError("The settings are nested too deeply. Check their brackets.")
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        limits.check_size(len(value), limits.PEOPLE, "The settings", "items in one list")
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if isinstance(value, np.generic) else value


def keys_of(shape: type[Spec]) -> tuple[str, ...]:
    return shape.__struct_encode_fields__


def parse(table: object, shape: type[AnySpec], where: str, *, open: bool = False) -> AnySpec:
    """Check one table. An `open` one may have further keys: its parameters."""
    if not isinstance(table, dict):
        raise InputError(f"{where}: expected a table of settings, but found {quoted(table)}.")
    for key in () if open else table:
        if key not in keys_of(shape):
            raise unknown_key(key, keys_of(shape), where)
    try:
        return msgspec.convert(table, shape)
    except msgspec.ValidationError as error:
        raise InputError(f"{where}: {_explain(str(error), table)}") from None


def shape_of(table: object, kinds: Mapping[str, type[Spec]], where: str) -> type[Spec]:
    kind = table.get("kind") if isinstance(table, dict) else None
    if not isinstance(kind, str) or kind not in kinds:
        found = "it has none" if kind is None else f"found {quoted(kind)}"
        raise InputError(
            f"{where}: expected a table whose `kind` is one of {listed(kinds)}, but {found}."
        )
    return kinds[kind]


def unknown_key(key: str, known: tuple[str, ...], where: str) -> InputError:
    return InputError(
        f"{where}: unknown key {quoted(key)}.{suggestion(key, known)} "
        f"The keys here are {listed(known, 60)}."
    )


def _explain(complaint: str, table: dict[str, Any]) -> str:
    if missing := re.match(r"Object missing required field `(\w+)`", complaint):
        key = missing[1]
        near = [other for other in table if suggestion(other, [key])]
        slip = f" Is {quoted(near[0])} a slip for it?" if near else ""
        return f"`{key}` is missing. Add it: {_CHOICES.get(key, 'it has no default')}.{slip}"
    expected, _, path = complaint.partition(" - at ")
    key = "".join(re.findall(r"\$\.(\w+)", path)[:1])
    expected = re.sub(r" \| null|, got .*|`", "", expected).removeprefix("Expected ")
    expected = re.sub(r"float [<>]= -?1\.797\S+", "a finite number", expected)
    for term, words in _TYPE_WORDS.items():
        expected = re.sub(rf"\b{term}\b", words, expected)
    expected = _CHOICES.get(key, expected.replace(" | ", " or "))
    return f"`{key}` is {quoted(table.get(key))}, but expected {expected}. Change it."


_TYPE_WORDS = {
    "float": "a number",
    "int": "a whole number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}
