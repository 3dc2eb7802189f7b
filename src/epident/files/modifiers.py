"""What multiplies a rate: people's covariates, and changes at given times."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from epident.files import limits
from epident.files.context import Context
from epident.files.messages import listed, quoted
from epident.files.parameters import Statements, as_table, check_name
from epident.files.spec import TARGETS, ChangeSpec, DiseaseSpec, EffectSpec, parse
from epident.files.spells import Spells, layers, merge
from epident.files.table import NO, YES
from epident.files.times import DAY_END, DAY_START, setting_time
from epident.kernels.arrays import Floats
from epident.model.disease import Change, Effect
from epident.model.errors import InputError
from epident.model.study import Clock

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_SETS = {"weekdays": range(5), "weekends": range(5, 7)} | {
    day: range(k, k + 1) for k, day in enumerate(_DAYS)
}


def read_effects(spec: DiseaseSpec, context: Context, statements: Statements) -> tuple[Effect, ...]:
    count = sum(len(getattr(spec, target)) for target in TARGETS)
    limits.check_size(count, limits.TABLES, "[disease]", "covariates")
    effects = []
    for target in TARGETS:
        for key, given in getattr(spec, target).items():
            where = f"[disease.{target}] `{key}`"
            check_name(key, where)
            effect = parse(as_table(given, where), EffectSpec, where)
            covariate = _covariate(effect.column or key, effect, context)
            if effect.fixed and effect.value == 0 and (covariate < 0).any():
                raise InputError(f"{where}: a ratio of 0 needs a covariate that is never negative.")
            statements.add(f"{target}.{key}", effect, where)
            effects.append(Effect(target, f"{target}.{key}", covariate))
    return tuple(effects)


def read_changes(
    tables: Mapping[str, Any], owner: str, title: str, context: Context, statements: Statements
) -> tuple[Change, ...]:
    limits.check_size(len(tables), limits.TABLES, f"[{title}.changes]", "changes")
    changes = []
    for key, given in tables.items():
        where = f"[{title}.changes] `{key}`"
        check_name(key, where)
        spec = parse(given, ChangeSpec, where)
        spells = _change_spells(spec, context.clock, where)
        if not len(spells):
            context.note(f"{where}: no part of it falls in the study, so it changes nothing.")
        statements.add(f"{owner}.{key}", spec, where)
        changes.append(Change(f"{owner}.{key}", spells))
    return tuple(changes)


def _covariate(column: str, spec: EffectSpec, context: Context) -> Floats:
    table = context.columns
    text = table.text(column)
    table.refuse(
        (text == "").to_numpy(),
        lambda k: (
            f"{context.who(k)} has no `{column}`, which a covariate needs for everyone. "
            "Fill it in, or make the unknown a `level` of its own."
        ),
    )
    if spec.level is not None:
        return (context.groups(column, spec.level) >= 0).astype(float)
    labels = set(table.labels(column)[1])
    if table.spec.yes or table.spec.no or labels <= {*YES, *NO}:
        try:
            return table.answers(column).astype(float)
        except InputError:
            pass  # the file's codes for yes and no are for other columns
    if not text.str.contains("[0-9]").any():
        raise InputError(
            f"{table.name}: the covariate `{column}` holds {listed(sorted(labels))}, but expected "
            "numbers, or yes and no. To compare one value with the rest, name it with `level`."
        )
    return table.numbers(column)


def _change_spells(spec: ChangeSpec, clock: Clock, where: str) -> Floats:
    has_ends = spec.since is not None or spec.until is not None
    if (spec.spells is not None and has_ends) or not (spec.spells or has_ends or spec.on):
        raise InputError(
            f"{where}: say when it applies, with `spells = [[start, end], ...]` or else `from` "
            'and `until`, or with `on = "weekends"`.'
        )
    limits.check_size(len(spec.spells or ()), limits.ROUNDS, where, "spells")
    ends = []
    for since, until in spec.spells or [(spec.since, spec.until)]:
        start = -np.inf if since is None else setting_time(since, clock, where, DAY_START)
        end = np.inf if until is None else setting_time(until, clock, where, DAY_END)
        if end <= start:
            raise InputError(f"{where}: {quoted(until)} must come after {quoted(since)}.")
        ends.append((start, end))
    sets = [_spells(np.array(ends)), _spells(np.array([[0, clock.duration]]))]
    if spec.on:
        sets.append(_spells(_days_of_week(spec.on, clock, where)))
    pieces = layers(*sets)
    during = merge(pieces.take(pieces.weight == len(sets)))
    return np.column_stack([during.start, during.end])


def _spells(ends: Floats) -> Spells:
    return merge(Spells(np.zeros(len(ends), np.int64), ends[:, 0], ends[:, 1], np.ones(len(ends))))


def _days_of_week(names: str | list[str], clock: Clock, where: str) -> Floats:
    if not isinstance(clock.start, pd.Timestamp):
        raise InputError(f"{where}: `on` needs a study with dates. List the `spells` instead.")
    chosen: list[int] = []
    for name in [names] if isinstance(names, str) else names:
        if name.lower() not in _DAY_SETS:
            raise InputError(f"{where}: `on` is {quoted(name)}, but expected {listed(_DAY_SETS)}.")
        chosen += _DAY_SETS[name.lower()]
    limits.check_size(clock.duration, limits.ROUNDS, where, "days")
    days = np.arange(int(clock.duration) + 2)
    days = days[np.isin((clock.start.weekday() + days) % 7, chosen)]
    into_day = (clock.start - clock.start.normalize()) / pd.Timedelta(days=1)
    return np.asarray(np.column_stack([days, days + 1]) - into_day, dtype=np.float64)
