"""The runs of a study. A paper subclasses Lab for its machine, and Bench for its workloads."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from sspsim import config
from sspsim.execution import jobs, run_store, runner, warmup
from sspsim.execution.jobs import JobOptions
from sspsim.hosts.engine import EngineHost
from sspsim.hosts.interface import Host, Job
from sspsim.native import RunFailed
from sspsim.paper.common.scale import Scale
from sspsim.results import Failure

T = TypeVar("T")
Stats = Mapping[str, float]

_TX_FOR_A_WRITE = 4  # enough that a run which is to crash does not end first


@dataclass(frozen=True)
class Change:
    """A departure from the paper's machine and workloads."""

    settings: Mapping[str, object] = field(default_factory=dict)
    flags: Mapping[str, object] = field(default_factory=dict)  # of the workload
    size: float = 1  # multiplies the data set
    long: bool = False  # makes the run `Scale.long_run` times longer
    threads: int | None = None
    modes: frozenset[str] = frozenset()  # switches whose meaning the paper's Bench defines
    designs: Mapping[str, str] = field(default_factory=dict)  # design: the one to run instead

    def __add__(self, other: Change) -> Change:
        return Change(
            {**self.settings, **other.settings},
            {**self.flags, **other.flags},
            self.size * other.size,
            self.long or other.long,
            other.threads or self.threads,
            self.modes | other.modes,
            {**self.designs, **other.designs},
        )

    def __str__(self) -> str:
        parts = [f"{key}={value}" for key, value in self.settings.items()]
        parts += [f"{flag} {value}" for flag, value in self.flags.items()]
        parts += [f"{instead} for {design}" for design, instead in self.designs.items()]
        if self.size != 1:
            whole = self.size < 1 and (1 / self.size).is_integer()
            parts.append(f"size /{1 / self.size:g}" if whole else f"size x{self.size:g}")
        if self.long:
            parts.append("a long run")
        if self.threads:
            parts.append(f"--threads {self.threads}")
        return ", ".join(parts)


class Heap(NamedTuple):
    """A heap image that is built once, and that many runs start from."""

    workload: str
    size: int
    arguments: tuple[str, ...]
    design: str = "none"  # a software design opens only its own pool
    settings: tuple[tuple[str, object], ...] = ()
    crash_at: int | None = None  # if set, transactions run on until a power cut at this write


class Point(NamedTuple):
    """All that decides one run."""

    heap: Heap
    workload: str
    design: str
    settings: tuple[tuple[str, object], ...]
    arguments: tuple[str, ...]
    threads: int
    tx: int
    seed: int


def _warmup_of(point: Point) -> int:
    return int(warmup.asked_of(point.arguments) or 0)


def _shared(point: Point) -> Point:
    """One pilot serves every seed and every latency, which do not change what has to fill up."""
    settings = tuple(item for item in point.settings if not item[0].endswith("_latency"))
    return point._replace(settings=settings, tx=0, seed=1)


