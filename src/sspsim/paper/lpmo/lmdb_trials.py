"""Why DRAM speeds up LMDB here, and not in the paper: each candidate by itself.

The trials have the paper's caches, and a quarter of the records and of the interval between psyncs.

The paper has a second result to test a candidate by. Its design C, which has no DRAM and slower
memory but does not encrypt, beats O.
"""

from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.rows import Row
from sspsim.paper.lpmo import causes as c
from sspsim.paper.lpmo import metrics as m
from sspsim.paper.lpmo.lab import CLIENT_US, FULL_SIZE, INTERVAL

_QUARTER = FULL_SIZE + Change(flags={INTERVAL: 1 / 4}, size=1 / 4)
_TRIALS = {
    "none": Change(),
    "OpenSSL's cipher": Change({"pmo.cipher_cycles": "56 cycles"}),
    "a cipher twice as slow": c.FAST_CIPHER.off,
    "a fiftieth of the records": c.MANY_RECORDS.off,
    "four times the records and the interval": Change(flags={INTERVAL: 1}, size=4),
    "an eighth of the interval": Change(flags={INTERVAL: 1 / 32}),
    "a client that takes 50 us": Change(flags={CLIENT_US: 50}),
    "one thread, as under one lock": Change(threads=1),
    # An attach reaches about a sixtieth of the map, and psync is charged only for those pages.
    "psync scans the whole map": Change({"pmo.scan_cycles": "240 cycles"}),
    "a shootdown for each page": Change({"os.page_latency": "4us"}),
}
# LMDB has one writer at a time, and these two mixes lie on either side of ycsb-b.
_WRITERS = {"no writes": "ycsb-c", "half are writes": "ycsb-a"}


def table(bench: Bench) -> list[Row]:
    quarter = bench.but(_QUARTER)
    return [
        *(_row(name, quarter.but(change), "ycsb-b") for name, change in _TRIALS.items()),
        *(_row(name, quarter, workload) for name, workload in _WRITERS.items()),
    ]


def _row(name: str, bench: Bench, workload: str) -> Row:
    row: Row = {"trial": name}
    row |= {f"{d} over O": m.speedup(bench, [workload], d) for d in "DC"}
    for design in "OD":
        each = 1e6 / m.speed(bench, workload, design)
        parts = m.coarse(bench, workload, design)
        row |= {f"{design} {part}, us": each * share for part, share in parts.items()}
    return row
