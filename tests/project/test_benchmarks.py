"""Each benchmark that needs no gem5 runs to its last line, at a scale too small to judge."""

import re
import subprocess
import sys

import pytest

from commands import HANG_SECONDS
from locations import ROOT

FOLDER = ROOT / "benchmarks"
SMALL = {
    "speed.py": (
        "sps --tx 200 --size 500 --repeats 1 --gem5=",
        r"\| geometric mean \| 4 \| [\d.]+",
    ),
    "growth.py": ("--tx 50 --size 200", r"ten times the keys, memory: [\d.]+"),
    "large_heaps.py": ("--size 200 --repeats 1", r"sps, ten times the heap, memory: [\d.]+"),
    "speed_against.py": (f"{ROOT} --seconds 0.01 --repeats 1 --rows 1", r"Geometric mean: [\d.]+"),
    "scaling.py": ("sps --tx 40", r"\| sps( \| [\d.]+){4} \|"),
    "crash_speed.py": ("--tx 10 --size 500 --restarts 2", r"ten times the states: [\d.]+x"),
    "crash_campaign.py": ("sps --tx 4 --jobs 1", r"\| all \|  \| 48 \|.* 0 \|"),
    "software_speed.py": ("hash-rand --tx 8 --size 16 --repeats 1", r"Lowest ratio: [\d.]+"),
    "many_cores.py": ("--threads 2 --tx 8 --repeats 1", r"Lowest ratio of instructions: [\d.]+"),
    "optane.py": ("--bytes 65536 --use fit", r"19 fit rows: median error [\d.]+%"),
    "ssp_devices.py": ("--scale tiny --out . --cache .", r"\| optane-cxl \| 4( \| [\d.]+){5}"),
    "sweep_jobs.py": ("--tx 20 --repeats 1", r"[\d.]+ times as fast"),
    "sweep_bookkeeping.py": ("100 200", r"\b200\b"),
}


def test_none_is_left_out():
    names = {file.name for file in FOLDER.glob("*.py") if "gem5" not in file.name}
    assert names - {"common.py", "dramsim3_cross_check.py"} == set(SMALL)


@pytest.mark.parametrize("name", SMALL)
def test_it_reports_its_figure(name, tmp_path):
    flags, figure = SMALL[name]
    done = subprocess.run(
        [sys.executable, FOLDER / name, *flags.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        check=False,
    )
    # Status 1 is also a missed target, which a timed test must not depend on.
    assert "Traceback" not in done.stderr
    assert re.search(figure, done.stdout), done.stdout + done.stderr