class Lab(ABC):
    """Holds a study's runs, and simulates each when an analysis first asks for it.

    The stats of a run that has not been simulated read as NaN, and the run is queued. `gather`
    simulates the queue and calls the analysis again, so a study needs no separate list of its runs.
    """

    def __init__(
        self,
        scale: Scale,
        store: run_store.Store,
        workers: int,
        progress: bool,
        machine: Mapping[str, object] | None = None,
        first_seed: int = 1,
    ) -> None:
        self.scale, self.first_seed = scale, first_seed
        self.user_settings = dict(machine or {})  # from --config and --set
        self.machine = {**self.papers_machine(), "l3.size": scale.l3, **self.user_settings}
        self.costs: dict[str, float] = {}  # CPU seconds of each distinct simulation
        self.keys_read: list[frozenset[str]] = []  # the parameters that each one read
        self._host: Host = EngineHost()
        self._runs: dict[Point, run_store.Finished] = {}
        self._images: dict[Heap, Path | None] = {}
        self._queued: dict[Point, None] = {}
        self._settled: dict[Point, int | None] = {}  # what each pilot has found
        self._store, self._workers, self._progress = store, workers, progress

    def on(self, host: Host) -> Self:
        """This lab, with its runs on another host. The engine still builds the heaps."""
        other = copy.copy(self)
        other._host, other._runs, other._queued = host, {}, {}
        return other

    def origin(self) -> Mapping[str, object]:
        """The provenance of the first run, which names the host's version."""
        return next(iter(self._runs.values())).provenance

    def papers_machine(self) -> Mapping[str, object]:
        """Where the paper's machine is not the default one."""
        return {}

    @abstractmethod
    def make_bench(self, change: Change, seed: int) -> Bench:
        """The paper's own kind of Bench."""

    def gather(self, stage: str, analysis: Callable[[], T]) -> T:
        """Repeats the analysis until all runs that it reads exist. `stage` labels progress."""
        while True:
            result = analysis()
            if not self._queued:
                return result
            points, self._queued = list(self._queued), {}
            self._build(stage, [point.heap for point in points])
            finished = self._run(stage, self._warmed_up(stage, points))
            self._runs.update(zip(points, finished, strict=True))

    def benches(self, change: Change | None = None) -> list[Bench]:
        """One for each seed."""
        seeds = range(self.first_seed, self.first_seed + self.scale.seeds)
        return [self.make_bench(change or Change(), seed) for seed in seeds]

    def bench(self, change: Change | None = None) -> Bench:
        return self.benches(change)[0]

    def tuning_bench(self, change: Change) -> Bench:
        """For choosing inputs. No score uses its seed, so tuning cannot overfit a scored run."""
        return self.make_bench(change, 0 if self.first_seed else self.scale.seeds)

    def read(self, point: Point) -> Stats:
        if point not in self._runs:
            self._queued[point] = None
            return defaultdict(lambda: math.nan)
        return self._runs[point].stats

    def heap_bytes(self, point: Point) -> float:
        """The size of the image, which holds the lines that are not zero."""
        self.read(point)
        image = self._images.get(point.heap)
        return image.stat().st_size if image else math.nan

    def _build(self, stage: str, heaps: Sequence[Heap]) -> None:
        # The largest go first, so that no worker is left alone with one at the end.
        new = sorted(set(heaps) - set(self._images), key=lambda heap: (-heap.size, str(heap)))
        builders = []
        for workload, size, arguments, design, settings, crash_at in new:
            unchecked, tx = (*arguments, "--check", "0"), _TX_FOR_A_WRITE * (crash_at or 0)
            options = JobOptions(
                arguments=unchecked, settings=dict(settings), threads=1, tx=tx, size=size, seed=1
            )
            (job,) = jobs.plan(workload, [design], options)
            builders.append(self._store.builder(replace(job, crash_at=crash_at)))
        self._run(f"{stage}, heaps", builders)
        self._images.update(zip(new, (job.image for job in builders), strict=True))

    def _warmed_up(self, stage: str, points: Sequence[Point]) -> list[Job]:
        """Their jobs, as with --warmup auto. A point's own warm-up is the least that it gets."""
        most = self.scale.warmup * self.scale.settling
        pilots = {
            point: [_shared(pilot) for pilot in self.pilots_for(point)]
            for point in points
            if 0 < _warmup_of(point) < most
        }
        wanted = dict.fromkeys(pilot for some in pilots.values() for pilot in some)
        if new := [pilot for pilot in wanted if pilot not in self._settled]:
            batch = [warmup.pilot(self._job(one), _warmup_of(one) // 2, most) for one in new]
            ran = self._run(f"{stage}, pilots", batch)
            self._settled.update(
                zip(new, (warmup.found_by(r.provenance) for r in ran), strict=True)
            )

        def job_of(point: Point) -> Job:
            found = [self._settled[pilot] or most for pilot in pilots.get(point, ())]
            return warmup.lasting(self._job(point), max([_warmup_of(point), *found]))

        return [job_of(point) for point in points]

    def pilots_for(self, point: Point) -> Sequence[Point]:
        """The runs, on the same heap, whose longest time to settle becomes this one's warm-up."""
        return [point]

    def pilots(self) -> dict[str, int]:
        """How many have settled after each number of transactions."""
        found = Counter(self._settled.values())
        return {str(n or "never"): found[n] for n in sorted(found, key=lambda n: n or math.inf)}

    def _job(self, point: Point) -> Job:
        options = JobOptions(
            arguments=point.arguments,
            settings=dict(point.settings),
            threads=point.threads,
            tx=point.tx,
            size=point.heap.size,
            seed=point.seed,
        )
        (job,) = jobs.plan(point.workload, [point.design], options, self._host)
        return replace(job, image=self._images[point.heap], save_image=False)

    def _run(self, label: str, batch: Sequence[Job]) -> list[run_store.Finished]:
        results = runner.run_all(
            batch, self._store, self._workers, progress=label if self._progress else None
        )
        finished = [result for result in results if isinstance(result, run_store.Finished)]
        for job, result in zip(batch, results, strict=True):
            if isinstance(result, Failure):
                formatted = job.config.formatted()
                changed = " ".join(f"{key}={formatted[key]}" for key in sorted(job.config.explicit))
                raise RunFailed(
                    f"{len(batch) - len(finished)} of {len(batch)} runs failed, and the others are "
                    f"kept. The first is {job.target.name} {' '.join(job.target.arguments)} under "
                    f"{job.design} with {changed}: {result.reason}\n{result.output}".rstrip()
                )
            self.costs[run_store.key(job)] = result.cpu_seconds
            self.keys_read.append(result.read)
        return finished


@dataclass(frozen=True)
class Bench(ABC):
    """Every workload under every design, with one change and one seed."""

    lab: Lab
    change: Change
    seed: int

    def but(self, change: Change) -> Bench:
        """This bench, with a further change."""
        return replace(self, change=self.change + change)

    def run(self, workload: str, design: str) -> Stats:
        return self.lab.read(self.point(workload, self.change.designs.get(design, design)))

    def checked_run(self, workload: str, design: str) -> Stats:
        """A run whose guest also checks its whole data structure, before and after."""
        design = self.change.designs.get(design, design)
        return self.lab.read(self.point(workload, design, check=True))

    def heap_bytes(self, workload: str, design: str) -> float:
        return self.lab.heap_bytes(self.point(workload, design))

    def size(self, workload: str) -> int:
        """The workload's --size. A paper defines it only if its analysis asks for it."""
        raise NotImplementedError

    def threads(self, workload: str) -> int:
        """The workload's --threads. A paper defines it only if its analysis asks for it."""
        raise NotImplementedError

    @abstractmethod
    def point(self, workload: str, design: str, check: bool = False) -> Point:
        """The run that a workload and a design stand for, under this change and seed."""


def machine_file(name: str) -> Mapping[str, object]:
    """The settings in one of configs/."""
    machine = config.resolve(name)
    return machine.formatted(sorted(machine.explicit))


def as_arguments(flags: Mapping[str, object]) -> tuple[str, ...]:
    """The flags as command-line arguments, in a fixed order."""
    return tuple(word for flag in sorted(flags) for word in (flag, str(flags[flag])))
