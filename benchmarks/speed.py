"""The engine's speed under SSP, against the native program, its own untimed run, and gem5.

Run as `tools/python benchmarks/speed.py [--gem5 PATH]`. Exits 1 if it misses its target.

Each figure is a ratio of times for the same measured region of the same binary. The untimed run
executes it as set-up is executed. It and the native program run one thread only.
"""

import argparse
import os
import statistics
import sys

from common import MICROBENCHMARKS, table_head, table_row, usage_of

import sspsim
from sspsim import config
from sspsim.build import targets
from sspsim.native import engine

LEAST_OVER_GEM5 = 100
NATIVE_TX = 2_000_000
MIPS, NATIVE, UNTIMED = "Engine, MIPS", "Times native's time", "Times the untimed run's"
KIPS, GEM5 = "gem5, KIPS", "Times gem5's speed"


def native_seconds(workload: str, tx: int, size: int) -> float:
    """A native run has no region, so this is a long run less an empty one, scaled to `tx`."""

    def seconds(count: int) -> float:
        target = targets.resolve(workload, ["--check", "0"], threads=1, tx=count, size=size, seed=1)
        usage = usage_of([target.binary, *target.arguments])
        return usage.ru_utime + usage.ru_stime

    count = min(NATIVE_TX, 1000 * tx)
    return (seconds(count) - seconds(0)) * tx / count


def measure(workload: str, threads: int, options: argparse.Namespace) -> dict[str, float]:
    tx, size, warm_up = options.tx, options.size, ["--warmup", str(options.tx // 4)]

    def timed(host: str) -> tuple[float, float]:
        stats = sspsim.run(
            workload,
            "ssp",
            arguments=warm_up,
            threads=threads,
            tx=tx,
            size=size,
            host=host,
            gem5=options.gem5 if host == "gem5" else None,
            capture=True,
        ).stats
        return stats["host_seconds"], stats["instructions"]

    seconds, instructions = statistics.median_low(timed("engine") for _ in range(options.repeats))
    figures = {MIPS: instructions / seconds / 1e6}
    if threads == 1:
        target = targets.resolve(workload, warm_up, threads=1, tx=tx, size=size, seed=1)
        untimed = statistics.median(
            engine.run_untimed(target.command(), config.resolve().values)
            for _ in range(options.repeats)
        )
        figures[NATIVE] = seconds / native_seconds(workload, tx, size)
        figures[UNTIMED] = seconds / untimed
    if options.gem5:
        theirs, their_instructions = timed("gem5")
        figures |= {KIPS: their_instructions / theirs / 1e3, GEM5: theirs / seconds}
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=MICROBENCHMARKS)
    parser.add_argument("--gem5", metavar="PATH", default=os.environ.get("GEM5"))
    parser.add_argument("--tx", type=int, default=2000, help="measured transactions in each run")
    parser.add_argument("--size", type=int, default=10_000, help="keys in each workload")
    parser.add_argument("--repeats", type=int, default=5, help="the engine's median run counts")
    options = parser.parse_args()
    if min(options.tx, options.size, options.repeats) < 1:
        parser.error("--tx, --size and --repeats must be at least 1")

    columns = [MIPS, NATIVE, UNTIMED, *([KIPS, GEM5] if options.gem5 else [])]

    def show(name: str, threads: int, figures: dict[str, float]) -> None:
        digits = {MIPS: 1, UNTIMED: 1}
        cells = (f"{figures[c]:.{digits.get(c, 0)}f}" if c in figures else "" for c in columns)
        print(table_row([name, threads, *cells]), flush=True)

    print(table_head(["Workload", "Threads", *columns]))
    met = True
    for threads in (1, 4):
        rows = []
        for workload in options.workloads:
            rows.append(measure(workload, threads, options))
            show(workload, threads, rows[-1])
        means = {name: statistics.geometric_mean(row[name] for row in rows) for name in rows[0]}
        show("geometric mean", threads, means)
        met &= not options.gem5 or means[GEM5] >= LEAST_OVER_GEM5
    untested = "" if options.gem5 else " (not run: see --gem5)"
    print(f"\nTarget: at least {LEAST_OVER_GEM5} times gem5's speed{untested}.")
    return 0 if met else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (sspsim.BadInput, sspsim.RunFailed) as error:
        print(f"speed.py: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, sspsim.BadInput) else 1)
