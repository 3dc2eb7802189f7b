"""The report on which design to run."""

from collections.abc import Mapping
from typing import Any

from epident.planning.design.comparison import Comparison
from epident.report.design.advice import advice_section, precision_section
from epident.report.design.assumptions import assumptions_section
from epident.report.design.listing import designs_section, method_section
from epident.report.design.phases import phases_section
from epident.report.design.trade_offs import criteria_section, frontier_section, sizes_section
from epident.report.page import Page
from epident.report.study import inputs_section, provenance_section, study_page

_KIND = "Which design to run"


def design_page(comparison: Comparison, provenance: Mapping[str, Any]) -> Page:
    sections = [
        *brief_design_page(comparison).sections,
        phases_section(comparison),
        frontier_section(comparison),
        criteria_section(comparison),
        sizes_section(comparison),
        designs_section(comparison),
        method_section(comparison),
        inputs_section(comparison.study),
        provenance_section(provenance),
    ]
    return study_page(_KIND, comparison.study, sections)


def brief_design_page(comparison: Comparison) -> Page:
    sections = [
        advice_section(comparison),
        precision_section(comparison),
        assumptions_section(comparison),
    ]
    return study_page(_KIND, comparison.study, sections)
