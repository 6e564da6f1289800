"""The papers' set-ups, and what is scaled. docs/results/spht.md sets them side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sspsim.paper.common.scale import Scale

THREAD_COUNTS = (1, 8, 24)
MIDDLE_THREADS, MOST_THREADS = THREAD_COUNTS[1:]
READ, WRITE = "read-dominant", "write-intensive"
WHOLE, ROOMY, HALF = 100, 80, 50  # the working copy, in percent
LEVELS = {READ: (WHOLE, ROOMY, HALF), WRITE: (WHOLE, HALF)}
PEN_LEVEL = 90

# A Xeon Gold 5317 with four DIMMs, over configs/optane.toml.
MACHINE = {
    "cpu.frequency": "3GHz",
    "cpu.clwb_evicts": False,
    "dram.channels": 8,
    "optane.dimms": 4,
    "l1d.size": "48KiB",
    "l1d.ways": 12,
    "l2.size": "1280KiB",
    "l2.ways": 20,
    "l3.ways": 12,
    "tlb.l2_entries": 2048,
    "runtime.pool_size": "512MiB",
}
# What the authors' code does. Its inline eviction starts once the working copy is full.
SPHT = {"spht.retry": "any", "spht.eviction": "groups", "spht.start_threshold": 100}
BATCH = 100


@dataclass(frozen=True)
class Program:
    """A workload at the full scale."""

    workload: str
    size: int
    tx: int
    warmup: int  # mostly untimed: it has to turn the working copy over
    timed: int  # the warm-up's timed end has this many for each thread, and for eight more
    shaping: Mapping[str, int] = field(default_factory=dict)  # flags that its heap depends on
    flags: Mapping[str, object] = field(default_factory=dict)
    sparse: bool = False  # whether most of its heap is threads' slabs that are never touched


# A fifteenth of the specification's rows, which is just over a million.
_WAREHOUSES, _ROWS = 32, {"--customers": 200, "--items": 6667}
_AUTHORS = {"--home": "any", "--by-name": 0}
MIXES = {
    READ: Program("tpcc", _WAREHOUSES, 4800, 110000, 240, _ROWS, _AUTHORS | {"--mix": "read"}),
    WRITE: Program("tpcc", _WAREHOUSES, 1920, 32000, 64, _ROWS, _AUTHORS | {"--mix": "write"}),
}
# Fewer page-ins leave a run cheaper, and it needs more transactions to see enough of them.
LONGER = {(READ, "100%"): 4, (READ, "80%"): 2, (WRITE, "100%"): 1.5}

# The conference paper's Table 1, but for its 1,000 clusters, which are more than ours can have.
KERNELS = {
    "genome": Program("genome", 2**14, 2400, 40000, 40),
    "intruder": Program("intruder", 2**18, 960, 10000, 16, sparse=True),
    "kmeans-low": Program("kmeans", 2**16, 480, 800, 4, {"--clusters": 256}),
    "kmeans-vlow": Program("kmeans", 2**16, 960, 800, 8, {"--clusters": 40}),
    "labyrinth": Program("labyrinth", 64 * 3 * 48**2, 72, 200, 0),
    "ssca2": Program("ssca2", 2**20, 2400, 10000, 40),
    "vacation": Program("vacation", 2**20, 480, 4000, 8),
    "yada": Program("yada", 2**16, 480, 4000, 16),
}


def _scale(tx: int, warmup: int, seeds: int, shrink: int, sketch: bool = False) -> Scale:
    """The transactions are the read-dominant mix's. Those of the others go in proportion."""
    return Scale(tx, warmup, seeds, shrink, "18MiB", long_run=2, sketch=sketch)


SCALES = {
    "full": _scale(MIXES[READ].tx, MIXES[READ].warmup, 3, 1),
    "quick": _scale(500, 5500, 2, 20),
    # Shows that the pipeline works. Its numbers mean nothing.
    "tiny": _scale(24, 110, 1, 400, sketch=True),
}
