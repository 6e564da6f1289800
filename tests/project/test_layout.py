"""The Python package keeps its shape: few modules at the top, and imports that go one way."""

import ast
import re

import pytest

from locations import ROOT
from sspsim import paper

PACKAGE = ROOT / "src/sspsim"
# Each package may import the modules at the top, and the packages of the lines above its own.
LAYERS = [
    {"config"},
    {"build"},
    {"hosts"},
    {"results"},
    {"execution", "report"},
    {"api", "paper"},
    {"cli"},
]
PACKAGES = sorted(set().union(*LAYERS))
ENTRY_POINTS = {"__init__.py", "__main__.py"}


def imported(files, parent="sspsim"):
    """The names directly below `parent` that the files import, also inside functions."""
    names = set()
    for file in files:
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                names.update(f"{node.module}.{alias.name}" for alias in node.names)
    prefix = f"{parent}."
    return {name.removeprefix(prefix).split(".")[0] for name in names if name.startswith(prefix)}


def sources(folder):
    found = sorted((PACKAGE / folder).rglob("*.py"))
    assert found
    return found


def test_the_top_has_at_most_a_dozen_modules_and_they_import_no_package():
    modules = list(PACKAGE.glob("*.py"))
    assert len(modules) <= 12
    assert imported(file for file in modules if file.name not in ENTRY_POINTS).isdisjoint(PACKAGES)


def test_every_package_has_a_layer():
    assert sorted(file.parent.name for file in PACKAGE.glob("*/__init__.py")) == PACKAGES


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_earlier_layers(package):
    layer = next(index for index, names in enumerate(LAYERS) if package in names)
    forbidden = set().union(*LAYERS[layer:]) - {package}
    assert imported(sources(package)) & forbidden == set()


def test_report_does_not_import_paper():
    assert "paper" not in imported(sources("report"))


def test_the_papers_shared_code_names_no_paper():
    name = re.compile(f"(?<![a-z])({'|'.join(paper.names())})(?![a-z])")
    for file in sources("paper/common"):
        assert name.findall(file.read_text(encoding="utf-8").lower()) == [], file


def test_only_a_paper_imports_its_own_modules():
    for name in paper.names():
        own = PACKAGE / "paper" / name
        others = [file for file in sources(".") if not file.is_relative_to(own)]
        assert name not in imported(others, "sspsim.paper")
