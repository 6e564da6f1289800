"""The lab's runs for this paper: its workloads, in its own set-up and on large heaps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sspsim.paper.common.lab import Bench, Change, Heap, Lab, Point, as_arguments
from sspsim.paper.common.scale import SMALLEST_SIZE
from sspsim.paper.ssp import scale as sizes
from sspsim.paper.ssp.scale import SspScale

RANDOM = ("btree-rand", "rbtree-rand", "hash-rand")
ZIPF = ("btree-zipf", "rbtree-zipf", "hash-zipf")
MICRO = (*RANDOM, "sps", *ZIPF)
APPLICATIONS = ("kvcache", "vacation")
WORKLOADS = (*MICRO, *APPLICATIONS)
REDO_LOGS = ("redo", "redo-async")
CLIENTS = 4  # of the applications

# Large heaps, with the default layouts, skew and address mapping.
LARGE = Change(modes=frozenset({"large"}))
# A smaller L3 and a longer warm-up, so that the L3 is full of dirty lines and evicts them steadily.
TURNOVER = Change(modes=frozenset({"turnover"}))
SET_UPS = {"paper": Change(), "large": LARGE}

_TURNOVER_WARMUP = 8  # times the usual one
# The keys that decide how long the caches take to fill.
_FILLED = ("l3.size", "nvram.domain", *sizes.MAPPING)
# The designs that read each section of keys. Leaving out the rest lets many studies share a run.
_READERS = {"ssp": ("ssp", "shadow"), "redo": REDO_LOGS}


class SspLab(Lab):
    scale: SspScale
    # What tuning.py chose, by whether heaps are large, workload and design.
    redo_settings: Mapping[tuple[bool, str, str], Mapping[str, object]] = {}

    def make_bench(self, change: Change, seed: int) -> Bench:
        return _SspBench(self, change, seed)

    def pilots_for(self, point: Point) -> Sequence[Point]:
        """Runs that are compared get the same warm-up, lest what still drifts tell in a ratio."""
        filling = tuple(item for item in point.settings if item[0] in _FILLED)
        return [point._replace(design=design, settings=filling) for design in ("ssp", "redo")]


def has_large_heaps(change: Change) -> bool:
    return LARGE.modes <= change.modes


class _SspBench(Bench):
    """A change's flags apply only to the skewed workloads."""

    lab: SspLab

    def size(self, workload: str) -> int:
        program, scale = workload.partition("-")[0], self.lab.scale
        factor = self.change.size
        if program not in sizes.BYTES_FOR_A_KEY and not has_large_heaps(self.change):
            factor = min(factor, 1)  # the paper states it
        if has_large_heaps(self.change) or program not in sizes.BYTES_FOR_A_KEY:
            keys = sizes.LARGE_SIZES[program] / scale.shrink
        else:
            keys = 1024 * scale.heap_kib / sizes.BYTES_FOR_A_KEY[program]
        return max(int(keys * factor), SMALLEST_SIZE)

    def threads(self, workload: str) -> int:
        return self.change.threads or (CLIENTS if workload in APPLICATIONS else 1)

    def point(self, workload: str, design: str, check: bool = False) -> Point:
        scale, change = self.lab.scale, self.change
        large, turnover = has_large_heaps(change), TURNOVER.modes <= change.modes
        settings = {
            **({} if large else sizes.MAPPING),
            **self.lab.machine,
            **self.lab.redo_settings.get((large, workload, design), {}),
        }
        if turnover:
            settings["l3.size"] = scale.turnover_l3
        settings.update(change.settings)
        read = [key for key in settings if design in _READERS.get(key.split(".")[0], [design])]
        shaping = {} if large else sizes.LAYOUTS.get(workload.partition("-")[0], {})
        skew = {**({} if large else sizes.SKEW), **change.flags} if workload in ZIPF else {}
        length = scale.long_run if change.long else 1
        return Point(
            Heap(workload.replace("-zipf", "-rand"), self.size(workload), as_arguments(shaping)),
            workload,
            design,
            tuple((key, settings[key]) for key in sorted(read)),
            as_arguments(
                {
                    **shaping,
                    **skew,
                    "--warmup": scale.warmup * length * (_TURNOVER_WARMUP if turnover else 1),
                    "--check": int(check),
                }
            ),
            self.threads(workload),
            scale.tx * length,
            self.seed,
        )
