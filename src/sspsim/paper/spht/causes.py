"""What may set our results apart from the papers': changes to try, and what the stats say.

These only explain. No headline figure is taken with any of them.
"""

from collections.abc import Sequence

from sspsim.paper.common.lab import Bench, Change, Stats
from sspsim.paper.common.metrics import per_tx
from sspsim.paper.common.verdicts import Cause
from sspsim.paper.spht import metrics as m
from sspsim.paper.spht import studies
from sspsim.paper.spht.lab import SCENARIOS, paged, scenario, unbounded
from sspsim.paper.spht.scale import HALF, MIDDLE_THREADS, MOST_THREADS, WRITE

SHOOTDOWNS = Cause(
    "each eviction waits 4 us for a TLB shootdown while other cores run",
    Change({"os.shootdown_latency": "0ns", "os.shootdown_handler": "0ns"}),
)
CONVOY = Cause(
    "finding the lock held uses up attempts, so on 24 threads a queue for the lock never clears",
    Change({"spht.retry": "conflict"}),
)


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


def costs(bench: Bench, lead: str, mix: str, cases: Sequence[tuple[str, int]], threads: int) -> str:
    """`cases` are schemes at levels."""
    listed = "; ".join(
        f"{scheme} at {level}% {_describe(paged(bench, mix, scheme, level, threads))}"
        for scheme, level in cases
    )
    return f"{lead} A {mix} transaction with --threads {threads} costs: {listed}."


def _waits(run: Stats) -> str:
    return (
        f"Of {run['spht.page_ins']:.0f} page-ins {run['spht.waits']:.0f} waited, and the replayer "
        f"was never more than {run['spht.peak_backlog']:.0f} B behind."
    )


def aliasing(bench: Bench) -> str:
    return (
        "Both figures are the look-up's own time, since the few pages that await the replayer "
        "hardly ever share one of 500,000 buckets with a new one. "
        + _waits(unbounded(bench, WRITE, "imphash", 1))
    )


def look_ups(bench: Bench, mix: str, scheme: str) -> str:
    return (
        "The figure is the look-up's own time, as a share of a page-in that leaves out most of the "
        "kernel's work. " + _waits(paged(bench, mix, scheme, HALF, 1))
    )


def evictor(bench: Bench, mix: str) -> str:
    inline, helped = (
        _describe(paged(which, mix, "imphash", HALF, MIDDLE_THREADS))
        for which in (bench, bench.but(studies.BY_A_THREAD))
    )
    return (
        "Our eviction thread lets a page in between two evictions, while the authors' keeps its "
        f"mutex for a whole round. A {mix} transaction costs, inline: {inline}; with the thread, "
        f"on its own core: {helped}."
    )


def kernel(bench: Bench, lead: str, name: str) -> str:
    listed = "; ".join(
        f"{case} {_describe(scenario(bench, name, case, MOST_THREADS))}" for case in SCENARIOS
    )
    return f"{lead} A transaction of {name} on {MOST_THREADS} threads costs: {listed}."
