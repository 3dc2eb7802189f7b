"""From a study file, or settings shaped like one, to a checked study."""

import hashlib
import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from epident.files import formats, limits
from epident.files import spec as shapes
from epident.files.context import Context
from epident.files.events import read_events
from epident.files.logs import read_log
from epident.files.messages import listed, quoted
from epident.files.modifiers import read_changes, read_effects
from epident.files.parameters import Statements, check_name
from epident.files.people import read_cohort
from epident.files.reports import read_answers
from epident.files.sources import Sources
from epident.files.spec import Settings, Spec, parse
from epident.files.surveys import read_survey
from epident.files.times import read_clock, read_schedule
from epident.kernels.arrays import Ints
from epident.model.disease import Disease
from epident.model.errors import InputError
from epident.model.evidence import Evidence, Reports
from epident.model.parameters import Parameters
from epident.model.routes import GroupRoute, LinkRates, LogRoute, Route, SurveyRoute
from epident.model.study import Study

PathLike = str | os.PathLike[str]

_RESERVED_NAMES = ("study", "disease", "design", "xi", "outside", *shapes.TARGETS)


def read_study(path: PathLike, *, data: PathLike | None = None) -> Study:
    """Read a study file. Its data files are in the folder `data`, or else beside it."""
    file = Path(path)
    content = formats.read_bytes(file, limits.STUDY_FILE_BYTES, "Give the path of a study file.")
    try:
        settings = tomllib.loads(formats.decode(content, str(file)))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: this is not valid TOML ({error}). Correct it there.") from None
    sources = Sources(file.parent if data is None else Path(data))
    sources.inputs[file.resolve()] = hashlib.sha256(content).hexdigest()
    try:
        return _build(settings, sources)
    except InputError as error:
        if str(error).startswith(("[", "The ")):  # about a setting, and not about a data file
            raise InputError(f"{file}: {error}") from None
        raise


def build_study(settings: Mapping[str, Any], *, folder: PathLike | None = None) -> Study:
    """Build a study from settings shaped as a study file is. Any file may be a DataFrame."""
    return _build(settings, Sources(Path(folder or "")))


def _build(given: Mapping[str, Any], sources: Sources) -> Study:
    settings = shapes.plain(given)
    file = parse(settings, shapes.FileSpec, "The study")
    head = parse(file.study, shapes.StudySpec, "[study]")
    _check_names([*file.routes, *file.evidence])
    statements = Statements()
    disease_spec = parse(file.disease, shapes.DiseaseSpec, "[disease]", open=True)
    statements.add_table("", file.disease, shapes.DiseaseSpec, "[disease]")
    routes = _parse_section("routes", file.routes, shapes.ROUTE_KINDS, statements)
    evidence = _parse_section("evidence", file.evidence, shapes.EVIDENCE_KINDS, statements)

    clock = read_clock(head.start, head.end)
    sizes = {n: s.size for n, s in routes.items() if isinstance(s, shapes.GroupSpec) and s.size}
    context = Context(clock, *read_cohort(head, sizes, clock, sources), sources)
    disease = Disease(
        disease_spec.course,
        read_effects(disease_spec, context, statements),
        read_changes(disease_spec.changes, "xi", "disease", context, statements),
        has_asymptomatic="asymptomatic" in file.disease,
    )
    _check_course(disease, routes, evidence)
    statements.ordered = [n for n, s in evidence.items() if getattr(s, "ordered", False)]
    study = Study(
        clock,
        context.cohort,
        disease,
        tuple(_read_route(name, spec, context, statements) for name, spec in routes.items()),
        tuple(_read_evidence(n, s, file.evidence[n], context) for n, s in evidence.items()),
        Parameters(()),
        head.enrolled,
        head.dropout,
    )
    parameters = statements.resolve(study)
    _check_immunity(disease, parameters)
    has_data = any(getattr(spec, "file", None) is not None for spec in evidence.values())
    if has_data and isinstance(head.index_cases, int) and head.index_cases:
        chosen = [study.cohort.ids[k] for k in np.flatnonzero(study.cohort.is_index_case)]
        context.note(
            f"`index_cases` is a count, so the index cases are taken to be {listed(chosen)}. "
            "If they were others, list their ids."
        )
    settings = Settings(settings, sources.inputs)
    study = replace(study, parameters=parameters, settings=settings, notes=tuple(sources.notes))
    limits.check_whole(study)
    return study


def _check_names(names: list[str]) -> None:
    limits.check_size(len(names), limits.TABLES, "The study", "routes and kinds of evidence")
    taken = set(_RESERVED_NAMES)
    for name in names:
        check_name(name, f"The table {quoted(name)}")
        if name.casefold() in taken:
            raise InputError(
                f"The name {quoted(name)} is taken. Each route and kind of evidence needs its own, "
                f"other than {listed(_RESERVED_NAMES)}."
            )
        taken.add(name.casefold())


