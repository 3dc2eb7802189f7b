"""Changing a plan's size or its networks' density, with all else that should follow."""

from epident.files import vary_study
from epident.files.messages import quoted
from epident.files.people import is_head_count
from epident.model.errors import InputError
from epident.model.evidence import Reports
from epident.model.routes import GroupRoute, LogRoute, Route, SurveyRoute
from epident.model.study import Study


def with_people(study: Study, people: int) -> Study:
    """The plan for another head count, with each person's contacts held fixed.

    Eta, `density`, 1 - c and a whole-cohort beta all scale by 1 / (people - 1). Links within
    groups of a set `size` stay as they are.
    """
    if not is_head_count(study.settings["study"]["people"]):
        raise InputError(
            "study.people can be varied only if it is a head count, and here it is a table of "
            "people. Write, say, `people = 100`."
        )
    if tied := tied_to_people(study):
        raise InputError(
            f"study.people cannot be varied, because the data of {quoted(tied[0])} name the people "
            "there are now. Plan it instead: give a log `rates` and no `file`, or give a survey "
            "or reports `every` and no `file`."
        )
    if isinstance(people, bool) or not isinstance(people, int) or min(people, study.size) < 2:
        raise InputError(
            f"study.people: expected whole numbers of at least 2, but found a change from "
            f"{study.size} to {people!r}."
        )
    factor = (study.size - 1) / (people - 1)
    named = study.parameters.named(study.parameters.stated_values())
    changes = _scaled_links(study, factor)
    for route in study.routes:
        changes |= _within_kept(study, route, named, factor)
        if isinstance(route, SurveyRoute) and (c := route.parameter("c")) in named:
            changes[c] = 1 - factor * (1 - named[c])
        elif _is_whole_cohort(study, route):
            changes[route.parameter("beta")] = factor * named[route.parameter("beta")]
    return _varied(study, {"study.people": people} | changes, f"{people} people")


def can_be_resized(study: Study) -> bool:
    return is_head_count(study.settings["study"]["people"]) and not tied_to_people(study)


def tied_to_people(study: Study) -> list[str]:
    """The routes and evidence for which a simulation reuses the given contacts or questions."""
    logs = [r.name for r in study.routes if isinstance(r, LogRoute) and r.contacts is not None]
    return logs + unscheduled(study)


def unscheduled(study: Study) -> list[str]:
    """The surveys and reports whose people are asked just when their data say that they were."""
    parts = (p for p in (*study.routes, *study.evidence) if isinstance(p, SurveyRoute | Reports))
    return [part.name for part in parts if part.answers and not part.schedule]


def with_denser_links(study: Study, factor: float) -> Study:
    """The plan with links formed at this many times the rate, on every route with link rates."""
    changes = _scaled_links(study, factor)
    if not changes:
        raise InputError("This study has no route with link `rates`, so its density is fixed.")
    return _varied(study, changes, f"{factor:g} times the links")


def _scaled_links(study: Study, factor: float) -> dict[str, float]:
    linked = [r for r in study.routes if isinstance(r, SurveyRoute | LogRoute) and r.links]
    named = study.parameters.named(study.parameters.stated_values())
    changes = {c.ratio for route in linked for c in route.changes}
    starts = tuple(route.parameter(key) for route in linked for key in ("eta", "density"))
    return {n: factor * v for n, v in named.items() if n.startswith(starts) and n not in changes}


def _within_kept(
    study: Study, route: Route, named: dict[str, float], factor: float
) -> dict[str, float]:
    """Groups of a set size do not grow with the cohort, so the links inside them must not thin."""
    tables = study.settings["routes"]
    if not tables.get(tables[route.name].get("groups"), {}).get("size"):
        return {}
    density, within = named.get(route.parameter("density"), 0.0), route.parameter("within")
    return {within: named[within] * (1 - factor * density) / (factor * (1 - density))}


def _is_whole_cohort(study: Study, route: Route) -> bool:
    table = study.settings["routes"][route.name]
    return isinstance(route, GroupRoute) and not (table.get("size") or table.get("column"))


def _varied(study: Study, changes: dict[str, float], what: str) -> Study:
    try:
        return vary_study(study, changes)
    except InputError as error:
        raise InputError(f"The plan cannot be scaled to {what}. {error}") from None
