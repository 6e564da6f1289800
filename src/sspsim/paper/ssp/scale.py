"""How much is simulated. Every size and count of `sspsim paper ssp` is in this file."""

from dataclasses import dataclass

from sspsim.paper.common.scale import Scale

# Large heaps. Persistent memory is bought for data that the caches cannot hold, so each but
# vacation's is the smallest power of two whose heap is at least twice Table 2's L3 of 12 MiB.
LARGE_SIZES = {
    "btree": 2**21,
    "rbtree": 2**20,
    "hash": 2**20,
    "sps": 2**22,
    "kvcache": 2**18,
    "vacation": 16_000_000,  # the paper's, in both set-ups
}

# The paper's set-up. It states no size but vacation's, so the others share one heap size: that of
# HEAP_LADDER_KIB at which the microbenchmarks save nearest to its 45% of undo's writes.
HEAP_KIB = 240
HEAP_LADDER_KIB = (128, 192, 208, 224, 240, 256, 288, 384, 512)
BYTES_FOR_A_KEY = {"btree": 16, "rbtree": 26, "hash": 44, "sps": 8, "kvcache": 42}
# The layouts whose write sets come nearest to its Table 3.
LAYOUTS: dict[str, dict[str, object]] = {
    "btree": {"--layout": "textbook", "--node-bytes": 1024},
    "rbtree": {"--layout": "textbook"},
    "kvcache": {"--layout": "textbook", "--max-value": 32},
}
# It calls its skew Zipfian, and says that 80% of updates go to 15% of the keys. At these sizes
# YCSB's law is both. Its ranks are scattered as YCSB's are, which brings write sets nearer Table 3.
SKEW = {"--skew": 99, "--hot-layout": "scattered"}
# Its memories are DRAMSim2's, whose example system puts consecutive lines in consecutive banks.
MAPPING = {"nvram.mapping": "line", "dram.mapping": "line"}


@dataclass(frozen=True, kw_only=True)
class SspScale(Scale):
    turnover_l3: str  # an L3 small enough for a longer warm-up to replace all its lines
    heap_kib: int = HEAP_KIB


SCALES = {
    "full": SspScale(
        tx=6000,
        warmup=3000,
        seeds=3,
        shrink=1,
        l3="12MiB",
        long_run=20,
        settling=16,
        turnover_l3="1MiB",
    ),
    "quick": SspScale(
        tx=1500,
        warmup=750,
        seeds=2,
        shrink=8,
        l3="1536KiB",
        long_run=10,
        settling=8,
        turnover_l3="256KiB",
    ),
    # Shows that the pipeline works. Its numbers mean nothing.
    "tiny": SspScale(
        tx=24,
        warmup=0,
        seeds=1,
        shrink=4096,
        l3="1MiB",
        long_run=2,
        turnover_l3="1MiB",
        sketch=True,
        heap_kib=8,
    ),
}
