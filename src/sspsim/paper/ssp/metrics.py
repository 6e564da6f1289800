"""The quantities that the paper reports, from a run's stats.

Ratios are averaged geometrically and percentages arithmetically; the paper does not say how it
averages.
"""

from collections.abc import Sequence

from sspsim.paper.common.lab import Bench
from sspsim.paper.common.metrics import geometric_mean, mean, per_tx
from sspsim.paper.ssp.lab import REDO_LOGS

LINES_PER_UNDO_ENTRY = 2


def logging_writes(bench: Bench, workload: str, design: str, full: bool = False) -> float:
    """Lines a transaction. The paper's accounting has log entries and commits' journal lines; the
    full one adds commit records, truncations, releases, page-table writes and checkpoints."""
    run = bench.run(workload, design)
    if full:
        heap = run["nvram_writes.data"] + run["nvram_writes.consolidation"]
        lines = run["nvram_writes.total"] - heap
    elif design == "undo":
        lines = LINES_PER_UNDO_ENTRY * run["undo.entries"]
    elif design in REDO_LOGS:
        # A section that only reads has no commit record. Undo retires exactly the others.
        undo = bench.run(workload, "undo")
        commits = undo["nvram_writes.log"] - LINES_PER_UNDO_ENTRY * undo["undo.entries"]
        lines = run["nvram_writes.log"] - commits - run["redo.truncations"]
    else:
        lines = run["nvram_writes.journal"]
    return lines / run["transactions"]


def total_writes(bench: Bench, workload: str, design: str, full: bool = False) -> float:
    run = bench.run(workload, design)
    heap = per_tx(run, "nvram_writes.data") + per_tx(run, "nvram_writes.consolidation")
    return heap + logging_writes(bench, workload, design, full)


def speedup(bench: Bench, workloads: Sequence[str], baseline: str, design: str = "ssp") -> float:
    return geometric_mean(
        bench.run(workload, design)["tx_per_second"]
        / bench.run(workload, baseline)["tx_per_second"]
        for workload in workloads
    )


def gain(bench: Bench, workload: str, baseline: str) -> float:
    """SSP's extra throughput, in percent."""
    return 100 * (speedup(bench, [workload], baseline) - 1)


def logging_cut(bench: Bench, workloads: Sequence[str], baseline: str, full: bool = False) -> float:
    return geometric_mean(
        logging_writes(bench, workload, baseline, full)
        / logging_writes(bench, workload, "ssp", full)
        for workload in workloads
    )


def logging_saved(bench: Bench, workloads: Sequence[str], baseline: str) -> float:
    return mean(100 - 100 / logging_cut(bench, [workload], baseline) for workload in workloads)


def total_cut(bench: Bench, workload: str, baseline: str, full: bool = False) -> float:
    ssp = total_writes(bench, workload, "ssp", full)
    return total_writes(bench, workload, baseline, full) / ssp


def total_saved(bench: Bench, workloads: Sequence[str], baseline: str, full: bool = False) -> float:
    return mean(100 - 100 / total_cut(bench, workload, baseline, full) for workload in workloads)


def consolidation_share(bench: Bench, workload: str) -> float:
    """In percent of SSP's writes."""
    copied = per_tx(bench.run(workload, "ssp"), "nvram_writes.consolidation")
    return 100 * copied / total_writes(bench, workload, "ssp")


def copies_per_data_write(bench: Bench, workload: str) -> float:
    run = bench.run(workload, "ssp")
    return run["nvram_writes.consolidation"] / run["nvram_writes.data"]


def write_set(bench: Bench, workload: str, what: str) -> float:
    """`what` is lines, pages or max_pages."""
    run = bench.run(workload, "ssp")
    return run["sections.max_pages"] if what == "max_pages" else per_tx(run, f"sections.{what}")
