"""The quantities that the paper reports, from runs' stats. NaN, a run to come, passes through."""

from collections.abc import Sequence

from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import mean, per_tx, ratio
from sspsim.paper.recow import scale
from sspsim.paper.recow.lab import LINE, record_bytes, recovery, scaled_bytes

PAGE = 4096
# The points of Figures 12 and 17, as a workload and its records' size.
HEADLINE = (*((f"ycsb-{mix}", size) for size in (LINE, PAGE) for mix in "abc"), ("ycsb-a", 512))
PAPER_CHECKPOINT = 1_000_000  # bytes: the most frequent setting
RECOVERY_SIZES = (Change(size=1 / 32), Change(size=1 / 8))


def speed(bench: Bench, workload: str, design: str = "recow") -> float:
    return bench.run(workload, design)["tx_per_second"]


def speedup(bench: Bench, workload: str, baseline: str, design: str = "recow") -> float:
    return speed(bench, workload, design) / speed(bench, workload, baseline)


def headline(bench: Bench, baseline: str) -> float:
    """The paper does not say what its average covers, nor how it is taken."""
    return mean(speedup(bench.but(record_bytes(size)), w, baseline) for w, size in HEADLINE)


def relative(bench: Bench, workloads: Sequence[str], change: Change, base: Change) -> float:
    """ReCoW's speed with one change, over that with another."""
    return mean(speed(bench.but(change), w) / speed(bench.but(base), w) for w in workloads)


def threshold(size: int) -> Change:
    return Change({"recow.threshold": f"{size}B"})


def tracking(lines: int) -> Change:
    """Four, the default, changes nothing, so that its runs are shared."""
    return Change({"recow.tracked_lines": lines} if lines != 4 else {})


def dense_updates(lines: int, collector: str) -> Change:
    """Each transaction updates this many lines of a random page, on the paper's 48 threads.

    The pool is little larger than the data, so that the collectors' work cannot be put off.
    """
    flags = {"--record-bytes": PAGE, "--update-lines": lines, "--updates": 100, "--skew": 0}
    settings = {"recow.collector": collector, "runtime.pool_size": scale.TIGHT_POOL}
    return Change(settings, flags, threads=48 // scale.MACHINE_SHRINK)


def checkpoints(bench: Bench, paper_bytes: int = PAPER_CHECKPOINT) -> Change:
    return Change({"recow.checkpoint_bytes": f"{scaled_bytes(bench.lab, paper_bytes)}B"})


def metadata_bytes(bench: Bench, workload: str, design: str) -> float:
    """The most that the table in DRAM held. ArchTM's never shrinks."""
    stat = "recow.peak_metadata_bytes" if design == "recow" else "archtm.metadata_bytes"
    return bench.run(workload, design)[stat]


def metadata_percent(bench: Bench, workload: str) -> float:
    return (
        100 * metadata_bytes(bench, workload, "recow") / metadata_bytes(bench, workload, "archtm")
    )


def remapped_share(bench: Bench, workload: str) -> float:
    run = bench.run(workload, "recow")
    retired = run["recow.collected_line_entries"] + run["recow.collected_page_entries"]
    return ratio(run["recow.remapped_pages"], retired)


def sparse_percent(bench: Bench, workload: str) -> float:
    """Of the pages that got an entry, those whose lines fitted in it until it was collected."""
    run = bench.run(workload, "recow")
    begun = run["recow.line_entries"] + run["recow.page_entries"]
    return 100 * ratio(run["recow.line_entries"] - run["recow.promotions"], begun)


def overhead_percent(bench: Bench, workload: str, design: str) -> float:
    """The share of one thread's time that it would not spend under SpecPMT, which has no table."""
    return 100 - 100 * speedup(bench.but(Change(threads=1)), workload, "specpmt", design)


def recovery_seconds(bench: Bench, design: str) -> float:
    ordinary = bench.run("ycsb-a", design)
    hertz = ordinary["tx_per_second"] * per_tx(ordinary, "cycles")
    return recovery(bench, design)["recovery.cycles"] / hertz
