"""Measures SSP against the logs on Optane and behind CXL, and writes results/devices/ssp.csv.

The workloads, their sizes and the L3 are those of `sspsim paper ssp` on large heaps, at the same
--scale.
"""

import argparse
import statistics
import sys
from pathlib import Path

from common import save_csv, table_head, table_row

import sspsim
from sspsim import config
from sspsim.execution import run_store
from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.ssp.lab import LARGE, MICRO, SspLab
from sspsim.paper.ssp.scale import SCALES

DESIGNS = ("ssp", "undo", "undo-packed", "redo", "redo-async")
THREADS = (1, 4)
PER_TRANSACTION = (
    "cycles",
    "nvram_writes.total",
    "nvram_writes.consolidation",
    "nvram.reads",
    "optane.media_writes",
    "stall.loads",
    "stall.tlb",
    "stall.stores",
    "stall.commit",
)
# The server's memories, and what it costs a core to write to them.
OPTANES_MEMORY = (
    "nvram.",
    "optane.",
    "dram.",
    "bus.",
    "cpu.flush_",
    "cpu.streaming_",
    "tlb.heap_tables",
    "l3.mshrs",
    "l3.write_buffers",
)
Row = dict[str, str | float]


def machines() -> dict[str, dict[str, object]]:
    """Each with Table 2's cores, caches and TLB, and under ADR."""
    optane = config.resolve("optane")
    keys = sorted(key for key in optane.explicit if key.startswith(OPTANES_MEMORY))
    six: dict[str, object] = dict(optane.formatted(keys))
    dimm = six | {"optane.dimms": 1}
    local: dict[str, object] = {"nvram.domain": "adr"}
    return {
        "local": local,
        "cxl": local | {"cxl.memory": "nvram"},
        "optane": dimm,
        "optane-6": six,
        # Every page of a heap at the quick scale stays in the TLB, so SSP consolidates none.
        "optane-big-tlb": dimm | {"tlb.entries": 1920},
        "optane-cxl": dimm | {"cxl.memory": "nvram"},
    }


def measure(bench: Bench) -> list[Row]:
    rows: list[Row] = []
    for machine, settings in machines().items():
        for threads in THREADS:
            changed = bench.but(Change(settings, threads=threads))
            for workload in MICRO[:1] if bench.lab.scale.sketch else MICRO:
                for design in DESIGNS:
                    stats = changed.run(workload, design)
                    row: Row = {"machine": machine, "threads": threads}
                    row |= {"workload": workload, "design": design}
                    for name in PER_TRANSACTION:
                        row[name] = round(stats[name] / stats["transactions"], 2)
                    rows.append(row)
    return rows


def summary(rows: list[Row]) -> str:
    def mean(machine: str, threads: int, design: str, stat: str) -> float:
        wanted = (machine, threads, design)
        return statistics.geometric_mean(
            float(row[stat])
            for row in rows
            if (row["machine"], row["threads"], row["design"]) == wanted
        )

    speeds = [f"Speed over `{design}`" for design in DESIGNS[1:]]
    lines = [table_head(["Machine", "Threads", *speeds, "Media writes over `redo`"])]
    for machine in machines():
        written = "optane.media_writes" if machine.startswith("optane") else "nvram_writes.total"
        for threads in THREADS:
            ratios = [
                mean(machine, threads, design, "cycles") / mean(machine, threads, "ssp", "cycles")
                for design in DESIGNS[1:]
            ]
            ratios.append(
                mean(machine, threads, "ssp", written) / mean(machine, threads, "redo", written)
            )
            lines.append(table_row([machine, threads, *(f"{ratio:.2f}" for ratio in ratios)]))
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", choices=SCALES, default="quick")
    parser.add_argument("--jobs", type=int, choices=range(1, 1025), metavar="N", default=1)
    parser.add_argument("--cache", type=Path, default=Path("sspsim-out/cache"))
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "results/devices")
    options = parser.parse_args()
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        lab = SspLab(
            SCALES[options.scale], run_store.Store(options.cache), options.jobs, progress=True
        )
        rows = lab.gather("devices", lambda: measure(lab.bench(LARGE)))
        save_csv(options.out / "ssp.csv", rows)
    except (sspsim.BadInput, sspsim.RunFailed) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2 if isinstance(error, sspsim.BadInput) else 1
    print(summary(rows))
    print(f"\n{len(lab.costs)} runs, {sum(lab.costs.values()):.0f} CPU-seconds")
    return 0


if __name__ == "__main__":
    sys.exit(main())
