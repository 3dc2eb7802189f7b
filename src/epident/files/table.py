"""One table of data, read by the names that this package uses for its columns."""

import datetime as dt
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from epident.files import cells
from epident.files.cells import CellError, Stamps, Text, cell_text, column_key, loose
from epident.files.messages import listed, quoted, suggestion
from epident.files.spec import SourceSpec
from epident.kernels.arrays import Bools, Floats, Ints
from epident.model.errors import InputError

MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "<na>", ".")
YES = ("1", "yes", "y", "true", "t", "+", "pos", "positive")
NO = ("0", "no", "n", "false", "f", "-", "\u2212", "neg", "negative")
NOT_ASKED = -1


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # for messages
    frame: pd.DataFrame  # under the user's names, indexed by row number
    spec: SourceSpec

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, label in enumerate(self.frame.columns):
            places.setdefault(column_key(label), []).append(place)
        return places

    def own_names(self, column: str) -> list[str]:
        """The user's name for a column; several if it is an id made of parts."""
        names = self.spec.columns.get(column, column)
        return [names] if isinstance(names, str) else names

    def has(self, column: str) -> bool:
        is_declared = column in self.spec.columns or column in self.spec.constants
        return is_declared or column_key(column) in self._places

    def other_columns(self, used: Iterable[str]) -> list[str]:
        taken = {column_key(name) for column in used for name in self.own_names(column)}
        return [cell_text(label) for label in self.frame.columns if column_key(label) not in taken]

    def keep(self, rows: Bools) -> Self:
        return self if rows.all() else replace(self, frame=self.frame[rows])

    def error(self, position: int, problem: str) -> InputError:
        return InputError(f"{self.name}, row {self.frame.index[position]}: {problem}")

    def refuse(self, is_bad: Bools, problem: Callable[[int], str]) -> None:
        """Stop at the first bad row, if there is one."""
        if count := int(np.count_nonzero(is_bad)):
            position = int(np.argmax(is_bad))
            others = f" ({count:,} rows are like this.)" if count > 1 else ""
            raise self.error(position, problem(position) + others)

    def require(self, column: str, is_empty: Bools) -> None:
        name = self.own_names(column)[0]
        self.refuse(is_empty, lambda _: f"`{name}` is empty. Fill it in, or remove the row.")

    def shown(self, column: str, position: int) -> str:
        """A cell with its column's name, for a message."""
        cell = cell_text(self._cells(column).iloc[position])
        return f"`{self.own_names(column)[0]}` {quoted(cell)}"

    def ids(self, column: str) -> Text:
        """Ids, which are never missing. One made of several columns is joined by underscores."""
        if self.spec.row_ids and column == "person":
            return self.frame[column].astype("str")
        if column in self.spec.constants:
            return cells.column_text(self._cells(column))
        parts = [cells.column_text(self._own_cells(name)) for name in self.own_names(column)]
        for part in parts:
            self.require(column, (part == "").to_numpy())
        return reduce(lambda left, right: left + "_" + right, parts)

    def text(self, column: str) -> Text:
        """Text, in which a missing value is ""."""
        text = cells.column_text(self._cells(column))
        codes = self._missing_codes(column)
        is_missing = text.str.lower().isin([*MISSING[1:], *codes])
        if codes:
            is_missing |= text.str.replace(r"[.,]0+$", "", regex=True).isin(codes)
        return text.mask(is_missing, "") if is_missing.any() else text

    def labels(self, column: str) -> tuple[Ints, list[str]]:
        """Each row's place in a list of labels, whose case and spacing are evened out."""
        codes, distinct = pd.factorize(self.text(column))
        return codes.astype(np.int64), [loose(label) for label in distinct.tolist()]

    def numbers(self, column: str) -> Floats:
        """Finite numbers, with NaN for a missing one."""
        own = self._cells(column)
        if own.dtype.kind in "iuf" and not self._missing_codes(column):
            numbers = own.to_numpy(float, na_value=np.nan)
            self.refuse(np.isinf(numbers), lambda k: f"{self.shown(column, k)} is not finite.")
            return numbers
        with self._naming_the_cell(column):
            return cells.parse_numbers(self.text(column), self.spec.decimal)

    def dates(self, column: str, zone: dt.tzinfo | None) -> tuple[Stamps, Bools]:
        """Local dates and hours, and which of them are whole days."""
        own = self._cells(column)
        if isinstance(own.dtype, np.dtype) and own.dtype.kind == "M":
            is_day = own == own.dt.normalize()
            return own.dt.as_unit("us"), (is_day & (is_day | own.isna()).all()).to_numpy()
        codes, distinct = pd.factorize(self.text(column))
        with self._naming_the_cell(column, codes):
            stamps, is_whole = cells.parse_dates(pd.Series(distinct), self.spec.date_format, zone)
        return stamps.iloc[codes], is_whole[codes]

    def answers(self, column: str) -> Ints:
        """1 for yes, 0 for no, or NOT_ASKED."""
        codes, labels = self.labels(column)
        meaning = self._meanings()
        answers = np.array([meaning.get(label, 2) for label in labels], dtype=np.int64)[codes]
        self.refuse(
            answers == 2,
            lambda k: (
                f"{self.shown(column, k)} is neither yes nor no. Use 1 and 0, yes and no, "
                "or + and -; or list your own codes under `yes`, `no` and `missing`."
            ),
        )
        return answers

    def is_marked(self, column: str) -> Bools:
        """Which cells hold anything but a missing value or a no."""
        codes, labels = self.labels(column)
        meaning = self._meanings()
        return np.array([meaning.get(label, 1) == 1 for label in labels], dtype=bool)[codes]

    def _meanings(self) -> dict[str, int]:
        """The answer that each label stands for. The file's own codes overrule the usual ones."""
        no, yes = ({loose(cell_text(c)) for c in side} for side in (self.spec.no, self.spec.yes))
        if both := no & yes:
            raise InputError(f"{self.name}: {listed(both)} is under both `yes` and `no`. Pick one.")
        usual = {"": NOT_ASKED} | dict.fromkeys(YES, 1) | dict.fromkeys(NO, 0)
        return usual | dict.fromkeys(no, 0) | dict.fromkeys(yes, 1)

    def _missing_codes(self, column: str) -> list[str]:
        codes = self.spec.missing
        if isinstance(codes, dict):
            keys = {column_key(name) for name in (column, *self.own_names(column))}
            codes = [
                code for key, some in codes.items() if column_key(key) in keys for code in some
            ]
        return [cell_text(code).lower() for code in codes]

    def _cells(self, column: str) -> "pd.Series[Any]":
        if column in self.spec.constants:
            constant = cell_text(self.spec.constants[column])
            return pd.Series(constant, index=self.frame.index, dtype="str")
        first, *rest = self.own_names(column)
        if rest:
            raise InputError(f"{self.name}: only an id can be made of several columns: `{column}`.")
        return self._own_cells(first)

    def _own_cells(self, name: str) -> "pd.Series[Any]":
        places = self._places.get(column_key(name), [])
        if len(places) > 1:
            raise InputError(f"{self.name}: two columns are called {quoted(name)}. Rename one.")
        if not places:
            known = [cell_text(label) for label in self.frame.columns]
            raise InputError(
                f"{self.name}: there is no column {quoted(name)}.{suggestion(name, known)} The "
                f"columns are {listed(known, 30) or 'none'}. Add it, or map it with `columns`."
            )
        return self.frame.iloc[:, places[0]]

    @contextmanager
    def _naming_the_cell(self, column: str, codes: Ints | None = None) -> Iterator[None]:
        try:
            yield
        except CellError as bad:
            position = bad.position if codes is None else int(np.argmax(codes == bad.position))
            raise self.error(position, f"{self.shown(column, position)} {bad.problem}.") from None
