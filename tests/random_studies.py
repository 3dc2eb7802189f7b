"""Plans of two or three people, with every feature of the model chosen at random.

All times lie on a coarse lattice of decimals, so that rounds, entries, exits, contacts and changes
often tie, and their sums are often rounded.
"""

from itertools import combinations, combinations_with_replacement

import numpy as np
import pandas as pd

from epident.files import build_study
from epident.simulation import simulate

STEP, STEPS = 0.3, 20
DURATION = 6.0

_MOST_JOINT_STATES = 600  # keeps the exact engine quick


def random_plan(seed):
    """Every parameter has a value, and the default prior."""
    rng = np.random.default_rng(seed)
    while (draft := _Draft(rng)).joint_states() > _MOST_JOINT_STATES:
        pass
    return build_study(draft.settings)


def random_outbreak(seed):
    """A simulation of `random_plan(seed)`."""
    return simulate(random_plan(seed), np.random.default_rng([seed, 1]))


def _fixed(value):
    return {"value": value, "fixed": True}


class _Draft:
    def __init__(self, rng):
        self.rng = rng
        self.ids = list("abc"[: self.pick(2, 3, 3)])
        self.course = self.pick("SEIR", "SEIR", "SIR", "SIR", "SEIRS", "SIS")
        self.states = [state for state in "SEIR" if state in self.course]
        self.reinfects = self.course in ("SEIRS", "SIS")
        self.has_trait = self.maybe(0.25)
        self.people = self._people()
        self.index_cases = self.ids[: self.pick(0, 0, 1)]
        head = {"people": self.people, "start": 0, "end": DURATION, "index_cases": self.index_cases}
        self.settings = {
            "study": head,
            "disease": self._disease(),
            "routes": {f"route{k}": self._route() for k in range(self.pick(1, 1, 2, 3))},
            "evidence": self._evidence(),
        }

    def joint_states(self):
        disease, size = self.settings["disease"], len(self.ids)
        shapes = (disease.get(f"{period}_shape", 1) for period in ("latent", "infectious"))
        stages = (len(self.states) - 2 + sum(shapes)) * (1 + self.has_trait)
        networks = sum("rates" in route for route in self.settings["routes"].values())
        return stages**size * 2 ** (networks * size * (size - 1) // 2)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def maybe(self, chance):
        return bool(self.rng.random() < chance)

    def between(self, low, high):
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))

    def or_fixed(self, value, boundary):
        return _fixed(boundary) if self.maybe(0.15) else value

    def times(self, count, first=0, last=STEPS):
        steps = self.rng.choice(np.arange(first, last + 1), count, replace=False)
        return np.round(np.sort(steps) * STEP, 1).tolist()

    def _people(self):
        def column(draw):
            return [draw() for _ in self.ids]

        return pd.DataFrame(
            {
                "person": self.ids,
                "entry": column(lambda: self.times(1, last=8)[0] if self.maybe(0.25) else 0),
                "exit": column(lambda: self.times(1, first=9)[0] if self.maybe(0.25) else DURATION),
                "home": column(lambda: self.pick("x", "x", "x", "y", None)),
                "age": column(lambda: self.pick(-1.0, 0.0, 0.5, 1.0)),
            }
        )

    def _disease(self):
        disease = {"course": self.course, "gamma": self.between(0.15, 1.5)}
        disease["xi"] = self.or_fixed(self.between(0.03, 0.4), 0)
        disease["initial_I"] = self.or_fixed(self.between(0.1, 0.4), 0)
        disease["infectious_shape"] = self.pick(1, 1, 2, 3)
        targets = ["susceptibility", "infectiousness", "external"]
        if "E" in self.states:
            disease["kappa"], disease["latent_shape"] = self.between(0.4, 3), self.pick(1, 1, 2)
            disease["initial_E"] = self.or_fixed(self.between(0.05, 0.25), 0)
        if "R" in self.states and self.maybe(0.5):
            disease["initial_R"] = self.between(0.05, 0.25)
            targets.append("immunity")
        if self.course == "SEIRS":
            disease["omega"] = self.between(0.2, 1.5)
        if self.has_trait:
            disease["asymptomatic"] = self.between(0.2, 0.7)
            disease["asymptomatic_infectiousness"] = self.or_fixed(self.between(0.2, 2), 0)
        disease |= {key: {"age": self.between(0.3, 3)} for key in targets if self.maybe(0.3)}
        return disease | self._changes()

    def _changes(self):
        if not self.maybe(0.3):
            return {}
        ends = self.times(4)
        when = self.pick({"from": ends[1]}, {"until": ends[2]}, {"spells": [ends[:2], ends[2:]]})
        ratio = _fixed(0) if self.maybe(0.2) else {"value": self.between(0.2, 4)}
        return {"changes": {"spell": when | ratio}}

    def _route(self):
        kinds = [self._group, self._given_log, self._drawn_log]
        kind = self.pick(*kinds, *([] if self.reinfects else [self._survey] * 3))
        return kind() | {"beta": self.between(0.2, 2.5)} | self._changes()

    def _group(self):
        return {"kind": "group"} | self.pick({}, {"column": "home"})

    def _given_log(self):
        rows = []
        for pair in combinations(self.ids, 2):
            ends = self.times(3)
            spells = self.pick([(0, DURATION)], [ends[:2]], [ends[:2], ends[1:]])
            rows += [(*pair, *spell, self.between(0.3, 3)) for spell in spells]
        file = pd.DataFrame(rows, columns=["person_a", "person_b", "start", "end", "weight"])
        return {"kind": "log", "file": file, "clip": True}

    def _drawn_log(self):
        return {"kind": "log"} | self._link_rates()

    def _link_rates(self):
        form = self.pick("static", "constant", "illness", "state")
        if form == "static":
            return {"rates": form, "density": self.between(0.3, 0.8)}
        letters = {"constant": "", "illness": "HI", "state": self.states}[form]
        pairs = [f"_{a}{b}" for a, b in combinations_with_replacement(letters, 2)] or [""]
        keys = [rate + pair for rate in ("eta", "tau") for pair in pairs]
        return {"rates": form} | {key: self.between(0.15, 1.5) for key in keys}

    def _survey(self):
        survey = {"kind": "survey"} | self._link_rates()
        if self.maybe(0.25):
            survey |= {"groups": "home", "within": self.between(0.4, 3)}
            if survey["rates"] != "static":
                survey["within_tau"] = self.between(0.4, 3)
        if self.maybe(0.15):
            return survey
        survey |= {key: self.or_fixed(self.between(0.65, 0.97), 1) for key in ("s", "c")}
        return survey | self._schedule() | {"reporting": self.pick("pairs", "diaries", "listed")}

    def _schedule(self):
        rounds = {"times": self.times(self.pick(1, 3, 6))}
        return self.pick(rounds, {"every": self.pick(0.9, 1.5)}) | {"coverage": self.pick(1, 0.7)}

    def _evidence(self):
        evidence = {f"test{k}": self._reports() for k in range(self.pick(0, 1, 1, 2))}
        if not self.reinfects and self.maybe(0.5):
            evidence["cases"] = self._events()
        return evidence

    def _reports(self):
        reports = {"kind": "reports", "p_I": self.or_fixed(self.between(0.6, 0.95), 1)}
        if "R" in self.states and self.maybe(0.3):
            reports |= {"p_S": self.between(0.02, 0.2), "p_R": self.between(0.1, 0.9)}
        else:
            reports["p_0"] = self.or_fixed(self.between(0.02, 0.2), 0)
        if "E" in self.states:
            reports["p_E"] = self.between(0.25, 0.55)
        if self.has_trait:
            reports["asymptomatic"] = self.pick("same", "healthy", "own")
        if reports.get("asymptomatic") == "own":
            own = {"E": self.between(0.2, 0.3), "I": self.between(0.3, 0.7)}
            reports |= {f"p_{s}_asymptomatic": own[s] for s in own if s in self.states}
        return reports | self._schedule()

    def _events(self):
        kinds = ["infectious", "removed", *(["infected"] if "E" in self.states else [])]
        complete = [kind for kind in kinds if self.maybe(0.6)] or [self.pick(*kinds)]
        events = {"kind": "events", "complete": complete, "resolution": self.pick(0, 0.3, 0.9, 2)}
        if self.maybe(0.4):
            events["lags"] = {self.pick(*complete): self.pick(-0.6, 0.3, 0.7)}
        if self.has_trait:
            events["symptomatic_only"] = self.maybe(0.5)
        if self.maybe(0.25):
            time = self.people["entry"].iloc[-1] - self.pick(3, 4.2)
            row = {"person": self.ids[-1:], "event": "infectious", "earliest": time, "latest": time}
            events["file"] = pd.DataFrame(row)
        return events
