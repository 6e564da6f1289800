"""The lab's runs for these papers. All are under SPHT, so a run's design is a paging scheme."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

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
from sspsim.paper.common.scale import SMALLEST_SIZE
from sspsim.paper.spht import scale as sizes

HASHES = ("openhash", "imphash")
SCHEMES = (*HASHES, "swap")
SCENARIOS = ("NP", "NPHASH", "PEN")

PAGE = 4096
_FEWEST_PAGES = 64  # that hold any transaction of TPC-C
_FEWEST_FOR_A_KERNEL = 8
_DISTRICTS, _STOCK_BYTES, _ITEM_BYTES, _HISTORY_BYTES = 10, 320, 88, 64
_POOL_KEYS = ("runtime.pool_size", "spht.logs", "spht.log_size")
# What only a page-out reads. Leaving it out of a run that has none lets trials share that run.
_EVICTION_KEYS = ("swap.", "os.shootdown", "spht.swap_cache", "spht.batch", "spht.evict")
_ON_DEMAND = Change({"spht.preload": False})
# The conference paper's eviction. One of its rounds, of 5%, would outlast our runs.
_PEN = Change(
    {
        "spht.eviction": "random",
        "spht.evictor": "thread",
        "spht.batch": 16,
        "spht.start_threshold": 99,
    }
)


class PagingLab(Lab):
    def papers_machine(self) -> Mapping[str, object]:
        batch = math.ceil(sizes.BATCH / self.scale.shrink)
        return {**machine_file("optane"), **sizes.MACHINE, **sizes.SPHT, "spht.batch": batch}

    def make_bench(self, change: Change, seed: int) -> Bench:
        return _PagingBench(self, change, seed)

    def pilots_for(self, point: Point) -> Sequence[Point]:
        """A pilot is timed throughout, which costs many runs. The table steady_state stands in."""
        return []


def _plain(bench: Bench) -> Bench:
    """A trial keeps the working copy of the run that it is compared with."""
    return replace(bench, change=Change(size=bench.change.size))


def _rows(bench: Bench, mix: str) -> dict[str, int]:
    share = bench.change.size / bench.lab.scale.shrink
    return {flag: math.ceil(rows * share) for flag, rows in sizes.MIXES[mix].shaping.items()}


def footprint(bench: Bench, mix: str) -> float:
    """The journal paper's 100%: the bytes of the tables that a mix uses, as a run leaves them."""
    heap = paged(_plain(bench), mix, "swap", sizes.WHOLE, 1)["spht.peak_resident_bytes"]
    if mix == sizes.WRITE:
        return heap
    rows, warehouses = _rows(bench, mix), sizes.MIXES[mix].size
    stock = rows["--items"] * (warehouses * _STOCK_BYTES + _ITEM_BYTES)
    return heap - stock - warehouses * _DISTRICTS * rows["--customers"] * _HISTORY_BYTES


def paged(bench: Bench, mix: str, scheme: str, level: int, threads: int) -> Stats:
    """Every level has the same warm-up, whose untimed part fills the working copy."""
    bench = bench.but(Change(threads=threads, modes=frozenset({f"{level}%"})))
    if level == sizes.WHOLE:
        return bench.run(mix, scheme)
    size = footprint(bench, mix) * level / 100
    return _confined(bench.but(_ON_DEMAND), mix, scheme, size, _FEWEST_PAGES)


def _confined(bench: Bench, workload: str, scheme: str, size: float, fewest_pages: int) -> Stats:
    if math.isnan(size):
        return defaultdict(lambda: math.nan)
    pages = max(round(size / PAGE), fewest_pages)
    return bench.but(Change({"spht.working_copy": f"{pages * PAGE}B"})).run(workload, scheme)


def unbounded(bench: Bench, workload: str, scheme: str, threads: int) -> Stats:
    """A run whose pages come in as they are first touched, and stay."""
    return bench.but(_ON_DEMAND + Change(threads=threads)).run(workload, scheme)


def scenario(bench: Bench, kernel: str, name: str, threads: int) -> Stats:
    bench = bench.but(Change(threads=threads))
    if name != "PEN":
        return bench.run(kernel, "none" if name == "NP" else "openhash")
    evicting = replace(bench, change=_PEN + bench.change)
    if not sizes.KERNELS[kernel].sparse:
        share = Change({"spht.working_copy": f"{sizes.PEN_LEVEL}%"})
        return evicting.but(share).run(kernel, "openhash")
    touched = unbounded(_plain(bench), kernel, "openhash", threads)["spht.peak_resident_bytes"]
    size = touched * sizes.PEN_LEVEL / 100
    return _confined(evicting, kernel, "openhash", size, _FEWEST_FOR_A_KERNEL)


class _PagingBench(Bench):
    def point(self, workload: str, design: str, check: bool = False) -> Point:
        scale, full, change = self.lab.scale, sizes.SCALES["full"], self.change
        program, threads = (sizes.MIXES | sizes.KERNELS)[workload], change.threads or 1
        settings = {**self.lab.machine, **change.settings, "spht.paging": design}
        ignored: tuple[str, ...] = (
            ("swap.", "spht.swap_") if design in HASHES else ("spht.buckets",)
        )
        if "spht.working_copy" not in settings:
            ignored += _EVICTION_KEYS
        read = tuple(item for item in sorted(settings.items()) if not item[0].startswith(ignored))

        size, shaping = program.size, dict(program.shaping)
        if workload in sizes.MIXES:
            shaping = _rows(self, workload)
        else:
            size = max(math.ceil(size * change.size / scale.shrink), SMALLEST_SIZE)
        pool = tuple(item for item in read if item[0] in _POOL_KEYS)
        heap = Heap(program.workload, size, as_arguments(shaping), "spht", pool)

        again = scale.long_run if change.long else 1
        share = again * scale.tx / full.tx
        warmup = math.ceil(program.warmup * again * change.size * scale.warmup / full.warmup)
        timed = min(program.timed * (threads + 8) * share, warmup)
        flags = {
            **shaping,
            **program.flags,
            "--warmup": warmup,
            "--rehearse": math.floor(100 * (1 - timed / warmup)),
            "--steal": 1,  # The papers' threads all run until the time is up.
            "--check": int(check),
            "--preload": 0,
        }
        longer = math.prod(sizes.LONGER.get((workload, mode), 1) for mode in change.modes)
        tx = max(round(program.tx * share * longer), threads)
        return Point(
            heap, program.workload, "spht", read, as_arguments(flags), threads, tx, self.seed
        )
