"""Text as people type it, turned into names, numbers and dates, a whole column at a time."""

import datetime as dt
import re
import unicodedata
import warnings
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from epident.kernels.arrays import Bools, Floats

Text: TypeAlias = "pd.Series[str]"
Stamps: TypeAlias = "pd.Series[pd.Timestamp]"

# Text that a spreadsheet would run, or that looks like such text already guarded by an apostrophe.
FORMULA = r"'*[=+\-@\t\r]"
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,4})?"

_HOUR = r"(?:[T ,]+[0-9]{1,2}:[0-9]{2}.*)?"
_YEAR_FIRST = rf"(?:[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|[0-9]{{8}}){_HOUR}"
_YEAR_LAST = r"^([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.] ?([0-9]{4})"
_ZONE = r":[0-9]{2}(?:\.[0-9]+)? ?(?:Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)$"


class CellError(Exception):
    """A cell that cannot be read. The caller knows where it is."""

    def __init__(self, is_bad: "Bools | pd.Series[bool]", problem: str) -> None:
        self.position = int(np.argmax(np.asarray(is_bad)))
        self.problem = problem


def column_key(name: object) -> str:
    """What a column's name comes to, whatever its case and spacing."""
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "_", loose(cell_text(name)))


def loose(text: str) -> str:
    """What an id or a label comes to, whatever its case and however a number was saved."""
    folded = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    return re.sub(r"^(-?[0-9]+)[.,]0+$", r"\1", folded)


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or cell is pd.NaT or cell is pd.NA:
        return ""
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return str(cell)


