"""What 2 MiB pages give SSP and the redo log on the `optane` machine, and what promotion adds."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from common import SSPSIM, table_head, table_row

import sspsim
from sspsim import config

SMALL = {"tlb.superpage_entries": 0}
COLUMNS: dict[str, tuple[str, dict[str, object]]] = {
    "`redo`, 4 KiB": ("redo", {**SMALL}),
    "`redo`, 2 MiB": ("redo", {}),
    "`ssp`, 4 KiB": ("ssp", {**SMALL}),
    "`ssp`, never promoted": ("ssp", {"ssp.promote_after": "0ns"}),
    "`ssp`, 2 MiB": ("ssp", {}),
}
COUNTS = ("ssp.demotions", "ssp.promotions", "ssp.moved_pages")
# The percentage of updates, the sections that come first for each MiB, and their lines.
CASES = {
    "Reads alone": (0, 0, 0),
    "1% updates": (1, 0, 0),
    "50% updates": (50, 0, 0),
    "Reads, after a burst of single lines": (0, 4, 1),
    "Reads, after a burst of whole pages": (0, 4, 64),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, choices=range(1, 4097), metavar="N", default=1024)
    parser.add_argument("--operations", type=int, default=300_000)
    options = parser.parse_args()
    if options.operations < 1:
        parser.error("--operations must be at least 1")
    print("ns an operation, with any burst shared among them.\n")
    print(table_head(["Workload", *COLUMNS, "Demoted, promoted, pages moved"]))
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "lookups")
        source = Path(__file__).parent / "guests/lookups.c"
        subprocess.run([*SSPSIM, "cc", source, "-o", binary], check=True)
        hertz = config.resolve("optane").values["cpu.frequency"]
        for title, (percent, burst, lines) in CASES.items():
            words = (options.mib, options.operations, percent, burst * options.mib, lines)
            runs = [
                sspsim.run(
                    binary, design, arguments=[*map(str, words)], config="optane", settings=settings
                ).stats
                for design, settings in COLUMNS.values()
            ]
            times = (f"{1e9 * run['cycles'] / hertz / options.operations:.0f}" for run in runs)
            counts = ", ".join(f"{runs[-1][name]:,.0f}" for name in COUNTS)
            print(table_row([title, *times, counts]), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
