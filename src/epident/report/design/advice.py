"""The recommendation, what it should achieve, and how far to trust it."""

import math
from collections.abc import Iterator

from epident.files.messages import counted
from epident.identifiability.roughness import FIZZLED, ROUGH_SE
from epident.identifiability.scaling import can_be_resized
from epident.planning.design.aims import stated_tests
from epident.planning.design.assessment import Assessment, Precision
from epident.planning.design.choices import Choices
from epident.planning.design.comparison import Comparison
from epident.planning.design.criteria import CRITERIA
from epident.planning.design.sizing import Sizing, size_for
from epident.report.design.words import say_cost, say_design, say_se
from epident.report.page import Section, Table
from epident.report.words import count, in_prose, number, percent, typical_cases

_CUT_SHORT = (
    "The run reached its time limit, so this comparison is unfinished and its advice may change. "
    "Run the same command again to go on from here."
)


def advice_section(comparison: Comparison) -> Section:
    choices = comparison.choices
    points = [
        *_if_none_will_do(comparison),
        *_on_close_calls(choices),
        *_on_best(comparison),
        *(_on_size(comparison.sizing) if comparison.sizing else ()),
        *_on_outbreaks(choices.spotlight),
    ]
    warnings = [] if comparison.is_done else [_CUT_SHORT]
    return Section("Recommendation", [_lead(comparison), points], warnings)


def precision_section(comparison: Comparison) -> Section:
    one, choices = comparison.choices.spotlight, comparison.choices
    rows = [
        (name, p.verdict + " (borderline)" * p.straddles(p.target), say_se(p), f"{p.target:.3g}")
        for name, p in one.precisions.items()
    ]
    tests = stated_tests(one.design.study)
    powers = [
        f"A test of {name} = {tests[name].against:g} at the {100 * tests[name].level:g}% level has "
        f"{percent(power)} power, against the {percent(tests[name].power)} asked for."
        for name, power in one.powers.items()
    ]
    caption = (
        f"For the design with {say_design(one)}. Standard errors are on the log scale, where 0.3 "
        "means about 30%, or for a probability on the logit scale. After ± comes the Monte Carlo "
        "error."
    )
    table = Table(("Quantity", "Verdict", "Standard error", "Target"), rows, "ll", caption)
    which = _role(choices)
    return Section(f"What the {which} design should achieve", [table, *powers])


def _lead(comparison: Comparison) -> str:
    choices, has_budget = comparison.choices, comparison.choices.budget < math.inf
    tried = len(choices.assessments)
    if one := choices.recommended:
        among = f"Of the {tried:,} designs, it is the cheapest that" if tried > 1 else "It"
        budget = f" of a budget of {say_cost(choices.budget)}" * has_budget
        return (
            f"Run the study with {say_design(one)}. It costs {say_cost(one.cost)}{budget}. "
            f"{among} clearly meets every target. Its study file is recommended/study.toml."
        )
    if choices.cheapest:
        budget = say_cost(choices.budget)
        return f"No design meets the targets within the budget of {budget}{_with_room(choices)}."
    lead = (
        f"No design meets the targets{_with_room(choices)} ({counted(tried, 'design')} assessed)."
    )
    if comparison.sizing and (larger := comparison.sizing.smallest):
        lead += f" The nearest would with {larger.design.study.size:,} people."
    return lead


def _role(choices: Choices) -> str:
    """What the design in the spotlight is called."""
    if choices.recommended:
        return "recommended"
    return "cheapest adequate" if choices.cheapest else "nearest"


def _with_room(choices: Choices) -> str:
    return " with room to spare" * any(one.cost <= choices.budget for one in choices.maybe_cheaper)


def _if_none_will_do(comparison: Comparison) -> Iterator[str]:
    choices = comparison.choices
    one = choices.spotlight
    if choices.recommended:
        return
    described = f"has {say_design(one)}, and costs {say_cost(one.cost)}"
    if choices.cheapest:
        yield f"The cheapest design that clearly meets them {described}."
        return
    misses = [
        f"{say_se(p)} for {name} (target {p.target:.3g}{_margin(p)})"
        for name, p in one.precisions.items()
        if not p.is_clear
    ]
    gives = f" It gives a standard error of {in_prose(misses)}." if misses else ""
    if one.design.settings:
        yield f"The nearest{' within the budget' * _does_budget_bind(choices)} {described}.{gives}"
    else:
        yield f"The study as it stands costs {say_cost(one.cost)}.{gives}"
    if not choices.affordable:
        yield f"Every design costs more than the budget of {say_cost(choices.budget)}."
    if math.isinf(size_for(one)):
        yield "`epident information` says what is confounded in a design, and what would help."
    elif one.meets_targets == "no" and not comparison.sizing:
        yield (
            f"If information grew in step with the cohort, that design would need about "
            f"{number(size_for(one), 2)} people."
            + " --smallest-cohort searches for the number."
            * can_be_resized(one.design.study)
        )


