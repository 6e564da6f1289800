"""Runs the seven microbenchmarks under every hardware design on both hosts, and compares them.

Run as `tools/python benchmarks/gem5_cross_check.py --gem5 PATH`. Exits 1 if a guest prints
something else in gem5, or if a figure misses its target.
"""

import argparse
import itertools
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from common import MICROBENCHMARKS, save_csv, table_head, table_row

import sspsim
from sspsim import storage
from sspsim.execution.jobs import DEFAULT_DESIGNS
from sspsim.results import Result

HOSTS = ("engine", "gem5")
BASELINES = ("undo", "redo", "redo-async")
CHECKED = ("data", "log", "journal")
STATS = ("cycles", *(f"nvram_writes.{cause}" for cause in (*CHECKED, "consolidation")))
MOST_WRITE_ERROR, MOST_SPEED_UP_ERROR, MOST_CYCLE_ERROR = 0.05, 0.10, 0.20


class Case(NamedTuple):
    threads: int
    workload: str


Runs = dict[tuple[Case, str, str], Result]  # by case, design and host


def run_all(cases: list[Case], options: argparse.Namespace) -> Runs:
    def run(key: tuple[Case, str, str]) -> Result:
        case, design, host = key
        result = sspsim.run(
            case.workload,
            design,
            arguments=["--warmup", str(options.tx)],
            threads=case.threads,
            tx=options.tx,
            size=options.size,
            host=host,
            gem5=options.gem5 if host == "gem5" else None,
            capture=True,
        )
        print(f"{case.workload} on {case.threads} under {design} on {host}: done", file=sys.stderr)
        return result

    keys = list(itertools.product(cases, DEFAULT_DESIGNS, HOSTS))
    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            return dict(zip(keys, pool.map(run, keys), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)


def pair(runs: Runs, case: Case, design: str, stat: str = "cycles") -> list[float]:
    return [runs[case, design, host].stats[stat] for host in HOSTS]


def error(figures: list[float]) -> float:
    ours, theirs = figures
    return (ours - theirs) / max(theirs, 1e-9)


def speed_ups(runs: Runs, case: Case, baseline: str) -> list[float]:
    return [a / b for a, b in zip(pair(runs, case, baseline), pair(runs, case, "ssp"), strict=True)]


def ranks_alike(runs: Runs, case: Case) -> bool:
    ours, theirs = (
        sorted(DEFAULT_DESIGNS, key=lambda design: pair(runs, case, design)[host])
        for host in (0, 1)
    )
    return ours == theirs


def summary(runs: Runs, cases: list[Case]) -> tuple[list[str], bool]:
    """A table with a row for each thread count, and whether every target is met."""
    names = ["Worst writes", "Worst speed-up", "Mean cycles", "Same ranking", "Same output"]
    lines, met = [table_head(["Threads", *names], labels=0)], True
    for threads, group in itertools.groupby(cases, lambda case: case.threads):
        chosen = list(group)
        each = list(itertools.product(chosen, DEFAULT_DESIGNS))
        causes = [f"nvram_writes.{cause}" for cause in CHECKED]
        writes = max(abs(error(pair(runs, *run, cause))) for run in each for cause in causes)
        speed_up = max(abs(error(speed_ups(runs, c, b))) for c in chosen for b in BASELINES)
        cycles = statistics.mean(abs(error(pair(runs, *run))) for run in each)
        ranked = sum(ranks_alike(runs, case) for case in chosen)
        same = sum(runs[c, d, "engine"].output == runs[c, d, "gem5"].output for c, d in each)
        cells = [f"{figure:.1%}" for figure in (writes, speed_up, cycles)]
        counts = [f"{ranked} of {len(chosen)}", f"{same} of {len(each)}"]
        lines.append(table_row([threads, *cells, *counts]))
        met &= writes <= MOST_WRITE_ERROR and speed_up <= MOST_SPEED_UP_ERROR
        met &= cycles <= MOST_CYCLE_ERROR and (ranked, same) == (len(chosen), len(each))
    targets = [f"{most:.0%}" for most in (MOST_WRITE_ERROR, MOST_SPEED_UP_ERROR, MOST_CYCLE_ERROR)]
    return [*lines, table_row(["Target", *targets, "all", "all"])], met


def details(runs: Runs, cases: list[Case]) -> list[str]:
    names = [f"Over `{name}`" for name in BASELINES] + [f"`{name}`" for name in DEFAULT_DESIGNS]
    lines = [table_head(["Workload", "Threads", *names, "Same ranking"])]
    for case in cases:
        ratios = [speed_ups(runs, case, baseline) for baseline in BASELINES]
        cells = [f"{both[0]:.2f} / {both[1]:.2f} ({error(both):+.1%})" for both in ratios]
        cells += [f"{error(pair(runs, case, design)):+.1%}" for design in DEFAULT_DESIGNS]
        ranked = "yes" if ranks_alike(runs, case) else "no"
        lines.append(table_row([case.workload, case.threads, *cells, ranked]))
    return lines


def counts_of(runs: Runs, case: Case, design: str) -> dict[str, object]:
    return {"workload": case.workload, "threads": case.threads, "design": design} | {
        f"{stat.removeprefix('nvram_writes.')}.{host}": runs[case, design, host].stats[stat]
        for stat in STATS
        for host in HOSTS
    }


def introduction(about: object, options: argparse.Namespace) -> list[str]:
    assert isinstance(about, dict)
    return [
        "# The engine against gem5",
        "",
        "Made by `tools/python benchmarks/gem5_cross_check.py --gem5 PATH "
        f"--size {options.size} --tx {options.tx}`, on the default machine, after as many "
        f"transactions of warm-up. gem5 {about['version']} ran O3 cores and the "
        f"`{about['memory']}` memory model. It was built from the sources whose digest is "
        f"`{about['sources']}`, as `src/gem5/sources.py` makes it.",
        "",
        *(f"- In gem5, {note}." for note in about["notes"]),
        "",
        "An error is the engine's, against gem5. Writes are data, log and journal writes, each "
        "apart; speed-ups are SSP's over each of the logs. `hosts.csv` has the counts.",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gem5", metavar="PATH", help="the gem5 binary (default: $GEM5)")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--size", type=int, default=10_000, help="keys in each workload")
    parser.add_argument("--tx", type=int, default=1000, help="measured transactions in each run")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "results/hosts")
    options = parser.parse_args()

    cases = [Case(*values) for values in itertools.product(options.threads, MICROBENCHMARKS)]
    try:
        runs = run_all(cases, options)
    except (sspsim.BadInput, sspsim.RunFailed) as failure:
        print(f"{parser.prog}: {failure}", file=sys.stderr)
        return 2 if isinstance(failure, sspsim.BadInput) else 1
    totals, met = summary(runs, cases)
    lines = introduction(runs[cases[0], "ssp", "gem5"].provenance["gem5"], options)
    lines += [
        "",
        *totals,
        "",
        "Speed-ups as engine / gem5, then the error in each design's cycles:",
    ]
    page = "\n".join([*lines, "", *details(runs, cases), ""])
    rows = [counts_of(runs, *run) for run in itertools.product(cases, DEFAULT_DESIGNS)]
    save_csv(options.out / "hosts.csv", rows)
    storage.write(options.out / "README.md", page)
    print(page, end="")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
