"""Imports run one way, in the order of the table in CONTRIBUTING.md."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "epident"
LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "CONTRIBUTING.md").read_text("utf-8"), re.M)


def imported_by(layer):
    """(file, module) for every import, late ones and those for type checking included."""
    for file in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((file, name.name) for name in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                yield from ((file, f"{node.module}.{name.name}") for name in node.names)


def test_the_table_has_every_layer():
    assert sorted(LAYERS) == sorted(file.parent.name for file in PACKAGE.glob("*/__init__.py"))


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer != "cli"])
def test_a_layer_imports_only_from_those_above_it(layer):
    allowed = tuple(f"epident.{name}." for name in LAYERS[: LAYERS.index(layer) + 1])
    for file, module in imported_by(layer):
        if module.partition(".")[0] == "epident":
            assert f"{module}.".startswith(allowed), f"{file} imports {module}"


def test_the_exact_engine_shares_only_names_with_the_kernels():
    for file, module in imported_by("exact"):
        if module.startswith(("epident.kernels", "epident.model.lowering")):
            assert module.startswith("epident.kernels.arrays."), f"{file} imports {module}"
