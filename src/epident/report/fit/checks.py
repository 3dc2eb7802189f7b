"""The model checks, and how much the estimates lean on their priors."""

from collections.abc import Iterator, Sequence

import numpy as np

from epident.inference.checks import Check, ModelChecks, Sensitivity
from epident.inference.checks.priors import NOTABLE_SHIFT
from epident.inference.checks.reports import Totals
from epident.model.study import Study
from epident.report.charts import BLUE, INK, RED, Axis, Band, Chart, Line, Points
from epident.report.page import Block, Figure, Section, Table
from epident.report.words import in_prose, number

_MOST_SENSITIVITIES = 8


def checks_section(study: Study, checks: ModelChecks) -> Section:
    blocks: list[Block] = [_verdict(checks)]
    if checks.checks:
        blocks.append(_table(checks))
    if checks.totals:
        caption = "The band holds 95% of the answers drawn again, given the fitted paths."
        blocks.append(Figure([_chart(study, totals) for totals in checks.totals], caption, 2))
    if checks.obstacle:
        blocks.append(f"Some checks could not be made. {checks.obstacle}")
    return Section("Does the model fit?", blocks, list(_warnings(checks)))


def sensitivity_section(sensitivities: Sequence[Sensitivity]) -> Section:
    if not sensitivities:
        return Section("Do the priors matter?", [])
    notable = [one for one in sensitivities if abs(one.shift) >= NOTABLE_SHIFT]
    lead = "Giving the priors twice their weight would move"
    blocks: list[Block] = [f"{lead} no estimate by as much as {NOTABLE_SHIFT} standard deviations."]
    if notable:
        rows = [(s.quantity, f"{s.shift:+.2f}", s.prior) for s in notable[:_MOST_SENSITIVITIES]]
        header = ("Estimate", "Shift", "Mostly by the prior of")
        lead += " these estimates most. Each shift is in posterior standard deviations."
        blocks = [lead, Table(header, rows, align="lrl")]
    conflicts = [one for one in sensitivities if one.is_conflict]
    warning = (
        f"The prior of {in_prose(list(dict.fromkeys(one.prior for one in conflicts)))} pulls "
        f"against the data, and moves {in_prose([one.quantity for one in conflicts])} a long way. "
        "Check its scale and its unit of time, and fit again with a wider one."
    )
    return Section("Do the priors matter?", blocks, [warning] if conflicts else [])


def _verdict(checks: ModelChecks) -> str:
    if not checks.checks:
        return "There are too few cases and answers to check the model against."
    lead = "Features of the data were compared with those of data simulated from the fit."
    shown = _least_favourable(checks)
    if failed := sum(check.p_value < checks.level for check in shown):
        return f"{lead} The model fails {failed} of these {len(shown)} checks."
    return (
        f"{lead} The model fails none of these checks. That does not prove it right: "
        "with few or noisy data, a wrong model passes too."
    )


def _warnings(checks: ModelChecks) -> Iterator[str]:
    """Each subject is told by its worst check, and those that fail alike are told together."""
    worst: dict[str, Check] = {}
    for check in checks.failed:
        worst.setdefault(check.subject, check)
    alike: dict[tuple[str | None, str], list[Check]] = {}
    for check in worst.values():
        feature = check.feature
        trouble = feature.too_high if check.observed > check.expected else feature.too_low
        alike.setdefault((trouble, feature.advice), []).append(check)
    for (trouble, advice), (first, *others) in alike.items():
        subjects = in_prose([check.subject for check in (first, *others)])
        yield (
            f"The model does not fit ({subjects}): {trouble}. One check ({_name(first)}) found "
            f"{_say(first, first.observed)}, where {_range(first)} was expected. {advice}"
        )


def _least_favourable(checks: ModelChecks) -> list[Check]:
    """A feature that was checked in two ways is shown once."""
    shown: dict[str, Check] = {}
    for check in checks.checks:
        shown[_name(check)] = min(shown.get(_name(check), check), check, key=lambda c: c.p_value)
    return list(shown.values())


def _name(check: Check) -> str:
    return f"{check.subject}: {check.feature.name}"


def _say(check: Check, value: float) -> str:
    return f"{value:.1%}" if check.feature.is_share else number(value)


def _range(check: Check) -> str:
    return f"{_say(check, check.lower)} to {_say(check, check.upper)}"


def _table(checks: ModelChecks) -> Table:
    shown = _least_favourable(checks)
    rows = [(_name(c), _say(c, c.observed), _range(c), _result(c, checks.level)) for c in shown]
    caption = (
        "Expected is the middle 95% of the simulations, so some results fall outside it by chance. "
        f"A check fails at a p-value below {number(checks.level, 2)}, which allows for their "
        "number, and is doubtful below 0.01."
    )
    details = [check.feature.meaning for check in shown]
    return Table(("Check", "Found", "Expected", "Result"), rows, "lrrl", caption, details)


def _result(check: Check, level: float) -> str:
    return "FAILS" if check.p_value < level else "doubtful" if check.p_value < 0.01 else "passes"


def _chart(study: Study, totals: Totals) -> Chart:
    low, middle, high = np.quantile(totals.replicated, [0.025, 0.5, 0.975], axis=0)
    is_out = (totals.observed < low) | (totals.observed > high)
    marks = [
        Band(totals.times, low, high),
        Line(totals.times, middle, colour=BLUE, label="model"),
        Points(totals.times[~is_out], totals.observed[~is_out], 3, colour=INK, label="data"),
        Points(
            totals.times[is_out],
            totals.observed[is_out],
            3,
            colour=RED,
            label="data outside the band",
        ),
    ]
    x = Axis("" if study.clock.has_dates else "time", clock=study.clock, ticks=5)
    y = Axis(limits=(0, None), is_percent=True, ticks=5)
    return Chart(marks, x, y, f"Share answering yes: {totals.channel}", 150)
