"""The paper's experiment, and what is scaled down. docs/recow-results.md sets the two side by side."""

from typing import NamedTuple

from sspsim.paper.common.scale import Scale

THREADS = 32
MOST_CORES = 64
MOST_THREADS = MOST_CORES - 2  # stands for the paper's 64, and leaves ReCoW's collectors a core each
BACKGROUND_CORES = 12  # so that the baselines' background work does not hold their commits up
# Over configs/optane.toml: a Xeon Gold 6230R, with all four of the paper's DIMMs beside it.
MACHINE = {"cpu.frequency": "2.1GHz", "optane.dimms": 4, "dram.channels": 6}
L3_WAYS, L2_BYTES = 11, 2**20

PAPER_RECORDS = 100_000_000
PAPER_THRESHOLD = 8_000_000  # bytes of ReCoW's metadata
ENTRY_BYTES = 40

RECORDS = 1_000_000  # of 64 B
LARGE_HEAP = 2**27  # bytes of larger records
AGE = 2  # untimed updates for each record, so that the baselines' logs have been round a few times


class Length(NamedTuple):
    """A run's transactions, as multiples of the scale's."""

    warmup: float
    tx: float


class Kernel(NamedTuple):
    size: int
    length: Length


# By workload and size of record.
YCSB = {
    ("ycsb-a", 64): Length(1, 1),
    ("ycsb-b", 64): Length(0.5, 1),
    ("ycsb-c", 64): Length(0.5, 0.5),
    ("ycsb-a", 512): Length(0.4, 0.3),
    ("ycsb-a", 4096): Length(0.1, 0.1),
    ("ycsb-b", 4096): Length(0.1, 0.1),
    ("ycsb-c", 4096): Length(0.02, 0.04),
}
KERNELS = {
    "bayes": Kernel(2**16, Length(0.005, 0.02)),
    "genome": Kernel(2**18, Length(0.04, 0.1)),
    "intruder": Kernel(2**18, Length(0.02, 0.06)),
    "kmeans": Kernel(2**14, Length(0.005, 0.02)),
    "labyrinth": Kernel(49152, Length(0.002, 0.004)),
    "ssca2": Kernel(2**18, Length(0.04, 0.1)),
    "vacation": Kernel(2**18, Length(0.005, 0.02)),
    "yada": Kernel(2**16, Length(0.003, 0.01)),
}


def _scale(tx: int, seeds: int, shrink: int, l3: str, sketch: bool = False) -> Scale:
    return Scale(tx, tx, seeds, shrink, l3, long_run=4, sketch=sketch)


SCALES = {
    "full": _scale(100_000, 3, 1, "36608KiB"),
    "quick": _scale(10_000, 2, 16, "2288KiB"),
    # Shows that the pipeline works. Its numbers mean nothing.
    "tiny": _scale(160, 1, 4096, "176KiB", sketch=True),
}
