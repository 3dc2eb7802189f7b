"""Does the last commit install and run, outside the checkout and in a fresh environment?

    python verification/installation.py --newest python3.14

There are two cases, and each compiles for a few minutes. It needs Linux or macOS, git and uv.

- wheel: a built wheel, on the oldest Python, with the lowest versions that pyproject.toml allows.
- git: a git URL, on the newest Python, with the newest versions, in a read-only environment.

Each runs `epident demo`, and then some tests, which between them use every dependency.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
ANNOUNCEMENT = "Compiling for this computer"
# They need no kernel that the demo has not compiled.
TESTS = (
    "tests/api/test_start_up.py",
    "tests/cli",
    "tests/exact/test_estimates.py",
    "tests/exact/test_known_answers.py",
    "tests/files",
    "tests/report",
    "tests/running/test_runner.py",
    "-k",
    "not augmented and not demo",
    "--override-ini=filterwarnings=error::DeprecationWarning:epident",
)
# What no such test reaches: the bar on a terminal, a fit's graphs, and a Dask cluster.
THE_REST = """
import distributed, epident
from epident.api.progress import _bar

with _bar() as show:
    show("working", 0.5)
[history] = epident.load("epident-demo").reconstruction.histories(1)
assert len(history.transmission_graph()) == 40
options = {"replicates": 2, "ess": 20, "seed": 1}
local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
with distributed.LocalCluster(n_workers=1, protocol="tcp://", **local) as cluster:
    there = epident.validate(PLAN, scheduler=cluster.scheduler_address, **options)
assert there.estimates.equals(epident.validate(PLAN, **options).estimates)
"""


def run(*command, **options):
    """What it printed, on both streams."""
    words = [str(word) for word in command]
    done = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    if done.returncode:
        sys.exit(f"{done.stdout}\nFAILED with status {done.returncode}: {' '.join(words)}")
    return done.stdout


class Installation:
    """A clone for its tests, an environment, and a home in which the commands run."""

    def __init__(self, folder, python):
        self.clone, self.venv, self.home = (folder / name for name in ("clone", "venv", "home"))
        self.home.mkdir(parents=True)
        self.prefix = []
        run("git", "clone", "--quiet", ROOT, self.clone)
        run("uv", "venv", "--python", python, self.venv)
        self.project = tomllib.loads((self.clone / "pyproject.toml").read_text())["project"]

    def install(self, *arguments):
        run("uv", "pip", "install", "--python", self.venv, *arguments)

    def versions(self):
        listing = run("uv", "pip", "list", "--quiet", "--format=json", "--python", self.venv)
        return {one["name"].lower(): one["version"] for one in json.loads(listing)}

    def add(self, extra, *options):
        """Without changing what is there."""
        pins = self.home / "pins.txt"
        pins.write_text("".join(f"{name}=={v}\n" for name, v in self.versions().items()))
        self.install("--constraints", pins, *options, *self.project["optional-dependencies"][extra])

    def set_writable(self, is_writable):
        for folder, _, _ in os.walk(self.venv):
            os.chmod(folder, 0o755 if is_writable else 0o555)
        is_root = os.geteuid() == 0  # who ignores permissions unless that right is dropped
        self.prefix = ["setpriv", "--bounding-set=-dac_override"] * (is_root and not is_writable)

    def run(self, program, *arguments, cwd=None):
        environment = {"HOME": str(self.home), "PATH": os.environ["PATH"], "OMP_NUM_THREADS": "1"}
        command = (*self.prefix, self.venv / "bin" / program, *arguments)
        return run(*command, cwd=cwd or self.home, env=environment)

    def demo(self):
        """Twice: the first time must say that it compiles, and the second must not compile."""
        for compiles in (True, False):
            began, used = time.monotonic(), sum(os.times()[2:4])
            printed = self.run("epident", "demo", "--seed", 1)
            if (ANNOUNCEMENT in printed) != compiles:
                sys.exit(f"{printed}\nFAILED: it should {'' if compiles else 'not '}have compiled.")
            seconds, used = time.monotonic() - began, sum(os.times()[2:4]) - used
            print(f"  demo{', compiling' * compiles}: {seconds:.0f} s, {used:.0f} CPU seconds")

    def test(self, *cluster_options):
        self.add("cluster", *cluster_options)
        self.add("test")
        print("  tests:", self.run("pytest", "-q", *TESTS, cwd=self.clone).splitlines()[-1])
        plan = self.clone / "benchmarks" / "plans" / "small.toml"
        self.run("python", "-c", f"PLAN = {str(plan)!r}{THE_REST}")

    def bounds(self):
        """The lowest version that is declared, by package."""
        declared = self.project["dependencies"] + self.project["optional-dependencies"]["cluster"]
        return dict(re.match(r"([\w-]+)(?:\[.*])?>=([\d.]+)", one).groups() for one in declared)


def from_a_wheel(installation):
    clone, lowest = installation.clone, ("--resolution=lowest-direct", "--only-binary=:all:")
    run("uv", "build", "--out-dir", clone / "dist", clone)  # the wheel is built from the sdist
    installation.install(*lowest, *installation.project["dependencies"])
    installation.install(*(clone / "dist").glob("*.whl"))
    installation.demo()
    installation.test(*lowest)
    found = installation.versions()
    for name, bound in installation.bounds().items():
        if not f"{found[name]}.".startswith(f"{bound}."):
            sys.exit(f"FAILED: {name}>={bound} is declared, but the lowest is {found[name]}.")


def from_a_git_url(installation):
    installation.install(f"git+{installation.clone.as_uri()}")
    installation.set_writable(False)
    try:
        installation.demo()
    finally:
        installation.set_writable(True)
    if any(installation.venv.rglob("*.nbi")):
        sys.exit("FAILED: the environment was written to, so it was not read-only.")
    installation.test()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--oldest", default="3.11", metavar="PYTHON", help="a version or a path")
    parser.add_argument("--newest", required=True, metavar="PYTHON", help="a version or a path")
    parser.add_argument("--only", choices=("wheel", "git"), help="run one case")
    options = parser.parse_args()
    cases = {"wheel": (from_a_wheel, options.oldest), "git": (from_a_git_url, options.newest)}
    for name in [options.only] if options.only else cases:
        case, python = cases[name]
        with tempfile.TemporaryDirectory() as folder:
            installation = Installation(Path(folder), python)
            print(f"{name}, on {installation.run('python', '--version').strip()}")
            case(installation)
            found = installation.versions()
            print("  passed with", ", ".join(f"{n} {found[n]}" for n in installation.bounds()))


if __name__ == "__main__":
    main()
