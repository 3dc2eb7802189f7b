"""A file's bytes, in any of the usual formats, turned into named columns."""

import csv
import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import python_calamine

from epident.files import limits
from epident.files.cells import cell_text, column_key, column_text, unguarded
from epident.files.messages import listed, quoted
from epident.files.spec import SourceSpec
from epident.model.errors import InputError

_SPACES = r"\s+"
_LINES_SEARCHED = 50  # for the header
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zlib.error,
    zipfile.BadZipFile,
    pa.ArrowException,
    python_calamine.CalamineError,
)


def read_bytes(path: Path, limit: int, advice: str) -> bytes:
    try:
        limits.check_size(path.stat().st_size, limit, str(path), "bytes")
        if not path.is_file():
            raise InputError(f"{path}: expected a file, but this is not one. {advice}")
        return path.read_bytes()
    except InputError:
        raise
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({reason}). {advice}") from None


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    choices = [encoding] if encoding else _ENCODINGS
    match = charset_normalizer.from_bytes(content, cp_isolation=choices, threshold=10).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{name}: this is not text in a known encoding. Save it as UTF-8, or name its "
            'encoding, as in `encoding = "cp1251"`.'
        )
    return text.lstrip("\ufeff")


def read_frame(content: bytes, name: str, spec: SourceSpec, wanted: Sequence[str]) -> pd.DataFrame:
    """The table in a file, indexed by row number. Its header is the row that has `wanted`."""
    try:
        content, inner_name = _unpack(content, name, spec)
        if content.startswith(b"PAR1"):
            return _read_parquet(content, name)
        if inner_name.lower().endswith(_WORKBOOKS):
            return _read_workbook(content, name, spec, wanted)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{name}: the file is damaged ({error}). Save it again.") from None
    limits.check_size(content.count(b"\n"), limits.ROWS, name, "rows")  # before it is copied
    return _read_text(decode(content, name, spec.encoding), name, spec, wanted)


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame's rows counted from 1, with any named index as columns."""
    names = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(names) if names else frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _unpack(content: bytes, name: str, spec: SourceSpec) -> tuple[bytes, str]:
    if content.startswith(b"\x1f\x8b"):
        with gzip.open(io.BytesIO(content)) as packed:
            return _read_bounded(packed, name), name.removesuffix(".gz")
    if not content.startswith(b"PK\x03\x04"):
        return content, name
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(item.file_size for item in archive.infolist())
        limits.check_size(size, limits.FILE_BYTES, name, "bytes when unpacked")
        members = [m for m in archive.namelist() if not re.search(r"/$|^__MACOSX|(^|/)\.", m)]
        if name.lower().endswith(_WORKBOOKS):
            return content, name
        chosen = [member for member in members if spec.member in (None, member)]
        if len(chosen) != 1:
            raise InputError(
                f"{name}: the archive holds {listed(members) or 'nothing'}. Name one file in it "
                "with `member`."
            )
        return archive.read(chosen[0]), chosen[0]


def _read_bounded(packed: gzip.GzipFile, name: str) -> bytes:
    size = 0
    while chunk := packed.read(1 << 24):
        size += len(chunk)
        limits.check_size(size, limits.FILE_BYTES, name, "bytes when unpacked")
    packed.seek(0)
    return packed.read()


def _read_parquet(content: bytes, name: str) -> pd.DataFrame:
    file = pq.ParquetFile(io.BytesIO(content))
    limits.check_table(file.metadata.num_rows, file.metadata.num_columns, name)
    return numbered(file.read().replace_schema_metadata().to_pandas())


def _read_workbook(
    content: bytes, name: str, spec: SourceSpec, wanted: Sequence[str]
) -> pd.DataFrame:
    book = python_calamine.load_workbook(io.BytesIO(content))
    sheets = {
        title: _sheet_rows(book.get_sheet_by_name(title, load_merged_cells=False), name)
        for title in book.sheet_names
        if spec.sheet is None or column_key(title) == column_key(spec.sheet)
    }
    if len(sheets) > 1:
        sheets = {
            title: rows for title, rows in sheets.items() if _header_at(rows, spec, wanted) >= 0
        }
    if len(sheets) != 1:
        raise InputError(
            f"{name}: the workbook has the sheets {listed(book.sheet_names)}. Name the one that "
            "holds this table with `sheet`."
        )
    (rows,) = sheets.values()
    first = _header_at(rows, spec, wanted)
    if first < 0:
        raise _no_header(name, spec, wanted, [", ".join(row) for row in rows[:_LINES_SEARCHED]])
    return _name_columns(pd.DataFrame(rows[first:], dtype="str"), first, name, spec)


def _sheet_rows(sheet: python_calamine.CalamineSheet, name: str) -> list[list[str]]:
    limits.check_table(sheet.total_height, sheet.total_width, name)
    rows = sheet.to_python(skip_empty_area=False)
    return [[unicodedata.normalize("NFC", cell_text(cell)) for cell in row] for row in rows]


