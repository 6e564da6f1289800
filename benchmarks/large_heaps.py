"""What a large heap costs to set up, to sweep and to hold, against the native program.

Run as `tools/python benchmarks/large_heaps.py`. Exits 1 if a figure misses its target.

Times are the CPU time of whole commands, except set-up's, which is the wall time in the run's
result. Each command starts with an empty cache.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from resource import struct_rusage
from typing import NamedTuple

from common import SSPSIM, table_head, table_row, usage_of

from sspsim.build import targets

WORKLOAD, TX = "btree-rand", 500
NINE_POINTS = ("--designs=ssp,undo,redo", "--vary=nvram.write_latency=1x..9x:4x", "--no-report")
MOST_FOR_NINE, MOST_UNTIMED = 25, 5  # times the native program
MOST_GROWTH = 12  # for ten times the heap
MEMORY_FOR_HEAP, FIXED_MIB = 1.5, 300


class Cost(NamedTuple):
    heap_mib: float
    native: float
    setup: float
    peak_mib: float


def cpu_seconds(usage: struct_rusage) -> float:
    return usage.ru_utime + usage.ru_stime


def native_seconds(workload: str, size: int, repeats: int) -> float:
    target = targets.resolve(workload, [], threads=1, tx=TX, size=size, seed=1)
    command: list[str | Path] = [target.binary, *target.arguments]
    return statistics.median(cpu_seconds(usage_of(command)) for _ in range(repeats))


def command(folder: Path, name: str, workload: str, size: int, *flags: str) -> struct_rusage:
    shutil.rmtree(folder / "cache", ignore_errors=True)
    shutil.rmtree(folder / "out", ignore_errors=True)
    shape = [f"--size={size}", f"--tx={TX}", "--threads=1", f"--out={folder / 'out'}"]
    return usage_of([*SSPSIM, name, workload, *shape, *flags])


def cost(folder: Path, workload: str, size: int, repeats: int) -> Cost:
    image = folder / "heap.img"
    image.unlink(missing_ok=True)
    usage = command(folder, "run", workload, size, f"--image={image}")
    result = json.loads((folder / "out/result.json").read_text(encoding="utf-8"))
    found = Cost(
        image.stat().st_size / 2**20,
        native_seconds(workload, size, repeats),
        result["setup"]["seconds"],
        usage.ru_maxrss / 1024,
    )
    cells = (f"{found.heap_mib:,.0f}", f"{found.native:.2f}", f"{found.setup:.2f}")
    ratio = f"{found.setup / found.native:.1f}"
    print(table_row([workload, f"{size:,}", *cells, ratio, f"{found.peak_mib:,.0f}"]), flush=True)
    return found


def image_over_copy(folder: Path, size: int) -> float:
    """The real time that loading and saving the last image adds to a run, over a synced copy's."""
    image, flags = folder / "heap.img", ("--", "--check", "0", "--preload", "0")
    times = [time.perf_counter()]
    command(folder, "run", "sps", 1000, *flags)
    times.append(time.perf_counter())
    command(folder, "run", "sps", size, f"--image={image}", *flags)
    times.append(time.perf_counter())
    with image.open("rb") as source, (folder / "copy").open("wb") as copy:
        shutil.copyfileobj(source, copy, 1 << 20)
        copy.flush()
        os.fsync(copy.fileno())
    return ((times[2] - times[1]) - (times[1] - times[0])) / (time.perf_counter() - times[2])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2_000_000, help="keys in the first heap")
    parser.add_argument("--repeats", type=int, default=3, help="the native median counts")
    options = parser.parse_args()
    size, repeats = options.size, options.repeats

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        nine = cpu_seconds(command(folder, "sweep", WORKLOAD, size, *NINE_POINTS))
        columns = ["Heap, MiB", "Native, s", "Set-up, s", "Times native", "Peak, MiB"]
        print(table_head(["Workload", "`--size`", *columns]))
        rows = [(WORKLOAD, size), (WORKLOAD, 10 * size), ("kvcache", size // 2), ("vacation", size)]
        costs = [
            cost(folder, *row, repeats) for row in [*rows, ("sps", 6 * size), ("sps", 60 * size)]
        ]
        saving = image_over_copy(folder, 60 * size)

    figures: dict[str, tuple[float, float]] = {
        "nine sweep points, times native": (nine / costs[0].native, MOST_FOR_NINE),
        "set-up, times native, geometric mean": (
            statistics.geometric_mean(row.setup / row.native for row in costs),
            MOST_UNTIMED,
        ),
        f"peak over {MEMORY_FOR_HEAP} heaps and {FIXED_MIB} MiB, at most": (
            max(row.peak_mib / (MEMORY_FOR_HEAP * row.heap_mib + FIXED_MIB) for row in costs),
            1,
        ),
    }
    for workload, (small, large) in {WORKLOAD: costs[:2], "sps": costs[-2:]}.items():
        # A tree's own time grows faster than its keys, so the target is scaled to that.
        natively = max(large.native / small.native / 10, 1)
        figures[f"{workload}, ten times the heap, set-up"] = (
            large.setup / small.setup,
            MOST_GROWTH * natively,
        )
        figures[f"{workload}, ten times the heap, memory"] = (
            large.peak_mib / small.peak_mib,
            MOST_GROWTH,
        )
    print(f"\nloading and saving an image, over copying it: {saving:.2f}")
    for label, (figure, most) in figures.items():
        print(f"{label}: {figure:.2f} (target: at most {most:.3g})")
    return 0 if all(figure <= most for figure, most in figures.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
