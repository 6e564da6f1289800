"""The data of the two papers' figures and tables."""

import itertools

from sspsim.paper.common.lab import Bench, Change, Lab, Stats
from sspsim.paper.common.metrics import per_tx
from sspsim.paper.common.rows import Row
from sspsim.paper.spht import metrics as m
from sspsim.paper.spht import scale
from sspsim.paper.spht.lab import HASHES, SCENARIOS, SCHEMES, footprint, paged, scenario

ABORT_CAUSES = ("conflict", "capacity", "explicit", "fault", "syscall", "interrupt", "instruction")
# The last rows of the journal paper's Tables 2 and 3, from 100% down to 50%.
PAPER_SLOWDOWNS = {
    (m.READ, "openhash"): (1.2, 1.3, 2.7, 4.8, 7.9, 13.1),
    (m.READ, "imphash"): (1.1, 1.2, 2.6, 4.7, 7.8, 12.7),
    (m.READ, "swap"): (1.0, 1.9, 6.8, 14.3, 26.9, 44.0),
    (m.WRITE, "openhash"): (1.3, 1.3, 1.4, 1.8, 2.3, 3.0),
    (m.WRITE, "imphash"): (1.2, 1.2, 1.4, 1.7, 2.2, 2.9),
    (m.WRITE, "swap"): (1.0, 1.2, 1.7, 2.6, 4.2, 7.2),
}
# Section 4.1's choices, each against the paper's own.
EVICTION_LEVEL, EVICTION_THREADS = 70, 8
EVICTIONS = {
    "the paper's": Change(),
    "by a thread": Change({"spht.evictor": "thread"}),
    "random": Change({"spht.eviction": "random"}),
    "100% and 99%": Change({"spht.start_threshold": 100, "spht.stop_threshold": 99}),
    "90% and 85%": Change({"spht.start_threshold": 90, "spht.stop_threshold": 85}),
}


def tables(lab: Lab) -> dict[str, list[Row]]:
    bench = lab.bench()
    return {
        "fig3_page_faults": _page_faults(bench),
        "fig4_throughput": _throughput(bench),
        "fig5_hash_overhead": _hash_overhead(bench),
        "table1_consistency_wait": _waits(bench),
        "tables2_3_slowdown": _slowdowns(bench),
        "eviction": _eviction(bench),
        "stamp_throughput": _stamp_throughput(bench),
        "stamp_aborts": _stamp_aborts(bench),
    }


def _grid(bench: Bench, schemes: tuple[str, ...]) -> list[tuple[str, str, int, int]]:
    levels = bench.lab.scale.sample(scale.LEVELS)
    return list(itertools.product(scale.MIXES, schemes, levels, m.thread_counts(bench)))


def _labels(mix: str, scheme: str, level: int, threads: int) -> Row:
    return {"mix": mix, "scheme": scheme, "working_copy_percent": level, "threads": threads}


def _costs(run: Stats) -> Row:
    return {
        "tx_per_second": run["tx_per_second"],
        "abort_percent": m.abort_percent(run),
        "lock_percent": m.lock_percent(run),
    }


def _page_faults(bench: Bench) -> list[Row]:
    rows = []
    for mix, scheme, level, threads in _grid(bench, SCHEMES):
        run = paged(bench, mix, scheme, level, threads)
        rows.append(
            _labels(mix, scheme, level, threads)
            | {
                "page_outs_per_second": m.per_second(run, "spht.page_outs"),
                "page_ins_per_tx": per_tx(run, "spht.page_ins"),
                "microseconds_a_page_in": m.microseconds_a_page(run),
                "footprint_bytes": footprint(bench, mix, threads),
            }
        )
    return rows


def _throughput(bench: Bench) -> list[Row]:
    return [_labels(*point) | _costs(paged(bench, *point)) for point in _grid(bench, SCHEMES)]


def _hash_overhead(bench: Bench) -> list[Row]:
    """With no fault, Swap is the ideal: it keeps no hash map."""
    return [
        _labels(mix, "ideal" if scheme == "swap" else scheme, level, threads)
        | _costs(paged(bench, mix, scheme, level, threads))
        | {"overhead_percent": m.overhead_percent(bench, mix, scheme, threads)}
        for mix, scheme, level, threads in _grid(bench, SCHEMES)
        if level == m.WHOLE
    ]


def _waits(bench: Bench) -> list[Row]:
    rows = []
    for point in _grid(bench, HASHES):
        run = m.faulting(bench, *point)
        counts = {name: run[f"spht.{name}"] for name in ("page_ins", "waits", "peak_backlog")}
        rows.append(_labels(*point) | {"wait_percent": m.wait_percent(run)} | counts)
    return rows


def _slowdowns(bench: Bench) -> list[Row]:
    grid = _grid(bench, SCHEMES)
    rows = [_labels(*point) | {"slowdown": m.slowdown(bench, *point)} for point in grid]
    return rows + [
        _labels(mix, scheme, level, threads)
        | {
            "threads": "average",
            "slowdown": m.mean_slowdown(bench, mix, scheme, level),
            "paper": PAPER_SLOWDOWNS[mix, scheme][scale.LEVELS.index(level)],
        }
        for mix, scheme, level, threads in grid
        if threads == 1
    ]


def eviction_speed(bench: Bench, mix: str, name: str) -> float:
    """Relative to the run with the paper's choices."""
    changed, usual = (
        m.speed(which, mix, "imphash", EVICTION_LEVEL, EVICTION_THREADS)
        for which in (bench.but(EVICTIONS[name]), bench)
    )
    return changed / usual


def _eviction(bench: Bench) -> list[Row]:
    return [
        {"mix": mix, "eviction": name, "relative_speed": eviction_speed(bench, mix, name)}
        for mix in scale.MIXES
        for name in EVICTIONS
    ]


def _stamp(bench: Bench) -> list[tuple[Row, Stats]]:
    counts = bench.lab.scale.sample(scale.KERNEL_THREAD_COUNTS)
    return [
        (
            {"kernel": kernel, "scenario": name, "threads": threads},
            scenario(bench, kernel, name, threads),
        )
        for kernel, name, threads in itertools.product(scale.KERNELS, SCENARIOS, counts)
    ]


def _stamp_throughput(bench: Bench) -> list[Row]:
    return [
        labels
        | _costs(run)
        | {name: run[f"spht.{name}"] for name in ("lock_commits", "page_outs", "waits")}
        for labels, run in _stamp(bench)
    ]


def _stamp_aborts(bench: Bench) -> list[Row]:
    return [
        labels
        | {cause: m.percent(run, f"htm.aborts.{cause}", "htm.begins") for cause in ABORT_CAUSES}
        | {"lock_percent": m.lock_percent(run)}
        for labels, run in _stamp(bench)
    ]
