"""Which pairs have their chains run, and what each of them answered."""

import numpy as np
from numpy.typing import NDArray

from epident.kernels.arrays import LANES, Bools, Floats, Ints
from epident.kernels.layout import Slate
from epident.model.errors import InputError
from epident.model.routes import SurveyAnswers, SurveyRoute
from epident.model.study import Study

MOST_SEAT_ROUNDS = 2_000_000_000  # seats x (rounds + 200), over all survey routes
_THIN_SHARE = 0.2  # of all pairs: if more were ever reported, thinning saves nothing


def survey_routes(study: Study) -> dict[int, SurveyRoute]:
    """By source."""
    return {k + 1: r for k, r in enumerate(study.routes) if isinstance(r, SurveyRoute)}


def reported_pairs(study: Study) -> Ints:
    """The pairs with any row in any survey, as a * size + b with a < b, in order."""
    answers = [route.answers for route in survey_routes(study).values() if route.answers]
    return np.unique(np.concatenate([np.empty(0, int), *(x.a * study.size + x.b for x in answers)]))


def can_thin(study: Study) -> bool:
    """Whether most pairs can be left to head counts: there is one survey, alike for all pairs."""
    routes = list(survey_routes(study).values())
    if len(routes) != 1 or routes[0].links.groups is not None:
        return False
    for parameter in study.parameters:
        is_certain = parameter.name == routes[0].parameter("density") and parameter.value == 1
        never_breaks = (
            parameter.name.startswith(routes[0].parameter("tau")) and parameter.value == 0
        )
        if parameter.fixed and (is_certain or never_breaks):
            return False
    return len(reported_pairs(study)) < _THIN_SHARE * study.size * (study.size - 1) / 2


def _is_present(study: Study, answers: SurveyAnswers) -> Bools:
    """(person, round)"""
    entry, exit_ = study.cohort.entry[:, None], study.cohort.exit[:, None]
    return np.asarray((entry <= answers.times) & (answers.times <= exit_))


def answer_count(study: Study, route: SurveyRoute) -> float:
    """How many yeses and noes all pairs gave together."""
    if route.answers is None:
        return 0.0
    if route.reporting == "listed":
        return float(len(route.answers.yes))
    took_part = route.answers.took_part.sum(axis=1, dtype=float)
    if route.reporting == "pairs":
        return float(took_part @ (took_part - 1) / 2)
    return float(took_part @ (_is_present(study, route.answers).sum(axis=0) - 1))


def _codes(
    study: Study, route: SurveyRoute, answers: SurveyAnswers, keys: Ints
) -> NDArray[np.uint8]:
    """(pair, round): 3 * yeses + noes, for pairs given in order as in `reported_pairs`."""
    person, partner = np.divmod(keys, study.size)
    took_part = np.ascontiguousarray(answers.took_part.T, dtype=np.uint8)
    if route.reporting == "pairs":
        codes = took_part[person] & took_part[partner]
    elif route.reporting == "diaries":
        present = _is_present(study, answers)
        codes = (took_part[person] + took_part[partner]) * (present[person] & present[partner])
    else:
        codes = np.zeros((len(keys), len(answers.times)), dtype=np.uint8)
    rows = np.searchsorted(keys, answers.a * study.size + answers.b), answers.round
    codes[rows] = (1 if route.reporting == "listed" else codes[rows]) + 2 * answers.yes
    return np.asarray(codes)


def refuse_if_too_large(study: Study, seats: float, rounds: int) -> None:
    if len(survey_routes(study)) * seats * (rounds + 200) > MOST_SEAT_ROUNDS:
        raise InputError(
            f"{study.size:,} people over {rounds:,} rounds make too large a survey route: "
            f"{seats / 2:,.0f} pairs would have to be followed, and twice that times (rounds + "
            f"200) may be at most {MOST_SEAT_ROUNDS:,}. Split the cohort, or give the "
            "contacts as a `log` route."
        )


