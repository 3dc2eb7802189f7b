"""What the readers of routes and evidence share: the clock, the cohort and the files."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from epident.files.messages import counted, listed, quoted
from epident.files.people import find_people, lookalike_groups, read_groups
from epident.files.sources import Sources
from epident.files.spec import Code
from epident.files.table import Table
from epident.files.times import NOON, column_times, period
from epident.kernels.arrays import Bools, Floats, Ints
from epident.model.study import Clock, Cohort


@dataclass(frozen=True, eq=False)
class Context:
    clock: Clock
    cohort: Cohort
    columns: Table  # the people's other columns, in the cohort's order
    sources: Sources

    def note(self, text: str) -> None:
        self.sources.notes.append(text)

    def note_repeats(self, table: Table, count: int) -> None:
        if count:
            self.note(f"{table.name}: {counted(count, 'repeated row')} counted only once.")

    def who(self, person: int) -> str:
        return f"person {quoted(self.cohort.ids[person])}"

    def people(self, table: Table, column: str) -> Ints:
        """A column of ids, as positions in the cohort."""
        codes, distinct = pd.factorize(table.ids(column))
        names: list[str] = distinct.tolist()
        people = find_people(names, self.cohort.ids)[codes]
        table.refuse(people < 0, lambda k: self._unknown_person(names[codes[k]]))
        return people

    def groups(self, column: str, only: Code | None = None) -> Ints:
        """Each person's group by one of the people's columns, or -1."""
        if alike := lookalike_groups(self.columns, column):
            self.note(
                f"{self.columns.name}: in `{column}`, {listed(map(quoted, alike))} look alike but "
                "were taken for different groups."
            )
        return read_groups(self.columns, column, only)

    def pairs(self, table: Table) -> tuple[Ints, Ints]:
        a, b = self.people(table, "person_a"), self.people(table, "person_b")
        table.refuse(
            a == b, lambda k: f"{self.who(a[k])} is paired with themselves. Remove the row."
        )
        return a, b

    def round_times(self, table: Table) -> Floats:
        """The column `time`, which must lie in the study."""
        times = column_times(table, "time", self.clock).at(NOON)
        table.require("time", np.isnan(times))
        table.refuse(
            (times < 0) | (times > self.clock.duration),
            lambda k: (
                f"{table.shown('time', k)} is outside {period(self.clock)}. Correct it, or "
                "change `start` or `end`."
            ),
        )
        return times

    def check_present(self, table: Table, people: Ints, times: Floats) -> None:
        entry, exit = self.cohort.entry[people], self.cohort.exit[people]
        say = self.clock.say
        table.refuse(
            (times < entry) | (times > exit),
            lambda k: (
                f"{self.who(people[k])} was in the study from {say(entry[k])} to "
                f"{say(exit[k])}, and not at {say(times[k])}. Correct the row, or their `entry` or "
                "`exit`."
            ),
        )

    def _unknown_person(self, name: str) -> str:
        padded = [person for person in self.cohort.ids if person.lstrip("0") == name.lstrip("0")]
        advice = (
            f"There is a {quoted(padded[0])}: ids are text, so keep their leading zeros."
            if padded
            else "Correct the id, or add them to `people`."
        )
        return f"person {quoted(name)} is not among the study's people. {advice}"


def starts_run(*keys: Ints | Floats) -> Bools:
    """Which of some sorted rows differ from the row before."""
    is_new = np.ones(len(keys[0]), dtype=bool)
    is_new[1:] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return is_new


def distinct_rows(table: Table, keys: tuple[Ints | Floats, ...], answer: Ints, what: str) -> Ints:
    """One row for each key, in the keys' order. Rows that share a key must give one answer."""
    order = np.lexsort(keys[::-1])
    is_new = starts_run(*(key[order] for key in keys))
    conflicts = ~is_new & starts_run(answer[order])
    if conflicts.any():
        k = int(np.argmax(conflicts))
        raise table.error(
            int(order[k]),
            f"this contradicts row {table.frame.index[order[k - 1]]}, which is about the same "
            f"{what}. Keep one of them.",
        )
    return order[is_new]
