"""The data of the paper's figures, the evidence of a steady state, and SSP beside the systems."""

from sspsim.paper.common.lab import Bench, Change, Lab
from sspsim.paper.common.metrics import per_tx, ratio
from sspsim.paper.common.rows import Row, spread
from sspsim.paper.recow import causes, scale
from sspsim.paper.recow import metrics as m
from sspsim.paper.recow.lab import (
    BITMAP,
    BRIEF,
    DESIGNS,
    KERNELS,
    LINE,
    cxl,
    record_bytes,
    scaled_bytes,
)

THRESHOLDS = (40, 400_000, scale.PAPER_THRESHOLD, 200_000_000)  # the paper's, in bytes
UPDATED_LINES = (16, 32, 48, 64)
TRACKED_LINES = (0, 1, 2, 4, 8, 16)
WRITE_CAUSES = ("data", "log", "journal", "consolidation", "page_table", "checkpoint")
# Each design's other forms, among them the strongest that we know.
VARIANTS = (
    ("recow", causes.READ_LOCKS.off),
    ("recow", causes.COPY_BACK.off),
    ("archtm", Change({"archtm.lookup": "direct"})),
    ("specpmt", Change({"specpmt.reclaim_bytes": "64GiB"})),
    ("specpmt", causes.ONE_RECLAIMER.off),
)


def tables(lab: Lab) -> dict[str, list[Row]]:
    bench = lab.bench()
    return {
        "fig12_ycsb": _ycsb(lab),
        "fig13_stamp": _stamp(lab),
        "fig14_threshold": _threshold(bench),
        "fig15_collectors": _collectors(bench),
        "fig18_cxl": _cxl(bench),
        "fig19_recovery": _recovery(bench),
        "fig21_granularity": _granularity(bench),
        "metadata": _metadata(bench),
        "steady_state": _steady_state(bench),
        "variants": _variants(bench),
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
        "aborts_per_tx": per_tx(run, "aborts"),
    }


def _against_pmdk(bench: Bench, workload: str, design: str) -> Row:
    return _costs(bench, workload, design) | {"vs_pmdk": m.speedup(bench, workload, "pmdk", design)}


def _case(workload: str, size: int) -> str:
    return f"{workload[-1].upper()}, {size} B"


def _over_seeds(benches: list[Bench], workload: str, design: str) -> Row:
    """The costs are the first seed's."""
    speedups = [m.speedup(bench, workload, "pmdk", design) for bench in benches]
    return spread(_costs(benches[0], workload, design), "vs_pmdk", speedups)


def _ycsb(lab: Lab) -> list[Row]:
    return [
        _over_seeds(lab.benches(record_bytes(size)), w, design) | {"workload": _case(w, size)}
        for w, size in scale.YCSB
        for design in DESIGNS
    ]


def _stamp(lab: Lab) -> list[Row]:
    """ReCoW-Bitmap has only the first seed."""
    return [
        _over_seeds(lab.benches()[: 1 if design == BITMAP else None], w, design)
        for w in KERNELS
        for design in (*DESIGNS, BITMAP)
    ]


def _threshold(bench: Bench) -> list[Row]:
    rows: list[Row] = []
    for size in THRESHOLDS:
        changed = bench.but(m.threshold(bench, size))
        run = changed.run("ycsb-a", "recow")
        rows.append(
            {"paper_bytes": size, "threshold_bytes": scaled_bytes(bench.lab, size)}
            | _costs(changed, "ycsb-a", "recow")
            | {"peak_bytes": run["recow.peak_metadata_bytes"]}
            | {stat: run[f"recow.{stat}"] for stat in ("line_passes", "page_passes", "remaps")}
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


def _cxl(bench: Bench) -> list[Row]:
    linked = bench.but(cxl(bench.lab) + BRIEF)
    return [
        {"workload": w, "design": design, "tx_per_second": m.speed(linked, w, design)}
        for w in ("ycsb-a", "ycsb-b")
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
        | _costs(bench.but(m.tracking(lines)), "bayes", "recow")
        | {"vs_four": m.relative(bench, ["bayes"], m.tracking(lines), Change())}
        for lines in bench.lab.scale.sample(TRACKED_LINES)
    ]


def _metadata(bench: Bench) -> list[Row]:
    return [
        {"workload": w, "design": design, "bytes": m.metadata_bytes(bench, w, design)}
        for w in ("ycsb-a", "ycsb-b", "ycsb-c", *KERNELS)
        for design in ("archtm", "recow")
    ]


def _background(bench: Bench, workload: str, design: str) -> Row:
    """At steady state, as much is freed in the measured region as is taken."""
    run = bench.run(workload, design)
    row: Row = {"design": design, "transactions": run["transactions"]}
    row["drift"] = run["drift.throughput"]
    row["data_lines_per_tx"] = per_tx(run, "nvram_writes.data")
    row["copied_lines_per_tx"] = per_tx(run, "nvram_writes.consolidation")
    if design == "pmdk" or workload == "ycsb-c":
        return row
    if design == "recow":
        freed = run["recow.collected_line_entries"] + run["recow.collected_page_entries"]
        taken = run["recow.line_entries"] + run["recow.page_entries"]
        row |= {stat: run[f"recow.{stat}"] for stat in ("line_passes", "page_passes", "stalls")}
    else:
        freed, taken = run[f"{design}.reclaimed_bytes"], run[f"{design}.appended_bytes"]
        row["stalls"] = run[f"{design}.stalls"]
    return row | {"freed_over_taken": ratio(freed, taken)}


def _steady_state(bench: Bench) -> list[Row]:
    """SpecPMT's data lines are evictions, and a longer warm-up shows how many are yet to come."""
    rows = [
        {"workload": _case(w, size)} | _background(bench.but(record_bytes(size)), w, design)
        for w, size in scale.YCSB
        for design in DESIGNS
    ]
    label: Row = {"workload": f"A, 64 B, {bench.lab.scale.long_run} times the warm-up"}
    return [*rows, label | _background(bench.but(Change(long=True)), "ycsb-a", "specpmt")]


def _variants(bench: Bench) -> list[Row]:
    def row(design: str, change: Change) -> Row:
        speed = m.speed(bench.but(change), "ycsb-a", design)
        return _costs(bench.but(change), "ycsb-a", design) | {
            "change": str(change),
            "vs_usual": speed / m.speed(bench, "ycsb-a", design),
        }

    longer = ("specpmt", Change(long=True))
    return [row(design, change) for design, change in (*VARIANTS, longer)]


def _beside_ssp(bench: Bench) -> list[Row]:
    cases = [(_case("ycsb-a", n), "ycsb-a", bench.but(record_bytes(n))) for n in (LINE, m.PAGE)]
    cases += [(w, w, bench) for w in KERNELS]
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
