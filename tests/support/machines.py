"""Marks for the tests that need something of this machine."""

import shutil
from pathlib import Path

import pytest

_FLAGS = set(Path("/proc/cpuinfo").read_text(encoding="utf-8").split())

needs_v3 = pytest.mark.skipif(
    not {"avx2", "fma", "bmi2", "movbe"} <= _FLAGS, reason="this processor lacks x86-64-v3"
)


def installed(name):
    """The system's own program if there is one. A script that stands in for it does not count."""
    found = shutil.which(name, path="/usr/bin:/bin") or shutil.which(name)
    if found and name == "python3" and not Path(found).read_bytes().startswith(b"\x7fELF"):
        found = None
    return found or pytest.skip(f"{name} is not installed")
