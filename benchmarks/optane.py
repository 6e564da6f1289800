"""Measures the `optane` machine with a guest program, beside the real server's figures.

Those in optane.csv are from Yang, Kim, Hoseinzadeh, Izraelevitz and Swanson, "An Empirical Guide to
the Behavior and Use of Scalable Persistent Memory" (FAST 2020), and their NVSL/OptaneStudy data.
The machine's times were fitted to the rows whose `use` is `fit`. Exits 1 if the median error of any
use is over 12%, or a `fit` or `check` row is missed by more than 30%.
"""

import argparse
import csv
import functools
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from common import SSPSIM, save_csv, table_head, table_row

import sspsim

FOLDER = Path(__file__).parent
USES = ("fit", "check", "further", "blind")
MEDIAN, WORST = 0.12, 0.30
PEAK_THREADS = (1, 2, 4, 6)
LEAST_BYTES, MOST_BYTES = 1 << 16, 1 << 20
# The study ran with its prefetchers off.
AS_MEASURED = {"prefetch.stream": False, "prefetch.adjacent": False}
KINDS = {"read": "reads", "nt": "non-temporal stores", "clwb": "store + clwb"}


class Point(NamedTuple):
    measure: str
    kind: str
    pattern: str
    bytes: int
    threads: int
    dimms: int


class Probe:
    def __init__(self, binary: Path, total: int, settings: Mapping[str, str]) -> None:
        self._binary, self._total, self._settings = binary, total, settings
        self._run = functools.cache(self._simulate)

    def _simulate(self, point: Point) -> sspsim.Result:
        # Many threads take longer to settle into the way that they share the DIMMs.
        longer = point.threads if point.dimms > 1 else max(point.threads // 8, 1)
        total = max(self._total * longer, 2 * point.bytes * point.threads)
        machine = {"cpu.cores": point.threads, "optane.dimms": point.dimms}
        return sspsim.run(
            self._binary,
            "none",
            arguments=[*map(str, point[:-1]), str(total)],
            config="optane",
            settings={**AS_MEASURED, **machine, **self._settings},
            capture=True,
        )

    def figure(self, point: Point, unit: str) -> float:
        result = self._run(point)
        if point.measure == "halves":
            return result.stats["nvram.write_amplification"]
        printed = float(result.output)
        return point.bytes / printed if point.measure == "fenced" and unit == "ns" else printed


def title(row: Mapping[str, str]) -> str:
    what = f"{row['pattern']} {KINDS[row['kind']]} of {int(row['bytes']):,} B"
    if row["measure"] == "halves":
        return f"Write amplification of half media lines over {int(row['bytes']) // 1024} KiB"
    how = {"latency": ", when idle", "fenced": ", each with a fence"}.get(row["measure"], "")
    return f"{what[0].upper()}{what[1:]}{how}, {row['unit']}"


def measured(probe: Probe, row: dict[str, str]) -> dict[str, str]:
    """The row, with our figure and its error."""
    threads = PEAK_THREADS if row["threads"] == "best" else [int(row["threads"])]
    access = (row["measure"], row["kind"], row["pattern"], int(row["bytes"]))
    ours = max(probe.figure(Point(*access, n, int(row["dimms"])), row["unit"]) for n in threads)
    figure = f"{ours:.0f}" if ours >= 100 else f"{ours:.3g}"
    return row | {"engine": figure, "error": f"{ours / float(row['value']) - 1:.7f}"}


def table(rows: list[dict[str, str]]) -> str:
    lines = [table_head(["Measurement", "DIMMs", "Threads", "Optane", "Engine", "Error"])]
    for row in rows:
        cells = [row[column] for column in ("dimms", "threads", "value", "engine")]
        lines.append(table_row([title(row), *cells, f"{float(row['error']):+.1%}"]))
    return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--bytes", type=int, default=MOST_BYTES, help="moved by a run of one thread"
    )
    parser.add_argument("--use", choices=USES, action="append", help="only these rows")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", dest="settings")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also save the rows there")
    options = parser.parse_args()
    if not LEAST_BYTES <= options.bytes <= MOST_BYTES:
        parser.error(f"--bytes must be from {LEAST_BYTES} to {MOST_BYTES}")
    if any("=" not in setting for setting in options.settings):
        parser.error("--set needs KEY=VALUE")
    rows = list(csv.DictReader((FOLDER / "optane.csv").read_text(encoding="utf-8").splitlines()))
    passed, done = True, []
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "memory_probe")
        subprocess.run([*SSPSIM, "cc", FOLDER / "guests/memory_probe.c", "-o", binary], check=True)
        probe = Probe(binary, options.bytes, dict(item.split("=", 1) for item in options.settings))
        for use in options.use or USES:
            group = [measured(probe, row) for row in rows if row["use"] == use]
            done += group
            errors = [abs(float(row["error"])) for row in group]
            median, missed = statistics.median(errors), sum(error > WORST for error in errors)
            print(
                f"{table(group)}\n\n{len(errors)} {use} rows: median error {median:.1%}, "
                f"largest {max(errors):.1%}, {missed} past {WORST:.0%}\n"
            )
            passed &= median <= MEDIAN and (missed == 0 or use in USES[2:])
    if options.csv:
        save_csv(options.csv, done)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
