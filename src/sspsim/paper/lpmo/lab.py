"""The lab's runs for this paper. A run's design is one of the paper's labels, such as D4+I.

O is gpmo and D is lpmo; C, L and F are lpmo on the three CXL machines. A number is the
predictor's depth, and +I turns integrity on.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Mapping

from sspsim import config
from sspsim.build import software
from sspsim.messages import warn
from sspsim.native import BadInput
from sspsim.paper.common.lab import Bench, Change, Heap, Lab, Point, as_arguments, machine_file
from sspsim.paper.lpmo import scale as sizes

# A Change's flags.
PSYNCS, INTERVAL, FILE_KIB = "psyncs an attach", "psync interval times", "--file-kib"

_CXL_MACHINES = {"C": "cxl-c", "L": "cxl-cl", "F": "cxl-cf"}
_VARIED = {"cxl.encryption", "cxl.memory", "lpmo.depth", "lpmo.shadows"}
_VARIED |= {"pmo.integrity", "pmo.psync_every", "pmo.reattach_every"}
_LINE_CELLS = 16
_BUILDING = (("pmo.psync_every", 10**9), ("runtime.pool_size", sizes.MACHINE["runtime.pool_size"]))


class ObjectLab(Lab):
    def papers_machine(self) -> Mapping[str, object]:
        if varied := sorted(_VARIED & set(self.user_settings)):
            raise BadInput(f"paper lpmo varies {', '.join(varied)} itself; leave that out")
        return {**machine_file("optane"), **sizes.MACHINE}

    def make_bench(self, change: Change, seed: int) -> Bench:
        return _ObjectBench(self, change, seed)


def checked(label: str, integrity: bool) -> str:
    return f"{label}+I" if integrity else label


@functools.cache
def store() -> str:
    """The workloads that serve YCSB: LMDB's, or else those on our own hash table."""
    if message := software.missing_workload_library("lmdb-a"):
        warn(f"{message}. Meanwhile YCSB runs on a hash table")
        return "ycsb"
    return "lmdb"


@functools.cache
def _variant(label: str) -> tuple[str, Mapping[str, object]]:
    found = re.fullmatch(r"([ODCLF])(\d*)(\+I)?", label)
    if found is None:
        raise ValueError(f"{label} is none of the paper's labels")
    letter, depth, integrity = found.groups()
    settings: dict[str, object] = {"pmo.integrity": bool(integrity)}
    if letter == "O":
        return "gpmo", settings
    if letter in _CXL_MACHINES:
        machine = machine_file(_CXL_MACHINES[letter])
        settings |= {key: machine[key] for key in machine if key.startswith(("cxl.", "lpmo."))}
    return "lpmo", settings | {"lpmo.depth": int(depth or 0)}


@functools.cache
def _quantum(setting: object) -> int:
    return config.resolve(None, {"sim.quantum": setting} if setting else {}).values["sim.quantum"]


class _ObjectBench(Bench):
    def point(self, workload: str, design: str, check: bool = False) -> Point:
        threads = self.change.threads or sizes.THREADS
        caches: Mapping[str, object] = {}
        shaping: dict[str, object] = {}
        if workload in sizes.KERNELS:
            size, psyncs, every = self._kernel(workload, threads)
            builder, caches = workload, sizes.KERNEL_CACHES
        elif workload in sizes.FILE_MIXES:
            files, length = sizes.FILE_MIXES[workload]
            size, psyncs = max(files // self.lab.scale.shrink, threads), 1
            builder, every = workload, max(round(self.lab.scale.tx * length), threads)
            shaping = {flag: kib for flag, kib in self.change.flags.items() if flag == FILE_KIB}
        else:
            size, psyncs, every = self._ycsb(workload)
            builder, workload = f"{store()}-a", workload.replace("ycsb", store())
            shaping = {"--record-bytes": sizes.RECORD_BYTES}

        design, variant = _variant(design)
        settings = {**self.lab.machine, **caches, **variant, **self.lab.user_settings}
        if workload in sizes.KERNELS:
            settings |= self._jitter()
        settings |= {"pmo.psync_every": every, "pmo.reattach_every": psyncs, **self.change.settings}
        # Leaving out what a run ignores lets trials share it.
        ignored: tuple[str, ...] = () if settings.get("cxl.memory") else ("cxl.",)
        ignored += ("lpmo.",) * (design == "gpmo") + ("pmo.hash",) * (not variant["pmo.integrity"])
        return Point(
            Heap(builder, size, as_arguments(shaping), "gpmo", _BUILDING),
            workload,
            design,
            tuple(item for item in sorted(settings.items()) if not item[0].startswith(ignored)),
            as_arguments({**shaping, "--warmup": 0, "--preload": 0, "--check": int(check)}),
            threads,
            psyncs * every,
            self.seed,
        )

    def _jitter(self) -> Mapping[str, object]:
        """A seed changes only a kernel's numbers, and not its timing. So that seeds still show the
        noise, each after the first lets the threads interleave a little differently."""
        later = self.seed - self.lab.first_seed
        setting = self.lab.user_settings.get("sim.quantum")
        return {"sim.quantum": f"{_quantum(setting) + later} cycles"} if later else {}

    def _stretch(self) -> float:
        return float(str(self.change.flags.get(INTERVAL, 1)))

    def _kernel(self, workload: str, threads: int) -> tuple[int, int, int]:
        """Cells, psyncs, and transactions for each. More threads do more in the same second."""
        kernel, scale = sizes.KERNELS[workload], self.lab.scale
        lines = kernel.side * math.sqrt(self.change.size / scale.shrink) / _LINE_CELLS
        side = max(round(lines), 1) * _LINE_CELLS
        sweeps = kernel.sweeps * self._stretch() * scale.shrink * scale.tx / sizes.FULL_TX
        session = sizes.PSYNCS * sweeps * side * threads / sizes.THREADS
        psyncs = int(str(self.change.flags.get(PSYNCS, sizes.PSYNCS)))
        return side**2, psyncs, max(round(session / psyncs), 1)

    def _ycsb(self, workload: str) -> tuple[int, int, int]:
        scale = self.lab.scale
        length = scale.tx * self._stretch() * (sizes.SCAN_SHARE if workload == "ycsb-e" else 1)
        records = round(sizes.RECORDS * self.change.size / scale.shrink)
        return records, sizes.YCSB_PSYNCS, max(round(length / sizes.YCSB_PSYNCS), 1)
