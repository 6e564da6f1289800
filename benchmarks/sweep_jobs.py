"""Real time of one sweep with one job and with two. It needs two idle cores.

Run as `tools/python benchmarks/sweep_jobs.py`. Exits with 1 if two are under 1.7 times as fast.
"""

import argparse
import sys
import time

import sspsim

TARGET = 1.7


def seconds(jobs: int, tx: int) -> float:
    started = time.perf_counter()
    runs = sspsim.sweep(
        "hash-rand", {"nvram.write_latency": "1x..7x:2x"}, tx=tx, size=tx, jobs=jobs
    )
    if any(run.status != "ok" for run in runs):
        sys.exit("a point failed, so the time means nothing")
    return time.perf_counter() - started


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tx", type=int, default=10_000, help="in each point")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()

    # Alternating spreads any other load over both.
    pairs = [[seconds(jobs, options.tx) for jobs in (1, 2)] for _ in range(options.repeats)]
    one, two = map(min, zip(*pairs, strict=True))
    print(f"1 job {one:.1f} s, 2 jobs {two:.1f} s: {one / two:.2f} times as fast")
    return 0 if one / two >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
