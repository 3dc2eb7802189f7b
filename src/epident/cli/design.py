"""Compare the designs in a study's [design] table, and recommend the cheapest that will do."""

from argparse import ArgumentParser, Namespace

import epident
from epident.cli.options import add_study, keywords

QUESTION = "Which design should I run?"


def add_options(parser: ArgumentParser) -> None:
    add_study(parser)
    add = parser.add_argument
    add(
        "--criterion",
        choices=("targets", "Ds", "D", "A", "E"),
        help="what ranks designs on the frontier and in the budget (default: the study file's)",
    )
    add(
        "--smallest-cohort",
        action="store_true",
        help="also find the fewest people with whom the chosen design meets the targets",
    )
    add(
        "--over-priors",
        action="store_true",
        help="ignore the stated values of free parameters, and average over their priors",
    )
    add(
        "--precision",
        type=float,
        metavar="SHARE",
        help="the Monte Carlo error wanted of the chosen design's standard errors (default: 0.1)",
    )
    add(
        "--effort",
        type=float,
        metavar="FACTOR",
        help="multiplies the work that may be spent on close calls (default: 1)",
    )
    add(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="stop after this long; running again goes on from there (default: 1800)",
    )
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")


def run(options: Namespace) -> object:
    return epident.design(**keywords(options))
