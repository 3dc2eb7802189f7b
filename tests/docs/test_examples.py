"""The examples outside the tutorials: Python is run, studies are read, and commands are parsed."""

import argparse
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from functools import partial, partialmethod
from importlib import import_module
from inspect import signature

import pytest
from docs.manual import (
    DOCS,
    MANUAL,
    PAGES,
    PARSER,
    ROOT,
    TUTORIAL,
    blocks,
    commands,
    name_of,
    prose,
    read,
    spans,
)

import epident
from epident.api.mle import MaximumLikelihoodFit
from epident.planning.grid import read_grid

REFERENCE = [page for page in MANUAL if not page.name.startswith("tutorial-")]
AT_ONCE = 1e-9  # a time limit under which a run does the least that gives a result

# What the manual's fragments of a study file take for granted.
FILES = {
    "people.csv": "person,vaccinated,age,age_group\n3_12,yes,-1,0-17\n3_13,no,1,18+\n",
    "lab.csv": "ward,bed,Sample date,Assay,Result\n3,12,2024-03-04,PCR,detected\n"
    "3,13,2024-03-04,PCR,void\n3,13,2024-03-05,PCR,not detected\n3,13,2024-03-05,IgG,12\n",
    "line_list.csv": "person,onset,was_ill,rash,death\n3_12,2024-03-04,yes,2024-03-06,\n"
    "3_13,,yes,,2024-03-20\n",
}
STUDY = """
study = { people = "people.csv", start = 2024-03-01, end = 2024-03-31 }
disease = { course = "SEIR" }
routes.school = { kind = "group" }
evidence.pcr = { kind = "reports", every = 7 }
"""


def each(pages, *languages):
    return [
        pytest.param(text, id=f"{name_of(page)}-{k}")
        for page in pages
        for k, (_, text) in enumerate(blocks(page, *languages))
    ]


def merged(base, fragment):
    if not (isinstance(base, dict) and isinstance(fragment, dict)):
        return fragment
    return base | {key: merged(base.get(key), value) for key, value in fragment.items()}


def test_every_example_is_in_a_language_that_is_checked():
    found = {(page.name, language) for page in REFERENCE for language, _ in blocks(page)}
    assert [one for one in found if one[1] not in ("sh", "toml", "python")] == []


@pytest.mark.parametrize("text", each(REFERENCE, "toml"))
def test_a_study_file_is_valid(text, tmp_path):
    fragment = tomllib.loads(text)
    if "study" in fragment:
        epident.simulate(fragment, seed=1, jobs=1, progress=False)
    elif "design" in fragment:
        plan = epident.build_study(tomllib.loads(read(TUTORIAL / "network.toml")) | fragment)
        assert read_grid(plan).designs
    else:
        for name, content in FILES.items():
            (tmp_path / name).write_text(content, encoding="utf-8")
        epident.build_study(merged(tomllib.loads(STUDY), fragment), data=tmp_path)


@pytest.fixture
def cut_short(monkeypatch):
    """The real functions, with no time to go on to their usual precision."""
    for name in epident.__all__:
        function = getattr(epident, name)
        if name != "InputError" and {"time_limit", "options"} & set(signature(function).parameters):
            quick = partial(function, time_limit=AT_ONCE, seed=1, jobs=1, progress=False)
            monkeypatch.setattr(epident, name, quick)
    profile = partialmethod(MaximumLikelihoodFit.profile, time_limit=AT_ONCE, jobs=1)
    monkeypatch.setattr(MaximumLikelihoodFit, "profile", profile)


@pytest.mark.parametrize("page", [p for p in REFERENCE if blocks(p, "python")], ids=name_of)
def test_python_runs_in_the_tutorials_folder(page, clone, cut_short, monkeypatch):
    monkeypatch.chdir(clone / "examples" / "tutorial")
    scope = {}
    for _, text in blocks(page, "python"):
        exec(compile(text, page.name, "exec"), scope)


class Parsed(Exception):
    """A script has accepted its arguments, and is stopped before its work."""


def parse_for_script(script, arguments, monkeypatch):
    assert (ROOT / script).is_file()
    if not arguments:
        return
    assert "parse_args(" in read(ROOT / script)
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        parse(parser, arguments)
        raise Parsed

    loaded, folder = set(sys.modules), (ROOT / script).parent
    with monkeypatch.context() as patch:
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        patch.syspath_prepend(folder)
        with pytest.raises(Parsed):
            runpy.run_path(str(ROOT / script), run_name="__main__")
    for sibling in {path.stem for path in folder.glob("*.py")} - loaded:
        sys.modules.pop(sibling, None)


@pytest.mark.parametrize("text", each(PAGES, "sh", "text"))
def test_commands_are_accepted(text, monkeypatch):
    folder = ROOT
    for program, *words in commands(text):
        if program == "cd":
            folder = folder.joinpath(*words)
            assert folder.is_dir()
        elif program == "epident":
            study = getattr(PARSER.parse_args(words), "study", None)
            # A bare name outside any folder of ours stands for the reader's own file.
            if study and (folder / study).parent != ROOT and "epident-" not in str(study):
                assert (folder / study).is_file()
        elif words[0] != "run.py":
            parse_for_script(words[0], words[1:], monkeypatch)
        elif words[1] not in ("test", "lint"):
            PARSER.parse_args(words[1:])


def test_dask_accepts_its_commands():
    """They are parsed, and nothing is started."""
    pytest.importorskip("distributed")
    found = re.findall(r"dask (scheduler|worker) (.*) &", read(DOCS / "clusters.md"))
    assert found
    for name, arguments in found:
        command = import_module(f"distributed.cli.dask_{name}").main
        assert not command.make_context(name, shlex.split(arguments)).params["preload_argv"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_shell_examples_are_well_formed():
    script = "\n".join(text for page in PAGES for _, text in blocks(page, "sh"))
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_files_named_in_the_text_exist(page):
    words = (word for span in spans(prose(page)) for word in span.split())
    ours = ("benchmarks/", "docs/", "examples/", "src/", "tests/", "verification/")
    assert [word for word in words if word.startswith(ours) and not (ROOT / word).exists()] == []