def _margin(precision: Precision) -> str:
    is_close = precision.least <= precision.target
    return f", or {number(precision.safe_target, 2)} with room to spare" * is_close


def _does_budget_bind(choices: Choices) -> bool:
    return 0 < len(choices.affordable) < len(choices.assessments)


def _on_close_calls(choices: Choices) -> Iterator[str]:
    if unsure := choices.maybe_cheaper:
        kind = "cheaper design" if choices.cheapest else "design"
        first = unsure[0]
        described = f"has {say_design(first)}, and costs {say_cost(first.cost)}"
        if first is choices.spotlight:
            described = "is the one above"
        yield (
            f"{counted(len(unsure), kind)} might do, but too narrowly to be recommended. "
            f"{'The cheapest such' if unsure[1:] else 'It'} {described}. "
            "`epident validate --grid` can settle it."
        )


def _on_best(comparison: Comparison) -> Iterator[str]:
    choices = comparison.choices
    best, within = choices.best, " within the budget" * (choices.budget < math.inf)
    if len(choices.assessments) == 1 or not choices.affordable:
        return
    if best is None:
        yield f"No design{within} can be ranked: {CRITERIA[choices.criterion]} is unbounded."
        return
    by = "" if choices.criterion == "targets" else f" by the {choices.criterion} criterion"
    rivals = choices.rivals
    tie = f" Monte Carlo error cannot tell it from {counted(len(rivals), 'other')}." * bool(rivals)
    if best is choices.spotlight and not (choices.cheapest or by or tie):
        return  # the nearest is the most precise by definition
    if best is choices.spotlight:
        which = _role(choices)
        yield f"The {which} design is also the most precise{within}{by}.{tie}"
        return
    fails = {"yes": "", "borderline": " It may miss the targets.", "no": " It misses the targets."}
    yield (
        f"The most precise design{within}{by} has {say_design(best)}, and costs "
        f"{say_cost(best.cost)} (best_in_budget/study.toml).{fails[best.meets_targets]}{tie}"
    )


def _on_size(sizing: Sizing) -> Iterator[str]:
    guess = sizing.break_even
    if one := sizing.smallest:
        caveat = "" if sizing.is_narrowed else " The search ended before it could try all smaller."
        caveat += " The prediction for that size is rough." * one.is_rough
        yield (
            f"The smallest cohort shown to meet the targets has {one.design.study.size:,} people, "
            f"and costs {say_cost(one.cost)} (smallest_cohort/study.toml). With about "
            f"{number(guess, 2)} it would be on the edge.{caveat}"
        )
        return
    largest = count(sizing.tried[-1].design.study.size)
    hint = f" About {number(guess, 2)} might, by extrapolation." if guess < math.inf else ""
    yield f"No cohort tried, up to {largest} people, is shown to meet the targets.{hint}"


def _on_outbreaks(one: Assessment) -> Iterator[str]:
    studies = f"{len(one.cases):,} simulated studies of {one.design.study.size:,} people"
    fizzles = (
        f"The outbreak fizzles out, infecting under {FIZZLED:.0%} of the cohort, in "
        f"{percent(one.fizzled)} of {studies}."
        if one.fizzled
        else f"No outbreak fizzles out (infects under {FIZZLED:.0%} of the cohort) in {studies}."
    )
    yield f"{fizzles} {typical_cases(one.cases)}"
    reasons = []
    if one.loose_targets:
        reasons.append(f"the standard error is over {ROUGH_SE} for {in_prose(one.loose_targets)}")
    if one.has_erratic_outbreaks:
        reasons.append("outbreaks are small or vary widely")
    if one.is_flattered:
        reasons.append("the simulations may overstate the information")
    if reasons:
        yield (
            f"The prediction is rough, because {', and '.join(reasons)}. The expected information "
            "is then a poor guide to any one study: check the design with `epident validate`."
        )
