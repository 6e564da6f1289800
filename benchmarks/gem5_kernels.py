"""Small kernels on both hosts, to show where their timing parts.

Run as `tools/python benchmarks/gem5_kernels.py --gem5 PATH`. It prints cycles for each operation.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import table_head, table_row

import sspsim
from sspsim.build import cc

SOURCE = Path(__file__).resolve().parent.parent / "tests/guests/kernels.c"
ROUNDS, COPIES = 2000, 20  # as in the source
NEXT_BANK = 2048 + 64


class Kernel(NamedTuple):
    label: str
    arguments: str
    operations: int = 1  # in a round
    design: str = "none"


KERNELS = (
    Kernel("Dependent additions", "add_chain", COPIES),
    Kernel("Dependent multiplications", "multiply_chain", COPIES),
    Kernel("Independent moves", "independent", 4 * COPIES),
    Kernel("Independent loads", "loads", 2 * COPIES),
    Kernel("Stores to one line", "stores", COPIES),
    Kernel("A store and a load of it", "forwarding", COPIES),
    Kernel("A predictable branch", "steady_branch"),
    Kernel("A random branch", "random_branch"),
    Kernel("Pointer chase in L1", f"chase {16 << 10} 64"),
    Kernel("Pointer chase in L2", f"chase {128 << 10} 64"),
    Kernel("Pointer chase in L3", f"chase {1 << 20} 64"),
    Kernel("Pointer chase in NVRAM", f"chase {1 << 30} {NEXT_BANK}"),
    Kernel("Parallel misses to L3", f"gather {1 << 20} 64"),
    Kernel("Parallel misses to NVRAM", f"gather {1 << 30} {NEXT_BANK}"),
    Kernel("The same, into the register of a `lea`", f"gather_by_lea {1 << 30} {NEXT_BANK}"),
    Kernel("Handing a line to another core", "ping_pong", 2),
    Kernel("`mfence`", "fence", COPIES),
    Kernel("A store and `mfence`", "fenced_store", COPIES),
    Kernel("A locked addition", "locked", COPIES),
    Kernel("A store, `clwb` and `sfence`", f"clean {16 << 10} 64"),
    Kernel("An empty section", "empty_section", design="ssp"),
    Kernel("A section of one store", f"small_section {16 << 10} 64", design="ssp"),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gem5", metavar="PATH", help="the gem5 binary (default: $GEM5)")
    parser.add_argument("only", nargs="*", help="kernels, by their names in the source")
    options = parser.parse_args()

    print(table_head(["Kernel", "Engine", "gem5", "Error"]))
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "kernels")
        cc.build([str(SOURCE), "-o", str(binary)])
        for kernel in KERNELS:
            arguments = kernel.arguments.split()
            if options.only and arguments[0] not in options.only:
                continue
            ours, theirs = (
                sspsim.run(binary, kernel.design, arguments=arguments, host=host, gem5=gem5).stats[
                    "cycles"
                ]
                / (ROUNDS * kernel.operations)
                for host, gem5 in (("engine", None), ("gem5", options.gem5))
            )
            cells = [kernel.label, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs - 1:+.0%}"]
            print(table_row(cells), flush=True)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (sspsim.BadInput, sspsim.RunFailed) as error:
        print(f"gem5_kernels.py: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, sspsim.BadInput) else 1)
