"""Values from which a chain can set out: from the priors and the data, never the truth."""

import numpy as np
from numpy.typing import NDArray

from epident.inference.likelihood import Likelihood
from epident.kernels.arrays import E, Floats, I, S
from epident.model.lowering.slates import answer_count, survey_routes
from epident.model.lowering.slots import report_channels

_JITTER = 0.3  # on the log and logit scales
_SAMPLED_BLOCKS = 20_000


def _report_guesses(likelihood: Likelihood) -> dict[str, float]:
    """Chances of a yes that make illness worth explaining."""
    guesses = {}
    for channel in report_channels(likelihood.study):
        if channel.answers is None or len(channel.answers.value) == 0:
            continue
        rate = float(np.clip(channel.answers.value.mean(), 0.01, 0.9))
        guesses[channel.parameter("p_R")] = rate
        for is_asymptomatic in (True, False):
            guesses[channel.probability(I, is_asymptomatic)] = 0.7 + 0.3 * rate
            guesses[channel.probability(E, is_asymptomatic)] = 0.3 + 0.5 * rate
        guesses[channel.probability(S)] = 0.2 * rate
    return guesses


def _autocovariances(codes: NDArray[np.uint8], times: Floats, mean: float) -> tuple[Floats, Floats]:
    """The gaps and covariances of a pair's answers 1 and 2 rounds apart."""
    sampled = codes[:: 1 + len(codes) // _SAMPLED_BLOCKS].swapaxes(1, 2)
    rounds = np.flatnonzero(sampled.any(axis=(0, 1)))[:100]
    yes, no = np.divmod(sampled[:, :, rounds].reshape(-1, len(rounds) or 1), np.uint8(3))
    yes, asked, lags = yes.astype(np.float32), yes + no, range(1, min(3, len(rounds)))
    again = [
        np.vdot(yes[:, :-k], yes[:, k:]) / (np.vdot(yes[:, :-k], asked[:, k:]) + 1) for k in lags
    ]
    gaps = [np.mean(times[rounds][k:] - times[rounds][:-k]) for k in lags]
    return np.array(gaps), mean * (np.array(again, dtype=float) - mean)


def _survey_guesses(likelihood: Likelihood, route: int, guessed: Floats) -> dict[str, float]:
    """Link rates and specificity from the answers' mean and persistence."""
    assert likelihood.chains is not None
    chains, model, parameters = likelihood.chains, likelihood.model, likelihood.study.parameters
    source = chains.source[route]
    survey = survey_routes(likelihood.study)[source]
    asked, name = answer_count(likelihood.study, survey), survey.parameter
    if survey.answers is None or asked == 0:
        return {}
    mean = (survey.answers.yes.sum() + 0.5) / (asked + 1)
    gaps, covariances = _autocovariances(chains.slate.answers[route], chains.rounds[1:-1], mean)
    is_static, s, c = model.links.is_static[source], parameters[name("s")], parameters[name("c")]
    sensitivity = float(s.value or 0.0) if s.fixed else 0.8 + 0.2 * mean
    pace, false_rate = 0.0 if is_static else guessed[model.slots.tau[source, 0, S, S, 0]], mean / 2
    if len(gaps) == 2 and not is_static:
        ratio = covariances[1] / covariances[0] if covariances[0] > 0 else 0.0
        pace = -np.log(np.clip(ratio, 0.1, 0.95)) / (gaps[1] - gaps[0])
    if len(gaps) and covariances[0] > 0:
        variance = covariances[0] * np.exp(min(pace * gaps[0], 2.5))
        false_rate = np.clip(
            mean - variance / max(sensitivity - mean, 0.05), mean / 20, mean * 0.95
        )
    if c.fixed:
        false_rate = 1 - float(c.value or 0.0)
    linked = np.clip((mean - false_rate) / max(sensitivity - false_rate, 0.05), mean / 50, 0.95)
    guesses = {name("s"): sensitivity, name("c"): 1 - false_rate, name("density"): linked}
    for key in parameters.free_names:
        if key.startswith(name("eta")):
            guesses[key] = pace * linked
        elif key.startswith(name("tau")):
            guesses[key] = pace * (1 - linked)
    return guesses


def first_values(likelihood: Likelihood, rng: np.random.Generator) -> Floats:
    parameters = likelihood.study.parameters
    medians = [p.value if p.fixed else p.prior.quantile(0.5) for p in parameters]
    values = np.array(medians, dtype=float)
    guesses = _report_guesses(likelihood)
    for route in range(0 if likelihood.chains is None else len(likelihood.chains.source)):
        guesses |= _survey_guesses(likelihood, route, np.concatenate([values, [0.0, 1.0]]))
    typical = 8 / likelihood.study.duration
    for parameter in parameters.free:
        at = parameters.position[parameter.name]
        low, high = parameter.prior.quantile([0.001, 0.999])
        if parameter.name in guesses:
            values[at] = np.clip(
                guesses[parameter.name],
                low * 1e-3,
                (high + 999) / 1000 if parameter.scale == "logit" else high,
            )
        elif parameter.scale == "log" and parameter.prior.quantile(0.25) < 1e-3 * values[at]:
            values[at] = np.clip(typical, low, high)  # a vague gamma's median is all but 0
        values[at] = np.clip(values[at], 1e-100, 1 - 1e-6 if parameter.scale == "logit" else 1e100)
    point = parameters.to_point(values)
    for _ in range(20):
        jittered = parameters.to_values(point + _JITTER * rng.standard_normal(len(point)))
        if parameters.allows(jittered):
            return jittered
    # The guesses clash with fixed values: take the allowed draw from the priors nearest to them.
    draws = parameters.draw(rng, 2000)
    tied = {name for constraint in parameters.constraints for name in constraint.weights}
    columns = parameters.positions(sorted(tied))
    nearest = np.abs(draws[:, columns] - values[columns]).sum(axis=1).argmin()
    values[columns] = draws[nearest, columns]
    return values
