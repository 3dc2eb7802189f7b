"""Records of changes of state, one to a row or in a column for each kind of event."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from epident.files.context import Context, starts_run
from epident.files.messages import counted
from epident.files.sources import Layout
from epident.files.spec import EventColumnSpec, EventsSpec, parse
from epident.files.table import Table
from epident.files.times import Moments, column_times, onto_stays, period
from epident.kernels.arrays import Floats, Ints
from epident.model.errors import InputError
from epident.model.evidence import EVENT_NAMES, EventRecords, Events


class _Windows(NamedTuple):
    row: Ints  # a position in the table
    event: Ints
    earliest: Floats
    latest: Floats


def read_events(name: str, spec: EventsSpec, where: str, context: Context) -> Events:
    lags = {str(event): lag for event, lag in spec.lags.items()}
    infected, infectious, removed = (lags.get(event, 0.0) for event in EVENT_NAMES)
    channel = Events(
        name=name,
        complete=tuple(k for k, event in enumerate(EVENT_NAMES) if event in spec.complete),
        resolution=spec.resolution or 0.0,
        lags=(infected, infectious, removed),
        symptomatic_only=bool(spec.symptomatic_only),
    )
    wide = {k: getattr(spec, event) for k, event in enumerate(EVENT_NAMES)}
    wide = {k: column for k, column in wide.items() if column is not None}
    if spec.file is None:
        if wide:
            raise InputError(f"{where}: it names columns of events, so it needs their `file`.")
        return channel
    columns = ["person"] if wide else ["person", "event", "earliest", "latest"]
    table = context.sources.open(spec.file, f"{where} `file`", Layout(columns))
    reader = _TimeReader(table, spec, context)
    windows = _read_wide(reader, wide, where) if wide else _read_long(reader)
    resolution = reader.resolution(where)
    lag = np.array(channel.lags)[windows.event]
    # A window that passed an exit by any amount would say that the change may never have come.
    earliest, latest = (onto_stays(t - lag, context.clock, context.cohort) for t in windows[2:])
    windows = windows._replace(earliest=earliest, latest=latest)
    return replace(channel, resolution=resolution, records=_records(table, windows, context))


class _TimeReader:
    """Reads columns of event times, and learns from them how coarsely they were kept."""

    def __init__(self, table: Table, spec: EventsSpec, context: Context) -> None:
        self.table, self.spec, self.context = table, spec, context
        self._seen: list[Moments] = []

    def window(self, column: str, *, may_be_late: bool = False) -> tuple[Floats, Floats]:
        """When each cell's span of time starts and ends; NaN if the cell is empty."""
        clock = self.context.clock
        moments = column_times(self.table, column, clock)
        self._seen.append(moments)
        if not (may_be_late or self.spec.verbatim):
            self.table.refuse(
                moments.at(0.5) > clock.duration,
                lambda k: (
                    f"{self.table.shown(column, k)} is after the end of {period(clock)}. "
                    "Correct it, or move `end`."
                ),
            )
        width = 0.0 if self.spec.verbatim else self.spec.resolution or 0.0
        return moments.time, moments.time + np.maximum(width, moments.is_day)

    def resolution(self, where: str) -> float:
        if self.spec.resolution is not None:
            return self.spec.resolution
        start = self.context.clock.start
        if not isinstance(start, float):
            return float(any(moments.is_day.any() for moments in self._seen))
        times = np.concatenate([moments.time for moments in self._seen]) + start
        times = times[~np.isnan(times)]
        if len(times) and np.allclose(times, np.round(times), rtol=0, atol=1e-9):
            raise InputError(
                f"{where}: every time in {self.table.name} is a whole number, so `resolution` is "
                "required. Give 1 if t stands for any time in [t, t + 1), or 0 if it is exact."
            )
        return 0.0


def _read_long(reader: _TimeReader) -> _Windows:
    table = reader.table
    codes, labels = table.labels("event")
    kinds = [EVENT_NAMES.index(label) if label in EVENT_NAMES else -1 for label in labels]
    event = np.array(kinds, dtype=np.int64)[codes]
    table.refuse(
        event < 0,
        lambda k: f"{table.shown('event', k)} must be infected, infectious or removed. Correct it.",
    )
    earliest = reader.window("earliest")[0]
    table.require("earliest", np.isnan(earliest))
    opens, latest = reader.window("latest", may_be_late=True)
    table.refuse(
        (latest < earliest) | ((latest == earliest) & (opens < latest)),
        lambda k: f"{table.shown('latest', k)} is before {table.shown('earliest', k)}. Correct it.",
    )
    return _Windows(
        np.arange(len(table)), event, earliest, np.where(np.isnan(latest), np.inf, latest)
    )


