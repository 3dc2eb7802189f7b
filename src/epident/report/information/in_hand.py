"""The section of a fit's report on what its data alone determine."""

from epident.identifiability.confounding import find_confounding
from epident.identifiability.estimator import Analysis
from epident.identifiability.spectrum import spectrum_of
from epident.report.information.losses import SHARES_CAPTION, share_charts
from epident.report.information.verdicts import (
    remedies_section,
    verdict_points,
    verdicts_table,
)
from epident.report.page import Block, Figure, Section
from epident.report.words import plus_minus


def in_hand_section(analysis: Analysis) -> Section:
    spectrum = spectrum_of(analysis.matrices)
    caption = (
        "From the curvature of the likelihood at the estimates, with no help from the priors, on "
        "the log and logit scales. After ± comes the Monte Carlo error. The intervals above remain "
        "the ones to quote."
    )
    if analysis.from_posterior:
        caption += (
            " † Noise hid this curvature, so it is what the posterior adds to the prior's "
            "precision, which other parameters' priors may have helped."
        )
    blocks: list[Block] = [
        verdict_points(analysis),
        verdicts_table(list(analysis.profiles.values()), caption, analysis.from_posterior),
        f"The smallest eigenvalue of the information is {plus_minus(*spectrum.lambda_min)}, and "
        f"its trace is {plus_minus(*spectrum.trace_ratio)} of the complete data's.",
    ]
    if spectrum.lambda_min.value < -2 * spectrum.lambda_min.error:
        blocks.append(
            "In one direction the likelihood curves upward, so there the data do not hold the "
            "estimates in place."
        )
    if charts := share_charts(analysis):
        blocks.append(Figure(charts, SHARES_CAPTION))
    if remedies := remedies_section(analysis).blocks:
        blocks += ["What would help another time:", *remedies]
    warnings = [
        f"{one.text} What is reported for each alone comes from the priors."
        for one in find_confounding(analysis)
        if one.is_exact and len(one.parameters) > 1
    ]
    return Section("What the data alone determine", blocks, warnings)
