"""The core, the caches and memory take the time that their parameters say."""

from typing import NamedTuple

import pytest
from pytest import approx

from locations import GUESTS

ROUNDS = 2000
COPIES = 20  # of a kernel's code in a round
KIB, MIB = 1 << 10, 1 << 20
# The default machine.
CYCLES_PER_NS = 3.7
L1, L2, L3, LINK, FENCE = 4, 6, 27, 20, 31
WRITE = 200 * CYCLES_PER_NS
NEXT_BANK = 2 * KIB + 64
CHASE = 4  # a round of the pointer chase, apart from its load


@pytest.fixture
def kernel(build, simulate):
    """Each stat, for one round."""

    def kernel(*arguments, settings=None):
        stats = simulate(build(GUESTS / "kernels.c"), "none", settings, arguments).stats
        return {name: value / ROUNDS for name, value in stats.items()}

    return kernel


@pytest.mark.parametrize(
    ("name", "settings", "cycles"),
    [
        ("add_chain", {}, 1),
        ("multiply_chain", {}, 3),
        ("float_chain", {}, 4),
        ("flag_chain", {}, 2),
        ("broken_chain", {}, 2 / 4),
        ("independent", {}, 4 / 4),
        ("independent", {"cpu.dispatch_width": 2}, 4 / 2),
        ("independent", {"cpu.issue_width": 1}, 4),
        ("independent", {"cpu.retire_width": 2}, 4 / 2),
        ("independent", {"cpu.integer_ports": 2}, 4 / 2),
        ("loads", {}, 1),
        ("loads", {"cpu.load_ports": 1}, 2),
        ("stores", {}, 1),
        ("forwarding", {}, L1),
        ("forwarding", {"l1d.latency": "9 cycles"}, 9),
        ("memory_chain", {}, L1 + 1),
        ("fence", {}, 33),
        ("fence", {"cpu.fence_latency": "1 cycle"}, 3),
        ("locked", {}, 18),
        ("locked", {"cpu.lock_latency": "30 cycles"}, 38),
    ],
)
def test_cycles_for_each_copy_of_a_kernel(kernel, name, settings, cycles):
    # The loop's own two instructions take up to two cycles.
    assert kernel(name, settings=settings)["cycles"] == approx(COPIES * cycles, abs=2.1)


def test_only_a_store_that_covers_the_load_forwards(kernel):
    whole, part = kernel("forwarding"), kernel("partial_forwarding")
    assert (whole["cpu.forwarded_loads"], part["cpu.forwarded_loads"]) == (COPIES, 0)
    assert part["cycles"] > 1.5 * whole["cycles"]


def test_a_locked_instruction_waits_for_the_one_before(kernel):
    assert kernel("locked")["cycles"] > 1.5 * kernel("memory_chain")["cycles"]


def test_instructions_are_counted_as_x86_has_them(kernel):
    stats = kernel("memory_chain")
    assert stats["instructions"] == approx(COPIES + 2, abs=0.05)
    assert stats["cpu.uops"] == approx(3 * COPIES + 2, abs=0.05)


def test_only_a_random_branch_is_mispredicted_and_each_costs_the_penalty(kernel):
    assert kernel("steady_branch")["cpu.mispredicts"] < 0.01
    short, long = (
        kernel("random_branch", settings={"cpu.mispredict_penalty": f"{penalty} cycles"})
        for penalty in (10, 50)
    )
    assert short["cpu.mispredicts"] == approx(0.5, abs=0.05)
    assert (long["cycles"] - short["cycles"]) / short["cpu.mispredicts"] == approx(40, abs=1)


@pytest.mark.parametrize(
    ("size", "latency", "missed"),
    [(16 * KIB, L1, 0), (128 * KIB, L1 + L2, 1), (MIB, L1 + L2 + L3, 2)],
)
def test_each_cache_level(kernel, size, latency, missed):
    stats = kernel("chase", size, 64)
    assert stats["cycles"] == approx(CHASE + latency, abs=1)
    misses = [stats[f"{level}.misses"] for level in ("l1d", "l2", "l3")]
    assert misses == approx([1] * missed + [0] * (3 - missed), abs=0.01)


def test_a_tlb_miss_costs_a_walk_through_l2(kernel):
    hit, miss = (
        kernel("chase", 512 * KIB, 4 * KIB + 64, settings={"tlb.entries": entries})
        for entries in (256, 64)
    )
    assert (hit["tlb.misses"], miss["tlb.misses"]) == approx((0, 1), abs=0.01)
    assert miss["cycles"] - hit["cycles"] == approx(10 + L2, abs=1)


