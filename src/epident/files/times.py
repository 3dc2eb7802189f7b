"""The user's numbers and dates, turned into time since the start of the study."""

import datetime as dt
from typing import NamedTuple

import numpy as np
import pandas as pd

from epident.files import limits
from epident.files.cells import CellError, Stamps, parse_dates
from epident.files.messages import quoted
from epident.files.spec import ScheduledSpec, SourceSpec, Time
from epident.files.table import Table
from epident.kernels.arrays import Bools, Floats
from epident.model.errors import InputError
from epident.model.schedule import Schedule
from epident.model.study import Clock, Cohort

# Where in its day a date with no hour falls.
DAY_START, NOON, DAY_END = 0.0, 0.5, 1.0

_MICROSECONDS = {"seconds": 1e6, "minutes": 60e6, "hours": 3600e6, "days": 86_400e6}
_DAY = _MICROSECONDS["days"]


class Moments(NamedTuple):
    time: Floats  # NaN if missing; 00:00 for a whole day
    is_day: Bools

    def at(self, part_of_day: float) -> Floats:
        return self.time + part_of_day * self.is_day


def read_clock(start: Time, end: Time) -> Clock:
    if _is_number(start):
        origin: float | pd.Timestamp = _number(start, "[study] `start`")
    else:
        origin = _stamp(start, "[study] `start`", getattr(start, "tzinfo", None))[0]
        if isinstance(start, dt.datetime) and (offset := start.utcoffset()) is not None:
            origin = origin.tz_localize(dt.timezone(offset))
    duration = setting_time(end, Clock(origin, np.inf), "[study] `end`", DAY_END)
    if not 1e-100 < duration < 1e100:
        raise InputError(
            f"[study]: `end` ({quoted(end)}) must come after `start` ({quoted(start)}), by a "
            "span between 1e-100 and 1e100. Change one of them."
        )
    if isinstance(origin, pd.Timestamp) and origin.year + duration / 365 > 9000:
        raise InputError(f"[study] `end`: {quoted(end)} is too far off. Give the study's last day.")
    return Clock(origin, duration)


def setting_time(value: Time, clock: Clock, where: str, part_of_day: float) -> float:
    """One time from the study file."""
    if _is_number(value) == clock.has_dates:
        kind = "date, such as 2024-03-01" if clock.has_dates else "number"
        raise InputError(f"{where}: found {quoted(value)}, but expected a {kind}, as `start` is.")
    if not isinstance(clock.start, pd.Timestamp):
        return float(_onto_ends(np.array(_number(value, where) - clock.start), clock))
    stamp, is_day = _stamp(value, where, clock.start.tzinfo)
    return float(_days_since(clock.start, pd.Series([stamp]))[0]) + part_of_day * is_day


def setting_times(values: list[Time], clock: Clock, where: str) -> Floats:
    """The distinct times of some rounds, in order."""
    limits.check_size(len(values), limits.ROUNDS, where, "rounds")
    times = np.array([setting_time(value, clock, where, NOON) for value in values], dtype=float)
    if (is_outside := (times < 0) | (times > clock.duration)).any():
        raise InputError(
            f"{where}: {quoted(values[int(np.argmax(is_outside))])} is outside {period(clock)}. "
            "Remove it, or change `start` or `end`."
        )
    return np.unique(times)


def column_times(table: Table, column: str, clock: Clock, shift: float = 0.0) -> Moments:
    """A column of times. `shift` is added first, in the column's own unit."""
    spec = table.spec
    if isinstance(clock.start, pd.Timestamp) and spec.unit is None and spec.origin is None:
        stamps, is_day = table.dates(column, clock.start.tzinfo)
        return Moments(_days_since(clock.start, stamps, shift), is_day)
    numbers = table.numbers(column)
    table.refuse(np.abs(numbers) > 1e100, lambda k: f"{table.shown(column, k)} is too large.")
    is_day = np.zeros(len(table), dtype=bool)
    if spec.unit is None and spec.origin is None:
        assert not isinstance(clock.start, pd.Timestamp)
        return Moments(_onto_ends(numbers + shift - clock.start, clock), is_day)
    origin, scale = _counted_from(spec, clock, table.name)
    if spec.unit == "days" and not (numbers % 1 > 0).any():
        is_day = ~np.isnan(numbers)
    return Moments(np.round(origin + (numbers + shift) * scale) / _DAY, is_day)


