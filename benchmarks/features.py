"""Each feature on a small and a large input, through Python and through the command.

Through Python the time is that of the call, with its kernels loaded and nothing written. The
command's time includes starting, the report and the files. Both use all the cores.
"""

import os
import time
from functools import partial
from pathlib import Path

from commands import CASES, timed

import epident

PLANS = Path(__file__).with_name("plans")
DATA_SEED = 301  # nothing was tuned on it

# By size: the plan of a surveyed cohort, what its designs vary, and the people in households.
COHORTS = {"small": PLANS / "small.toml", "large": CASES / "reference" / "high.toml"}
INTERVALS = {"small": [1, 3], "large": [1, 2, 3, 6, 10]}
COVERAGES = {"small": [0.5, 1.0], "large": [0.2, 0.4, 0.6, 0.8, 1.0]}
PEOPLE = {"small": 100, "large": 100_000}


def _made_by(command, source, folder, *options):
    """Inputs are made once in a run, and by another process, whose memory does not count."""
    if not Path(folder).exists():
        timed(command, command, source, "--seed", DATA_SEED, "--out", folder, *options)
    return Path(folder)


def _written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return Path(name)


def cohort_plan(size):
    return COHORTS[size]


def cohort(size):
    return _made_by("simulate", cohort_plan(size), f"cohort-{size}") / "study.toml"


def cohort_with_known_gamma(size):
    lines = cohort(size).read_text(encoding="utf-8").splitlines()
    known = "gamma = { value = 0.25, fixed = true }"
    text = "\n".join(known if line.startswith("gamma =") else line for line in lines)
    return _written(cohort(size).with_name("restricted.toml"), text)


def stored_fit(size):
    return _made_by("fit", cohort(size), f"fit-{size}")


def design_plan(size):
    """The large one is a 5 by 5 phase diagram."""
    table = f"""
[design]
targets = {{ "contacts.beta" = 0.5, xi = 0.5 }}
vary = {{ "contacts.every" = {INTERVALS[size]}, "contacts.coverage" = {COVERAGES[size]} }}
cost = {{ person = 40, contacts = 2, symptoms = 0.1 }}
budget = 8000
"""
    return _written(f"design-{size}.toml", cohort_plan(size).read_text(encoding="utf-8") + table)


def households_plan(size):
    text = (PLANS / "households.toml").read_text(encoding="utf-8")
    resized = text.replace("people = 100\n", f"people = {PEOPLE[size]}\n")
    return _written(f"households-{size}.toml", resized)


def households(size):
    return _made_by("simulate", households_plan(size), f"households-{size}") / "study.toml"


# By feature: the verb, which is also the command, then its inputs and its options.
VERBS = {
    "check": ("check", [households], {}),
    "simulate": ("simulate", [households_plan], {}),
    "fit": ("fit", [cohort], {}),
    "mle": ("fit", [cohort], {"method": "mle"}),
    "augmented": ("fit", [cohort], {"sampler": "augmented"}),
    "complete": ("fit", [households], {"method": "mle"}),
    "compare": ("compare", [cohort_with_known_gamma, cohort], {}),
    "forecast": ("forecast", [stored_fit], {"until": 60}),
    "information": ("information", [cohort_plan], {}),
    "design": ("design", [design_plan], {}),
    "validate": ("validate", [cohort_plan], {"replicates": 10}),
}


def _reconstruct(folder):
    found = epident.load(folder).reconstruction
    return found.infections, found.infectors, found.links(), found.histories(10)


def _estimate_from_a_history(plan):
    return epident.complete_data(epident.simulate(plan, seed=1)).estimates()


# What has no command of its own: the function and its input.
FUNCTIONS = {
    "reconstruction": (_reconstruct, stored_fit),
    "history": (_estimate_from_a_history, households_plan),
}


def _call(feature, size):
    if feature in FUNCTIONS:
        function, source = FUNCTIONS[feature]
        return partial(function, source(size))
    verb, sources, options = VERBS[feature]
    return partial(getattr(epident, verb), *(one(size) for one in sources), seed=1, **options)


def _cpu_seconds():
    """Of this process and of its workers, which count only once they have ended."""
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor(reuse=True).shutdown()
    return sum(os.times()[:4])


def through_python(feature, size):
    _call(feature, "small")()  # loads or compiles the kernels
    call = _call(feature, size)
    used, began = _cpu_seconds(), time.perf_counter()
    result = call()
    row = {"work": f"{feature}, {size}, Python", "seconds": time.perf_counter() - began}
    row["CPU seconds"] = _cpu_seconds() - used
    return [row | ({"converged": result.converged} if feature in VERBS else {})]


def through_the_command(feature, size):
    verb, sources, options = VERBS[feature]
    flags = [f"--{key}={value}" for key, value in options.items()]
    arguments = (*(one(size) for one in sources), *flags, "--seed=1", f"--out={feature}-{size}-out")
    return [timed(f"{feature}, {size}, command", verb, *arguments)]
