"""What may set our results apart from the papers': changes to try, and what the stats say.

These only explain. No headline figure is taken with any of them.
"""

from collections.abc import Sequence
from functools import partial

from sspsim.paper.common.lab import Bench, Change, Stats
from sspsim.paper.common.metrics import per_tx
from sspsim.paper.common.verdicts import Cause
from sspsim.paper.spht import metrics as m
from sspsim.paper.spht import scale, studies
from sspsim.paper.spht.lab import SCENARIOS, SCHEMES, paged, scenario, unbounded

SLOW_SWAP = Cause(
    "each swapped page goes to flash, with no page cache before it",
    Change({"swap.read_latency": "10us", "swap.write_latency": "5us"}),
)
CHEAP_KERNEL = Cause(
    "the kernel's code is not simulated, so mmap and munmap cost little",
    Change({"os.syscall_latency": "3us"}),
)
FEW_COLLISIONS = Cause(
    "the scaled heap's pages are spread thinly over the 500,000 buckets",
    Change({"spht.buckets": 512}),
)
PROMPT_REPLAYER = Cause(
    "the replayer looks every 2 us, so a page is replayed long before it is evicted",
    Change({"spht.replay_period": "1ms"}),
)
SHOOTDOWNS = Cause(
    "each eviction waits 4 us for a TLB shootdown while other cores run",
    Change({"os.shootdown_latency": "0ns", "os.shootdown_handler": "0ns"}),
)
SMALL_DATA = Cause("the scaled data is small, so transactions meet more often", Change(size=4))


def _describe(run: Stats) -> str:
    told = (
        f"{per_tx(run, 'instructions'):.0f} instructions, {per_tx(run, 'htm.aborts.conflict'):.2f} "
        f"conflicts and {per_tx(run, 'htm.aborts.capacity'):.2f} capacity aborts"
    )
    if run["spht.page_ins"]:
        told += (
            f", {per_tx(run, 'spht.page_ins'):.2f} page-ins of {m.microseconds_a_page(run):.1f} us"
        )
    return f"{told} ({m.lock_percent(run):.0f}% under the lock)"


def costs(bench: Bench, mix: str, level: int, schemes: tuple[str, ...], threads: int) -> str:
    listed = "; ".join(
        f"{scheme} {_describe(paged(bench, mix, scheme, level, threads))}" for scheme in schemes
    )
    return f"A {mix} transaction at {level}% with --threads {threads} costs: {listed}."


def first_touches(bench: Bench, mix: str, level: int) -> str:
    threads = scale.MOST_THREADS
    first = per_tx(unbounded(bench, mix, "imphash", threads), "spht.page_ins")
    return (
        "The scaled data fits in the L3, so the base at 100% is quick, and in so short a run "
        f"{first:.2f} page-ins a transaction are first touches, which that base is spared. "
        + costs(bench, mix, level, ("imphash", "swap"), threads)
    )


def overheads(bench: Bench, mix: str) -> str:
    """Describes the run in which OpenHash does worst."""
    threads = max(m.thread_counts(bench), key=partial(m.overhead_percent, bench, mix, "openhash"))
    return (
        "The hash maps cost most where their conflicts send transactions to the lock, whose "
        "taking aborts the rest. One such burst moves a run this short. "
        + costs(bench, mix, m.WHOLE, SCHEMES, threads)
    )


def waits(bench: Bench, mix: str, threads: int) -> str:
    run = m.faulting(bench, mix, "imphash", m.WHOLE, threads)
    return (
        f"Of {run['spht.page_ins']:.0f} {mix} page-ins with --threads {threads}, "
        f"{run['spht.waits']:.0f} waited: the replayer was never more than "
        f"{run['spht.peak_backlog']:.0f} B behind."
    )


def evictor(bench: Bench, mix: str) -> str:
    inline, helped = (
        _describe(paged(which, mix, "imphash", studies.EVICTION_LEVEL, studies.EVICTION_THREADS))
        for which in (bench, bench.but(studies.EVICTIONS["by a thread"]))
    )
    return (
        f"A {mix} transaction costs, inline: {inline}; with the thread, on its own core: {helped}."
    )


def fault_rates(bench: Bench) -> str:
    listed = " ".join(costs(bench, mix, m.HALF, ("imphash",), 1) for mix in scale.MIXES)
    return f"Page-ins take turns under the lock, and fill most of the time at 50%. {listed}"


def kernel(bench: Bench, name: str) -> str:
    listed = "; ".join(
        f"{case} {_describe(scenario(bench, name, case, scale.MOST_THREADS))}" for case in SCENARIOS
    )
    return f"A transaction of {name} on {scale.MOST_THREADS} threads costs: {listed}."


def paging(bench: Bench, names: Sequence[str]) -> str:
    """The paper's vacation evicts 5,939 pages in 4,194,304 transactions."""
    listed = " ".join(kernel(bench, name) for name in names)
    return (
        "Our PEN faults far more often than the paper's, whose vacation evicts 0.0014 pages a "
        "transaction, and each fault takes the lock. A small heap's hot pages also share "
        f"timestamps, which conflict, while NP hardly ever takes the lock. {listed}"
    )


def routing(bench: Bench) -> str:
    return (
        "Our labyrinth has no short transactions on a work queue, and every routing outgrows L1D. "
        + kernel(bench, "labyrinth")
    )
