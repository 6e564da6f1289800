"""What the extension costs gem5: processor time per instruction, over that of a stock machine.

Run as `tools/python benchmarks/gem5_overhead.py --gem5 PATH`. Exits 1 if a design exceeds 1.2.

The stock machine has the same cores, caches and DRAM, and the same guest keeps its heap in that
DRAM. A figure is the difference between a long run and a short one, so start-up and set-up cancel.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from sspsim import config
from sspsim.build import targets
from sspsim.execution.jobs import DEFAULT_DESIGNS
from sspsim.hosts.gem5 import host, machine

MOST_RATIO = 1.2
STOCK = "stock"


def run(options: argparse.Namespace, folder: Path, design: str, tx: int) -> tuple[float, int]:
    """Processor seconds, and instructions on the timed cores."""
    target = targets.resolve(
        options.workload, ["--warmup", "0"], threads=1, tx=tx, size=options.size, seed=1
    )
    report = folder / "report.jsonl"
    flags = [f"--machine={folder / 'machine.json'}", f"--report={report}"]
    flags.append("--stock" if design == STOCK else f"--design={design}")
    command = [options.gem5, f"--outdir={folder}", host.SCRIPT, *flags, target.binary]
    done = subprocess.run(
        [*command, *target.arguments], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        sys.exit(f"gem5 failed under {design}:\n{done.stderr}")
    end = json.loads(report.read_text(encoding="utf-8").splitlines()[-1])
    return end["cpu_seconds"], end["instructions"]


def microseconds(options: argparse.Namespace, folder: Path, design: str) -> float:
    short, long = (run(options, folder, design, tx) for tx in (options.tx // 10, options.tx))
    return 1e6 * (long[0] - short[0]) / (long[1] - short[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gem5", default=os.environ.get("GEM5"), required="GEM5" not in os.environ)
    parser.add_argument("--workload", default="btree-rand")
    parser.add_argument("--designs", default=",".join(DEFAULT_DESIGNS))
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--tx", type=int, default=2000, help="transactions in the long run")
    parser.add_argument("--rounds", type=int, default=3, help="the median of so many is reported")
    parser.add_argument("--memory", choices=["dramsim3", "builtin"], default="dramsim3")
    options = parser.parse_args()

    ratios: dict[str, list[float]] = {design: [] for design in options.designs.split(",")}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plan = machine.translate(config.resolve(None, {"gem5.memory": options.memory}))
        (folder / "machine.json").write_text(json.dumps(plan), encoding="utf-8")
        for _ in range(options.rounds):
            costs = {design: microseconds(options, folder, design) for design in (STOCK, *ratios)}
            cells = (f"{design} {cost:.2f}" for design, cost in costs.items())
            print("microseconds an instruction:", ", ".join(cells), flush=True)
            for design, measured in ratios.items():
                measured.append(costs[design] / costs[STOCK])
    medians = {design: statistics.median(measured) for design, measured in ratios.items()}
    for design, ratio in medians.items():
        print(f"{design}: {ratio:.2f} times the stock machine (target: at most {MOST_RATIO})")
    return 0 if max(medians.values()) <= MOST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
