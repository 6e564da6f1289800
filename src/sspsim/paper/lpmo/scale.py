"""The sizes of the study's runs. docs/results/lpmo.md sets them beside the paper's.

Headline claims run at full size, with the paper's caches. The sweeps and trials are too many for
that, so they run reduced: data, caches and the work between psyncs all shrink.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from sspsim.paper.common.scale import Scale

THREADS = 8
THREAD_COUNTS = (1, 4, 8, 16)
DEPTHS = (2, 4, 8, 16)
PSYNCS = 2  # of a kernel, between an attach and its detach
PSYNC_COUNTS = (1, 2, 8)

_L1_KIB, _L2_KIB, _L3_KIB, _L3_WAYS = 32, 1024, 28160, 16
# One socket of the paper's Table 2, over configs/optane.toml.
MACHINE = {
    "cpu.frequency": "2.1GHz",
    "optane.dimms": 2,
    "dram.channels": 2,
    "nvram.size": "16GiB",
    "runtime.pool_size": "4GiB",
    "sim.parking": "always",
    # The authors' kernel uses Linux's generic XTS, which enciphers 16 bytes at a time. We take the
    # latency of that: four blocks of 14 rounds, at 4 cycles a round.
    "pmo.cipher_cycles": "224 cycles",
}
# An assumed input, here as in the paper: what a CXL device's cipher adds to attach and psync.
DEVICE_CIPHER_SHARE = 0.01


def caches(divisor: int) -> Mapping[str, str]:
    """The Xeon Gold 6230's, divided. Each way of the L3 stays a whole number of pages."""
    l2, unit = max(_L2_KIB // divisor, 16), 4 * _L3_WAYS
    l3 = max(round(_L3_KIB / divisor / unit), 1) * unit
    return {"l1d.size": f"{min(_L1_KIB, l2 // 2)}KiB", "l2.size": f"{l2}KiB", "l3.size": f"{l3}KiB"}


@dataclass(frozen=True)
class Kernel:
    side: int
    reduced_side: int
    steps: int  # for each psync


# The steps are those of the authors' programs, but for convolution, whose window is 256 cells wide
# there. A side of 3,072 is past the caches, as theirs are; their convolution fits, as ours does.
KERNELS = {
    "conv": Kernel(256, 96, 6),
    "gauss": Kernel(3072, 320, 8),
    "lu": Kernel(3072, 320, 2),
    "tmm": Kernel(3072, 320, 2),
}
KERNEL_REDUCTION = 96
# The authors compile without optimisation. Such a loop takes our core this long for a multiply-add.
OP_CYCLES = 10
# How well these are predicted depends on the pages that a row spans, so it is measured on the first
# rows of matrices with the paper's sides.
LONG_SIDES, FIRST_ROWS = {"conv": 1024, "tmm": 4096}, 256

FILES = 120  # a DAX folder holds no more than 128 objects
# Transactions in the measured region, and as many in the warm-up.
FILE_MIXES = {"fileserver": 180, "varmail": 720, "webproxy": 720, "webserver": 720}

YCSB = tuple(f"ycsb-{letter}" for letter in "abcdef")
# The operations are the paper's for one attach.
RECORDS, RECORD_BYTES, FULL_TX = 1_000_000, 1024, 40_000
YCSB_PSYNCS = 4  # for each attach
YCSB_REDUCTION = 64
YCSB_CACHE_REDUCTION = 16  # the caches shrink less, so that they still hold LMDB's inner pages
SCAN_SHARE = 1 / 8  # of the operations, for ycsb-e


def _scale(seeds: int, shrink: int, sketch: bool = False) -> Scale:
    """`shrink` divides the runs at full size, and its square root the others."""
    l3 = caches(shrink)["l3.size"]
    return Scale(FULL_TX // shrink, 0, seeds, shrink, l3, long_run=1, sketch=sketch)


SCALES = {
    "full": _scale(3, 1),
    "quick": _scale(2, 16),
    # Shows that the pipeline works. Its numbers mean nothing.
    "tiny": _scale(1, 256, sketch=True),
}
