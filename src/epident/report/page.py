"""A report as plain values. All text is escaped when shown, so nothing here takes markup."""

import functools
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jinja2
from markupsafe import Markup, escape

from epident.report.charts import Chart
from epident.report.charts.svg import draw, legend

_WIDTH = 100  # of a terminal's lines
_PHONE_WIDTH, _LONGEST_UNBROKEN = 36, 22  # in a table's letters


@dataclass(frozen=True)
class Table:
    """Cells of text. `align` has "l" or "r" for each column; by default only the first is "l"."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str = "l"
    caption: str = ""
    details: Sequence[str] = ()  # small print under each row; not in a terminal

    @property
    def sides(self) -> str:
        return self.align.ljust(len(self.header), "r")

    @property
    def is_wide(self) -> bool:
        """Whether a phone cannot hold it, even with a line break at every space."""
        columns = zip(self.header, *self.rows, strict=True)
        words = (re.split("[ \N{ZERO WIDTH SPACE}]", " ".join(column)) for column in columns)
        widths = (min(max(map(len, own)), _LONGEST_UNBROKEN) + 1 for own in words)
        return sum(widths) > _PHONE_WIDTH


@dataclass(frozen=True)
class Figure:
    """Charts in a grid of at most `columns`, under one legend. A terminal leaves it out."""

    charts: Sequence[Chart]
    caption: str = ""
    columns: int = 1


Block = str | list[str] | Table | Figure  # a paragraph, bullet points, a table or a figure


@dataclass(frozen=True)
class Section:
    """Its `warnings` are shown at the very top of the page."""

    title: str
    blocks: Sequence[Block]
    warnings: Sequence[str] = ()
    is_gravest: bool = False  # its warnings come before all others


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section]
    footer: str = ""

    @property
    def warnings(self) -> list[str]:
        ordered = sorted(self.sections, key=lambda section: not section.is_gravest)
        return [warning for section in ordered for warning in section.warnings]

    def html(self) -> str:
        """A whole page, which needs no other file, no network and no scripts."""
        return _templates().get_template("page.html").render(page=self)

    def fragment(self) -> str:
        """The same for a notebook. Its styles touch nothing around it."""
        return _templates().get_template("body.html").render(page=self)

    def text(self) -> str:
        parts = [_wrap(f"WARNING: {warning}") for warning in self.warnings]
        parts.append(f"{self.title}\n{_wrap(self.subtitle)}".strip())
        for section in self.sections:
            if blocks := [text for block in section.blocks if (text := "\n".join(_lines(block)))]:
                parts.append(f"{section.title}\n" + "\n\n".join(blocks))
        return "\n\n".join([*parts, _wrap(self.footer)] if self.footer else parts)


def _prose(text: str) -> Markup:
    """Escaped, with keys in backticks shown as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("epident.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"draw": draw, "legend": legend, "prose": _prose}
    templates.tests["table"] = lambda block: isinstance(block, Table)
    templates.tests["figure"] = lambda block: isinstance(block, Figure)
    return templates


def _wrap(text: str, first: str = "") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=first,
        subsequent_indent=" " * len(first),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _lines(block: Block) -> Iterator[str]:
    if isinstance(block, str):
        yield _wrap(block, "  ")
    elif isinstance(block, list):
        yield from (_wrap(point, "  - ") for point in block)
    elif isinstance(block, Table):
        rows = [block.header, *block.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = zip(row, widths, block.sides, strict=True)
            padded = (cell.ljust(n) if side == "l" else cell.rjust(n) for cell, n, side in cells)
            yield f"  {'  '.join(padded)}".rstrip()
