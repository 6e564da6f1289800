"""How the paper's experiment is scaled down. docs/recow-results.md sets the two side by side."""

from sspsim.paper.common.scale import Scale

# The paper's 32 threads share 4 DIMMs. A quarter of each keeps a thread's share of the bandwidth.
MACHINE_SHRINK = 4
THREADS = 32 // MACHINE_SHRINK
THREAD_COUNTS = (1, 2, 4, 8, 16)
BACKGROUND_CORES = 2
MACHINE = {
    "cpu.frequency": "2.1GHz",
    "optane.dimms": 4 // MACHINE_SHRINK,
    "l1i.size": "64KiB",  # code does not shrink, and PMDK's would have stayed in the paper's L2
    "l1d.size": "8KiB",
    "l2.size": "16KiB",
    "runtime.pool_size": "256MiB",
}
TIGHT_POOL = "10MiB"

PAPER_RECORDS = 100_000_000
PAPER_THRESHOLD = 8_000_000  # bytes of ReCoW's metadata
ENTRY_BYTES = 40

# Records of 64 B, whose entries in ArchTM's table take four times the L3.
RECORDS = 2**16
FEWEST_RECORDS = 2**11  # of any size, so that the hottest key draws at most an eighth
SIZES = {
    "kmeans": 2**14,
    "genome": 2**14,
    "intruder": 2**16,
    "ssca2": 2**15,
    "labyrinth": 49152,
    "vacation": 2**13,
}
# How many times fewer transactions are run where each is long.
SHORTER = {"labyrinth": 20, "ycsb-e": 10, "vacation": 4, "intruder": 2, "kmeans": 2, "genome": 2}
LARGE_RECORD = 1024  # bytes, from which runs are shorter in proportion


def _scale(tx: int, seeds: int, shrink: int, l3: str, sketch: bool = False) -> Scale:
    return Scale(
        tx, tx // 2, seeds, shrink, l3, long_run=4, settling=1 if sketch else 4, sketch=sketch
    )


SCALES = {
    "full": _scale(4000, 3, 1, "256KiB"),
    "quick": _scale(1000, 2, 2, "128KiB"),
    # Shows that the pipeline works. Its numbers mean nothing.
    "tiny": _scale(160, 1, 256, "128KiB", sketch=True),
}
