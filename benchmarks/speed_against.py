"""The timed engine's speed beside another checkout's, and on many threads beside one.

Run as `tools/python benchmarks/speed_against.py CHECKOUT`. Exits 1 if it misses its target.

The two take turns. Each figure is of wall time for an instruction of the measured region.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from common import SSPSIM, table_head, table_row, usage_of

LEAST_RATIO = 1.5
# The designs that both have: `redo` has changed its meaning.
ROWS = [
    *((name, "ssp", 1) for name in ("sps", "hash-rand", "btree-rand", "rbtree-zipf")),
    ("hash-zipf", "undo", 1),
    ("btree-zipf", "none", 1),
    *((name, "ssp", threads) for threads in (4, 24) for name in ("hash-rand", "btree-rand")),
    ("kvcache", "ssp", 4),
    ("vacation", "undo", 4),
]


def timed(sspsim: Sequence[str | Path], row: tuple[str, str, int], tx: int) -> tuple[float, float]:
    """The region's seconds, and its nanoseconds for an instruction."""
    workload, design, threads = row
    with tempfile.TemporaryDirectory() as out:
        flags = [f"--design={design}", f"--threads={threads}", f"--tx={tx}", f"--out={out}"]
        flags += [f"--size={min(100 * tx, 100_000)}", "--", "--check", "0"]
        usage_of([*sspsim, "run", workload, *flags])
        stats = json.loads(Path(out, "result.json").read_text(encoding="utf-8"))["stats"]
    return stats["host_seconds"], 1e9 * stats["host_seconds"] / stats["instructions"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="as `git worktree add` makes one")
    parser.add_argument("--seconds", type=float, default=1.2, help="of this one's, in each run")
    parser.add_argument("--repeats", type=int, default=3, help="the median counts")
    parser.add_argument("--rows", type=int, default=len(ROWS), help="only the first so many")
    options = parser.parse_args()
    commands = (SSPSIM, [options.checkout / "sspsim"])

    print(table_head(["Workload", "Design", "Threads", "Seconds", "ns", "ns there", "Ratio"], 2))
    ratios, costs = [], {}
    for row in ROWS[: options.rows]:
        trial = max(round(4000 * options.seconds), 1)
        tx = max(round(trial * options.seconds / timed(SSPSIM, row, trial)[0]), trial)
        pairs = [[timed(each, row, tx) for each in commands] for _ in range(options.repeats)]
        seconds, ours = statistics.median_low(pair[0] for pair in pairs)
        theirs = statistics.median(pair[1][1] for pair in pairs)
        ratios.append(theirs / ours)
        costs[row] = ours
        cells = (f"{seconds:.1f}", f"{ours:.0f}", f"{theirs:.0f}", f"{ratios[-1]:.2f}")
        print(table_row([*row, *cells]), flush=True)

    mean = statistics.geometric_mean(ratios)
    print(f"\nGeometric mean: {mean:.2f} (target: at least {LEAST_RATIO})")
    for (workload, design, threads), cost in costs.items():
        if threads > 1 and (alone := costs.get((workload, design, 1))):
            print(f"{workload}, an instruction on {threads} threads over one: {cost / alone:.2f}")
    return 0 if mean >= LEAST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
