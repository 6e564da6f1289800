"""The data of the paper's figures, and of one that sets SSP beside its four systems."""

import itertools

from sspsim.paper.common.lab import Bench, Change, Lab
from sspsim.paper.common.metrics import per_tx
from sspsim.paper.common.rows import Row
from sspsim.paper.recow import metrics as m
from sspsim.paper.recow import scale
from sspsim.paper.recow.lab import BITMAP, DESIGNS, KERNELS, LINE, cxl, record_bytes, scaled_bytes

MIXES = tuple(f"ycsb-{mix}" for mix in "abcdef")
RECORD_SIZES = (64, 256, 512, 1024, 4096)
THRESHOLD_ENTRIES = (1, 4, 16, 64, 1024, 4096)
UPDATED_LINES = (1, 4, 16, 32, 48, 64)
TRACKED_LINES = (0, 1, 2, 4, 8, 16)
TRACKED_WORKLOADS = ("ycsb-a", "ssca2", "genome")
WRITE_CAUSES = ("data", "log", "journal", "consolidation", "page_table", "checkpoint")


def tables(lab: Lab) -> dict[str, list[Row]]:
    bench = lab.bench()
    return {
        "fig12_ycsb": _ycsb(bench),
        "fig13_stamp": _stamp(bench),
        "fig14_threshold": _threshold(bench),
        "fig15_collectors": _collectors(bench),
        "fig17_record_sizes": _record_sizes(bench),
        "fig18_cxl": _cxl(bench),
        "fig19_recovery": _recovery(bench),
        "fig21_granularity": _granularity(bench),
        "metadata": _metadata(bench),
        "beside_ssp": _beside_ssp(bench),
    }


def _costs(bench: Bench, workload: str, design: str) -> Row:
    run = bench.run(workload, design)
    return {
        "workload": workload,
        "design": design,
        "tx_per_second": run["tx_per_second"],
        "instructions_per_tx": per_tx(run, "instructions"),
        "lines_per_tx": per_tx(run, "nvram_writes.total"),
        "media_writes_per_tx": per_tx(run, "optane.media_writes"),
        "media_reads_per_tx": per_tx(run, "optane.media_reads"),
        "dram_reads_per_tx": per_tx(run, "dram.reads"),
    }


def _against_pmdk(bench: Bench, workload: str, design: str) -> Row:
    return _costs(bench, workload, design) | {"vs_pmdk": m.speedup(bench, workload, "pmdk", design)}


def _ycsb(bench: Bench) -> list[Row]:
    return [
        {"record_bytes": size, "threads": threads}
        | _costs(bench.but(record_bytes(size) + Change(threads=threads)), workload, design)
        for size in (LINE, m.PAGE)
        for workload in MIXES[:3]
        for design in DESIGNS
        for threads in bench.lab.scale.sample(scale.THREAD_COUNTS)
    ]


def _stamp(bench: Bench) -> list[Row]:
    return [_against_pmdk(bench, w, design) for w in KERNELS for design in (*DESIGNS, BITMAP)]


def _threshold(bench: Bench) -> list[Row]:
    usual = scaled_bytes(bench.lab, scale.PAPER_THRESHOLD)
    sizes = {entries * scale.ENTRY_BYTES for entries in bench.lab.scale.sample(THRESHOLD_ENTRIES)}
    rows: list[Row] = []
    for threads, size in itertools.product((1, scale.THREADS), sorted(sizes | {usual})):
        changed = bench.but(m.threshold(size) + Change(threads=threads))
        run = changed.run("ycsb-a", "recow")
        rows.append(
            {"threads": threads, "threshold_bytes": size}
            | _costs(changed, "ycsb-a", "recow")
            | {"peak_bytes": run["recow.peak_metadata_bytes"], "passes": run["recow.line_passes"]}
            | {
                "vs_usual": m.speed(changed, "ycsb-a")
                / m.speed(bench.but(Change(threads=threads)), "ycsb-a")
            }
        )
    return rows


def _collectors(bench: Bench) -> list[Row]:
    rows: list[Row] = []
    for collector in ("migration", "hybrid"):
        for lines in bench.lab.scale.sample(UPDATED_LINES):
            changed = bench.but(m.dense_updates(lines, collector))
            run = changed.run("ycsb-a", "recow")
            rows.append(
                {"collector": collector, "updated_lines": lines}
                | _costs(changed, "ycsb-a", "recow")
                | {
                    "merged_lines_per_tx": per_tx(run, "recow.merged_lines"),
                    "remapped_pages_per_tx": per_tx(run, "recow.remapped_pages"),
                }
            )
    return rows


def _record_sizes(bench: Bench) -> list[Row]:
    return [
        {"record_bytes": size} | _against_pmdk(bench.but(record_bytes(size)), "ycsb-a", design)
        for design in DESIGNS
        for size in bench.lab.scale.sample(RECORD_SIZES)
    ]


def _cxl(bench: Bench) -> list[Row]:
    linked = bench.but(cxl(bench.lab))
    return [
        {"workload": w, "design": design, "tx_per_second": m.speed(linked, w, design)}
        for w in MIXES[:2]
        for design in DESIGNS
    ]


def _recovery(bench: Bench) -> list[Row]:
    frequent = m.checkpoints(bench)
    ways = {design: (design, Change()) for design in DESIGNS[:-1]} | {
        "recow": ("recow", frequent),
        "recow, log only": ("recow", frequent + Change({"recow.recovery": "log"})),
    }
    return [
        {
            "design": name,
            "records": bench.but(size).size("ycsb-a"),
            "milliseconds": 1000 * m.recovery_seconds(bench.but(change + size), design),
        }
        for name, (design, change) in ways.items()
        for size in m.RECOVERY_SIZES
    ]


def _granularity(bench: Bench) -> list[Row]:
    return [
        {"tracked_lines": lines}
        | _costs(bench.but(m.tracking(lines)), workload, "recow")
        | {"vs_four": m.relative(bench, [workload], m.tracking(lines), Change())}
        for workload in TRACKED_WORKLOADS
        for lines in bench.lab.scale.sample(TRACKED_LINES)
    ]


def _metadata(bench: Bench) -> list[Row]:
    return [
        {"workload": w, "design": design, "bytes": m.metadata_bytes(bench, w, design)}
        for w in (*MIXES, *KERNELS)
        for design in ("archtm", "recow")
    ]


def _beside_ssp(bench: Bench) -> list[Row]:
    cases = [(w, w, bench) for w in (*MIXES, *KERNELS)]
    cases.insert(len(MIXES), ("A, 4 KiB", "ycsb-a", bench.but(record_bytes(m.PAGE))))
    return [
        _against_pmdk(changed, workload, design)
        | {"workload": label}
        | {
            f"{cause}_lines_per_tx": per_tx(changed.run(workload, design), f"nvram_writes.{cause}")
            for cause in WRITE_CAUSES
        }
        for label, workload, changed in cases
        for design in (*DESIGNS, "ssp")
    ]
