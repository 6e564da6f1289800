"""The lab's runs for this paper: on Optane, and each software design on a pool of its own."""

from __future__ import annotations

from collections.abc import Mapping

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
KERNELS = tuple(sizes.SIZES)

LINE = 64
_SHAPING = ("--record-bytes", "--update-lines")
_POOL_KEYS = ("runtime.pool_size", "archtm.piece_size")
_PIECE_SIZES = ("64B", "256B")
_DRAM_TIMING = (
    *("banks", "read_latency", "row_hit_latency", "row_size", "write_latency", "write_queue"),
    *("refresh_time", "controller_latency"),
)


class OptaneLab(Lab):
    def papers_machine(self) -> Mapping[str, object]:
        if message := software.missing_library("pmdk"):
            raise BadInput(message)
        threshold = f"{scaled_bytes(self, sizes.PAPER_THRESHOLD)}B"
        return {**machine_file("optane"), **sizes.MACHINE, "recow.threshold": threshold}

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
    def run(self, workload: str, design: str) -> Stats:
        """Where a kernel writes arrays, ArchTM cuts them in the way that serves it best."""
        if design != "archtm" or workload not in KERNELS:
            return super().run(workload, design)
        cuts = [self.but(Change({"archtm.piece_size": size})) for size in _PIECE_SIZES]
        runs = [self.lab.read(bench.point(workload, design)) for bench in cuts]
        return max(runs, key=lambda run: run["tx_per_second"])

    def size(self, workload: str) -> int:
        records = max(sizes.RECORDS * LINE // self._record_bytes(), sizes.FEWEST_RECORDS)
        scaled = sizes.SIZES.get(workload, records) * self.change.size / self.lab.scale.shrink
        return max(int(scaled), SMALLEST_SIZE)

    def threads(self, workload: str) -> int:
        return self.change.threads or sizes.THREADS

    def point(self, workload: str, design: str, check: bool = False) -> Point:
        scale, change, threads = self.lab.scale, self.change, self.threads(workload)
        cores = threads + sizes.BACKGROUND_CORES
        settings: dict[str, object] = {"cpu.cores": cores, **self.lab.machine, **change.settings}
        if design == BITMAP:
            design, settings["recow.tracked_lines"] = "recow", 0
        others = {*runtimes.declared(), "ssp", "redo"} - {design}
        read = tuple(
            item for item in sorted(settings.items()) if item[0].split(".")[0] not in others
        )

        is_ycsb = workload not in KERNELS
        flags = dict(change.flags) if is_ycsb else {}
        shaping = as_arguments({flag: flags[flag] for flag in _SHAPING if flag in flags})
        heap = Heap("ycsb-a" if is_ycsb else workload, self.size(workload), shaping)
        if design in runtimes.declared():
            pool = tuple(item for item in read if item[0] in _POOL_KEYS)
            heap = heap._replace(design=design, settings=pool)

        shorter = sizes.SHORTER.get(workload, 1) * max(
            self._record_bytes() // sizes.LARGE_RECORD, 1
        )
        length = scale.long_run if change.long else 1
        flags |= {
            "--warmup": scale.warmup * length // shorter,
            "--check": int(check),
            "--preload": 0,
        }
        tx = max(scale.tx * length // shorter, threads)
        return Point(heap, workload, design, read, as_arguments(flags), threads, tx, self.seed)

    def _record_bytes(self) -> int:
        return int(str(self.change.flags.get("--record-bytes", LINE)))