def column_text(column: "pd.Series[Any]") -> Text:
    """Any column as stripped text, in which an empty cell is ""."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.fillna("").astype("str").str.strip()
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        return pd.Series([cell_text(cell) for cell in column], index=column.index, dtype="str")
    codes, distinct = pd.factorize(column)
    texts = pd.array([*map(cell_text, distinct.tolist()), ""], dtype="str")
    return pd.Series(texts.take(codes), index=column.index)


def unguarded(text: Text) -> Text:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    if not text.str.startswith("'").any():
        return text
    return text.mask(text.str.match(f"'{FORMULA}"), text.str.slice(1))


def parse_numbers(text: Text, decimal: str | None) -> Floats:
    """Finite numbers, with NaN for an empty cell."""
    is_number = text.str.fullmatch(NUMBER)
    if decimal == "," or not (is_number | (text == "")).all():
        text = _with_decimal_points(text.str.replace("\u2212", "-"), decimal)
        is_number = text.str.fullmatch(NUMBER)
    parsed = text.where(is_number).astype("float64[pyarrow]")
    numbers = np.asarray(parsed.to_numpy(float, na_value=np.nan), dtype=np.float64)
    is_bad = ~np.isfinite(numbers) & (text != "").to_numpy()
    if is_bad.any():
        raise CellError(is_bad, "is not a number. Correct it, or list it under `missing`")
    return numbers


def _with_decimal_points(text: Text, decimal: str | None) -> Text:
    decimal = decimal or _decimal_mark(text)
    thousands = "[" + ("," if decimal == "." else ".") + " '\u00a0\u202f]"
    is_grouped = text.str.fullmatch(
        rf"[+-]?[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+(?:[{decimal}][0-9]*)?"
    )
    text = text.mask(is_grouped, text.str.replace(thousands, "", regex=True))
    if decimal == ".":
        return text
    if (has_point := text.str.fullmatch(r"[0-9+-]*\.[0-9]+")).any():
        raise CellError(has_point, "has a decimal point among decimal commas. Use one or the other")
    return text.str.replace(",", ".")


def _decimal_mark(text: Text) -> str:
    if text.str.fullmatch(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3}){2,}").any():
        return ","
    has_comma = text.str.fullmatch(r"[+-]?[0-9. ]*,[0-9,.eE+-]+")
    if not has_comma.any() or text.str.contains(r",[0-9]{3}[.,]").any():
        return "."
    if text[has_comma].str.fullmatch(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}").all():
        raise CellError(
            has_comma,
            "may have a decimal comma or a thousands separator. Say which mark is the decimal "
            'one, as in `decimal = ","`',
        )
    return ","


def parse_dates(text: Text, form: str | None, zone: dt.tzinfo | None) -> tuple[Stamps, Bools]:
    """Local dates and hours (NaT for an empty cell), and which of them are whole days."""
    has_zone = text.str.contains(_ZONE)
    if has_zone.any() and zone is None:
        raise CellError(
            has_zone,
            "has a time zone, but the study has none. Give `start` one, as in "
            "`start = 2024-03-01T00:00:00+01:00`, or save local times",
        )
    stamps = _to_stamps(text, form) if form else _guess_dates(text)
    if (is_bad := stamps.isna() & (text != "")).any():
        raise CellError(
            is_bad,
            "is not a date that can be read safely. Write it as 2024-03-01 or give the "
            'spelling, as in `date_format = "%d/%m/%y"`; for a count of seconds or days, '
            "give `unit` and `origin`",
        )
    if zone is not None:
        stamps = stamps.mask(has_zone, stamps + (zone.utcoffset(None) or dt.timedelta()))
    is_midnight = (stamps == stamps.dt.normalize()) | stamps.isna()
    # Programs that have no type for a bare date save every one with " 00:00:00".
    if is_midnight.all() and not text.str.contains(r"[0-9]T[0-9]").any():
        return stamps, stamps.notna().to_numpy()
    return stamps, (is_midnight & stamps.notna() & ~text.str.contains(":")).to_numpy()


def _to_stamps(text: Text, form: str) -> Stamps:
    try:
        with warnings.catch_warnings(action="ignore"):
            stamps = pd.to_datetime(text, format=form, errors="coerce", utc=True)
    except (ValueError, OverflowError, re.error) as error:
        raise CellError(text != "", f"cannot be read as a date ({error}). Correct it") from None
    return stamps.dt.tz_localize(None).dt.as_unit("us")


def _year_first(text: Text) -> Stamps:
    text = text.where(text.str.fullmatch(_YEAR_FIRST), "")
    stamps = _to_stamps(text, "ISO8601")
    rest = stamps.isna() & text.str.match(r"[0-9]{4}[-/.](?:0?[1-9]|1[0-2])[-/.]")
    return stamps.mask(rest, _to_stamps(text.where(rest, ""), "mixed")) if rest.any() else stamps


def _guess_dates(text: Text) -> Stamps:
    if (is_year_last := text.str.match(_YEAR_LAST)).any():
        day_first = _year_first(text.str.replace(_YEAR_LAST, r"\3-\2-\1", regex=True))
        month_first = _year_first(text.str.replace(_YEAR_LAST, r"\3-\1-\2", regex=True))
        differs = is_year_last & day_first.notna() & (day_first != month_first)
        if day_first.count() == month_first.count() and differs.any():
            raise CellError(
                differs,
                "may have the day or the month first. Say which, as in "
                '`date_format = "%d/%m/%Y"` or `"%m/%d/%Y"`',
            )
        stamps = day_first if day_first.count() >= month_first.count() else month_first
    else:
        stamps = _year_first(text)
    # A month in words needs its day and its whole year, or the parser would make them up.
    before_hour = text.str.replace(r"[0-9]{1,2}:.*", "", regex=True) if stamps.hasnans else text[:0]
    is_worded = (
        before_hour.str.contains(r"[A-Za-z]{3}")
        & before_hour.str.contains(r"\b[0-9]{4}\b")
        & before_hour.str.contains(r"\b[0-9]{1,2}(?:st|nd|rd|th)?\b")
    )
    if is_worded.any():
        stamps = stamps.mask(is_worded, _to_stamps(text.where(is_worded, ""), "mixed"))
    return stamps