def _read_wide(reader: _TimeReader, columns: dict[int, Any], where: str) -> _Windows:
    parts = []
    for event, given in columns.items():
        earliest, latest = _read_event(reader, given, f"{where} `{EVENT_NAMES[event]}`")
        rows = np.flatnonzero(~np.isnan(earliest))
        parts.append(_Windows(rows, np.full(len(rows), event), earliest[rows], latest[rows]))
    for kind in reader.spec.complete:
        if EVENT_NAMES.index(kind) not in columns:
            raise InputError(
                f"{where}: `complete` lists {kind}, but no column is named for it, which would "
                "say that it never happened. Name its column, or take it off the list."
            )
    return _Windows(*(np.concatenate(part) for part in zip(*parts, strict=True)))


def _read_event(reader: _TimeReader, given: Any, where: str) -> tuple[Floats, Floats]:
    """Each row's window for one kind of event, or NaN if it has none."""
    spec = parse({"column": given} if isinstance(given, str) else given, EventColumnSpec, where)
    if (spec.column is None) == (not spec.earliest_of):
        raise InputError(f"{where}: expected either `column` or `earliest_of`. Give one of them.")
    if spec.column is not None:
        earliest, latest = reader.window(spec.column)
    else:
        options = [_read_event(reader, option, where) for option in spec.earliest_of]
        earliest, latest = np.fmin.reduce(np.array(options), axis=0)
    least, most = (spec.offset + end for end in spec.window)
    if least > most:
        raise InputError(f"{where}: `window` must run forwards, as [-3, 0] does. Swap its ends.")
    earliest, latest = earliest + least, latest + most
    if spec.otherwise is not None:
        opens, closes = _read_event(reader, spec.otherwise, f"{where} `otherwise`")
        is_filled = np.isnan(earliest) & ~np.isnan(opens)
        earliest[is_filled], latest[is_filled] = opens[is_filled], closes[is_filled]
        rows = counted(int(is_filled.sum()), "row")
        reader.context.note(f"{where}: {rows} with no time, dated by `otherwise`.")
    duration = reader.context.clock.duration
    lag = max(map(abs, reader.spec.lags.values()), default=0.0)
    for column, window, meaning in (
        (spec.happened_if, (least, duration + most), "at some time in the study"),
        (spec.unknown_if, (-duration - lag, np.inf), "at any time, or never"),
    ):
        if column is not None:
            is_undated = np.isnan(earliest) & reader.table.is_marked(column)
            earliest[is_undated], latest[is_undated] = window
            rows = counted(int(is_undated.sum()), "row")
            reader.context.note(f"{where}: {rows} with `{column}` but no time, taken as {meaning}.")
    return earliest, latest


def _records(table: Table, windows: _Windows, context: Context) -> EventRecords:
    person = context.people(table, "person")[windows.row]
    order = np.lexsort((windows.latest, windows.earliest, windows.event, person))
    order = order[starts_run(*(key[order] for key in (person, *windows[1:])))]
    context.note_repeats(table, len(person) - len(order))
    _, event, earliest, latest = windows
    records = EventRecords(person[order], event[order], earliest[order], latest[order])
    _check_agreement(table, windows.row[order], records, context)
    return records


def _check_agreement(table: Table, rows: Ints, records: EventRecords, context: Context) -> None:
    """Refuse a person's records that no one course of the disease can satisfy."""
    person, event, earliest, latest = (
        records.person,
        records.event,
        records.earliest,
        records.latest,
    )
    for step in (1, 2):
        before, after = slice(None, -step), slice(step, None)
        are_spans = (earliest[before] < latest[before]) & (earliest[after] < latest[after])
        is_same = event[before] == event[after]
        room = np.where(is_same, latest[before] - earliest[after], latest[after] - earliest[before])
        clashes = (person[before] == person[after]) & ((room < 0) | ((room == 0) & are_spans))
        if clashes.any():
            k = int(np.argmax(clashes))
            first, second = EVENT_NAMES[event[k]], EVENT_NAMES[event[k + step]]
            how = f"{first} at two different times" if is_same[k] else f"{second} before {first}"
            raise table.error(
                int(rows[k + step]),
                f"{context.who(person[k])} would be {how} (see also row "
                f"{table.frame.index[rows[k]]}). Correct one of the times.",
            )
