"""A design outside src/ gets runs, sweeps and crash search. Each command is its own process."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from locations import ROOT
from plugin_support import EXAMPLE, rows
from sspsim.report.study import load

SMALL = ["--tx", 100, "--size", 200]


def test_it_is_compared_with_its_own_parameter_and_stat(plugged, tmp_path):
    flags = ["--designs", "redo,one-trip", "--set", "one_trip.entries=1", "--set", "sim.check=true"]
    done = plugged("compare", "sps", *SMALL, *flags)
    assert done.returncode == 0, done.stderr
    redo, own = rows(tmp_path)
    assert (own["design"], own["transactions"]) == ("one-trip", "100")
    assert int(own["sections.fallbacks"]) > int(redo["sections.fallbacks"]) == 0
    assert "one_trip.waits" in own
    described = load(tmp_path / "sspsim-out").described  # by a process without the plug-in
    assert described["one_trip.waits"][0] == "waits"


def test_it_is_swept(plugged, tmp_path):
    flags = ["--designs", "one-trip", "--vary", "nvram.write_latency=200ns,800ns", "--jobs", 2]
    done = plugged("sweep", "sps", *SMALL, *flags)
    assert done.returncode == 0, done.stderr
    fast, slow = (int(row["cycles"]) for row in rows(tmp_path))
    assert slow > 2 * fast


@pytest.mark.parametrize("domain", ["media", "adr", "eadr"])
def test_it_survives_crash_search(plugged, build, domain):
    guest = build(ROOT / "tests/guests/random_program.c")
    flags = ["--design", "one-trip", "--config", "tiny", "--set", f"nvram.domain={domain}"]
    done = plugged(
        "crash", guest, *flags, "--set", "one_trip.entries=24", "--check=none", "--", 1, 4, 60
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_its_own_fault_is_caught_and_replayed(plugged, tmp_path):
    done = plugged("crash", "sps", *SMALL, "--design", "one-trip", "--fault", "one_trip_hasty")
    assert done.returncode == 1
    example = json.loads((tmp_path / "sspsim-out/crash.json").read_text())["examples"][0]
    assert example["what"] in plugged(*shlex.split(example["replay"])[1:], plugin=None).stdout


def test_an_edit_is_compiled_and_a_taken_name_is_refused(plugged, tmp_path):
    copy = Path(shutil.copytree(EXAMPLE, tmp_path / "my design"), "one_trip.cc")
    assert "\none-trip " in plugged("list", "designs", plugin=copy).stdout
    copy.write_text(copy.read_text().replace('{"one-trip"', '{"ssp"'))
    done = plugged("list", "designs", plugin=copy)
    assert done.returncode == 2
    assert "ssp is already taken" in done.stderr


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("gone.cc", None, "no plug-in"),
        ("a.cc", "int x = ;", "not compile"),
        ("a.so", "x", "load"),
        (
            "a.cc",
            '#include "persist/stats.h"\nconst sspsim::Stat k{"energy", "J", "Mine."};',
            "energy clashes with energy.",
        ),
    ],
)
def test_a_bad_plug_in_is_named(plugged, tmp_path, name, text, cause):
    if text is not None:
        (tmp_path / name).write_text(text)
    done = plugged("list", "designs", plugin=name)
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_built_in_designs_points_outlast_a_change_of_plug_ins(plugged, tmp_path):
    sweep = ["sweep", "sps", *SMALL, "--no-report", "--designs"]
    (other := tmp_path / "other.cc").write_text("int nothing;")
    assert "2 to run" in plugged(*sweep, "redo,one-trip").stderr
    first = rows(tmp_path)[0]
    assert "1 to run, 1 already done" in plugged(*sweep, "redo,one-trip", "--plugin", other).stderr
    assert rows(tmp_path)[0] == first
    assert "0 to run" in plugged(*sweep, "redo", plugin=None).stderr
    assert "one_trip.waits" in first.keys() - rows(tmp_path)[0].keys()
