"""Builds the workloads for this machine, and runs them against the mocks in tests/native."""

import functools
import re
import runpy
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import Path

import pytest

from locations import ROOT

_CATALOGUE = tomllib.loads((ROOT / "workloads/workloads.toml").read_text())
SOURCES = runpy.run_path(str(ROOT / "workloads/sources.py"))
ISA_SOURCES = sorted(ROOT.glob("ssp_isa/*.c"))
# One with a library needs an object, so test_objects.py runs it.
WORKLOADS = {name: entry for name, entry in _CATALOGUE.items() if "library" not in entry}
PROGRAMS = sorted({workload["program"] for workload in WORKLOADS.values()})
# Every transaction then leaves a trace.
WRITING = {"ycsb": "--modifies 100", "files": "--reads 0", "bayes": "--kicks 100"}
FLAGS = ["-O2", "-pthread", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{ROOT}/ssp_isa"]
CRASHED = 9
FILES = 10
TEXTBOOK = "--layout textbook"
WITH_LAYOUTS = ["btree", "kvcache", "rbtree"]

Build = Callable[..., Path]
Result = subprocess.CompletedProcess[str]


def workload_sources(program: str) -> list[Path]:
    return [*SOURCES["programs"]()[program], *SOURCES["harness"]()]


@functools.cache
def object_file(source: Path, out: Path, *command: str) -> Path:
    """Compiles it once for all the programs that are linked in `out`."""
    product = out / command[0] / source.relative_to(ROOT).with_suffix(".o")
    product.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([*command, "-c", source, "-o", product], check=True)
    return product


def mock_host_builder(out: Path) -> Build:
    """Builds programs in `out`, linked with tests/native/mock_host.c."""
    support = [*ISA_SOURCES, ROOT / "tests/native/mock_host.c"]

    @functools.cache
    def program(name: str, *more: str, compiler: str = "gcc") -> Path:
        """Takes a workload's program, or the paths of a test's sources."""
        if not shutil.which(compiler):
            pytest.skip(f"{compiler} is not installed")
        own = workload_sources(name) if name in PROGRAMS else [ROOT / s for s in (name, *more)]
        language = ["-xc++", "-std=c++17"] if compiler.endswith("++") else ["-std=c11"]
        objects = [object_file(source, out, "gcc", "-std=c11", *FLAGS) for source in support]
        objects += [object_file(source, out, compiler, *language, *FLAGS) for source in own]
        binary = out / f"{Path(name).stem}-{compiler}"
        subprocess.run([compiler, *FLAGS, "-static", *objects, "-lm", "-o", binary], check=True)
        return binary

    return program


def run(
    binary: Path, arguments: str = "", heap: Path | None = None, mib: int = 64, **mock: int
) -> Result:
    """Runs natively, or under the mock host if given a heap file."""
    env = {f"MOCK_{name.upper()}": str(value) for name, value in mock.items()}
    if heap:
        env |= {"MOCK_HEAP": str(heap), "SSPSIM_HEAP_BYTES": str(mib << 20)}
    command = [str(binary), *arguments.split()]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def sized(program: str, keys: int) -> str:
    """The flags for about that many keys. Two programs count larger things, and one needs a mix."""
    return {
        "tpcc": "--size 2 --items 50 --customers 6",
        "files": f"--size {FILES} --file-kib 2 --renewals 1 --appends 1 --reads 1",
    }.get(program, f"--size {keys}")


def assert_ok(result: Result) -> None:
    assert result.returncode == 0, result.stderr
    assert re.fullmatch(r"(.* )?ok\n", result.stdout)


def assert_stops(result: Result, status: int, message: str) -> None:
    lines = [line for line in result.stderr.splitlines() if "fallbacks=" not in line]
    assert (result.returncode, result.stdout, len(lines)) == (status, "", 1), result.stderr
    assert message in lines[0]


def mock_count(result: Result, name: str) -> int:
    return int(re.findall(rf"{name}=(\d+)", result.stderr)[0])


def run_on_pool(binary, arguments, **mock):
    """Runs a program that is linked with tests/native/mock_runtime.c."""
    env = {f"MOCK_{name.upper()}": str(value) for name, value in mock.items()}
    command = [binary, *arguments.split()]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)
