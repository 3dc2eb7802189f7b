"""The parser, and the options that every command takes."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import epident
from epident.model.errors import InputError

_STATUSES = (
    "Exit status: 0 for a finished run, 2 for bad input, and 3 for a run that did not converge or "
    "reached its time limit."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print(f"epident {version('epident')}")
        parser.exit()


def build_parser(commands: Sequence[ModuleType]) -> argparse.ArgumentParser:
    parser = _Parser(prog="epident", description=epident.__doc__, epilog=_STATUSES)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in commands:
        name = command.__name__.rpartition(".")[2]
        own = choices.add_parser(
            name, help=command.QUESTION, description=command.__doc__, epilog=_STATUSES
        )
        _add_shared_options(own)
        own.set_defaults(run=command.run, out=Path(f"epident-{name}"))
        command.add_options(own)
    return parser


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="where to write (default: %(default)s)")
    add("--seed", type=int, metavar="N", help="makes the run repeatable (default: a fresh one)")
    add("--jobs", type=int, metavar="N", help="cores to use (default: all); results are the same")
    add("--data", type=Path, metavar="DIR", help="the data files' folder (default: the study's)")


def add_study(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study file (TOML)")


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """The options as the verb's keywords. One that was not given keeps the verb's default."""
    return {k: v for k, v in vars(options).items() if k != "run" and v is not None}
