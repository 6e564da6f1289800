"""Simulated instructions a second under each software design, against btree-rand under SSP.

Run as `tools/python benchmarks/software_speed.py`. Exits 1 if a ratio misses its target.
"""

import argparse
import statistics
import sys
import time

from common import table_head, table_row

import sspsim
from sspsim.build import software
from sspsim.config import runtimes

LEAST_RATIO = 0.5


def speed(workload: str, design: str, threads: int, options: argparse.Namespace) -> float:
    """Instructions for each second of this process's own time, which a busy machine spares."""
    has_objects = design in runtimes.with_objects()
    started, used = time.perf_counter(), time.process_time()
    stats = sspsim.run(
        workload,
        design,
        arguments=["--warmup", str(options.tx // 4), "--check", "0"],
        settings={"pmo.psync_every": options.psync_every} if has_objects else {},
        threads=threads,
        tx=options.tx,
        size=options.size,
        capture=True,
    ).stats
    share = (time.process_time() - used) / (time.perf_counter() - started)
    return stats["instructions"] / (stats["host_seconds"] * share)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["btree-rand", "ycsb-a"])
    parser.add_argument("--tx", type=int, default=2000, help="measured transactions in each run")
    parser.add_argument("--size", type=int, default=2000, help="keys in each workload")
    parser.add_argument("--repeats", type=int, default=3, help="the median ratio counts")
    parser.add_argument("--psync-every", type=int, default=250, help="for gpmo and lpmo")
    options = parser.parse_args()
    if min(options.tx, options.size, options.repeats, options.psync_every) < 1:
        parser.error("--tx, --size, --repeats and --psync-every must be at least 1")

    designs = [design for design in runtimes.declared() if software.missing_library(design) is None]
    for design in designs:
        for workload in options.workloads:
            sspsim.run(workload, design, tx=0, size=16, capture=True)  # builds it
    print(table_head(["Workload", "Threads", *designs]))
    worst = []
    for workload in options.workloads:
        for threads in (1, 4):
            rounds = []
            for _ in range(options.repeats):
                base = speed("btree-rand", "ssp", threads, options)
                rounds.append([speed(workload, name, threads, options) / base for name in designs])
            ratios = [statistics.median(column) for column in zip(*rounds, strict=True)]
            print(table_row([workload, threads, *(f"{x:.2f}" for x in ratios)]), flush=True)
            worst.append(min(ratios))
    print(f"\nLowest ratio: {min(worst):.2f} (target: at least {LEAST_RATIO})")
    return 0 if min(worst) >= LEAST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
