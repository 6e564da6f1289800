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
# Modes: the heap is as it was loaded, and has not been aged; the run is shorter.
FRESH, BRIEF = Change(modes=frozenset({"fresh"})), Change(modes=frozenset({"brief"}))
KERNELS = tuple(sizes.KERNELS)

LINE = 64
_SHAPING = ("--record-bytes", "--update-lines")
_BUILDING_KEYS = (
    *("runtime.pool_size", "archtm.piece_size", "archtm.defragment_bytes"),
    *("specpmt.reclaim_bytes", "specpmt.log_ratio", "recow.threshold"),
)
_MEBIBYTE = 2**20
_LEAST_GARBAGE = 2**17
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
        # With the L3, so that the private caches of all cores hold no more of the data.
        l2 = max(sizes.L2_BYTES // self.scale.shrink, _SMALLEST_L2)
        scaled = {"l2.size": f"{l2}B", "l3.ways": sizes.L3_WAYS}
        return {**machine_file("optane"), **sizes.MACHINE, **scaled, "sim.parking": "always"}

    def pilots_for(self, point: Point) -> Sequence[Point]:
        """Heaps are aged instead, and the warm-ups are fixed."""
        return []

    def make_bench(self, change: Change, seed: int) -> Bench:
        return _OptaneBench(self, change, seed)


def scaled_bytes(lab: Lab, paper_bytes: int) -> int:
    """An amount of ReCoW's metadata, shrunk as the data is, in whole entries."""
    share = sizes.RECORDS / lab.scale.shrink / sizes.PAPER_RECORDS
    return _whole_entries(paper_bytes * share)


def _whole_entries(size: float) -> int:
    return max(round(size / sizes.ENTRY_BYTES), 1) * sizes.ENTRY_BYTES


def record_bytes(size: int) -> Change:
    return Change(flags={"--record-bytes": size}) if size != LINE else Change()


def cxl(lab: Lab) -> Change:
    """The paper's CXL memory is DRAM, which stands in for persistent memory."""
    dram = config.resolve(None, lab.machine, {}).formatted()
    timing = {f"nvram.{key}": dram[f"dram.{key}"] for key in _DRAM_TIMING}
    return Change({**timing, "nvram.device": "banked", "cxl.memory": "nvram"})


def remote() -> Change:
    link = machine_file("remote-socket")
    return Change({key: value for key, value in link.items() if key.startswith("cxl.")})


def recovery(bench: Bench, design: str) -> Stats:
    """The opening of a pool that lost its power in a run of ycsb-a, on one thread."""
    point = bench.but(FRESH + Change(threads=1)).point("ycsb-a", design)
    heap = point.heap._replace(settings=point.settings, crash_at=max(bench.lab.scale.tx // 10, 1))
    return bench.lab.read(point._replace(heap=heap, arguments=("--recover", "1"), seed=1))


def _read_by(design: str, settings: Mapping[str, object]) -> tuple[tuple[str, object], ...]:
    others = {*runtimes.declared(), "ssp", "redo"} - {design}
    return tuple(item for item in sorted(settings.items()) if item[0].split(".")[0] not in others)


def _takes(workload: str, design: str, flag: str) -> bool:
    """Leaving out a flag that a run ignores lets trials share it."""
    if flag == "--queries":
        return workload == "vacation"
    return workload not in KERNELS and (flag != "--locks" or design in ("recow", "archtm"))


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
        threads = self.threads(workload)
        spare = min(sizes.BACKGROUND_CORES, sizes.MOST_CORES - threads)
        cores = {
            "cpu.cores": threads + spare,
            "archtm.defragmenters": spare,
            "specpmt.reclaimers": spare,
        }
        usual = {**cores, **self._settings(workload, design), **self.lab.machine}
        settings = {**usual, **self.change.settings}
        if design == BITMAP:
            design, settings["recow.tracked_lines"] = "recow", 0

        flags = {f: value for f, value in self.change.flags.items() if _takes(workload, design, f)}
        heap = self._heap(workload, design, flags, usual)
        warmup, tx = self._length(workload, design)
        flags |= {"--warmup": warmup, "--check": int(check), "--preload": 0, "--steal": 1}
        read, arguments = _read_by(design, settings), as_arguments(flags)
        return Point(heap, workload, design, read, arguments, threads, max(tx, threads), self.seed)

    def _heap(
        self, workload: str, design: str, flags: Mapping[str, object], usual: Mapping[str, object]
    ) -> Heap:
        """A change of settings starts from the usual heap."""
        building = {flag: flags[flag] for flag in _SHAPING if flag in flags}
        size, software = self.size(workload), design in runtimes.declared()
        if workload not in KERNELS:
            workload = "ycsb-a"
            if software and not FRESH.modes <= self.change.modes:
                building["--age"] = sizes.AGE * size
        if not software:
            return Heap(workload, size, as_arguments(building))
        keys = tuple(item for item in _read_by(design, usual) if item[0] in _BUILDING_KEYS)
        return Heap(workload, size, as_arguments(building), design, keys)

    def _length(self, workload: str, design: str) -> tuple[int, int]:
        scale = self.lab.scale
        if workload in KERNELS:
            length = sizes.KERNELS[workload].length
        elif "--update-lines" in self.change.flags:
            length = sizes.DENSE
        else:
            lengths = sizes.YCSB[workload, self._record_bytes()]
            length = lengths.recow if design == "recow" else lengths.others
        share = sizes.BRIEF if BRIEF.modes <= self.change.modes else 1
        warmup = scale.warmup * length.warmup * (scale.long_run if self.change.long else 1)
        return round(warmup * share), round(scale.tx * length.tx * share)

    def _settings(self, workload: str, design: str) -> dict[str, object]:
        if design == "pmdk":
            return {}  # each thread's undo log takes its own part of the pool
        if workload in KERNELS:
            share = sum(self._length(workload, design)) / sizes.KERNELS[workload].paper_tx
            return {
                "runtime.pool_size": "256MiB",
                "archtm.piece_size": "64B",
                "recow.threshold": f"{_whole_entries(sizes.PAPER_THRESHOLD * share)}B",
            }
        data = self.size(workload) * self._record_bytes()
        garbage = f"{max(sizes.LEAST_GARBAGE // self.lab.scale.shrink, _LEAST_GARBAGE)}B"
        return {
            "runtime.pool_size": f"{max(2 * data // _MEBIBYTE, _SMALLEST_POOL)}MiB",
            "recow.threshold": f"{scaled_bytes(self.lab, sizes.PAPER_THRESHOLD)}B",
            # The paper collects by hand only before YCSB C.
            "recow.collect_at_start": workload == "ycsb-c",
            "archtm.defragment_bytes": garbage,
            "specpmt.reclaim_bytes": garbage,
            "specpmt.log_ratio": 5,  # so that the log is never short of room
        }

    def _record_bytes(self) -> int:
        return int(str(self.change.flags.get("--record-bytes", LINE)))
