"""How the paper's experiments are scaled down. docs/lpmo-results.md sets them side by side."""

from dataclasses import dataclass

from sspsim.paper.common.scale import Scale

THREADS = 8
THREAD_COUNTS = (1, 2, 4, 8, 16)
DEPTHS = (1, 2, 4, 8, 16)
PSYNCS = 2  # of a kernel, between an attach and its detach
PSYNC_COUNTS = (1, 2, 4, 8)

# A Xeon Gold 6230's clock over configs/optane.toml, with one socket's half of the DIMMs: two of
# Optane, and two channels of DRAM as one bus of twice the speed.
MACHINE = {
    "cpu.frequency": "2.1GHz",
    "optane.dimms": 2,
    "bus.line_time": "1.5ns",
    "bus.shared": False,
    "l2.size": "64KiB",
    "runtime.pool_size": "64MiB",
    "sim.parking": "always",
}
# The paper's matrices are five times its caches or more. A way is no larger than a page, so that
# it does not matter which frames so few pages get.
KERNEL_CACHES = {"l1d.size": "8KiB", "l2.size": "16KiB", "l3.size": "128KiB", "l3.ways": 32}


@dataclass(frozen=True)
class Kernel:
    """The paper syncs once a second. Shrunk with the data, that is about `sweeps` passes over the
    rows under gpmo on eight threads. Convolution's would be thousands, and is cut short."""

    side: int
    sweeps: int


KERNELS = {
    "conv": Kernel(128, 12),
    "gauss": Kernel(512, 2),
    "lu": Kernel(320, 16),
    "tmm": Kernel(160, 20),
}
# Files, and transactions for each of the scale's.
FILE_MIXES = {
    "fileserver": (48, 1 / 10),
    "varmail": (120, 1 / 2),
    "webproxy": (120, 1 / 2),
    "webserver": (120, 1 / 2),
}
YCSB = tuple(f"ycsb-{letter}" for letter in "abcdef")
RECORDS, RECORD_BYTES = 2000, 1024
YCSB_PSYNCS = 4  # in a run, which is one attach
SCAN_SHARE = 1 / 5  # of the transactions, for ycsb-e

FULL_TX = 1200


def _scale(tx: int, seeds: int, shrink: int, sketch: bool = False) -> Scale:
    return Scale(tx, 0, seeds, shrink, "512KiB", long_run=4, sketch=sketch)


SCALES = {
    "full": _scale(FULL_TX, 3, 1),
    "quick": _scale(FULL_TX // 4, 2, 2),
    # Shows that the pipeline works. Its numbers mean nothing.
    "tiny": _scale(FULL_TX // 30, 1, 16, sketch=True),
}