def _parse_section(
    section: str, tables: dict[str, Any], kinds: dict[str, type[Spec]], statements: Statements
) -> dict[str, Spec]:
    specs = {}
    for name, table in tables.items():
        where = f"[{section}.{name}]"
        shape = shapes.shape_of(table, kinds, where)
        specs[name] = parse(table, shape, where, open=shape is not shapes.EventsSpec)
        statements.add_table(f"{name}.", table, shape, where)
    return specs


def _check_course(disease: Disease, routes: dict[str, Spec], evidence: dict[str, Spec]) -> None:
    for name, spec in routes.items():
        if disease.reinfects and isinstance(spec, shapes.SurveySpec):
            raise InputError(
                f"[routes.{name}]: a survey route cannot be used with {disease.course}, in which "
                "people are infected more than once. Use a log or group route, or SEIR or SIR."
            )
    for name, spec in evidence.items():
        is_events = isinstance(spec, shapes.EventsSpec)
        if disease.reinfects and is_events:
            raise InputError(
                f"[evidence.{name}]: event records cannot be used with {disease.course}, in which "
                "an event can happen more than once. Use reports, or SEIR or SIR."
            )
        key = "symptomatic_only" if is_events else "asymptomatic"
        stated = getattr(spec, key)
        if disease.has_asymptomatic and stated is None:
            choices = "true or false" if is_events else '"same", "healthy" or "own"'
            raise InputError(
                f"[evidence.{name}]: some cases are asymptomatic, so say what this evidence sees "
                f"of them. Set `{key}` to {choices}."
            )
        if not disease.has_asymptomatic and stated not in (None, False, "same"):
            raise InputError(
                f"[evidence.{name}]: `{key}` needs asymptomatic cases. Add their share, "
                "`asymptomatic`, to [disease], or remove this key."
            )


def _check_immunity(disease: Disease, parameters: Parameters) -> None:
    if not any(effect.target == "immunity" for effect in disease.effects):
        return
    if not any(p.name == "initial_R" and (p.value or not p.fixed) for p in parameters):
        raise InputError(
            "[disease.immunity]: these covariates multiply the odds of `initial_R`, so they need "
            "a course with R, and an `initial_R` that is not fixed at 0."
        )


def _read_route(name: str, spec: Spec, context: Context, statements: Statements) -> Route:
    assert isinstance(spec, shapes.SurveySpec | shapes.LogSpec | shapes.GroupSpec)
    where = f"[routes.{name}]"
    changes = read_changes(spec.changes, name, f"routes.{name}", context, statements)
    if isinstance(spec, shapes.GroupSpec):
        return GroupRoute(name=name, changes=changes, groups=_groups(name, spec, context))
    if isinstance(spec, shapes.LogSpec):
        links = LinkRates(spec.rates) if spec.rates else None
        contacts = read_log(spec, where, context)
        return LogRoute(name=name, changes=changes, contacts=contacts, links=links)
    schedule = read_schedule(spec, context.clock, context.cohort, where)
    groups = None if spec.groups is None else context.groups(spec.groups)
    return SurveyRoute(
        name=name,
        changes=changes,
        links=LinkRates(spec.rates, groups),
        reporting=spec.reporting,
        answers=read_survey(spec, schedule, where, context),
        schedule=schedule,
    )


def _groups(name: str, spec: shapes.GroupSpec, context: Context) -> Ints:
    if spec.column is not None and spec.size is not None:
        raise InputError(f"[routes.{name}]: it has both `column` and `size`. Keep one.")
    if spec.column is not None:
        return context.groups(spec.column, spec.only)
    if spec.only is not None:
        raise InputError(f"[routes.{name}]: `only` picks a value of a column. Add `column`.")
    people = len(context.cohort)
    return np.arange(people, dtype=np.int64) // (spec.size or people)


def _read_evidence(name: str, spec: Spec, table: dict[str, Any], context: Context) -> Evidence:
    where = f"[evidence.{name}]"
    if isinstance(spec, shapes.EventsSpec):
        return read_events(name, spec, where, context)
    assert isinstance(spec, shapes.ReportsSpec)
    schedule = read_schedule(spec, context.clock, context.cohort, where)
    if spec.file is None and schedule is None:
        raise InputError(f"{where}: reports need a `file` or, in a plan, `every` or `times`.")
    return Reports(
        name=name,
        answers=None if spec.file is None else read_answers(spec.file, where, context),
        schedule=schedule,
        splits_recovered="p_S" in table or "p_R" in table,
        asymptomatic=spec.asymptomatic or "same",
    )
