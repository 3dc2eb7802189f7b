"""Yes/no reports, one to a row or one to a cell."""

import numpy as np
import pandas as pd
from msgspec import structs

from epident.files import limits
from epident.files.cells import cell_text, column_key
from epident.files.context import Context, distinct_rows
from epident.files.sources import Layout
from epident.files.spec import Source
from epident.files.table import NOT_ASKED, Table
from epident.model.errors import InputError
from epident.model.evidence import Answers

_LAYOUT = Layout(["person", "time", "value"], options=["wide"])


def read_answers(source: Source, where: str, context: Context) -> Answers:
    table = context.sources.open(source, f"{where} `file`", _LAYOUT)
    if table.spec.wide:
        table = _lengthen(table)
    value = table.answers("value")
    if len(table) and (value == NOT_ASKED).all():
        context.note(f"{table.name}: every answer in it is missing.")
    table, value = table.keep(value != NOT_ASKED), value[value != NOT_ASKED]
    person, time = context.people(table, "person"), context.round_times(table)
    context.check_present(table, person, time)
    rows = distinct_rows(table, (person, time), value, "person and time")
    context.note_repeats(table, len(table) - len(rows))
    return Answers(person[rows], time[rows], value[rows] == 1)


def _lengthen(table: Table) -> Table:
    """A table with a column for each round, as one with a row for each answer."""
    spec = table.spec
    if isinstance(spec.wide, dict):
        rounds = {name: cell_text(time) for name, time in spec.wide.items()}
    else:
        rounds = {name: name for name in table.other_columns(["person"])}
    if not rounds:
        raise InputError(f"{table.name}: a wide table needs a column for each round. Add them.")
    limits.check_rounds(len(rounds), len(table), table.name)
    person = table.ids("person")
    frame = pd.DataFrame(
        {
            "person": pd.concat([person] * len(rounds)).array,
            "time": pd.array(list(rounds.values()), dtype="str").repeat(len(table)),
            "value": pd.concat([table.text(name) for name in rounds]).array,
        },
        index=np.tile(table.frame.index, len(rounds)),
    )
    missing = spec.missing if isinstance(spec.missing, dict) else {}
    missing = {key: codes for key, codes in missing.items() if column_key(key) == "value"}
    plain = structs.replace(spec, columns={}, constants={}, row_ids=False, missing=missing)
    return Table(f"{table.name} (with the columns' names as times)", frame, plain)
