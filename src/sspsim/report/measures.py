"""What is shown of a study: figures derived from the stats, gathered over the seeds."""

from collections.abc import Callable, Iterable
from statistics import fmean
from typing import NamedTuple, TypeVar

from sspsim.report.study import Run, Study

T = TypeVar("T")
Measure = Callable[[Run], float | None]

# The paper states its speed-ups over undo logging.
_BASELINE = "undo"


class Spread(NamedTuple):
    mean: float
    low: float
    high: float


class Case(NamedTuple):
    """A target at one point of a sweep. Designs are compared within a case."""

    target: str
    point: tuple[str, ...]


def distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


def stat(name: str) -> Measure:
    return lambda run: run.stats.get(name)


class Measures:
    def __init__(self, study: Study) -> None:
        finished = study.finished
        self.keys = study.keys
        self.designs = distinct(run.design for run in finished)
        self.baseline = _BASELINE if _BASELINE in self.designs else next(iter(self.designs), "")
        self.seeded = len({run.seed for run in finished}) > 1
        self.names = distinct(name for run in finished for name in run.stats)
        # One program without sections makes every figure a total, so that they share a unit.
        self.transactional = all(run.stats.get("transactions") for run in finished)
        self.per = "per transaction" if self.transactional else "per run"
        self.cases: dict[Case, dict[str, list[Run]]] = {}
        for run in finished:
            designs = self.cases.setdefault(Case(run.target, run.point), {})
            designs.setdefault(run.design, []).append(run)
        self._baselines = {
            (run.target, run.point, run.seed): run.stats
            for run in finished
            if run.design == self.baseline
        }

    def spread(self, case: Case, design: str, measure: Measure) -> Spread | None:
        """None if no seed has the measure: a stat that is lacking must not look like a zero."""
        runs = self.cases.get(case, {}).get(design, [])
        values = [value for value in map(measure, runs) if value is not None]
        return Spread(fmean(values), min(values), max(values)) if values else None

    def share(self, name: str) -> Measure:
        """The stat, in the unit that `per` names."""

        def measure(run: Run) -> float | None:
            value = run.stats.get(name)
            if value is None or not self.transactional:
                return value
            return value / run.stats["transactions"]

        return measure

    def speed_up(self, run: Run) -> float | None:
        """Over the baseline at the same seed: by throughput, or else by run time."""
        base = self._baselines.get((run.target, run.point, run.seed), {})
        if base.get("tx_per_second") and "tx_per_second" in run.stats:
            return run.stats["tx_per_second"] / base["tx_per_second"]
        if base.get("cycles") and run.stats.get("cycles"):
            return base["cycles"] / run.stats["cycles"]
        return None
