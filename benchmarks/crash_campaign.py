"""Crash search at every point of every workload, design, thread count, domain and machine.

Run as `tools/python benchmarks/crash_campaign.py`. It prints a table of
docs/results/crashes.md, and exits 1 on any violation. It asks the designs' oracles, not the
programs. With --software it samples the software designs.
"""

import argparse
import itertools
import math
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from common import MICROBENCHMARKS, save_csv, table_head, table_row

import sspsim
from sspsim.build import software
from sspsim.config import runtimes
from sspsim.execution import runner

DESIGNS = ("ssp", "undo", "redo", "redo-async")
DOMAINS = ("media", "adr", "eadr")
# Each size is past its machine's TLB reach for the keyed workloads, so that pages consolidate.
SIZES = {"table2": 12000, "tiny": 3000}
WORKLOADS = (*MICROBENCHMARKS, "kvcache", "vacation")
# Each of their states costs a restart, so they get a small pool, on the machine that collects most.
SOFTWARE_SETTINGS = {"runtime.pool_size": "16MiB"}
# A restart of libpmemobj costs as much as twenty of another's.
SHARE_OF_POINTS = {"pmdk": 0.1}
SOFTWARE_WORKLOADS = ("hash-rand", "kvcache", "ycsb-a")
SOFTWARE_SIZE = 64
COLUMNS = ("runs", "points", "states", "recovery_cuts", "chains", "violations")


class Case(NamedTuple):
    design: str
    domain: str
    machine: str
    workload: str
    threads: int
    tx: int
    points: int | None


def search(case: Case) -> sspsim.CrashReport:
    hardware = case.design in DESIGNS
    return sspsim.crash(
        case.workload,
        case.design,
        config=case.machine,
        settings={"nvram.domain": case.domain, **({} if hardware else SOFTWARE_SETTINGS)},
        threads=case.threads,
        tx=case.tx,
        size=SIZES[case.machine] if hardware else SOFTWARE_SIZE,
        points=case.points and math.ceil(case.points * SHARE_OF_POINTS.get(case.design, 1)),
        chains=1,
        check="none",
        jobs=1,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--software", action="store_true", help="the software designs")
    parser.add_argument("--points", type=int, default=100, help="of each software run")
    parser.add_argument("--tx", type=int, default=200, help="transactions of each run")
    parser.add_argument("--jobs", type=int, default=runner.default_workers())
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also save the table there")
    options = parser.parse_args()

    if options.software:
        designs = [
            design for design in runtimes.declared() if software.missing_library(design) is None
        ]
        machines, workloads, points = (
            ["tiny"],
            options.workloads or SOFTWARE_WORKLOADS,
            options.points,
        )
    else:
        designs, machines = list(DESIGNS), list(SIZES)
        workloads, points = options.workloads or WORKLOADS, None
    axes = itertools.product(designs, DOMAINS, machines, workloads, (1, 4), [options.tx], [points])
    cases = [Case(*values) for values in axes]
    rows: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    failures = 0
    with ProcessPoolExecutor(options.jobs) as pool:
        for case, report in zip(cases, pool.map(search, cases), strict=True):
            counts = {name: getattr(report, name) for name in COLUMNS[1:]}
            rows[case.design, case.domain].update(counts, runs=1)
            problems = [f"{found.what}\n  {found.replay}" for found in report.examples[:1]]
            for problem in problems + report.chain_failures:
                print(f"{case}: {problem}", file=sys.stderr)
                failures += 1
    rows["all", ""] = sum(rows.values(), Counter())

    headings = ["Design", "Domain", *(name.replace("_", " ").capitalize() for name in COLUMNS)]
    print(table_head(headings, labels=2))
    for labels, row in rows.items():
        print(table_row([*labels, *(f"{row[name]:,}" for name in COLUMNS)]))
    if options.csv:
        saved = [
            {"design": design, "domain": domain, **{name: row[name] for name in COLUMNS}}
            for (design, domain), row in rows.items()
        ]
        save_csv(options.csv, saved)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
