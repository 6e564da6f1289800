"""ATOMIC { } ends its section however it is left, and pm_allocator's containers persist."""

import os

import pytest

from locations import GUESTS
from machines import installed

STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]


@pytest.mark.parametrize(("c", "cxx"), [("gcc", "g++"), ("clang", "clang++")])
@pytest.mark.parametrize("suffix", [".c", ".cc"])
def test_each_way_out_ends_the_section(cli, simulate, tmp_path, c, cxx, suffix):
    source = tmp_path / f"guest{suffix}"
    source.write_text((GUESTS / "blocks.c").read_text())
    compilers = {"CC": installed(c), "CXX": installed(cxx)}
    built = cli("cc", source, "-o", "guest", *STRICT, env=os.environ | compilers)
    assert built.returncode == 0, built.stderr
    result = simulate(tmp_path / "guest")
    assert (result.output, result.stats["transactions"]) == {
        ".c": ("8 3\n", 7),
        ".cc": ("6 0\n", 5),
    }[suffix]


def test_containers_outlive_the_run_and_an_exception_commits(build, simulate, tmp_path):
    guest, image = build(GUESTS / "blocks.cc"), tmp_path / "heap.img"
    said = [simulate(guest, image=image).output for _ in range(2)]
    assert said == ["0:20 2:20 7:6 ", "0:40 2:40 7:12 "]
