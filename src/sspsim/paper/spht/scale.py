"""How the papers' experiments are scaled down. docs/spht-results.md sets them side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sspsim.paper.common.scale import Scale

THREAD_COUNTS = (1, 2, 4, 8, 12, 16, 20, 24)
KERNEL_THREAD_COUNTS = (1, 4, 12, 24)
MOST_THREADS = THREAD_COUNTS[-1]
LEVELS = (100, 90, 80, 70, 60, 50)  # the working copy, in percent
PEN_LEVEL = 90

# A Xeon Gold 5317's clock and caches, over configs/optane.toml.
MACHINE = {
    "cpu.frequency": "3GHz",
    "optane.dimms": 4,
    "l1d.size": "48KiB",
    "l1d.ways": 12,
    "l2.size": "1280KiB",
    "l2.ways": 20,
    "l3.ways": 12,
    "runtime.pool_size": "64MiB",
}


@dataclass(frozen=True)
class Program:
    workload: str
    size: int
    length: float  # multiplies the scale's transactions
    shaping: Mapping[str, int] = field(default_factory=dict)  # flags that its heap depends on
    flags: Mapping[str, str] = field(default_factory=dict)


_WAREHOUSES, _ROWS = 32, {"--customers": 12, "--items": 200}
MIXES = {
    "read-dominant": Program("tpcc", _WAREHOUSES, 1, _ROWS, {"--mix": "read"}),
    "write-intensive": Program("tpcc", _WAREHOUSES, 1 / 2, _ROWS, {"--mix": "write"}),
}
KERNELS = {
    "genome": Program("genome", 2**15, 2),
    "intruder": Program("intruder", 2**16, 1),
    "kmeans-low": Program("kmeans", 2**12, 1, {"--clusters": 256}),
    "kmeans-vlow": Program("kmeans", 2**12, 1, {"--clusters": 40}),
    "labyrinth": Program("labyrinth", 64 * 3 * 40**2, 1 / 20),
    "ssca2": Program("ssca2", 2**15, 2),
    "vacation": Program("vacation", 2**14, 1),
}
REHEARSED_PERCENT = 90


def _scale(tx: int, seeds: int, shrink: int, sketch: bool = False) -> Scale:
    return Scale(
        tx, 2 * tx, seeds, shrink, "18MiB", long_run=4, settling=1 if sketch else 4, sketch=sketch
    )


SCALES = {
    "full": _scale(960, 3, 1),
    "quick": _scale(288, 2, 3),
    # Shows that the pipeline works. Its numbers mean nothing.
    "tiny": _scale(48, 1, 12, sketch=True),
}
