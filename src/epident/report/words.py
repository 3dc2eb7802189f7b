"""Numbers and times as a reader wants them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from epident.kernels.arrays import Floats
from epident.model.study import Clock, Study

MEDIAN_AND_INTERVAL = (0.5, 0.025, 0.975)

_PLUS_MINUS = "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}"


def number(value: float, digits: int = 3) -> str:
    """To so many significant digits, with an exponent only where zeros would be hard to count."""
    if math.isnan(value):
        return ""
    if value == 0 or math.isinf(value):
        return f"{value:g}".replace("inf", "infinite")
    if not 1e-5 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}"
    size = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(digits - 1 - size, 0)}f}"


def plus_minus(value: float, error: float) -> str:
    """As in "0.31 ± 0.04": to the error's first digit or two, but at most four of the value's."""
    if not (math.isfinite(value + error) and error > 1e-4 * abs(value)):
        return number(value)
    places = -math.floor(math.log10(max(error / 3, 1e-3 * abs(value))))
    if not -9 < places < 8:
        return f"{number(value, 2)}{_PLUS_MINUS}{number(error, 1)}"
    shown, margin = round(value, places), max(round(error, places), 10.0**-places)
    return f"{shown:z,.{max(places, 0)}f}{_PLUS_MINUS}{margin:,.{max(places, 0)}f}"


def percent(share: float) -> str:
    """Whole percentages, which round to 0% or 100% only if they are."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def chance(share: float | np.floating) -> str:
    """A share of draws can never show that something is certain."""
    return percent(float(np.clip(share, 0.001, 0.999)))


def count(value: float) -> str:
    return f"{value:,.0f}"


def with_interval(draws: Floats, say: Callable[[float], str] = number, unit: str = "") -> str:
    """The median and the 95% interval, as in "2.51 days (1.90 to 3.42)"."""
    middle, low, high = map(say, np.quantile(draws, MEDIAN_AND_INTERVAL))
    return f"{middle} {unit}".strip() + ("" if low == high else f" ({low} to {high})")


def typical_cases(cases: Floats) -> str:
    """From the infections in each of many simulated studies."""
    low, middle, high = map(count, np.quantile(cases, [0.05, 0.5, 0.95]))
    return f"A typical study sees {middle} infections, and 9 in 10 see {low} to {high}."


def moment(clock: Clock, time: float, *, is_end: bool = False) -> str:
    """A date, or "time 12". An end at midnight is told as the day that it closes."""
    shown = clock.show(np.array([time - 1e-6 if is_end and clock.has_dates else time]))[0]
    return f"{shown.day} {shown:%B %Y}" if clock.has_dates else f"time {shown:.6g}"


def in_prose(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def source_words(study: Study) -> dict[str, str]:
    """How an infection came, by the name of its source."""
    routes = {route.name: f"by {route.name}" for route in study.routes}
    return routes | {"outside": "from outside the cohort"}
