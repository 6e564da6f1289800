"""The paper's experiment, and what is scaled. docs/results/recow.md sets the two side by side."""

from typing import NamedTuple

from sspsim.paper.common.scale import Scale

THREADS = 32
MOST_CORES = 64
MOST_THREADS = (
    MOST_CORES - 2
)  # stands for the paper's 64, and leaves ReCoW's collectors a core each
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
LEAST_GARBAGE = 2**26  # bytes, before the baselines reclaim any: their default


class Length(NamedTuple):
    """A run's transactions, as multiples of the scale's."""

    warmup: float
    tx: float


class Kernel(NamedTuple):
    size: int
    length: Length
    paper_tx: int  # from Table I


class Lengths(NamedTuple):
    """Both warm-ups fill the caches. ReCoW collects in passes, so its region is long enough for
    three or more, where the baselines free space as they go."""

    recow: Length
    others: Length


# By workload and size of record: the points for which the paper's text gives figures.
YCSB = {
    ("ycsb-a", 64): Lengths(Length(1.5, 1.9), Length(2, 1)),
    ("ycsb-b", 64): Lengths(Length(3, 8.1), Length(3.5, 2)),
    ("ycsb-c", 64): Lengths(Length(3.5, 1.5), Length(3.5, 1.5)),
    ("ycsb-a", 512): Lengths(Length(0.5, 1.1), Length(0.55, 0.25)),
    ("ycsb-a", 4096): Lengths(Length(0.07, 0.27), Length(0.12, 0.08)),
    ("ycsb-b", 4096): Lengths(Length(0.6, 2.6), Length(0.7, 0.4)),
}
BRIEF = 0.25  # of those lengths, for the studies of sensitivity
DENSE = Length(0.02, 0.032)  # of the collectors' study, where every transaction updates a page
KERNELS = {
    "bayes": Kernel(2**14, Length(0.01, 0.04), 10_240),
    "genome": Kernel(2**18, Length(0.04, 0.16), 3_841_536),
    "intruder": Kernel(2**18, Length(0.02, 0.08), 2_222_592),
    "kmeans": Kernel(2**14, Length(0.01, 0.04), 699_072),
    "labyrinth": Kernel(49152, Length(0.004, 0.012), 40_448),
    "ssca2": Kernel(2**18, Length(0.08, 0.27), 548_736),
    "vacation": Kernel(2**16, Length(0.02, 0.06), 1_697_792),
    "yada": Kernel(2**16, Length(0.005, 0.015), 6_049_280),
}


def _scale(tx: int, seeds: int, shrink: int, l3: str, sketch: bool = False) -> Scale:
    return Scale(tx, tx, seeds, shrink, l3, long_run=2, sketch=sketch)


SCALES = {
    "full": _scale(100_000, 3, 1, "36608KiB"),
    "quick": _scale(3000, 2, 16, "2288KiB"),
    # Shows that the pipeline works. Its numbers mean nothing.
    "tiny": _scale(60, 1, 4096, "176KiB", sketch=True),
}
