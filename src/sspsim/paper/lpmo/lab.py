"""The lab's runs for this paper. A run's design is one of the paper's labels, such as D4+I.

O is gpmo and D is lpmo; C, L and F are lpmo on the other socket's memory. A number is the
predictor's depth, and +I turns integrity on.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from sspsim import config
from sspsim.build import software
from sspsim.messages import warn
from sspsim.native import BadInput
from sspsim.paper.common.lab import Bench, Change, Heap, Lab, Point, as_arguments, machine_file
from sspsim.paper.lpmo import scale as sizes

# A Change's flags. Those with dashes go to the workloads that have them.
PSYNCS, INTERVAL, FILE_CACHES = "psyncs an attach", "psync interval times", "caches divided by"
FILE_KIB, OP_CYCLES, CLIENT_US = "--file-kib", "--op-cycles", "--client-us"

# Without either of these, kernels and YCSB run reduced.
FULL_SIZE = Change(modes=frozenset({"full size"}))
LONG_ROWS = Change(modes=frozenset({"long rows"}))  # the first rows of a kernel's first step

_CXL_MACHINES = {"C": "remote-c", "L": "remote-cl", "F": "remote-cf"}
_VARIED = {"cxl.encryption", "cxl.memory", "lpmo.depth", "lpmo.shadows"}
_VARIED |= {"pmo.integrity", "pmo.psync_every", "pmo.reattach_every"}
_LINE_CELLS = 16
_NEVER = 10**9
_BUILDING = (
    ("pmo.psync_every", _NEVER),
    *((key, sizes.MACHINE[key]) for key in ("nvram.size", "runtime.pool_size")),
)


class ObjectLab(Lab):
    def papers_machine(self) -> Mapping[str, object]:
        if varied := sorted(_VARIED & set(self.user_settings)):
            raise BadInput(f"paper lpmo varies {', '.join(varied)} itself; leave that out")
        return {**machine_file("optane"), **sizes.MACHINE, **sizes.caches(self.scale.shrink)}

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


@dataclass(frozen=True)
class _Run:
    """A workload's part of a Point."""

    workload: str
    builder: str  # the workload that makes its heap
    size: int
    divisor: int  # of the caches
    warmup: int
    tx: int
    psync_every: int = _NEVER
    reattach_every: int = 0
    shaping: Mapping[str, object] = field(default_factory=dict)  # flags that the heap depends on
    flags: Mapping[str, object] = field(default_factory=dict)


