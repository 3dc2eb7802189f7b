"""Do the yes/no answers rise, persist and return as the model says they should?"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from epident.inference.checks.comparing import (
    FEWEST_ITEMS,
    Check,
    Feature,
    compare,
    is_like,
    strays,
)
from epident.inference.checks.replicates import GIVEN_PATHS, NEW_OUTBREAKS, Replicates
from epident.kernels.arrays import Bools, Floats
from epident.model.evidence import Answers, Reports
from epident.model.history import History
from epident.simulation import observe

_LONG_GAP = 4  # answers of no in a row
_MOST_STRETCHES = 30

_TOTALS = Feature(
    "totals over time",
    "how far the number of yeses strays from the fitted curve, in standard deviations",
    "the number of yeses strays from the fitted curve by more than chance allows",
    None,
    "Look for a change in how people were asked or tested, or another illness. If the rate of "
    "infection changed, add that under `changes`.",
)
_ADVICE = (
    "If people can be infected again, try another `course` (SIS or SEIRS). Otherwise free "
    "`infectious_shape`, or allow for cases who answer differently (`asymptomatic`)."
)
_PERSISTENCE = Feature(
    "persistence",
    "share of yeses that the person's next answer repeats",
    "a yes is followed by another more often than the model allows",
    "a yes is followed by another less often than the model allows",
    _ADVICE,
    is_share=True,
)
_RETURNS = Feature(
    "returns",
    f"share of yeses that follow an earlier yes and then {_LONG_GAP} or more noes",
    "people return to yes after a long run of noes more often than the model allows",
    "people return to yes after a long run of noes less often than the model allows",
    _ADVICE,
    is_share=True,
)
# False positives can explain single returns, but seldom come twice running.
_LASTING_RETURNS = Feature(
    "lasting returns",
    "share of yeses that are such a return, and that the next answer repeats",
    "people have second runs of yeses more often than the model allows",
    "people have second runs of yeses less often than the model allows",
    _ADVICE,
    is_share=True,
)
_PATTERNS = (_PERSISTENCE, _RETURNS, _LASTING_RETURNS)


@dataclass(frozen=True, eq=False)
class Totals:
    """The share of a channel's answers that are yes, through time."""

    channel: str
    times: Floats
    observed: Floats
    replicated: Floats  # (replicate, time), given the fitted paths


def check_reports(replicates: Replicates, channel: Reports) -> tuple[list[Check], list[Totals]]:
    answers = channel.answers
    if answers is None or min(answers.value.sum(), (~answers.value).sum()) < FEWEST_ITEMS:
        return [], []
    given_paths = _answer_again(replicates, channel, replicates.fitted())
    totals, step = _totals(channel.name, answers, given_paths)
    distances = strays(totals.observed[None], totals.replicated, step)
    checks = compare(channel.name, _TOTALS, GIVEN_PATHS, distances)
    observed, yeses = _patterns(answers, answers.value), int(answers.value.sum())
    afresh = _answer_again(replicates, channel, replicates.new_outbreaks)
    for reference, drawn in {GIVEN_PATHS: given_paths, NEW_OUTBREAKS: afresh}.items():
        alike = [one for one in drawn if is_like(int(one.sum()), yeses)]
        replicated = np.reshape([_patterns(answers, one) for one in alike], (-1, len(_PATTERNS)))
        for k, feature in enumerate(_PATTERNS):
            readings = observed[k], replicated[:, k]
            checks += compare(channel.name, feature, reference, readings, 1 / yeses)
    return checks, [totals]


def _answer_again(
    replicates: Replicates, channel: Reports, histories: Iterable[History]
) -> list[Bools]:
    alone = replace(replicates.study, routes=(), evidence=(channel,))
    drawn = []
    for history, values in zip(histories, replicates.snapshots.values, strict=True):
        [again] = observe(alone, history, values, replicates.rng, repeat_questions=True).evidence
        assert isinstance(again, Reports)
        assert again.answers is not None
        drawn.append(again.answers.value)
    return drawn


def _totals(name: str, answers: Answers, drawn: list[Bools]) -> tuple[Totals, Floats]:
    """Also what one more yes would add to each share."""
    times, position = np.unique(answers.time, return_inverse=True)
    stretch = position * min(len(times), _MOST_STRETCHES) // len(times)
    asked = np.bincount(stretch)
    shares = np.array([np.bincount(stretch, one) for one in (answers.value, *drawn)]) / asked
    middles = np.bincount(stretch, answers.time) / asked
    return Totals(name, middles, shares[0], shares[1:]), 1 / asked


def _patterns(answers: Answers, value: Bools) -> list[float]:
    """The share of yeses in each of the patterns, where the schedule has room for it."""
    person, yes = answers.person, np.flatnonzero(value)
    noes_between = np.where(person[yes[1:]] == person[yes[:-1]], np.diff(yes) - 1, -1)
    persists, returns = noes_between == 0, noes_between >= _LONG_GAP
    by_reach = {1: persists, _LONG_GAP + 1: returns, _LONG_GAP + 2: returns[:-1] & persists[1:]}
    return [
        np.count_nonzero(found) / len(yes) if (person[reach:] == person[:-reach]).any() else np.nan
        for reach, found in by_reach.items()
    ]
