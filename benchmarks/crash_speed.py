"""What crash search costs: the hardware's oracle against the plain run, and a program's restarts.

Run as `tools/python benchmarks/crash_speed.py`. Exits 1 if a figure misses its target.
"""

import argparse
import os
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import sspsim
from sspsim import paths
from sspsim.build import cc

WORKLOAD = "btree-rand"
MOST_SLOWDOWN = 30
MOST_GROWTH = 13  # for ten times the transactions, or the states
LEAST_RESTARTS = 200  # a second

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """With the CPU time of this process and of its children."""
    started = sum(os.times()[:4])
    result = work()
    return result, max(sum(os.times()[:4]) - started, 0.01)


def require_sound(report: sspsim.CrashReport) -> None:
    if report.violations:
        raise sspsim.RunFailed(report.examples[0].what)


def oracle(tx: int, size: int | None, journal: str) -> bool:
    settings = {"ssp.journal_size": journal}

    def search(tx: int) -> float:
        report, seconds = timed(
            lambda: sspsim.crash(
                WORKLOAD,
                check="none",
                tx=tx,
                size=size,
                subsets=1,
                chains=0,
                jobs=1,
                settings=settings,
            )
        )
        require_sound(report)
        print(f"{tx} transactions: {report.points} points, {report.states} states, {seconds:.2f} s")
        return seconds

    _, plain = timed(
        lambda: sspsim.run(WORKLOAD, tx=tx, size=size, settings=settings, capture=True)
    )
    print(f"plain run: {plain:.2f} s")
    short, long = search(tx), search(10 * tx)
    print(f"search over plain run: {short / plain:.1f}x (target: at most {MOST_SLOWDOWN})")
    print(f"ten times the transactions: {long / short:.1f}x (target: at most {MOST_GROWTH})")
    return short / plain <= MOST_SLOWDOWN and long / short <= MOST_GROWTH


def restarts(sections: int, binary: Path) -> bool:
    """The time of the same command without a checker, which is the oracle's, is taken off."""
    cc.build([str(paths.ROOT / "tests/guests/ledger.c"), "-o", str(binary)])

    def search(sections: int, jobs: int, check: str) -> tuple[sspsim.CrashReport, float]:
        words = [str(sections)]
        return timed(
            lambda: sspsim.crash(
                binary, check=check, arguments=words, points="all", chains=0, jobs=jobs
            )
        )

    checker = shlex.join([str(binary), "0"])
    rates = []
    for count in (sections, 10 * sections):
        (alone, seconds), (_, oracles) = search(count, 1, checker), search(count, 1, "none")
        require_sound(alone)
        print(
            f"{alone.program.states} restarts: {seconds:.2f} s of CPU, {oracles:.2f} s without them"
        )
        rates.append(alone.program.states / max(seconds - oracles, 0.01))
    jobs = len(os.sched_getaffinity(0))
    together, _ = search(10 * sections, jobs, checker)
    growth = 10 * rates[0] / rates[1]
    print(f"restarts a second on one core: {rates[1]:.0f} (target: at least {LEAST_RESTARTS})")
    print(f"ten times the states: {growth:.1f}x (target: at most {MOST_GROWTH})")
    print(f"{jobs} jobs: {alone.host_seconds / together.host_seconds:.1f} times as fast")
    return rates[1] >= LEAST_RESTARTS and growth <= MOST_GROWTH


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tx", type=int, default=10000, help="transactions of the shorter search")
    parser.add_argument("--size", type=int, help="keys, in place of the workload's default")
    parser.add_argument("--journal", default="64KiB", help="ssp.journal_size")
    parser.add_argument("--restarts", type=int, default=500, help="of the shorter search")
    options = parser.parse_args()

    met = oracle(options.tx, options.size, options.journal)
    with tempfile.TemporaryDirectory() as scratch:
        met &= restarts(options.restarts, Path(scratch, "ledger"))
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
