"""Simulated throughput on several threads over that on one, for each workload and design.

Run as `tools/python benchmarks/scaling.py`. Prints a Markdown table.
"""

import argparse

import sspsim
from sspsim.build import targets
from sspsim.execution.jobs import DEFAULT_DESIGNS


def scaling(workload: str, design: str, threads: int, tx: int) -> float:
    one, many = (
        sspsim.run(workload, design, threads=count, tx=tx, capture=True).stats["tx_per_second"]
        for count in (1, threads)
    )
    return many / one


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    bundled = [name for name, workload in targets.workloads().items() if not workload.library]
    parser.add_argument("workloads", nargs="*", default=bundled)
    parser.add_argument("--threads", type=int, default=4)
    parser.add_argument("--tx", type=int, default=20_000, help="transactions in each run")
    options = parser.parse_args()

    print("| Workload | " + " | ".join(DEFAULT_DESIGNS) + " |")
    print("|---" * (1 + len(DEFAULT_DESIGNS)) + "|")
    for workload in options.workloads:
        ratios = (scaling(workload, name, options.threads, options.tx) for name in DEFAULT_DESIGNS)
        print(
            f"| {workload} | " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |", flush=True
        )


if __name__ == "__main__":
    main()
