"""Neither the host's speed nor work on the simulator's changes a simulated stat."""

import json
import subprocess

import pytest

import sspsim
from locations import GUESTS, TESTS
from sspsim.build import toolchain
from sspsim.config import runtimes
from sspsim.native import engine

PINNED = TESTS / "pinned_stats"
SOFTWARE = runtimes.declared()
DESIGNS = sorted(design["name"] for design in engine.designs())
MACHINES = ("table2", "tiny", "optane", "cxl-cf")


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
def test_the_front_ends_shortcuts_change_nothing(simulate, workload, design, threads):
    short, long = (
        simulate(workload, design, {"sim.shortcuts": on}, threads=threads, tx=200, size=1000)
        for on in (True, False)
    )
    assert short.stats["transactions"] == 200
    assert (simulated(short), short.output) == (simulated(long), long.output)


def test_a_shootdown_waits_as_long_without_shortcuts(build, simulate):
    guest = build(GUESTS / "shootdowns.c")
    short, long = (
        simulate(guest, "none", {"sim.shortcuts": on, "cpu.cores": 4}) for on in (True, False)
    )
    assert short.stats["os.shootdowns"] >= 200
    assert simulated(short) == simulated(long)


def test_an_error_on_a_shortcut_names_the_same_instruction(build, simulate):
    def message(on):
        with pytest.raises(sspsim.RunFailed, match="bypasses") as caught:
            simulate(build(GUESTS / "failing.c"), "ssp", {"sim.shortcuts": on}, ["bypass"])
        return str(caught.value)

    assert message(True) == message(False)


def assemble(design, binary):
    """A runtime is guest code, which each compiler makes differently. So a software design is
    pinned on a program that does by hand what runtimes do."""
    flags = ["-nostdlib", "-static", "-Wl,-Ttext=0x401000"]
    if design in SOFTWARE:
        flags += [GUESTS / "pinned_kernel.S", f"-Wl,--defsym=sspsim_linked_with_{design}=0"]
        flags += ["-DOBJECTS"] * SOFTWARE[design].objects
    else:
        flags += [GUESTS / "pinned.S"]
    subprocess.run([*toolchain.compiler("c"), *flags, "-o", binary], check=True)
    return binary


@pytest.mark.parametrize("design", DESIGNS)
def test_the_stats_of_a_fixed_program_are_as_recorded(design, tmp_path):
    """A stat that is not in the file must be zero on every machine."""
    binary = assemble(design, tmp_path / "pinned")
    runs = [simulated(sspsim.run(binary, design, config=machine)) for machine in MACHINES]
    columns = {name: [run.get(name, 0) for run in runs] for name in sorted(set().union(*runs))}
    rows = {"machines": list(MACHINES)} | {name: row for name, row in columns.items() if any(row)}
    now, recorded = tmp_path / f"{design}.json", PINNED / f"{design}.json"
    lines = (f"  {json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
    now.write_text("{\n" + ",\n".join(lines) + "\n}\n")

    assert rows == (json.loads(recorded.read_text()) if recorded.exists() else {}), (
        f"if the model was meant to change, copy {now} into {PINNED}"
    )