def read_schedule(spec: ScheduledSpec, clock: Clock, cohort: Cohort, where: str) -> Schedule | None:
    if spec.every is not None and spec.times is not None:
        raise InputError(f"{where}: it has both `every` and `times`. Keep one.")
    if spec.times is not None:
        times = setting_times(spec.times, clock, f"{where} `times`")
    elif spec.every is not None:
        times = onto_stays(_regular_times(spec.every, clock, f"{where} `every`"), clock, cohort)
    elif spec.coverage is not None:
        raise InputError(f"{where}: `coverage` needs a schedule. Add `every` or `times`.")
    else:
        return None
    limits.check_rounds(len(times), len(cohort), where)
    return Schedule(times, 1.0 if spec.coverage is None else spec.coverage)


def period(clock: Clock) -> str:
    return f"the study ({clock.say(0)} to {clock.say(clock.duration)})"


def tolerance(clock: Clock) -> float:
    """Times this close differ only by rounding."""
    if isinstance(clock.start, pd.Timestamp):
        return 1 / _DAY
    return 4 * float(np.spacing(abs(clock.start) + clock.duration))


def onto_stays(times: Floats, clock: Clock, cohort: Cohort) -> Floats:
    """Times that were worked out, put back on any entry or exit that they miss only by rounding."""
    marks = np.union1d(cohort.entry, cohort.exit)
    nearest = marks[np.searchsorted((marks[1:] + marks[:-1]) / 2, times)]
    return np.where(np.abs(times - nearest) <= tolerance(clock), nearest, times)


def _regular_times(every: float, clock: Clock, where: str) -> Floats:
    limits.check_size(clock.duration / every, limits.ROUNDS, where, "rounds")
    times: Floats = every * np.arange(1, int(clock.duration / every) + 2, dtype=np.float64)
    if isinstance(clock.start, pd.Timestamp):
        is_daily = every % 1 == 0 and clock.start == clock.start.normalize()
        times = np.round((times + NOON * is_daily) * _DAY) / _DAY
    times = _onto_ends(times, clock)
    if times[0] > clock.duration:
        raise InputError(f"{where}: {every:g} leaves no round in {period(clock)}. Shorten it.")
    return times[times <= clock.duration]


def _onto_ends(times: Floats, clock: Clock) -> Floats:
    return np.where(np.abs(times - clock.duration) <= tolerance(clock), clock.duration, times)


def _days_since(start: pd.Timestamp, stamps: Stamps, shift: float = 0.0) -> Floats:
    origin = start.tz_localize(None).as_unit("us").to_datetime64()
    elapsed = (stamps.dt.as_unit("us").to_numpy() - origin) / np.timedelta64(1, "us")
    return np.asarray(np.round(elapsed + shift * _DAY) / _DAY)


def _counted_from(spec: SourceSpec, clock: Clock, name: str) -> tuple[float, float]:
    """The origin and the unit of a count, in microseconds."""
    if spec.unit is None or spec.origin is None or not clock.has_dates:
        raise InputError(
            f"{name}: `unit` and `origin` go together, in a study whose `start` is a date. "
            "Give both or neither."
        )
    origin = setting_time(spec.origin, clock, f"{name} `origin`", DAY_START)
    return round(origin * _DAY), _MICROSECONDS[spec.unit]


def _is_number(value: Time) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _number(value: float, where: str) -> float:
    if not abs(value) < 1e100:
        raise InputError(f"{where}: found {quoted(value)}, but expected a finite number.")
    return float(value)


def _stamp(value: Time, where: str, zone: dt.tzinfo | None) -> tuple[pd.Timestamp, bool]:
    if isinstance(value, dt.date) and not isinstance(value, dt.datetime):
        return pd.Timestamp(value).as_unit("us"), True
    if isinstance(value, dt.datetime) and value is not pd.NaT:
        stamp = pd.Timestamp(value).as_unit("us")
        if stamp.tzinfo is None:
            # pandas has no bare date, so its midnight stands for one, as it does in a column.
            return stamp, isinstance(value, pd.Timestamp) and stamp == stamp.normalize()
        if zone is None:
            raise InputError(f"{where}: it has a time zone, so `start` needs one too.")
        return stamp.tz_convert(zone).tz_localize(None), False
    try:
        if isinstance(value, str) and value.strip():
            stamps, is_day = parse_dates(pd.Series([value.strip()], dtype="str"), None, zone)
            return stamps.iloc[0], bool(is_day[0])
    except CellError:
        pass
    raise InputError(
        f"{where}: found {quoted(value)}, but expected a number or a date such as 2024-03-01, "
        "without quotation marks."
    )
