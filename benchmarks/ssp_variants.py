"""Measures the example plug-ins beside their bases, and writes results/devices/variants.csv."""

import argparse
import statistics
import sys
from pathlib import Path

from common import save_csv, table_head, table_row
from ssp_devices import machines

import sspsim

ROOT = Path(__file__).parents[1]
DESIGNS = ("redo-async", "ssp", "deferred-ssp", "word-log")
WORKLOADS = ("sps", "hash-rand", "btree-rand")
MACHINES: dict[str, dict[str, object]] = machines() | {"media": {}}
# Each has a machine, its threads, a multiple of the keys, and a pool.
CASES = {
    "The paper's": ("media", 1, 1, "32MiB"),
    "The paper's, under `adr`": ("local", 1, 1, "32MiB"),
    "Behind CXL": ("cxl", 1, 1, "32MiB"),
    "One Optane DIMM, four threads": ("optane", 4, 1, "32MiB"),
    "Six DIMMs, four threads": ("optane-6", 4, 1, "32MiB"),
    "Under `adr`, ten times the keys": ("local", 1, 10, "32MiB"),
    "One DIMM, four threads, ten times the keys": ("optane", 4, 10, "32MiB"),
    "The same, with no pool": ("optane", 4, 10, "0B"),
}
Row = dict[str, str | float]


def measure(case: str, keys: int, transactions: int, cache: Path) -> list[Row]:
    machine, threads, larger, pool = CASES[case]
    settings = {**MACHINES[machine], "l3.size": "1536KiB", "deferred.pool": pool}
    runs = sspsim.sweep(
        WORKLOADS,
        {},
        DESIGNS,
        settings=settings,
        threads=threads,
        size=keys * larger,
        tx=transactions,
        warmup=transactions,
        cache=cache,
        jobs=1,
    )
    rows: list[Row] = []
    for run in runs:
        if isinstance(run, sspsim.Failure):
            raise sspsim.RunFailed(run.reason)
        row: Row = {"case": case, "workload": run.target, "design": run.design}
        for name in ("cycles", "nvram_writes.total", "ssp.consolidations"):
            row[name] = round(run.stats[name] / run.stats["transactions"], 3)
        rows.append(row)
    return rows


def summary(rows: list[Row]) -> str:
    def ratio(case: str, design: str, stat: str) -> float:
        own, base = (
            statistics.geometric_mean(
                float(row[stat]) for row in rows if (row["case"], row["design"]) == (case, name)
            )
            for name in (design, DESIGNS[0])
        )
        return own / base

    lines = [table_head(["Machine", *(f"`{design}`" for design in DESIGNS[1:])])]
    for case in CASES:
        cells = [
            f"{1 / ratio(case, name, 'cycles'):.2f} ({ratio(case, name, 'nvram_writes.total'):.2f})"
            for name in DESIGNS[1:]
        ]
        lines.append(table_row([case, *cells]))
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--tx", type=int, default=20_000)
    parser.add_argument("--cache", type=Path, default=Path("sspsim-out/cache"))
    parser.add_argument("--out", type=Path, default=ROOT / "results/devices")
    options = parser.parse_args()
    try:
        for example in ("deferred_ssp", "word_log"):
            sspsim.load_plugin(ROOT / "examples" / example)
        rows = [
            row for case in CASES for row in measure(case, options.size, options.tx, options.cache)
        ]
        save_csv(options.out / "variants.csv", rows)
    except (sspsim.BadInput, sspsim.RunFailed) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2 if isinstance(error, sspsim.BadInput) else 1
    print("Speed over `redo-async`, and in brackets NVRAM writes over its.\n")
    print(summary(rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
