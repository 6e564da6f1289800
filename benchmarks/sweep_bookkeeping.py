"""CPU time that a sweep spends on each point beyond simulating it, at several sizes.

Run as `tools/python benchmarks/sweep_bookkeeping.py`. One point is simulated, and its record
answers for all. Exits with 1 if a point of the largest sweep costs 1.5 times one of the smallest.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import sspsim
from sspsim import results, storage
from sspsim.execution import jobs, run_store, runner
from sspsim.hosts.inputs import Inputs
from sspsim.hosts.interface import Job

DESIGNS = ["ssp", "undo"]
LATENCIES = 10
MOST_GROWTH = 1.5


def microseconds(points: int, folder: Path) -> float:
    """For each point: checking it, looking it up, keeping it, and writing its row."""
    seeds = points // (len(DESIGNS) * LATENCIES)
    vary = {"nvram.write_latency": f"1x..{LATENCIES}x", "seed": f"1..{seeds}"}
    started = time.process_time()
    runs = sspsim.sweep("sps", vary, DESIGNS, tx=50, size=64, cache=folder)
    storage.write(folder / "results.csv", results.to_csv(runs))
    return (time.process_time() - started) / len(runs) * 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", nargs="*", type=int, default=[1000, 3000, 10_000])
    sizes = sorted(parser.parse_args().points)

    (job,) = jobs.plan("sps", ["ssp"], {"tx": 50, "size": 64})
    ((_, record),) = runner.locally({run_store.key(job): job}, Inputs(), 1)

    def answer(missing: dict[str, Job], _inputs: Inputs, **_: object) -> runner.Ended:
        yield from ((name, record) for name in missing)

    print("| Points | New, us a point | Resumed, us a point | Peak memory, MiB |")
    print("|---|---|---|---|")
    costs = []
    for points in sizes:
        with tempfile.TemporaryDirectory() as folder, mock.patch.object(runner, "locally", answer):
            new, resumed = (microseconds(points, Path(folder)) for _ in range(2))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"| {points:,} | {new:,.0f} | {resumed:,.0f} | {peak} |", flush=True)
        costs.append(new + resumed)
    return 0 if costs[-1] < MOST_GROWTH * costs[0] else 1


if __name__ == "__main__":
    sys.exit(main())
