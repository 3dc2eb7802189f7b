"""The manual's pages, and the examples, links and tables in them."""

import re
import shlex
from pathlib import Path

from epident.cli import COMMANDS
from epident.cli.options import build_parser

ROOT = Path(__file__).parents[2]
DOCS, TUTORIAL = ROOT / "docs", ROOT / "examples" / "tutorial"
MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("examples/*/README.md"))]
PARSER = build_parser(COMMANDS)

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, *languages):
    """Each fenced block's language and text: all of them, or those in these languages."""
    return [one for one in _BLOCK.findall(read(page)) if not languages or one[0] in languages]


def prose(page):
    return _BLOCK.sub("", read(page))


def spans(text):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def commands(script):
    """The words of each line of a shell script."""
    lines = script.replace("\\\n", " ").splitlines()
    named = (line for line in lines if re.match(r"(cd|epident|python3?) (?!-c)", line))
    return [shlex.split(line, comments=True) for line in named]


def rows(text):
    """The cells of each row of each table, headers aside."""
    bodies = re.findall(r"^\|[-|]+\|\n((?:\|.*\n)+)", text, re.M)
    lines = (line for body in bodies for line in body.splitlines())
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]


def subcommands():
    [choices] = [action.choices for action in PARSER._actions if action.choices]
    return choices


def options_of(parser):
    """By flag, the keyword that it sets."""
    found = {flag: action.dest for action in parser._actions for flag in action.option_strings}
    return {flag: keyword for flag, keyword in found.items() if keyword != "help"}
