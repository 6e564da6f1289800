"""The quantities that the paper reports, from runs' stats. NaN, a run to come, passes through."""

from collections.abc import Sequence

from sspsim import config
from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import mean, per_tx, ratio
from sspsim.paper.recow import scale
from sspsim.paper.recow.lab import BRIEF, FRESH, record_bytes, recovery, scaled_bytes

PAGE = 4096
PAPER_CHECKPOINT = 1_000_000  # bytes: the most frequent setting
ALONE = Change(threads=1) + BRIEF
RECOVERY_SIZES = (Change(size=1 / 32), Change(size=1 / 8))


def speed(bench: Bench, workload: str, design: str = "recow") -> float:
    return bench.run(workload, design)["tx_per_second"]


def speedup(bench: Bench, workload: str, baseline: str, design: str = "recow") -> float:
    return speed(bench, workload, design) / speed(bench, workload, baseline)


def headline(bench: Bench, baseline: str) -> float:
    """The paper does not say what its average covers, nor how it is taken."""
    return mean(speedup(bench.but(record_bytes(size)), w, baseline) for w, size in scale.YCSB)


def relative(bench: Bench, workloads: Sequence[str], change: Change, base: Change) -> float:
    """ReCoW's speed with one change, over that with another."""
    return mean(speed(bench.but(change), w) / speed(bench.but(base), w) for w in workloads)


def writes_over(bench: Bench, workload: str, baseline: str) -> float:
    """ReCoW's writes to the media, over the baseline's."""
    ours, theirs = (bench.run(workload, design) for design in ("recow", baseline))
    return ratio(per_tx(ours, "optane.media_writes"), per_tx(theirs, "optane.media_writes"))


def threshold(bench: Bench, paper_bytes: int) -> Change:
    return Change({"recow.threshold": f"{scaled_bytes(bench.lab, paper_bytes)}B"}) + BRIEF


def tracking(lines: int) -> Change:
    """Four, the default, changes nothing, so that its runs are shared."""
    return Change({"recow.tracked_lines": lines} if lines != 4 else {})


def dense_updates(lines: int, collector: str) -> Change:
    """Each transaction updates this many lines of a random page, on the paper's 48 threads.

    The pool is small, so that the collectors' work cannot be put off.
    """
    flags = {"--record-bytes": PAGE, "--update-lines": lines, "--updates": 100, "--skew": 0}
    return Change({"recow.collector": collector}, flags, size=1 / 8, threads=48) + FRESH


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


def _share_of_entries(bench: Bench, workload: str, *stats: str) -> float:
    run = bench.run(workload, "recow")
    begun = run["recow.line_entries"] + run["recow.page_entries"]
    return ratio(sum(run[f"recow.{stat}"] for stat in stats), begun)


def remapped_share(bench: Bench, workload: str) -> float:
    return _share_of_entries(bench, workload, "remapped_pages")


def dense_percent(bench: Bench, workload: str) -> float:
    """Of the pages that got an entry, those whose lines outgrew it before it was collected."""
    return 100 * _share_of_entries(bench, workload, "page_entries", "promotions")


def overhead_percent(bench: Bench, workload: str, design: str) -> float:
    """The share of one thread's time that it would not spend under SpecPMT, which has no table."""
    return 100 - 100 * speedup(bench.but(ALONE), workload, "specpmt", design)


def recovery_seconds(bench: Bench, design: str) -> float:
    hertz = config.resolve(None, bench.lab.machine).values["cpu.frequency"]
    return recovery(bench, design)["recovery.cycles"] / hertz