def _read_text(text: str, name: str, spec: SourceSpec, wanted: Sequence[str]) -> pd.DataFrame:
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    text = unicodedata.normalize("NFC", text)
    lines = [line.rstrip("\n") for line in islice(io.StringIO(text[:1_000_000]), _LINES_SEARCHED)]
    layout = _layout(lines, spec, wanted)
    if layout is None:
        raise _no_header(name, spec, wanted, lines)
    separator, first = layout
    width = max(len(_split(line, separator)) for line in lines[first:]) + 1
    limits.check_table(text.count("\n"), width, name)
    # Blank lines stand in for the title, so that the parser's line numbers are the file's.
    body = "\n" * first + text.split("\n", first)[-1]
    try:
        grid = pd.read_csv(
            io.BytesIO(body.encode(errors="replace")),
            sep=separator,
            names=range(width),
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        problem = str(error).rpartition("error: ")[2].strip()
        raise InputError(
            f"{name}: the rows do not line up ({problem}). Look there for a stray separator or "
            "an unclosed quotation mark."
        ) from None
    return _name_columns(grid.iloc[first:], first, name, spec)


def _split(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        line, separator = line.replace("\t", " ").strip(), " "
    cells = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(cells, [])]


def _layout(lines: list[str], spec: SourceSpec, wanted: Sequence[str]) -> tuple[str, int] | None:
    """The separator, and the line at which the table starts."""
    for separators in (",;\t|", [_SPACES]):
        found = []
        for separator in separators:
            rows = [_split(line, separator) for line in lines]
            if (first := _header_at(rows, spec, wanted)) >= 0:
                found.append((len(rows[first]), separator, first))
        if found:
            return max(found, key=lambda layout: layout[0])[1:]
    return None


def _header_at(rows: list[list[str]], spec: SourceSpec, wanted: Sequence[str]) -> int:
    """The header's row, or the first row of a table that has none; -1 if there is no such row."""
    rows = rows[:_LINES_SEARCHED]
    widths = [max((k + 1 for k, cell in enumerate(row) if cell), default=0) for row in rows]
    keys = {column_key(name) for name in wanted}
    for position, (row, width) in enumerate(zip(rows, widths, strict=True)):
        if spec.header:
            fits = 0 < width <= len(spec.header) <= len(row)
            if width and not fits:
                return -1  # with no header to find, a title cannot be told from a broken row
        elif keys:
            fits = keys <= {column_key(cell) for cell in row}
        else:
            fits = width > 0 and (width > 1 or max(widths) == 1)
        if fits:
            return position
    return -1


def _no_header(name: str, spec: SourceSpec, wanted: Sequence[str], lines: list[str]) -> InputError:
    filled = [line for line in lines if line.strip()]
    if not filled:
        return InputError(f"{name}: the file is empty. Expected the columns {listed(wanted)}.")
    if spec.header:
        return InputError(
            f"{name}: `header` names {len(spec.header)} columns, but the file starts with "
            f"{quoted(filled[0])}. Name every column, and remove anything above the first row."
        )
    closest = max(filled, key=lambda line: sum(column_key(w) in column_key(line) for w in wanted))
    words = {column_key(word) for word in re.split(r'[,;\t|"]', closest)}
    absent = [column for column in wanted if column_key(column) not in words] or list(wanted)
    return InputError(
        f"{name}: expected a header with the columns {listed(wanted)}, but found "
        f"{quoted(closest)}. Rename the columns, or replace the file's name in the study with "
        f'`{{ path = "...", columns = {{ {"".join(absent[:1])} = "your name" }} }}`. If there is '
        "no header, name the columns there with `header = [...]`."
    )


def _name_columns(grid: pd.DataFrame, first: int, name: str, spec: SourceSpec) -> pd.DataFrame:
    grid = grid.set_axis(pd.RangeIndex(first + 1, first + 1 + len(grid)))
    grid = pd.DataFrame({k: unguarded(column_text(grid[k])) for k in grid.columns})
    header = spec.header or grid.iloc[0].tolist()
    grid = grid if spec.header else grid.iloc[1:]
    named = [k for k, label in enumerate(header) if label]
    is_filled = grid != ""
    overflows = is_filled.iloc[:, max(named, default=-1) + 1 :].any(axis=1)
    if overflows.any():
        raise InputError(
            f"{name}, row {overflows.idxmax()}: there are more cells than the header has columns. "
            "Look for a stray separator, or a decimal comma that needs quotation marks."
        )
    has_cells = is_filled.any(axis=1)
    if spec.row_ids:
        _refuse_gaps(has_cells, name)
    return grid.iloc[:, named].set_axis([header[k] for k in named], axis=1)[has_cells]


def _refuse_gaps(has_cells: "pd.Series[bool]", name: str) -> None:
    is_gap = ~has_cells & has_cells.shift(-1, fill_value=False)
    if is_gap.any():
        raise InputError(
            f"{name}, row {is_gap.idxmax()}: it is blank, and with `row_ids` it may or may not be "
            "a person. Remove the row, or write NA in it."
        )
