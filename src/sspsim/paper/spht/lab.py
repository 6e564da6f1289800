"""The lab's runs for these papers. All are under SPHT, so a run's design is a paging scheme."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from sspsim import config
from sspsim.paper.common.lab import (
    Bench,
    Change,
    Heap,
    Lab,
    Point,
    Stats,
    as_arguments,
    machine_file,
)
from sspsim.paper.spht import scale as sizes

HASHES = ("openhash", "imphash")
SCHEMES = (*HASHES, "swap")
SCENARIOS = ("NP", "NPHASH", "PEN")

PAGE = 4096
_FEWEST_PAGES = 8
_POOL_KEYS = ("runtime.pool_size", "spht.logs", "spht.log_size")
_ON_DEMAND = {"spht.preload": False}
# The conference paper's eviction.
_PEN = Change({"spht.eviction": "random", "spht.evictor": "thread"})


class PagingLab(Lab):
    def papers_machine(self) -> Mapping[str, object]:
        return {**machine_file("optane"), **sizes.MACHINE}

    def make_bench(self, change: Change, seed: int) -> Bench:
        return _PagingBench(self, change, seed)


def unbounded(bench: Bench, workload: str, scheme: str, threads: int) -> Stats:
    """A run that starts with no page mapped, and evicts none."""
    return bench.but(Change(_ON_DEMAND, threads=threads)).run(workload, scheme)


def footprint(bench: Bench, workload: str, threads: int) -> float:
    """The bytes that a run touches, which the journal paper calls 100%."""
    plain = replace(bench, change=replace(bench.change, settings={}))
    return unbounded(plain, workload, "imphash", threads)["spht.peak_resident_bytes"]


def paged(bench: Bench, workload: str, scheme: str, level: int, threads: int) -> Stats:
    """At 100% the whole heap is mapped beforehand, so that there is no fault."""
    if level == sizes.LEVELS[0]:
        return bench.but(Change(threads=threads)).run(workload, scheme)
    touched = footprint(bench, workload, threads)
    if math.isnan(touched):
        return defaultdict(lambda: math.nan)
    start = config.parameters()["spht.start_threshold"]["default"]
    pages = max(round(touched / PAGE * level / start), _FEWEST_PAGES)
    limit = Change({**_ON_DEMAND, "spht.working_copy": f"{pages * PAGE}B"}, threads=threads)
    return bench.but(limit).run(workload, scheme)


def scenario(bench: Bench, kernel: str, name: str, threads: int) -> Stats:
    if name == "PEN":
        evicting = replace(bench, change=_PEN + bench.change)
        return paged(evicting, kernel, "openhash", sizes.PEN_LEVEL, threads)
    return paged(bench, kernel, "none" if name == "NP" else "openhash", 100, threads)


class _PagingBench(Bench):
    def point(self, workload: str, design: str, check: bool = False) -> Point:
        scale, change, threads = self.lab.scale, self.change, self.change.threads or 1
        program = (sizes.MIXES | sizes.KERNELS)[workload]
        settings = {**self.lab.machine, **change.settings, "spht.paging": design}
        # Leaving out what a scheme ignores lets trials share its runs.
        ignored = "spht.buckets" if design not in HASHES else "swap."
        read = tuple(item for item in sorted(settings.items()) if not item[0].startswith(ignored))

        size, shaping, share = program.size, dict(program.shaping), change.size / scale.shrink
        if program.workload == "tpcc":
            shaping = {flag: math.ceil(rows * share) for flag, rows in shaping.items()}
        else:
            size = math.ceil(size * share)
        pool = tuple(item for item in read if item[0] in _POOL_KEYS)
        heap = Heap(program.workload, size, as_arguments(shaping), "spht", pool)

        length = program.length * (scale.long_run if change.long else 1)
        flags = {
            **shaping,
            **program.flags,
            "--warmup": round(scale.warmup * length * change.size),
            "--rehearse": sizes.REHEARSED_PERCENT,
            "--check": int(check),
            "--preload": 0,
        }
        tx = max(round(scale.tx * length), threads)
        return Point(
            heap, program.workload, "spht", read, as_arguments(flags), threads, tx, self.seed
        )
