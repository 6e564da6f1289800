"""Includes point one way, as the map of the code draws them, and each seam hides its side."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from locations import ROOT

SOURCE = ROOT / "src"
# A folder includes only itself and those before it.
LAYERS = ["persist"] + [
    f"engine/{name}"
    for name in (
        *("base", "memory", "cache", "machine", "core", "isa"),
        *("frontend", "os", "modules", "sim", "crash"),
    )
]


def sources(*folders):
    found = [path for folder in folders for path in (SOURCE / folder).rglob("*")]
    return {
        str(path.relative_to(SOURCE)): path.read_text(encoding="utf-8")
        for path in found
        if path.suffix in (".h", ".cc")
    }


def includes(*folders):
    return [
        (name, included)
        for name, text in sources(*folders).items()
        for included in re.findall(r'#include [<"]((?:persist/|engine/|gem5/|\.\.)[^">]*)', text)
    ]


def layer(name):
    (index,) = (i for i, folder in enumerate(LAYERS) if name.startswith(f"{folder}/"))
    return index


def test_no_file_includes_a_later_layer():
    edges = includes("persist", "engine")
    assert {layer(name) for name, _ in edges} == set(range(len(LAYERS)))
    assert [(name, other) for name, other in edges if layer(other) > layer(name)] == []


def test_the_folders_within_a_layer_form_no_cycle():
    """A folder's own files may be its subfolders' interface or may assemble them."""
    graph = TopologicalSorter()
    for name, other in includes("engine"):
        mine, theirs = Path(name).parts[:-1], Path(other).parts[:-1]
        for depth, (a, b) in enumerate(zip(mine, theirs, strict=False)):
            if a != b:
                graph.add(mine[: depth + 1], theirs[: depth + 1])
                break
    order = list(graph.static_order())  # raises CycleError, which names the folders
    assert order.index(("engine", "os", "memory")) < order.index(("engine", "os", "syscalls"))


def test_the_gem5_host_uses_nothing_of_the_engine():
    assert {other.split("/")[0] for _, other in includes("gem5")} - {"gem5"} == {"persist"}


@pytest.mark.parametrize(
    ("words", "home"),
    [
        (r"\b(NativeExecutor|CpuState|Assembler)\b", ["engine/frontend/"]),
        (r"(?i:capstone)|\bX86_INS_", ["engine/isa/"]),
        (r"(?i:pmo|recow)", ["engine/modules/", "engine/crash/software/"]),
    ],
)
def test_only_one_part_of_the_engine_names(words, home):
    # A parameter's meaning may cite a paper.
    code = {
        name: re.sub(r'(?<!#include )"[^"\n]* [^"\n]*"', "", text)
        for name, text in sources("engine").items()
    }
    naming = [name for name, text in code.items() if re.search(words, text)]
    assert naming
    assert [name for name in naming if not name.startswith(tuple(home))] == []


def test_the_map_lists_every_layer_in_order():
    page = (ROOT / "docs/reference/architecture.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| `src/(persist|engine/\w+)/` \|", page, re.MULTILINE) == LAYERS
