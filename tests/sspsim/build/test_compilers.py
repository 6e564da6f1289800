"""gcc and clang both take the sources, and `sspsim cc` can be a build system's compiler."""

import json
import os
import shlex
import shutil
import subprocess

import pytest

from commands import COMMAND
from locations import ROOT
from sspsim.build import toolchain

GUEST_FOLDERS = ("ssp_isa", "workloads", "runtimes", "examples", "benchmarks", "tests/guests")
OPTIONAL_HEADERS = ("libpmem", "lmdb.h")
PROGRAM = {
    "main.c": "#include <ssp_isa.h>\nlong count(void);\n"
    "int main(void) { long* root = pm_root(8); ATOMIC_STORE(root, count()); return *root != 3; }",
    "count.cc": '#include <string>\nextern "C" long count() { return std::to_string(123).size(); }',
    "Makefile": "main: main.o count.o\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(main C CXX)\n"
    "add_library(count count.cc)\nadd_executable(main main.c)\ntarget_link_libraries(main count)\n",
}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def complaints(command):
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return done.stderr or "failed" if done.returncode != 0 else ""


@pytest.mark.parametrize("compiler", [pytest.param(c, marks=needs(c)) for c in ("gcc", "clang")])
def test_every_guest_source_compiles(compiler, tmp_path):
    if toolchain.compiler("c") == [compiler]:
        pytest.skip(f"the other tests build their guests with {compiler}")
    sources = [file for folder in GUEST_FOLDERS for file in sorted((ROOT / folder).rglob("*.c"))]
    sources += sorted(ROOT.glob("tests/guests/*.cc"))
    assert len(sources) > 100
    flags = [
        *toolchain.GUEST_COMPILE_FLAGS,
        "-O0",
        "-mclwb",
        "-mclflushopt",
        "-mrtm",
        "-Issp_isa",
        "-Iruntimes",
        "-c",
    ]
    failed = {}
    for source in sources:
        # A workload is another program under a software design.
        both = source.is_relative_to(ROOT / "workloads")
        for variant in [["-DSSPSIM_SOFTWARE"], []][: 2 if both else 1]:
            standard = ["-std=gnu++17"] if source.suffix == ".cc" else []
            said = complaints([compiler, *flags, *variant, *standard, source, "-o", tmp_path / "o"])
            if said and not any(f"include <{header}" in said for header in OPTIONAL_HEADERS):
                failed[str(source.relative_to(ROOT))] = said
    assert failed == {}


@needs("clang++")
@pytest.mark.parametrize("part", range(2))
def test_clang_takes_the_simulators_syntax(part, tmp_path):
    entries = json.loads((ROOT / "build/compile_commands.json").read_text())
    commands = {entry["file"]: shlex.split(entry["command"]) for entry in entries}
    sources = sorted(name for name in commands if name.endswith(".cc") and name.startswith("src/"))
    assert len(sources) > 80
    words = commands["src/sspsim/bindings.cc"]
    system = [word for at, word in enumerate(words) if "-isystem" in words[max(at - 1, 0) : at + 1]]
    flags = ["clang++", "-std=c++17", "-Isrc", "-Issp_isa", "-Iruntimes", *system]
    # Most of the time would go to the same headers.
    header = tmp_path / "common.pch"
    common = ["-fpch-instantiate-templates", "-xc++-header", "src/engine/sim/simulation.h"]
    assert not complaints([*flags, *common, "-o", header])
    # The build joins most of the engine's folders into a file each.
    joined = {name: ROOT / f"build/folders/{name.rpartition('/')[0]}.cc" for name in sources}
    files = sorted({str(whole) if whole.exists() else name for name, whole in joined.items()})
    assert not complaints([*flags, "-include-pch", header, "-fsyntax-only", *files[part::2]])


@pytest.fixture
def project(tmp_path):
    for name, text in PROGRAM.items():
        (tmp_path / name).write_text(text)
    script = tmp_path / "guest-cc"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} cc "$@"\n')
    script.chmod(0o755)
    return tmp_path


@needs("make")
def test_make_compiles_and_links_through_the_checkouts_launcher(project, simulate):
    launcher = f"{shlex.quote(str(ROOT / 'sspsim'))} cc"
    subprocess.run([ROOT / "sspsim", "--version"], capture_output=True, check=True)
    command = ["make", f"CC={launcher}", f"CXX={launcher}"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert simulate(project / "main").stats["transactions"] == 1


@needs("cmake")
@needs("make")
def test_cmake_takes_a_script_around_it(project, simulate):
    environment = os.environ | dict.fromkeys(["CC", "CXX"], str(project / "guest-cc"))
    for words in (["-S", ".", "-B", "build"], ["--build", "build"]):
        done = subprocess.run(
            ["cmake", *words], cwd=project, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert simulate(project / "build/main").stats["transactions"] == 1
