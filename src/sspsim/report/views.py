"""The ways of laying a measure out in panels. Only seeds are averaged, and targets on request."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sspsim.report import axis, words
from sspsim.report.intervals import Spread
from sspsim.report.measures import Case, Measure, Measures, distinct
from sspsim.report.plot import Panel, Plot, Series, values
from sspsim.report.study import Run

MEAN = "geomean"

Point = tuple[str, ...]


class Subject(NamedTuple):
    """What a plot is of, however it is laid out."""

    name: str
    measure: Measure
    designs: list[str]
    caption: str = ""


class Views:
    def __init__(self, measures: Measures) -> None:
        self._measures = measures
        self._values = [
            distinct(point[index] for point in measures.points)
            for index in range(len(measures.keys))
        ]
        # The keys that can go along x, by their index in a point.
        self.varied = [index for index, own in enumerate(self._values) if len(own) > 1]

    def by_target(self, subject: Subject, points: Sequence[Point]) -> Plot:
        """Targets along x, a bar for each design, and the geometric mean last."""
        measures, measure = self._measures, subject.measure
        targets = measures.targets
        panels = []
        for point in points:
            series = self._series(subject, [Case(target, point) for target in targets])
            means = {design: measures.over_targets(point, design, measure) for design in series}
            if len(measures.averaged) > 1 and any(means.values()):
                series = {design: [*own, means[design]] for design, own in series.items()}
                panels.append(Panel(self._title(point), [*targets, MEAN], series, mean=True))
            else:
                lone = targets[0] if len(targets) == 1 else ""
                panels.append(Panel(self._title(point, lone), targets, series))
        top = max((value.high for value in values(panels)), default=None)
        return replace(self._plot(subject, panels), top=top)

    def summary(self, subject: Subject, index: int) -> Plot:
        """The geometric mean over the targets, along a key."""

        def mean(case: Case, design: str, measure: Measure) -> Spread | None:
            return self._measures.over_targets(case.point, design, measure)

        panels = [
            Panel(title, groups, self._series(subject, cases, mean))
            for title, groups, cases in self._slices(index, [""])
        ]
        count = len(self._measures.averaged)
        caption = f"The geometric mean over the {count} workloads. {subject.caption}"
        plot = self._plot(subject._replace(caption=caption), panels, index)
        return replace(
            plot,
            heading=f"{plot.heading}: all workloads",
            y_label=f"{plot.y_label}, {MEAN}",
        )

    def each_target(self, subject: Subject, index: int) -> Plot:
        """A panel for each target, along a key."""
        panels = [
            Panel(title, groups, self._series(subject, cases))
            for title, groups, cases in self._slices(index, self._measures.targets)
        ]
        return self._plot(subject, panels, index)

    def side_by_side(self, subject: Subject, parts: Mapping[str, Measure]) -> Plot:
        """Several measures of one unit: along x, or in a sweep each in a panel of its own."""
        index = self._first_key()
        panels = []
        for title, groups, cases in self._slices(index, self._measures.targets):
            each = {
                name: self._series(subject._replace(measure=measure), cases)
                for name, measure in parts.items()
            }
            if index is None:
                series = {
                    design: [own[design][0] for own in each.values()] for design in subject.designs
                }
                panels.append(Panel(title, list(parts), series))
            else:
                panels += [Panel(_suffixed(title, name), groups, own) for name, own in each.items()]
        return self._plot(subject, panels, index)

    def stacked(self, subject: Subject, parts: Mapping[str, Measure]) -> Plot:
        """A stack of the parts, by their stats' names, for each design. The measure only labels."""

        def total(run: Run) -> float | None:
            found = [value for part in parts.values() if (value := part.of(run)) is not None]
            return sum(found) if found else None

        index = self._first_key()
        summed = subject._replace(measure=subject.measure._replace(of=total))
        panels = []
        for title, groups, cases in self._slices(index, self._measures.targets):
            each = {
                name: self._series(subject._replace(measure=part), cases)
                for name, part in parts.items()
            }
            layers = {name: layer for name, layer in each.items() if _has_height(layer)}
            panels.append(Panel(title, groups, self._series(summed, cases), layers))
        legend = {name: part.what for name, part in parts.items()}
        return replace(self._plot(subject, panels, index), kind="stacks", legend=legend)

    def _first_key(self) -> int | None:
        return next(iter(self.varied), None)

    def _series(
        self,
        subject: Subject,
        cases: Sequence[Case],
        gather: Callable[[Case, str, Measure], Spread | None] | None = None,
    ) -> Series:
        gather = gather or self._measures.spread
        return {
            design: [gather(case, design, subject.measure) for case in cases]
            for design in subject.designs
        }

    def _slices(
        self, index: int | None, targets: Sequence[str]
    ) -> list[tuple[str, list[str], list[Case]]]:
        """For each target and setting of the other keys: a title, and x's labels and cases."""
        points = self._measures.points
        if index is None:
            return [(own, [own], [Case(own, point)]) for own in targets for point in points]
        along, _, _ = self._along(index)
        settings = distinct((point[:index], point[index + 1 :]) for point in points)
        return [
            (
                self._title((*before, "", *after), target, skip=index),
                list(along.values()),
                [Case(target, (*before, value, *after)) for value in along],
            )
            for target in targets
            for before, after in settings
        ]

    def _along(self, index: int) -> tuple[dict[str, str], str, axis.Axis | None]:
        """Each of a key's values in order with its tick, the key's label, and their places."""
        key, own = self._measures.keys[index], self._values[index]
        placed = axis.numeric(key, own)
        ordered = list(placed.places) if placed else own
        ticks, unit = axis.labels(key, ordered)
        return dict(zip(ordered, ticks, strict=True)), words.label(words.of_key(key), unit), placed

    def _plot(self, subject: Subject, panels: list[Panel], index: int | None = None) -> Plot:
        measure = subject.measure
        caption = " ".join(filter(None, (measure.meaning, subject.caption))).strip()
        plot = Plot(subject.name, words.label(measure.what), caption, measure.label, panels)
        plot = replace(plot, relative=measure.relative)
        if index is None:
            return plot
        _, x_label, placed = self._along(index)
        heading = f"{plot.heading}, by {words.of_key(self._measures.keys[index])}"
        kind = "curves" if placed else plot.kind
        return replace(plot, heading=heading, x_label=x_label, axis=placed, kind=kind)

    def _title(self, point: Point, target: str = "", skip: int | None = None) -> str:
        keys = self._measures.keys
        settings = [
            f"{words.label(words.of_key(keys[index]))}: {axis.in_words(keys[index], point[index])}"
            for index in self.varied
            if index != skip
        ]
        return "\n".join(filter(None, [target, *settings]))


def _has_height(series: Series) -> bool:
    return any(value.mean for own in series.values() for value in own if value)


def _suffixed(title: str, suffix: str) -> str:
    first, *rest = title.split("\n")
    return "\n".join([f"{first}: {suffix}", *rest])