class _ObjectBench(Bench):
    """Each attach starts with no page in, so a steady state is a cycle from one attach to the next.
    A measured region is one whole cycle, wherever in it the warm-up has ended."""

    def point(self, workload: str, design: str, check: bool = False) -> Point:
        threads, seed = self.change.threads or sizes.THREADS, self.seed
        jitter: Mapping[str, object] = {}
        if workload not in sizes.KERNELS:
            is_files = workload in sizes.FILE_MIXES
            run = self._files(workload, threads) if is_files else self._ycsb(workload)
        elif self.change.modes:
            # A seed changes no access of a kernel's, so one run of these long ones serves for all.
            run, seed = self._kernel(workload), self.lab.first_seed
        else:
            run, jitter = self._kernel(workload), self._jitter()

        design, variant = _variant(design)
        settings = {**self.lab.machine, **sizes.caches(run.divisor), **variant}
        settings |= {**self.lab.user_settings, **jitter, **self.change.settings}
        settings |= {"pmo.psync_every": run.psync_every, "pmo.reattach_every": run.reattach_every}
        # Leaving out what a run ignores lets trials share it.
        ignored: tuple[str, ...] = () if settings.get("cxl.memory") else ("cxl.",)
        ignored += ("lpmo.",) * (design == "gpmo") + ("pmo.hash",) * (not variant["pmo.integrity"])
        ignored += ("pmo.cipher",) * bool(settings.get("cxl.encryption"))
        flags = {"--warmup": run.warmup, "--preload": 0, "--check": int(check)}
        return Point(
            Heap(run.builder, run.size, as_arguments(run.shaping), "gpmo", _BUILDING),
            run.workload,
            design,
            tuple(item for item in sorted(settings.items()) if not item[0].startswith(ignored)),
            as_arguments({**run.shaping, **run.flags, **flags}),
            threads,
            run.tx,
            seed,
        )

    def _jitter(self) -> Mapping[str, object]:
        """A seed changes only a kernel's numbers, and not its timing. So that seeds still show the
        noise, each after the first lets the threads interleave a little differently."""
        later = self.seed - self.lab.first_seed
        setting = self.lab.user_settings.get("sim.quantum")
        return {"sim.quantum": f"{_quantum(setting) + later} cycles"} if later else {}

    def _shrink(self) -> int:
        shrink = self.lab.scale.shrink
        return shrink if self.change.modes else math.isqrt(shrink)

    def _length(self) -> float:
        """What --tx makes of the scale's own run lengths."""
        return self.lab.scale.tx / (sizes.FULL_TX // self.lab.scale.shrink)

    def _interval(self) -> float:
        return self._length() * float(str(self.change.flags.get(INTERVAL, 1)))

    def _given(self, flag: str) -> Mapping[str, object]:
        return {flag: self.change.flags[flag]} if flag in self.change.flags else {}

    def _kernel(self, name: str) -> _Run:
        kernel, shrink = sizes.KERNELS[name], self._shrink()

        def side_for(whole: int) -> int:
            return max(round(whole / math.sqrt(shrink) / _LINE_CELLS), 1) * _LINE_CELLS

        shaping = {"--blocked": 1} if name == "lu" else {}
        flags = {OP_CYCLES: sizes.OP_CYCLES, **self._given(OP_CYCLES)}
        if self.change.modes >= LONG_ROWS.modes:
            side, rows = side_for(sizes.LONG_SIDES[name]), side_for(sizes.FIRST_ROWS)
            return _Run(name, name, side**2, shrink, 0, rows, shaping=shaping, flags=flags)
        side = side_for(kernel.side if self.change.modes else kernel.reduced_side)
        divisor = shrink * (1 if self.change.modes else sizes.KERNEL_REDUCTION)
        psyncs = int(str(self.change.flags.get(PSYNCS, sizes.PSYNCS)))
        every = max(round(sizes.PSYNCS * kernel.steps * side * self._interval() / psyncs), 1)
        tx = psyncs * every
        return _Run(name, name, side**2, divisor, side, tx, every, psyncs, shaping, flags)

    def _files(self, name: str, threads: int) -> _Run:
        shrink = math.isqrt(self.lab.scale.shrink)
        files = max(sizes.FILES // shrink, threads)
        tx = max(round(sizes.FILE_MIXES[name] * self._length() / shrink), threads)
        divisor = shrink * int(str(self.change.flags.get(FILE_CACHES, 1)))
        return _Run(name, name, files, divisor, tx, tx, shaping=self._given(FILE_KIB))

    def _ycsb(self, name: str) -> _Run:
        divisor = self._shrink() * (1 if self.change.modes else sizes.YCSB_REDUCTION)
        cycle = sizes.FULL_TX * self._interval() / divisor
        cycle *= sizes.SCAN_SHARE if name == "ycsb-e" else 1
        every = max(round(cycle / sizes.YCSB_PSYNCS), 1)
        tx = every * sizes.YCSB_PSYNCS
        return _Run(
            name.replace("ycsb", store()),
            f"{store()}-a",
            max(round(sizes.RECORDS * self.change.size / divisor), 1),
            self._shrink() * (1 if self.change.modes else sizes.YCSB_CACHE_REDUCTION),
            # The predictor is scored on reduced runs, and fairly only from an attach to its detach.
            every if self.change.modes else tx,
            tx,
            every,
            sizes.YCSB_PSYNCS,
            {"--record-bytes": sizes.RECORD_BYTES},
            self._given(CLIENT_US) if store() == "lmdb" else {},
        )
