"""The workloads over runtimes/runtime.h, natively, against tests/native/mock_runtime.c."""

import functools
import subprocess

import pytest

from locations import ROOT
from native_support import (
    CRASHED,
    FILES,
    FLAGS,
    ISA_SOURCES,
    PROGRAMS,
    TEXTBOOK,
    WITH_LAYOUTS,
    WORKLOADS,
    WRITING,
    assert_ok,
    mock_count,
    object_file,
    run_on_pool,
    sized,
    workload_sources,
)


def small(program):
    return f"{sized(program, 600)} --tx 300"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    out = tmp_path_factory.mktemp("software")
    command = ["gcc", "-std=c11", *FLAGS, "-O0", "-DSSPSIM_SOFTWARE"]

    @functools.cache
    def program(name):
        sources = [*workload_sources(name), *ISA_SOURCES, ROOT / "tests/native/mock_runtime.c"]
        objects = [object_file(source, out, *command) for source in sources]
        subprocess.run([*command, *objects, "-lm", "-o", out / name], check=True)
        return out / name

    return program


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", WORKLOADS)
def test_every_access_goes_through_the_runtime(build, name, threads):
    own = " ".join(WORKLOADS[name]["arguments"])
    program = WORKLOADS[name]["program"]
    result = run_on_pool(build(program), f"{own} {small(program)} --threads {threads}")
    assert_ok(result)
    checking = FILES + 1 if program == "files" else 0  # It reads each, and the log.
    assert mock_count(result, "closed, transactions") == 600 + checking  # With the warm-up.


@pytest.mark.parametrize("program", WITH_LAYOUTS)
def test_so_does_every_access_of_a_textbook_layout(build, program):
    assert_ok(run_on_pool(build(program), f"{small(program)} --threads 3 {TEXTBOOK}"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_workload_resumes_on_a_crashed_pool(build, tmp_path, program):
    pool = tmp_path / "pool"
    for commit in [1, 1, 2, 3, 5, 8, 60, 200]:
        result = run_on_pool(
            build(program), f"{small(program)} --threads 1", pool=pool, crash_at=commit
        )
        assert result.returncode == CRASHED, result.stderr
    assert_ok(run_on_pool(build(program), f"{small(program)} --threads 2", pool=pool))


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_lost_transaction_fails_the_check(build, program):
    arguments = f"{sized(program, 600)} --tx 20 --threads 1 {WRITING.get(program, '')}"
    result = run_on_pool(build(program), arguments, lose=7)
    assert result.returncode == 1
    assert "check failed" in result.stderr


def test_a_pool_of_something_else_is_refused(build, tmp_path):
    assert_ok(run_on_pool(build("hash"), small("hash"), pool=tmp_path / "pool"))
    result = run_on_pool(build("sps"), small("sps"), pool=tmp_path / "pool")
    assert result.returncode == 2
    assert "holds hash with size 600" in result.stderr
