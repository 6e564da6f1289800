"""The lab's runs for this paper: on Optane, and each software design on a pool of its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sspsim import config
from sspsim.build import software
from sspsim.config import runtimes
from sspsim.native import BadInput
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
from sspsim.paper.recow import scale as sizes

BASELINES = ("pmdk", "specpmt", "archtm")
DESIGNS = (*BASELINES, "recow")
BITMAP = "recow-bitmap"
FRESH = "fresh"  # a mode: the heap is as it was loaded, and has not been aged
KERNELS = tuple(sizes.KERNELS)

LINE = 64
_SHAPING = ("--record-bytes", "--update-lines")
_POOL_KEYS = (
    *("runtime.pool_size", "archtm.piece_size", "archtm.defragment_bytes"),
    *("specpmt.reclaim_bytes", "recow.threshold"),
)
_MEBIBYTE = 2**20
_SMALLEST_L2 = 2**16
_SMALLEST_POOL = 16  # MiB
_DRAM_TIMING = (
    *("banks", "read_latency", "row_hit_latency", "row_size", "write_latency", "write_queue"),
    *("refresh_time", "controller_latency"),
)


class OptaneLab(Lab):
    def papers_machine(self) -> Mapping[str, object]:
        if message := software.missing_library("pmdk"):
            raise BadInput(message)
        threshold = f"{scaled_bytes(self, sizes.PAPER_THRESHOLD)}B"
        # With the L3, so that the private caches of all cores hold no more of the data.
        l2 = max(sizes.L2_BYTES // self.scale.shrink, _SMALLEST_L2)
        scaled = {"recow.threshold": threshold, "l2.size": f"{l2}B", "l3.ways": sizes.L3_WAYS}
        return {**machine_file("optane"), **sizes.MACHINE, **scaled, "sim.parking": "always"}

    def pilots_for(self, point: Point) -> Sequence[Point]:
        """Heaps are aged instead, and all designs get the same warm-up."""
        return []

    def make_bench(self, change: Change, seed: int) -> Bench:
        return _OptaneBench(self, change, seed)


def scaled_bytes(lab: Lab, paper_bytes: int) -> int:
    """An amount of ReCoW's metadata, shrunk as the data is, in whole entries."""
    share = sizes.RECORDS / lab.scale.shrink / sizes.PAPER_RECORDS
    return max(round(paper_bytes * share / sizes.ENTRY_BYTES), 1) * sizes.ENTRY_BYTES


def record_bytes(size: int) -> Change:
    return Change(flags={"--record-bytes": size}) if size != LINE else Change()


def cxl(lab: Lab) -> Change:
    """The paper's CXL memory is DRAM, which stands in for persistent memory."""
    dram = config.resolve(None, lab.machine, {}).formatted()
    timing = {f"nvram.{key}": dram[f"dram.{key}"] for key in _DRAM_TIMING}
    return Change({**timing, "nvram.device": "banked", "cxl.memory": "nvram"})


def recovery(bench: Bench, design: str) -> Stats:
    """The opening of a pool that lost its power in a run of ycsb-a, on one thread."""
    point = bench.but(Change(threads=1)).point("ycsb-a", design)
    heap = point.heap._replace(settings=point.settings, crash_at=point.tx)
    return bench.lab.read(point._replace(heap=heap, arguments=("--recover", "1")))


class _OptaneBench(Bench):
    def size(self, workload: str) -> int:
        if workload in KERNELS:
            full = sizes.KERNELS[workload].size
        elif self._record_bytes() == LINE:
            full = sizes.RECORDS
        else:
            full = sizes.LARGE_HEAP // self._record_bytes()
        return max(int(full * self.change.size / self.lab.scale.shrink), SMALLEST_SIZE)

    def threads(self, workload: str) -> int:
        return self.change.threads or sizes.THREADS

    def point(self, workload: str, design: str, check: bool = False) -> Point:
        scale, change, threads = self.lab.scale, self.change, self.threads(workload)
        is_ycsb = workload not in KERNELS
        spare = min(sizes.BACKGROUND_CORES, sizes.MOST_CORES - threads)
        settings: dict[str, object] = {
            "cpu.cores": threads + spare,
            "archtm.defragmenters": spare,
            "specpmt.reclaimers": spare,
            **self._settings(workload, design),
            **self.lab.machine,
            **change.settings,
        }
        if design == BITMAP:
            design, settings["recow.tracked_lines"] = "recow", 0
        others = {*runtimes.declared(), "ssp", "redo"} - {design}
        read = tuple(
            item for item in sorted(settings.items()) if item[0].split(".")[0] not in others
        )

        flags = dict(change.flags) if is_ycsb else {}
        building = {flag: flags[flag] for flag in _SHAPING if flag in flags}
        if is_ycsb and FRESH not in change.modes:
            building["--age"] = sizes.AGE * self.size(workload)
        heap = Heap("ycsb-a" if is_ycsb else workload, self.size(workload), as_arguments(building))
        if design in runtimes.declared():
            pool = tuple(item for item in read if item[0] in _POOL_KEYS)
            heap = heap._replace(design=design, settings=pool)

        length = sizes.YCSB[workload, self._record_bytes()] if is_ycsb else sizes.KERNELS[workload].length
        stretch = scale.long_run if change.long else 1
        flags |= {
            "--warmup": round(scale.warmup * length.warmup * stretch),
            "--check": int(check),
            "--preload": 0,
        }
        tx = max(round(scale.tx * length.tx), threads)
        return Point(heap, workload, design, read, as_arguments(flags), threads, tx, self.seed)

    def _settings(self, workload: str, design: str) -> dict[str, object]:
        if design == "pmdk":
            return {}  # each thread's undo log takes its own part of the pool
        if workload in KERNELS:
            return {"runtime.pool_size": "256MiB", "archtm.piece_size": "64B"}
        data = self.size(workload) * self._record_bytes()
        least_garbage = f"{max(data // 2, 2**17)}B"
        return {
            "runtime.pool_size": f"{max(2 * data // _MEBIBYTE, _SMALLEST_POOL)}MiB",
            # The paper collects by hand only before YCSB C.
            "recow.collect_at_start": workload == "ycsb-c",
            "archtm.defragment_bytes": least_garbage,
            "specpmt.reclaim_bytes": least_garbage,
        }

    def _record_bytes(self) -> int:
        return int(str(self.change.flags.get("--record-bytes", LINE)))
