"""What can be drawn. A mark with a `label` appears in its figure's legend."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from epident.kernels.arrays import Floats
from epident.report.charts.axes import Axis, Ruler

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", RED)
GREY, INK = "#8793a0", "#1d2630"


def tint(colour: str, strength: float) -> str:
    """From white at 0 to the colour itself at 1."""
    channels = (int(colour[k : k + 2], 16) for k in (1, 3, 5))
    return "#" + "".join(f"{round(255 + strength * (c - 255)):02x}" for c in channels)


@dataclass(frozen=True)
class Mark(ABC):
    _: KW_ONLY
    colour: str = BLUE
    label: str = ""

    @abstractmethod
    def extent(self) -> tuple[Floats, Floats]:
        """The x and y values that the axes must hold."""

    @abstractmethod
    def svg(self, x: Ruler, y: Ruler) -> str: ...

    def key(self) -> str:
        """Its sample in a legend, 20 by 12 pixels."""
        return f'<rect width="20" height="12" fill="{self.colour}"/>'


@dataclass(frozen=True)
class Chart:
    """Marks are drawn in order. `height` is that of the plotted area, in pixels."""

    marks: Sequence[Mark]
    x: Axis = field(default_factory=Axis)
    y: Axis = field(default_factory=Axis)
    title: str = ""
    height: int = 220


@dataclass(frozen=True)
class Line(Mark):
    """It breaks at missing values."""

    x: ArrayLike
    y: ArrayLike
    width: float = 2
    is_dashed: bool = False

    def extent(self) -> tuple[Floats, Floats]:
        return _join(self.x), _join(self.y)

    def svg(self, x: Ruler, y: Ruler) -> str:
        return _stretched(_outline(x.place(self.x), y.place(self.y)), self._stroke())

    def key(self) -> str:
        return f'<path d="M0 6H20" {self._stroke()}/>'

    def _stroke(self) -> str:
        return _stroke(self.colour, self.width, self.is_dashed)


@dataclass(frozen=True)
class Band(Mark):
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    opacity: float = 0.22

    def extent(self) -> tuple[Floats, Floats]:
        return _join(self.x), _join(self.low, self.high)

    def svg(self, x: Ruler, y: Ruler) -> str:
        along, low, high = np.broadcast_arrays(
            x.place(self.x), *map(y.place, (self.low, self.high))
        )
        known = ~np.isnan(along + low + high)
        outline = _outline(
            _join(along[known], along[known][::-1]), _join(low[known], high[known][::-1])
        )
        return _stretched(outline, f'fill="{self.colour}" opacity="{self.opacity}"')

    def key(self) -> str:
        return f'<rect width="20" height="12" fill="{self.colour}" opacity="{self.opacity}"/>'


@dataclass(frozen=True)
class Bars(Mark):
    """Rectangles, so that bars may stand, lie or stack. Any side may be one number for all."""

    left: ArrayLike
    right: ArrayLike
    bottom: ArrayLike
    top: ArrayLike

    def extent(self) -> tuple[Floats, Floats]:
        return _join(self.left, self.right), _join(self.bottom, self.top)

    def svg(self, x: Ruler, y: Ruler) -> str:
        sides = _rows(
            x.place(self.left), x.place(self.right), *map(y.place, (self.bottom, self.top))
        )
        outline = "".join(f"M{a:.2f} {c:.1f}H{b:.2f}V{d:.1f}H{a:.2f}Z" for a, b, c, d in sides)
        return _stretched(outline, f'fill="{self.colour}"')


@dataclass(frozen=True)
class Points(Mark):
    x: ArrayLike
    y: ArrayLike
    radius: float = 3.5
    opacity: float = 1

    def extent(self) -> tuple[Floats, Floats]:
        return _join(self.x), _join(self.y)

    def svg(self, x: Ruler, y: Ruler) -> str:
        circles = "".join(
            f'<circle cx="{a:.2f}%" cy="{b:.1f}%" r="{self.radius}"/>'
            for a, b in _rows(x.place(self.x), y.place(self.y))
            if 0 <= round(a, 6) <= 100 and 0 <= round(b, 6) <= 100
        )
        return f'<g fill="{self.colour}" fill-opacity="{self.opacity}">{circles}</g>'

    def key(self) -> str:
        return f'<circle cx="10" cy="6" r="4" fill="{self.colour}"/>'


@dataclass(frozen=True)
class Spans(Mark):
    """Straight strokes from (x0, y0) to (x1, y1): intervals, across or upright."""

    x0: ArrayLike
    x1: ArrayLike
    y0: ArrayLike
    y1: ArrayLike
    width: float = 2

    def extent(self) -> tuple[Floats, Floats]:
        return _join(self.x0, self.x1), _join(self.y0, self.y1)

    def svg(self, x: Ruler, y: Ruler) -> str:
        ends = _rows(x.place(self.x0), y.place(self.y0), x.place(self.x1), y.place(self.y1))
        outline = "".join(f"M{a:.2f} {b:.2f}L{c:.2f} {d:.2f}" for a, b, c, d in ends)
        return _stretched(outline, _stroke(self.colour, self.width))

    def key(self) -> str:
        return f'<path d="M0 6H20" {_stroke(self.colour, self.width)}/>'


@dataclass(frozen=True)
class Rule(Mark):
    """A dashed line right across the chart, at one x or one y."""

    x: float = np.nan
    y: float = np.nan

    def extent(self) -> tuple[Floats, Floats]:
        return _join(self.x), _join(self.y)

    def svg(self, x: Ruler, y: Ruler) -> str:
        outline = f"M0 {y.place(self.y):.2f}H100"
        if not np.isnan(self.x):
            outline = f"M{x.place(self.x):.2f} 0V100"
        return _stretched(outline, _stroke(self.colour, 1.5, is_dashed=True))

    def key(self) -> str:
        return f'<path d="M0 6H20" {_stroke(self.colour, 1.5, is_dashed=True)}/>'


@dataclass(frozen=True)
class Cells(Mark):
    """A heat map, for two axes of categories: a colour, and any text, by [row][column]."""

    colours: Sequence[Sequence[str]]
    texts: Sequence[Sequence[str]] = ()

    def extent(self) -> tuple[Floats, Floats]:
        rows, columns = np.shape(self.colours)
        return np.array([-0.5, columns - 0.5]), np.array([-0.5, rows - 0.5])

    def svg(self, x: Ruler, y: Ruler) -> str:
        colours, parts = np.array(self.colours), []
        for colour in np.unique(colours):
            row, column = np.nonzero(colours == colour)
            parts.append(
                Bars(column - 0.49, column + 0.49, row - 0.47, row + 0.47, colour=colour).svg(x, y)
            )
        for (j, k), text in np.ndenumerate(np.array(self.texts, dtype=str, ndmin=2)):
            ink = "#fff" if _is_dark(self.colours[j][k]) else INK
            parts.append(
                f'<text x="{x.place(k):.2f}%" y="{y.place(j):.2f}%" dy=".35em" '
                f'text-anchor="middle" style="fill:{ink}">{escape(text)}</text>'
            )
        return "".join(parts)


def _is_dark(colour: str) -> bool:
    red, green, blue = (int(colour[k : k + 2], 16) for k in (1, 3, 5))
    return 0.3 * red + 0.59 * green + 0.11 * blue < 130


def _join(*parts: ArrayLike) -> Floats:
    return np.concatenate([np.asarray(part, dtype=float).ravel() for part in parts])


def _rows(*columns: Floats) -> Iterator[list[float]]:
    """The rows in which nothing is missing."""
    table = np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, columns)))
    yield from table[~np.isnan(table).any(axis=1)].tolist()


def _outline(x: Floats, y: Floats) -> str:
    known = ~np.isnan(x + y)
    starts = known & ~np.concatenate([[False], known[:-1]])
    points = zip(x[known].tolist(), y[known].tolist(), starts[known].tolist(), strict=True)
    return "".join(f"{'M' if start else ' '}{a:.2f} {b:.1f}" for a, b, start in points)


def _stroke(colour: str, width: float, is_dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="5 3"' if is_dashed else ""
    return f'fill="none" stroke="{colour}" stroke-width="{width}"{dashes}'


def _stretched(outline: str, style: str) -> str:
    """A path in percentages of the plotted area, to which it is also clipped."""
    return (
        f'<svg viewBox="0 0 100 100" preserveAspectRatio="none"><path d="{outline}" {style}/></svg>'
    )
