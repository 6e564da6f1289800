"""What the tests that need a real gem5 share. They run only if $GEM5 names one."""

import os
import subprocess

import pytest

from locations import GUESTS, ROOT
from sspsim.hosts.gem5 import stats_file

GEM5 = os.environ.get("GEM5")
RUN_SCRIPT = ROOT / "configs/gem5/run.py"
CONFORMANCE = GUESTS / "conformance.c"
# gem5 maps the heap page by page, so a small one starts sooner.
SMALL_HEAP = {"nvram.size": "512MiB"}

needs_gem5 = pytest.mark.skipif(not GEM5, reason="set GEM5 to a gem5 binary with the extension")


def run_script(folder, script, *arguments, binary=GEM5):
    """Runs a script directly under gem5, whose output goes to `folder`."""
    command = [binary, "--quiet", "--listener-mode=off", f"--outdir={folder}", script, *arguments]
    return subprocess.run(command, input="", capture_output=True, text=True, check=False)


def dumps(folder):
    return stats_file.dumps((folder / "stats.txt").read_text())
