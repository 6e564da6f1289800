"""What is shown of a study: figures derived from the stats, gathered over the seeds."""

from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean
from typing import NamedTuple, TypeVar

from sspsim import spelling
from sspsim.native import BadInput
from sspsim.report import intervals, words
from sspsim.report.intervals import Spread
from sspsim.report.study import Run, Study

T = TypeVar("T")

# The paper states its speed-ups over undo logging.
_BASELINE = "undo"


class Measure(NamedTuple):
    """A number for each run, or None where a run lacks it: that must not look like a zero."""

    of: Callable[[Run], float | None]
    what: str
    unit: str = ""
    relative: bool = False  # to the baseline
    meaning: str = ""

    @property
    def label(self) -> str:
        return words.label(self.what, self.unit)


class Case(NamedTuple):
    """A target at one point of a sweep. Designs are compared within a case."""

    target: str
    point: tuple[str, ...]


def distinct(items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(items))


class Measures:
    def __init__(self, study: Study, baseline: str | None = None, stats: Sequence[str] = ()):
        """Raises BadInput unless some finished run has the baseline, and each of the stats."""
        finished = study.finished
        self.study = study
        self.keys = study.keys
        self.targets = distinct(run.target for run in study.runs)
        # A target that no design finished must not cost the others their mean.
        self.averaged = distinct(run.target for run in finished)
        self.points = distinct(run.point for run in study.runs)
        self.designs = distinct(run.design for run in finished)
        self.baseline = self._baseline(baseline)
        self.seeded = len({run.seed for run in study.runs}) > 1
        self.names = distinct(name for run in finished for name in run.stats)
        # One program without sections makes every figure a total, so that they share a unit.
        self.transactional = all(run.stats.get("transactions") for run in finished)
        self.per = "per transaction" if self.transactional else "per run"
        self.cases: dict[Case, dict[str, list[Run]]] = {}
        for run in finished:
            designs = self.cases.setdefault(Case(run.target, run.point), {})
            designs.setdefault(run.design, []).append(run)
        self._baselines = {
            (run.target, run.point, run.seed): run
            for run in finished
            if run.design == self.baseline
        }
        self.chosen = dict(map(self._choose, stats))

    def spread(self, case: Case, design: str, measure: Measure) -> Spread | None:
        values = [value for _, value in self._by_seed(case, design, measure)]
        if not values:
            return None
        return intervals.geometric(values) if measure.relative else intervals.arithmetic(values)

    def over_targets(self, point: tuple[str, ...], design: str, measure: Measure) -> Spread | None:
        """The geometric mean. Only seeds are samples, so each gives one mean over the targets.

        A seed counts only if it has every target, or designs would be compared on different work.
        """
        each = [dict(self._by_seed(Case(own, point), design, measure)) for own in self.averaged]
        rows = [[values.get(seed) for values in each] for seed in each[0]]
        whole = [[value for value in row if value is not None] for row in rows if None not in row]
        if not whole or min(map(min, whole)) <= 0:
            return None
        return intervals.geometric([geometric_mean(row) for row in whole])

    def stat(self, name: str) -> Measure:
        unit, meaning = self.study.described.get(name, ("", ""))
        what, unit = words.of_stat(name, unit)
        return Measure(lambda run: run.stats.get(name), what, unit, meaning=meaning)

    def share(self, name: str) -> Measure:
        """The stat, in the unit that `per` names."""
        if self.transactional:
            return self._quotient(name, "transactions")
        whole = self.stat(name)
        return whole._replace(what=f"{whole.what} {self.per}")

    def speed(self) -> Measure:
        return self.stat("tx_per_second" if self.transactional else "cycles")

    def speed_up(self) -> Measure:
        """By throughput, or else by run time."""

        def of(run: Run) -> float | None:
            if (base := self._base_of(run)) is None:
                return None
            if base.stats.get("tx_per_second") and "tx_per_second" in run.stats:
                return run.stats["tx_per_second"] / base.stats["tx_per_second"]
            return _divided(base.stats.get("cycles"), run.stats.get("cycles"))

        return Measure(of, f"speed-up over {self.baseline}", relative=True)

    def relative(self, measure: Measure) -> Measure:
        # A ratio of signed values would hide which is the larger.
        signed = any((measure.of(run) or 0) < 0 for run in self.study.finished)

        def of(run: Run) -> float | None:
            base = self._base_of(run)
            return None if signed or base is None else _divided(measure.of(run), measure.of(base))

        what = f"{measure.what}, relative to {self.baseline}"
        return Measure(of, what, relative=True, meaning=measure.meaning)

    def _base_of(self, run: Run) -> Run | None:
        """At the same seed, which gave both designs the same work."""
        return self._baselines.get((run.target, run.point, run.seed))

    def _by_seed(self, case: Case, design: str, measure: Measure) -> list[tuple[str, float]]:
        runs = self.cases.get(case, {}).get(design, [])
        return [(run.seed, value) for run in runs if (value := measure.of(run)) is not None]

    def _quotient(self, top: str, bottom: str) -> Measure:
        over, under = self.stat(top), self.stat(bottom)
        per = "per transaction" if bottom == "transactions" else f"/ {under.what}"
        return Measure(
            lambda run: _divided(over.of(run), under.of(run)),
            f"{over.what} {per}",
            over.unit if bottom == "transactions" else words.of_units(over.unit, under.unit),
            meaning=over.meaning if bottom == "transactions" else "",
        )

    def _baseline(self, typed: str | None) -> str:
        if typed is None:
            return _BASELINE if _BASELINE in self.designs else next(iter(self.designs), "")
        name = _chosen("--baseline", "design", typed, distinct(r.design for r in self.study.runs))
        if name not in self.designs:
            raise BadInput(f"--baseline: every run of {name} failed; choose another design")
        return name

    def _choose(self, typed: str) -> tuple[str, Measure]:
        if not self.names:
            raise BadInput(f"--stat: no run in {self.study.source} finished, so none has a stat")
        known = distinct([*self.names, *self.study.described])
        names = [_chosen("--stat", "stat", part, known) for part in typed.split("/", 1)]
        for name in names:
            if name not in self.names:
                raise BadInput(f"--stat: no run in {self.study.source} recorded {name}")
        measure = self._quotient(*names) if len(names) > 1 else self.stat(*names)
        if all(measure.of(run) is None for run in self.study.finished):
            raise BadInput(f"--stat: {names[1]} is 0 or missing in every run that has {names[0]}")
        return "/".join(names), measure


def _chosen(flag: str, what: str, typed: str, known: list[str]) -> str:
    # A plug-in's names may have capitals.
    for name in (typed.strip(), typed.strip().lower()):
        if name in known:
            return name
    advice = spelling.advice(name, known, "sspsim list stats" if what == "stat" else None)
    raise BadInput(f"{flag}: these results have no {what} {typed!r}; {advice}")


def _divided(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None
