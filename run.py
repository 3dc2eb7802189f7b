"""Set epident up in .venv, and run it there. This needs nothing but Python 3.11 or newer.

python3 run.py demo      # or any other epident command
python3 run.py test      # all the tests, in parallel; further arguments go to pytest
python3 run.py lint      # ruff and mypy
"""

from __future__ import annotations

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
INSTALLED = VENV / "installed-from.txt"  # written last, so that a broken set-up is done again
LINTERS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"])
IN_PARALLEL = ("--numprocesses=logical", "--maxprocesses=8", "--dist=loadfile")


def module(*arguments: str, cwd: Path | None = None) -> int:
    process = subprocess.Popen([str(PYTHON), "-m", *arguments], cwd=cwd)
    try:
        return process.wait()
    except KeyboardInterrupt:  # the child got it too, and is tidying up
        return process.wait()


def set_up() -> None:
    wanted = str(ROOT).encode() + (ROOT / "pyproject.toml").read_bytes()
    if PYTHON.exists() and INSTALLED.exists() and INSTALLED.read_bytes() == wanted:
        return
    print(f"Installing epident in {VENV}. This takes a few minutes, once.", file=sys.stderr)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    if module("pip", "install", "-q", "--disable-pip-version-check", "-e", ".[dev]", cwd=ROOT):
        sys.exit("The installation failed, for the reason that pip gives above.")
    INSTALLED.write_bytes(wanted)


def test(arguments: list[str]) -> int:
    """A choice of tests runs in one process, which compiles only what they need."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    if any(not argument.startswith("-") for argument in arguments):
        return module("pytest", *arguments, cwd=ROOT)
    if status := module("tests.compile_kernels", cwd=ROOT):
        return status
    return module("pytest", *IN_PARALLEL, *arguments, cwd=ROOT)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("epident needs Python 3.11 or newer.")
    set_up()
    if arguments[:1] == ["test"]:
        return test(arguments[1:])
    if arguments == ["lint"]:
        return int(any([module(*linter, cwd=ROOT) for linter in LINTERS]))  # noqa: C419
    return module("epident", *(arguments or ["--help"]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
