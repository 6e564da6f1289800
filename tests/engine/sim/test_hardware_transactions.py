"""RTM, parked spin loops, SIGSEGV handlers and the swap device."""

import subprocess

import pytest

from locations import GUESTS
from sspsim import RunFailed

SMALL = {"l1d.size": "4KiB", "l2.size": "16KiB", "l3.size": "256KiB"}
CYCLES_IN_A_MICROSECOND = 3700


def runner(name):
    @pytest.fixture(scope="module")
    def run(build, simulate):
        guest = build(GUESTS / name)
        return lambda *words, design="none", **settings: simulate(
            guest, design, arguments=words, settings=settings
        )

    return run


rtm, signals = runner("rtm.c"), runner("signals.c")


def aborts(stats):
    counts = {name.split(".")[-1]: n for name, n in stats.items() if name.startswith("htm.aborts")}
    return {cause: count for cause, count in counts.items() if count}


@pytest.mark.parametrize("shortcuts", [True, False])
def test_each_abort_rolls_back_and_counts_under_its_cause(rtm, shortcuts):
    run = rtm("causes", **{"sim.shortcuts": shortcuts, "htm.timer": "100us"})
    assert run.output == "ok\n"
    expected = {"explicit": 3, "instruction": 5, "syscall": 1, "fault": 4, "interrupt": 1}
    assert aborts(run.stats) == expected
    assert (run.stats["htm.begins"], run.stats["htm.commits"]) == (15, 1)


@pytest.mark.parametrize(
    ("writes", "change", "lines"),
    [(1, {}, 64), (1, {"l1d.size": "8KiB"}, 128), (0, {}, 2048), (0, {"l3.size": "128KiB"}, 1024)],
)
def test_writes_are_bounded_by_l1_and_reads_by_l3(rtm, writes, change, lines):
    run = rtm("capacity", writes, **SMALL | change)
    assert lines <= int(run.output.split()[0]) <= lines * (1 if writes else 2)
    assert aborts(run.stats) == {"capacity": 1}


@pytest.mark.parametrize(
    ("memory", "design", "threads", "cores"),
    [("dram", "none", 8, 8), ("dram", "none", 6, 2), ("heap", "ssp", 4, 4), ("heap", "redo", 4, 4)],
)
def test_transactions_are_isolated(rtm, memory, design, threads, cores):
    settings = {"cpu.cores": cores, "os.time_slice": "2us"}
    run = rtm(memory, threads, design=design, **settings)
    assert run.output == "ok\n"
    assert run.stats["htm.aborts.conflict"] > 10 < run.stats["htm.commits"]
    assert run.stats["htm.begins"] == run.stats["htm.commits"] + sum(aborts(run.stats).values())
    assert rtm(memory, threads, design=design, **settings).stats["cycles"] == run.stats["cycles"]


def test_a_read_that_has_left_the_private_caches_still_conflicts(rtm):
    assert aborts(rtm("evicted", **SMALL).stats) == {"conflict": 1}


def test_xend_outside_a_transaction_is_an_error(rtm):
    with pytest.raises(RunFailed, match=r"xend outside a transaction, at .*main"):
        rtm("stray")


def test_a_parked_loop_ends_when_a_spinning_one_does(rtm):
    parked, spun = (rtm("spin", 1, **{"sim.parking": when}).stats for when in ("always", "never"))
    assert (parked["cpu.parked_loops"], spun["cpu.parked_loops"]) == (3, 0)
    assert parked["instructions"] < spun["instructions"] / 4
    assert parked["cycles"] == pytest.approx(spun["cycles"], abs=200)


def test_parked_threads_give_up_their_cores(rtm):
    parked, spun = (
        rtm("spin", 1, **{"sim.parking": when, "cpu.cores": 2}) for when in ("always", "never")
    )
    assert parked.output == "ok\n"
    assert parked.stats["instructions"] < spun.stats["instructions"] / 4


@pytest.mark.parametrize("cores", [2, 4])
def test_threads_that_are_parked_for_ever_are_a_deadlock(rtm, cores):
    with pytest.raises(RunFailed, match=r"deadlock.*spinning.*wait_for_flag"):
        rtm("spin", 0, **{"sim.parking": "always", "cpu.cores": cores})


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize(("case", "count"), [("precise", 18), ("escapes", 3)])
def test_handlers_behave_as_on_linux(build, signals, case, count, shortcuts):
    assert subprocess.check_output([build(GUESTS / "signals.c"), case]) == b"ok\n"
    run = signals(case, **{"sim.shortcuts": shortcuts})
    assert (run.output, run.stats["os.signals"]) == ("ok\n", count)


def test_a_signal_costs_its_latency(signals):
    fast, slow = (signals("precise", **{"os.signal_latency": t}).stats for t in ("1us", "11us"))
    assert slow["cycles"] - fast["cycles"] == pytest.approx(180 * CYCLES_IN_A_MICROSECOND, rel=0.02)


@pytest.mark.parametrize(
    ("case", "said"), [("unmended", "not mended, at .*main"), ("nested", "write to .*fault_again")]
)
def test_a_handler_that_cannot_help_ends_the_run(signals, case, said):
    with pytest.raises(RunFailed, match=f"segmentation fault.*{said}"):
        signals(case)


def test_pages_come_and_go_atomically(signals):
    run = signals("swap", **{"swap.read_latency": "1us"})
    assert run.output == "ok\n"
    assert run.stats["swap.bytes_read"] == 4096 * run.stats["os.signals"] > 20 * 4096


@pytest.mark.parametrize(
    ("change", "microseconds"),
    [({"swap.write_latency": "1020us"}, 1000), ({"swap.bandwidth": "32MiB"}, 961)],
)
def test_the_swap_device_takes_its_time(signals, change, microseconds):
    # One write of 32 KiB comes before all else.
    quick = {"swap.read_latency": "1us", "os.wake_latency": "1us"}
    base, slow = (signals("swap", **quick | more).stats["cycles"] for more in ({}, change))
    assert slow - base >= 0.95 * microseconds * CYCLES_IN_A_MICROSECOND
