"""Neither the host's speed nor work on the simulator's changes a simulated stat."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import sspsim
from sspsim import toolchain
from sspsim.api import DEFAULT_DESIGNS

TESTS = Path(__file__).parent
PINNED = TESTS / "pinned_stats.json"


def simulated(result):
    return {name: value for name, value in result.stats.items() if name != "host_seconds"}


@pytest.mark.parametrize(
    ("workload", "design", "threads"),
    [
        ("sps", "undo", 4),
        ("hash-zipf", "redo", 4),
        ("btree-rand", "ssp", 4),
        ("rbtree-rand", "none", 1),
        ("kvcache", "ssp", 2),
    ],
)
def test_shortcuts_past_unicorns_hooks_change_nothing(simulate, workload, design, threads):
    short, long = (
        simulate(workload, design, {"sim.shortcuts": on}, threads=threads, tx=200, size=1000)
        for on in (True, False)
    )
    assert short.stats["transactions"] == 200
    assert (simulated(short), short.output) == (simulated(long), long.output)


def test_a_shootdown_does_not_wait_for_unicorns_tlb_to_grow(build, simulate):
    """It grows sooner without shortcuts."""
    guest = build(TESTS / "guests/shootdowns.c")
    short, long = (
        simulate(guest, "none", {"sim.shortcuts": on, "cpu.cores": 4}) for on in (True, False)
    )
    assert short.stats["os.shootdowns"] >= 200
    assert simulated(short) == simulated(long)


def test_unicorn_never_reads_the_hosts_clock(cli, tmp_path):
    trap = tmp_path / "trap.so"
    subprocess.run(
        [*toolchain.compiler("c"), "-shared", "-fPIC", "-xc", "-", "-o", trap],
        input=b"int gettimeofday(void) { __builtin_trap(); }",
        check=True,
    )
    done = cli("run", "sps", "--tx", 10, "--size", 100, env=os.environ | {"LD_PRELOAD": str(trap)})
    assert done.returncode == 0, done.stderr


def test_an_error_on_a_shortcut_names_the_same_instruction(build, simulate):
    def message(on):
        with pytest.raises(sspsim.RunFailed, match="bypasses") as caught:
            simulate(build(TESTS / "guests/failing.c"), "ssp", {"sim.shortcuts": on}, ["bypass"])
        return str(caught.value)

    assert message(True) == message(False)


def test_the_stats_of_a_fixed_program_are_as_recorded(tmp_path):
    binary = tmp_path / "pinned"
    flags = ["-nostdlib", "-static", "-Wl,-Ttext=0x401000"]
    source = TESTS / "guests/pinned.S"
    subprocess.run([*toolchain.compiler("c"), *flags, source, "-o", binary], check=True)
    runs = {
        f"{design} on {config}": simulated(sspsim.run(binary, design, config=config))
        for config in ("table2", "tiny")
        for design in DEFAULT_DESIGNS
    }
    now = tmp_path / PINNED.name
    columns = {name: [run[name] for run in runs.values()] for name in runs["ssp on tiny"]}
    rows = {"runs": list(runs)} | {name: row for name, row in columns.items() if any(row)}
    lines = (f"  {json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
    now.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    recorded = json.loads(PINNED.read_text())
    assert {name: rows.get(name) for name in recorded} == recorded, (
        f"if the model was meant to change, copy {now} over {PINNED}"
    )
