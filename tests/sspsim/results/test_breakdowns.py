"""Stats by function, by core and by interval, and energy."""

import pytest
from pytest import approx

import sspsim
from plugin_support import rows

SMALL = {"tx": 600, "size": 2000}
TWO_JOBS = r"""
#include <ssp_isa.h>

static volatile long* heap;

__attribute__((noinline)) void compute(void) {
  for (volatile int i = 0; i < 50000; i++) continue;
}
__attribute__((noinline)) void change(int page) { heap[page * 512] = 1; }
__attribute__((noinline)) void transact(void) {
  for (int page = 0; page < 10; page++) {
    ATOMIC_BEGIN();
    change(page);
    ATOMIC_END();
  }
}

int main(void) {
  heap = pm_root(1 << 16);
  ROI_BEGIN();
  compute();
  ROI_END();
  compute();
  ROI_BEGIN();
  transact();
  ROI_END();
  return 0;
}
"""


def test_time_and_writes_go_to_the_functions_that_caused_them(build, simulate):
    result = simulate(build(TWO_JOBS), "undo", profile=True)
    by_name = {row["function"]: row for row in result.breakdowns["profile"]}
    assert next(iter(by_name)) == "compute"
    assert sum(row["cycles"] for row in by_name.values()) == approx(result.stats["cycles"], abs=50)
    compute, change, transact = (by_name[name] for name in ("compute", "change", "transact"))
    assert compute["instructions"] == approx(50000 * 6, rel=0.2)
    assert compute["nvram_writes.total"] == 0
    assert change["nvram_writes.data"] == result.stats["nvram_writes.data"] == 10
    assert change["nvram_writes.log"] == 20
    assert transact["stall.commit"] == result.stats["stall.commit"] > 0


def test_a_commit_goes_to_the_function_that_asked_for_it(build, simulate):
    source = """
    #include <ssp_isa.h>
    static long* root;
    #define APART __attribute__((noinline)) void
    APART allocates(void) { ATOMIC { root[0] = (long)pm_alloc(64); } }
    APART stores(void) { ATOMIC_STORE(&root[8], 1); }
    APART copies(void) { pm_memcpy(&root[16], root, 128); }
    int main(void) {
      root = pm_root(256);
      ROI_BEGIN();
      for (int i = 0; i < 10; i++) allocates(), stores(), copies();
      ROI_END();
    }"""
    profile = simulate(build(source), "undo", profile=True).breakdowns["profile"]
    commits = {row["function"]: row["transactions"] for row in profile if row["transactions"]}
    assert commits == {"allocates": 10, "stores": 10, "copies": 10}
    by_name = {row["function"]: row for row in profile}
    assert by_name["copies"]["nvram_writes.data"] >= 20
    assert by_name["pm_alloc"]["instructions"] > 0


@pytest.mark.parametrize(("design", "threads"), [("ssp", 3), ("redo", 1), ("recow", 2)])
def test_the_parts_add_up_and_change_nothing(design, threads):
    options = {"threads": threads, "capture": True, **SMALL}
    plain = sspsim.run("hash-rand", design, **options)
    result = sspsim.run("hash-rand", design, profile=True, per_core=True, interval="5us", **options)
    assert result.stats | {"host_seconds": 0} == plain.stats | {"host_seconds": 0}
    names = ["instructions", "transactions", "stall.loads", "nvram_writes.total", "l1d.accesses"]
    for table in result.breakdowns.values():
        assert [sum(row[name] for row in table) for name in names] == [
            result.stats[name] for name in names
        ]
        assert sum(row["energy.total"] for row in table) == approx(result.stats["energy.total"])
    busy = [row["transactions"] for row in result.breakdowns["cores"] if row["transactions"]]
    assert busy == [SMALL["tx"] // threads] * threads
    intervals = result.breakdowns["intervals"]
    assert sum(row["cycles"] for row in intervals) == result.stats["cycles"]
    assert [row["start_ns"] for row in intervals[:3]] == [0, 5000, 10000]
    assert all(row["transactions"] for row in intervals[1:-2])


def test_too_many_intervals_are_merged(capfd):
    result = sspsim.run("sps", "undo", tx=500, size=100, interval="100 cycles", capture=True)
    intervals = result.breakdowns["intervals"]
    assert 5000 <= len(intervals) <= 10000
    assert sum(row["transactions"] for row in intervals) == 500
    assert "times --interval" in capfd.readouterr().err


def test_the_commands_write_them_and_leave_no_stale_one(cli, tmp_path):
    small = ["sps", "--tx", 100, "--size", 100]
    assert "profile.csv" in cli("run", *small, "--profile", "--per-core").stderr
    assert sum(int(row["transactions"]) for row in rows(tmp_path, "cores.csv")) == 100
    cli("run", *small)
    assert not (tmp_path / "sspsim-out/profile.csv").exists()
    cli("compare", *small, "--designs", "ssp,undo", "--interval", "10us", "--no-report")
    assert len(rows(tmp_path, "undo/intervals.csv")) > len(rows(tmp_path, "ssp/intervals.csv")) > 1
    assert "--interval: '10' needs a unit" in cli("run", *small, "--interval", 10).stderr


def test_energy_is_the_operations_times_their_energies():
    def stats(config=None, **settings):
        named = {f"energy.{key}": value for key, value in settings.items()}
        return sspsim.run("sps", "undo", config=config, settings=named, capture=True, tx=200).stats

    usual = stats()
    assert usual["energy.nvram_array_writes"] == approx(
        usual["nvram.array_writes"] * 512 * 16.82e-12
    )
    opened = usual["nvram.row_openings"]
    assert usual["nvram.reads"] - usual["nvram.row_hits"] < opened
    assert usual["energy.nvram_array_reads"] == approx(opened * 2048 * 8 * 2.47e-12)
    free = stats(nvram_array_write="0pJ")
    assert usual["energy.total"] - free["energy.total"] == approx(
        usual["energy.nvram_array_writes"]
    )
    optane = stats("optane", nvram_array_write="0.001nJ")
    assert optane["energy.nvram_array_writes"] == approx(optane["optane.media_writes"] * 2048e-12)
