"""Abort, overflow, shared lines, the allocator and the workloads, in checking mode."""

import re

import pytest

import sspsim
from locations import GUESTS
from workload_sample import NAMES, small, transactions

ATOMIC = ["ssp", "undo", "redo", "redo-async"]
# Each design then overflows at about 64 pages of one line each, as SSP does by default.
SMALL_LOGS = {"undo.log_size": "8KiB", "redo.log_size": "4KiB"}
COUNTS = ("transactions", "aborts", "sections.fallbacks")


@pytest.fixture
def case(build, simulate):
    def case(design, *arguments, config=None, settings=None):
        return simulate(build(GUESTS / "sections.c"), design, settings, arguments, config).stats

    return case


@pytest.mark.parametrize("domain", ["media", "eadr"])
@pytest.mark.parametrize("config", [None, "tiny"])
@pytest.mark.parametrize("design", [*ATOMIC, "none"])
def test_an_abort_keeps_earlier_plain_stores(case, design, config, domain):
    stats = case(design, "aborts", config=config, settings={"nvram.domain": domain})
    assert [stats[name] for name in COUNTS] == [2, 1, 0]


@pytest.mark.parametrize(("threads", "config"), [(1, None), (4, "tiny"), (6, None)])
@pytest.mark.parametrize("design", ATOMIC)
def test_large_sections_commit_and_abort(case, design, threads, config):
    for name, aborts in [("overflows", 1), ("reruns", 3)]:
        stats = case(design, name, threads, config=config, settings=SMALL_LOGS)
        assert [stats[name] for name in COUNTS] == [2 * threads, aborts * threads, 2 * threads]


def test_a_released_binary_still_hears_of_its_overflow(case):
    assert [case("ssp", "as_released")[name] for name in COUNTS] == [0, 1, 0]


def test_a_section_is_bounded_only_by_free_nvram(build, simulate):
    source = """
    #include <ssp_isa.h>
    #include <stdlib.h>
    int main(int argc, char** argv) {
      long lines = atol(argv[argc - 1]);
      volatile long* heap = pm_root(lines * 64);
      ATOMIC_BEGIN();
      for (long line = 0; line < lines; line++) heap[line * 8] = 1;
      ATOMIC_END();
    }
    """
    quick = {"sim.check": False}
    lines = 270_000  # more than ssp_undo_log holds
    assert simulate(build(source), "ssp", quick, [lines]).stats["sections.fallback_lines"] == lines
    with pytest.raises(sspsim.RunFailed, match=r"free NVRAM cannot log more: raise nvram\.size"):
        simulate(build(source), "ssp", quick | {"nvram.size": "256MiB"}, [2 * lines])


def test_lone_allocations_are_no_transactions(build, cli):
    source = """
    #include <ssp_isa.h>
    int main(void) {
      long* root = pm_root(64);
      for (int i = 0; i < 50; i++) pm_free(pm_alloc(64));
      for (int i = 0; i < 10; i++) ATOMIC_STORE(root, i);
    }
    """
    said = cli("run", build(source)).stderr
    assert re.search(r"transactions +10 .*\nallocator +100 more", said)


@pytest.mark.parametrize("design", ATOMIC)
def test_a_program_can_bring_its_own_handler(case, design):
    stats = case(design, "own_handler", settings=SMALL_LOGS)
    assert [stats[name] for name in COUNTS] == [1, 1, 1]


@pytest.mark.parametrize("design", ATOMIC)
def test_a_store_waits_for_the_section_that_owns_its_line(case, design):
    assert case(design, "shares")["sections.line_conflicts"] == 4


@pytest.mark.parametrize("config", [None, "tiny"])
@pytest.mark.parametrize("design", ATOMIC)
def test_a_stalled_access_happens_exactly_once(case, design, config):
    stats = case(design, "stalls", 4, config=config)
    assert stats["transactions"] == 800
    assert stats["sections.line_conflicts"] > 100


@pytest.mark.parametrize(
    ("guest", "arguments"),
    [("abort", []), ("full", []), ("handoff", [12]), ("restart", [4, 30, 5])],
)
@pytest.mark.parametrize("design", ATOMIC)
def test_the_allocator(build, simulate, design, guest, arguments):
    binary = build(GUESTS / f"alloc_{guest}.c")
    assert simulate(binary, design, arguments=arguments).output == "ok\n"


def test_the_allocator_on_the_fall_back_path(build, simulate):
    binary = build(GUESTS / "alloc_restart.c")
    result = simulate(binary, "ssp", {"ssp.write_set_entries": 2}, [4, 30, 5], "tiny")
    assert result.output == "ok\n"
    assert result.stats["sections.fallbacks"] > 20


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("workload", NAMES)
def test_each_workload_checks_out_under_each_design(simulate, workload, threads):
    tx, options = transactions(workload, 200), small(workload, 300)
    for design, config in [("ssp", "tiny"), ("undo", None), ("redo", "tiny"), ("none", None)]:
        stats = simulate(workload, design, config=config, threads=threads, tx=tx, **options).stats
        assert (stats["transactions"], stats["aborts"]) == (tx, 0), design


@pytest.mark.parametrize("cores", [2, 4])
def test_sections_leave_a_core_for_a_thread_that_holds_their_lock(build, simulate, cores):
    settings = {"cpu.cores": cores, "os.time_slice": "5us"}
    assert simulate(build(GUESTS / "crowd.c"), "ssp", settings).stats["transactions"] == 8 * 150


def test_the_overflow_log_counts_as_log_and_formatting_as_nothing(build, simulate):
    stats = simulate(build(GUESTS / "ledger.c"), arguments=[1, 100]).stats
    assert stats["sections.fallbacks"] == 1
    assert stats["nvram_writes.data"] == stats["sections.lines"] == stats["sections.pages"] == 100
    assert stats["nvram_writes.log"] == 2 * 100 + 3  # the mark, and the root twice


def test_a_region_within_one_block_counts_its_own_instructions(build, simulate):
    source = """
    #include <ssp_isa.h>
    int main(void) {
      ROI_BEGIN();
      __asm__ volatile(".rept 100; add $1, %%rcx; .endr" ::: "rcx");
      ROI_END();
    }
    """
    # The rest are the two doorbells' own.
    assert 100 < simulate(build(source)).stats["instructions"] <= 108
