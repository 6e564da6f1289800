"""Runs each C++ case of tests/unit in a process of its own. `./check tests` builds them."""

import subprocess

import pytest

from locations import ROOT

BINARY = ROOT / "build/unit_tests"


def cases():
    if not BINARY.exists():
        return []
    return subprocess.check_output([BINARY, "--list"], text=True).splitlines()


def test_the_cases_are_built_and_have_distinct_names():
    names = cases()
    assert names, "run ./check tests"
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("name", cases())
def test_case(name):
    done = subprocess.run([BINARY, name], capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