@pytest.mark.parametrize(("read", "write"), [(50, 200), (120, 90), (300, 1500)])
def test_nvram_takes_the_latencies_asked_for(kernel, read, write):
    settings = {"nvram.read_latency": f"{read}ns", "nvram.write_latency": f"{write}ns"}
    # A small range keeps page walks out of it, and small caches keep it from being cached.
    settings |= {"l1d.size": "2KiB", "l2.size": "4KiB", "l3.size": "8KiB", "tlb.entries": 512}
    reads = kernel("chase", MIB, NEXT_BANK, settings=settings)
    assert reads["nvram.reads"] == approx(1, abs=0.01)
    assert reads["nvram.read_cycles"] / CYCLES_PER_NS == approx(read, rel=0.01)
    assert (reads["cycles"] - CHASE - L1 - L2 - L3) / CYCLES_PER_NS == approx(read, rel=0.01)

    writes = kernel("persist", MIB, NEXT_BANK, settings=settings)
    assert writes["nvram_writes.total"] == 1
    assert writes["nvram.write_cycles"] / CYCLES_PER_NS == approx(write, rel=0.01)
    assert writes["cycles"] - write * CYCLES_PER_NS == approx(L1 + L2 + L3 + LINK + FENCE, abs=15)


def test_an_open_row_is_read_sooner(kernel):
    stats = kernel("chase", 64 * MIB, 64)
    assert stats["nvram.row_hits"] == approx(31 / 32, abs=0.01)
    assert stats["nvram.read_cycles"] / CYCLES_PER_NS == approx((31 * 22.5 + 50) / 32, rel=0.01)


@pytest.mark.parametrize(
    "limit",
    [
        {"l1d.mshrs": 1},
        {"l2.mshrs": 1},
        {"l3.mshrs": 1},
        {"cpu.load_queue": 1},
        {"cpu.rob_entries": 4},
        {"nvram.read_queue": 1},
        {"nvram.banks": 1},
    ],
    ids=lambda limit: next(iter(limit)),
)
def test_misses_overlap_as_far_as_each_resource_allows(kernel, limit):
    read = 50 * CYCLES_PER_NS
    assert kernel("gather", 64 * MIB, NEXT_BANK)["cycles"] < read / 5
    assert kernel("gather", 64 * MIB, NEXT_BANK, settings=limit)["cycles"] > 0.95 * read


def test_rdtscp_gives_simulated_cycles_and_the_core(build, simulate):
    source = """
        #include <stdio.h>
        #include <unistd.h>
        #include <x86intrin.h>
        int main(void) {
          unsigned core = 77;
          usleep(1);
          const unsigned long long start = __rdtscp(&core);
          usleep(1000);
          printf("%llu %u", __rdtscp(&core) - start, core);
        }"""
    cycles, core = map(int, simulate(build(source)).output.split())
    assert (cycles, core) == (approx(1e6 * CYCLES_PER_NS, rel=0.001), 0)


class Wait(NamedTuple):
    """Cycles beyond those that the same code takes with no flush."""

    load: int
    store: int
    reload: int


@pytest.mark.parametrize(
    ("between", "waits"),
    [("_mm_sfence()", True), ("getppid()", False), ("_mm_clflush(own)", False)],
)
def test_only_a_fence_waits_for_an_earlier_clwb(build, simulate, between, waits):
    source = """
    #include <ssp_isa.h>
    #include <stdio.h>
    #include <unistd.h>
    #include <x86intrin.h>
    static volatile char scratch[64];
    int main(void) {
      volatile long* line = pm_root(8);
      char own[64];
      ROI_BEGIN();
      *line = 1;
      _mm_clwb((void*)line);
      BETWEEN;
      for (int i = 0; i < 64; i++) scratch[i] = 1;
      const long stored = __rdtsc();
      _mm_mfence();
      printf("%d", __rdtsc() - stored > 20000);
    }"""
    # The write is slow, so the last fence is quick only if something has waited for it before.
    guest = build(source.replace("BETWEEN", between), "-mclwb")
    assert simulate(guest, "none", {"nvram.write_latency": "20us"}).output == str(int(not waits))


@pytest.mark.parametrize("writer", ["self", "other", "nobody"])
@pytest.mark.parametrize("domain", ["media", "adr", "eadr"])
def test_what_waits_for_a_flush(build, simulate, domain, writer):
    output = simulate(build(GUESTS / "flush_order.c"), "ssp", {"nvram.domain": domain}, [writer])
    rows = {tuple(row[:2]): row[2:] for row in map(str.split, output.output.splitlines())}
    assert len(rows) == 20
    for (flush, fence), row in rows.items():
        if flush == "nothing":
            continue
        bare = rows["nothing", fence]
        wait = Wait(*(int(cycles) - int(base) for cycles, base in zip(row, bare, strict=True)))
        dirty = writer != "nobody" or flush == "movnti"
        trip = L1 + L2 + L3 + LINK + (WRITE if dirty and domain == "media" else 0)
        # A streaming store must first take the line from its owner.
        taking = L2 + L3 + 2 * LINK + L2 if (flush, writer) == ("movnti", "other") else 0
        case = (flush, fence, wait)

        if fence in ("mfence", "lock"):
            assert wait.load == approx(trip + taking, abs=5), case
        else:
            assert wait.load == 0, case
        if fence != "none" or flush == "clflush":
            # The stores themselves take 33 cycles to issue, which the wait hides.
            assert trip - 33 <= wait.store <= trip + taking + 5, case
        else:
            assert wait.store <= taking + 2, case
        assert (wait.reload == 0) == (flush == "clwb"), case
