"""What a comparison of designs takes for granted."""

from collections.abc import Iterator

from epident.identifiability.scaling import tied_to_people
from epident.model.routes import LogRoute
from epident.planning.design.comparison import Comparison
from epident.planning.settings import PEOPLE
from epident.report.page import Section
from epident.report.words import in_prose, percent


def assumptions_section(comparison: Comparison) -> Section:
    one, points = comparison.choices.spotlight, []
    if comparison.drawn:
        points.append(
            f"The truth is drawn from the prior for {in_prose(comparison.drawn)}, and each "
            f"standard error is a geometric mean over the draws. This design meets all its targets "
            f"at {percent(one.assurance)} of {len(one.estimates)} draws. The study files written "
            "here hold the priors' medians."
        )
    else:
        points.append("All of this takes the values in the study file as the truth.")
    if not (comparison.grid.spec.targets or comparison.grid.spec.power):
        points.append(f"[design] states no targets, so {in_prose(list(one.precisions))} stand in.")
    if not comparison.grid.spec.cost:
        points.append("[design] states no costs, so each person and each answer counts as 1.")
    if PEOPLE in comparison.grid.vary or comparison.sizing:
        points.append(
            "As the cohort's size changes, contacts a person are held fixed: eta, density, 1 - c "
            "and a whole-cohort beta scale by 1 / (N - 1)."
        )
    if tied := tied_to_people(one.design.study):
        points.append(f"The data of {in_prose(tied)} name their people, so no other size is tried.")
    return Section("What this assumes", [[*points, *_on_logs(comparison)]])


def _on_logs(comparison: Comparison) -> Iterator[str]:
    """A log does not follow every setting, as a planned survey does."""
    study = comparison.choices.spotlight.design.study
    plans = [design.study for design in comparison.grid.designs]
    for log in (route for route in study.routes if isinstance(route, LogRoute)):
        if any(plan.enrolled < 1 or plan.dropout > 0 for plan in plans):
            yield f"The log {log.name} also covers people who are not enrolled, or drop out."
        if log.contacts is not None and log.contacts.end.max(initial=0) < study.duration:
            yield f"There are no contacts by {log.name} after the last in its file."
