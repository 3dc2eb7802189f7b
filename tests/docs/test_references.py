"""The manual names all that the product has, and nothing that it lacks."""

import inspect
import pkgutil
import re
from functools import cache

import pytest
from docs.manual import (
    DOCS,
    MANUAL,
    PAGES,
    ROOT,
    name_of,
    options_of,
    prose,
    read,
    rows,
    spans,
    subcommands,
)

import epident
from epident.files import spec
from epident.planning.grid import DesignSpec

SHARED_OPTIONS = {"--out", "--seed", "--jobs", "--data"}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(page))
    return [target for target in targets if "://" not in target]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_anchors_resolve(page):
    for target in links(page):
        file, _, anchor = target.partition("#")
        path = page.parent / file if file else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), target


def test_the_readme_leads_to_every_page():
    reached = {ROOT / target for target in links(ROOT / "README.md")}
    assert set(DOCS.glob("*.md")) - reached == set()


@pytest.mark.parametrize("command", subcommands())
def test_a_command_is_listed_with_its_options_and_their_defaults(command):
    top, *sections = read(DOCS / "commands.md").split("\n## ")
    assert f"`epident {command}" in top
    own = "".join(section for section in sections if section.startswith(f"`{command}`"))
    listed = {spans(row[0])[0].split()[0]: row[1] for row in rows(top + own) if row[0][:3] == "`--"}
    options = options_of(subcommands()[command])
    assert listed.keys() == options.keys() | SHARED_OPTIONS
    keywords = inspect.signature(getattr(epident, command)).parameters
    for flag, default in listed.items():
        if re.fullmatch(r"[\d.]+", default):
            assert keywords[options[flag]].default == float(default), flag


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_options_and_python_names_in_the_text_exist(page):
    known = {flag for parser in subcommands().values() for flag in options_of(parser)}
    for span in spans(prose(page)):
        words = span.removeprefix("epident ").split()
        if name := re.match(r"epident(\.\w+)+", span):
            pkgutil.resolve_name(name[0])
        elif words[0] in subcommands():
            flags = {word for word in words if word.startswith("--")}
            assert flags <= options_of(subcommands()[words[0]]).keys(), span
        elif words[0].startswith("--") and page.name not in ("performance.md", "paper.md"):
            assert words[0] in known | {"--help", "--version"}, span


@cache
def python_rows():
    """By each function's name, its listed arguments and what its result is said to have."""
    found = {}
    for call, result in rows(read(DOCS / "python.md")):
        name, *arguments = re.findall(r"\w+", call)
        found[name] = arguments, spans(result)
    return found


def test_every_public_name_is_listed():
    assert "`epident.InputError`" in read(DOCS / "python.md")
    assert python_rows().keys() == set(epident.__all__) - {"InputError"}
    assert epident.likelihood_ratio is epident.compare


@pytest.mark.parametrize("name", sorted(python_rows().keys() - {"likelihood_ratio"}))
def test_a_function_takes_and_gives_what_is_listed(name):
    arguments, attributes = python_rows()[name]
    signature = inspect.signature(getattr(epident, name))
    assert arguments == [p.name for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    result = signature.return_annotation
    has = {*dir(result), *getattr(result, "__dataclass_fields__", ())}
    assert set(attributes) - has == set()


def test_every_key_of_the_study_file_is_described():
    text = "".join(prose(DOCS / f"{page}.md") for page in ("study-file", "data-files", "design"))
    described = {word for span in spans(text) for word in re.findall(r"\w+", span)}
    shapes = [one for one in vars(spec).values() if isinstance(one, type(spec.Spec))]
    keys = {key for shape in (*shapes, DesignSpec) for key in spec.keys_of(shape)}
    assert keys - described == set()


def test_the_claims_name_functions_and_tests_that_exist():
    source = "".join(read(file) for file in ROOT.glob("tests/**/test_*.py"))
    tests, claims = (
        set(re.findall(r"^def (test_\w+)", source, re.M)),
        rows(read(DOCS / "claims.md")),
    )
    for *_, verdict, functions, named in claims:
        assert (spans(functions) and spans(named)) or "**Not carried.**" in verdict
        assert set(spans(named)) - tests == set()
        for function in spans(functions):
            assert callable(pkgutil.resolve_name(f"epident.{function}"))
    own = re.findall(r"^def (test_\w+)", read(ROOT / "tests/identifiability/test_claims.py"), re.M)
    assert set(own) - {name for row in claims for name in spans(row[-1])} == set()