def _slate(
    study: Study, rounds: Floats, keys: Ints, passed_over: Floats | None, rank: Ints
) -> Slate:
    size, routes = study.size, list(survey_routes(study).values())
    person, partner = np.divmod(keys, size)
    counts = np.bincount(person, minlength=size)
    first = np.concatenate([[0], np.cumsum(-(-counts // LANES) * LANES)])
    seat = np.empty_like(keys)
    seat[np.argsort(person * size + rank[partner], kind="stable")] = (
        np.arange(len(keys)) + (first[:-1] - np.cumsum(counts) + counts)[person]
    )
    seats = int(first[-1]) + LANES  # a spare block, so that no array is empty
    seated, mirror, chance = np.full(seats, size), np.arange(seats), np.zeros(seats)
    seated[seat], mirror[seat] = partner, seat[np.argsort(partner, kind="stable")]
    chance[seat] = 0.0 if passed_over is None else passed_over
    answers = np.zeros((len(routes), seats // LANES, len(rounds), LANES), dtype=np.uint8)
    once, pairs = seat[person < partner], keys[person < partner]
    for blocks, route in zip(answers, routes, strict=True):
        if route.answers is not None:
            codes = np.zeros((seats, len(route.answers.times)), dtype=np.uint8)
            codes[once] = codes[mirror[once]] = _codes(study, route, route.answers, pairs)
            taken = np.searchsorted(rounds, route.answers.times)
            blocks[:, taken] = codes.reshape(len(blocks), LANES, -1).swapaxes(1, 2)
    return Slate(
        is_thinned=passed_over is not None,
        column=np.arange(size),
        first=first,
        earlier=np.bincount(person[rank[partner] < rank[person]], minlength=size),
        partner=seated,
        mirror=mirror,
        passed_over=chance,
        answers=answers,
        asked=0.0 if passed_over is None else answer_count(study, routes[0]),
    )


def full_slate(study: Study, rounds: Floats) -> Slate:
    refuse_if_too_large(study, study.size**2, len(rounds))
    return _slate(study, rounds, np.arange(study.size**2), None, np.arange(study.size))


def in_order(slate: Slate, order: Ints) -> Slate:
    """A full slate, with everyone's partners seated in this order."""
    old = np.arange(len(slate.partner))  # by new seat
    old[slate.first[:-1, None] + np.arange(len(order))] = (
        slate.first[:-1, None] + slate.column[order]
    )
    answers = slate.answers[:, old // LANES, :, old % LANES]  # (seat, route, round)
    blocks = answers.reshape(len(old) // LANES, LANES, *answers.shape[1:]).transpose(2, 0, 3, 1)
    return slate._replace(
        column=np.argsort(order),
        earlier=np.argsort(order),
        partner=slate.partner[old],
        mirror=np.argsort(old)[slate.mirror[old]],
        answers=np.ascontiguousarray(blocks),
    )


def thinned_slate(
    study: Study, rounds: Floats, reported: Ints, candidates: Ints, share: float, rank: Ints
) -> Slate:
    """`share` is the chance with which a pair that was never linked became a candidate.

    Everyone's partners are seated in order of `rank`.
    """
    pairs = np.concatenate([reported, candidates])
    refuse_if_too_large(study, 2 * len(pairs), len(rounds))
    a, b = np.divmod(pairs, study.size)
    keys = np.concatenate([pairs, b * study.size + a])
    passed_over = np.tile(np.repeat([0.0, 1 - share], [len(reported), len(candidates)]), 2)
    order = np.argsort(keys)
    return _slate(study, rounds, keys[order], passed_over[order], rank)


def owners(slate: Slate) -> Ints:
    """Whose each seat is. The spare block's are the ghost's."""
    counts = np.diff(slate.first, append=len(slate.partner))
    return np.repeat(np.arange(len(slate.first)), counts)
