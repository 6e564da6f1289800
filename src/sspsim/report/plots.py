"""Chooses the plots of a study, and their order. Nothing here draws."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from sspsim.hosts.stats import TOTAL_WRITES, WRITES
from sspsim.report import words
from sspsim.report.measures import Measure, Measures, distinct
from sspsim.report.plot import MOST_PANELS, Plot, fitted, pages, scaled, values
from sspsim.report.views import Subject, Views

_FIRST_CAUSES = ("data", "log", "journal", "consolidation", "checkpoint", "page_table", "release")
_STALLS = "stall."
_WEAR_BANDS = {
    "wear.lines_1": "written once",
    "wear.lines_2_15": "2 to 15 times",
    "wear.lines_16_255": "16 to 255 times",
    "wear.lines_256_up": "256 times or more",
}
_RANKS = {
    "median": "commit_latency.p50",
    "99th pct.": "commit_latency.p99",
    "longest": "commit_latency.max",
}
_HOTTEST = {"any line": "wear.max_line", "heap data": "wear.max_data_line"}


class Plan(NamedTuple):
    sections: dict[str, list[Plot]]  # by heading, in the page's order
    refusals: list[str]  # a sentence for each plot that is over the limit

    @property
    def plots(self) -> list[Plot]:
        return [plot for plots in self.sections.values() for plot in plots]


def plan(measures: Measures) -> Plan:
    """Every plot that has something to show, whole or not at all."""
    made = Plan({}, [])
    for heading, plots in _Chooser(measures).sections():
        for plot in map(fitted, plots):
            plot = replace(plot, name=_unused(plot.name, {own.name for own in made.plots}))
            if len(plot.panels) > MOST_PANELS:
                made.refusals.append(
                    f"the plot {plot.name} is not drawn, as its {len(plot.panels):,} panels are "
                    f"over the limit of {MOST_PANELS}"
                )
            else:
                made.sections.setdefault(heading, []).extend(pages(scaled(_explained(plot))))
    return made


class _Chooser:
    def __init__(self, measures: Measures) -> None:
        self._measures, self._views = measures, Views(measures)
        self._compared = len(measures.designs) > 1
        self._several = len(measures.averaged) > 1

    def sections(self) -> Iterator[tuple[str, list[Plot]]]:
        measures = self._measures
        if not measures.designs:
            return
        for name, measure in measures.chosen.items():
            plots = list(self._chosen(name, measure))
            # The user asked for it, so even zeros are drawn.
            yield f"The stat {name}", [plot for plot in plots if values(plot.panels)]
        yield "Performance", _not_flat(self._performance())
        yield "NVRAM writes", _not_flat(self._writes())
        yield "Commits and stalls", _not_flat(self._waits())
        yield "Wear", _not_flat(self._wear())

    def _chosen(self, name: str, measure: Measure) -> Iterator[Plot]:
        own = self._subject(f"stat-{_slug(name.replace('/', '-per-'))}", measure)
        ratio = self._subject(f"{own.name}-relative", self._measures.relative(measure))
        for subject in (ratio, own) if self._compared else (own,):
            yield self._lead(subject)
            for index in self._views.varied:
                if self._several:
                    named = subject._replace(name=f"{subject.name}-summary")
                    yield self._views.summary(self._by(named, index), index)
                yield self._views.each_target(self._by(subject, index), index)

    def _performance(self) -> Iterator[Plot]:
        measures, views = self._measures, self._views
        speed = self._subject("run-time", measures.speed(), "Lower is better.")
        if measures.transactional:
            speed = self._durable("throughput", measures.speed())
        main = self._durable("speed-up", measures.speed_up()) if self._compared else speed
        if self._compared or self._several:
            yield self._lead(main)
        for index in views.varied if self._several else ():
            yield views.summary(self._by(main._replace(name="summary"), index), index)
        for index in views.varied:
            for subject in (main, speed) if self._compared else (speed,):
                yield views.each_target(self._by(subject, index), index)
        if views.varied and self._several:
            plot = views.by_target(main._replace(name=f"{main.name}-at-each"), measures.points)
            yield replace(plot, heading=f"{plot.heading}, at each setting")

    def _writes(self) -> Iterator[Plot]:
        measures = self._measures
        note = "As the memory controller accepts them. Lower is better."
        writes = self._subject("writes", measures.share(TOTAL_WRITES)._replace(meaning=""), note)
        if self._compared and self._several:
            ratio = measures.relative(writes.measure._replace(what="NVRAM writes"))
            yield self._lead(self._subject("writes-relative", ratio, note))
        for index in self._views.varied:
            yield self._views.each_target(self._by(writes, index), index)
        causes = self._shares(WRITES, [WRITES + cause for cause in _FIRST_CAUSES])
        yield replace(self._views.stacked(writes, causes), heading="NVRAM writes by cause")

    def _waits(self) -> Iterator[Plot]:
        note = "From the end of a section reaching the hardware to its answer."
        yield self._side_by_side("commit-latency", "commit latency", "cycles", note, _RANKS)
        note = "What the cores waited for, summed over the cores."
        stalls = self._labelled("stalls", f"stall cycles {self._measures.per}", "", note)
        yield replace(self._views.stacked(stalls, self._shares(_STALLS)), heading="Stalls by cause")

    def _wear(self) -> Iterator[Plot]:
        note = "Distinct NVRAM lines, by how often each was written."
        stat = self._measures.stat
        bands = {name: stat(name)._replace(what=band) for name, band in _WEAR_BANDS.items()}
        yield self._views.stacked(self._labelled("wear", "NVRAM lines written", "", note), bands)
        note = "Without wear levelling, this line fails first. Lower is better."
        yield self._side_by_side("hottest-line", "most writes to one line", "", note, _HOTTEST)

    def _lead(self, subject: Subject) -> Plot:
        """One axis holds one setting, so a sweep shows that of its first row."""
        plot = self._views.by_target(subject, self._measures.points[:1])
        note = " This is the sweep's first setting." if self._views.varied else ""
        return replace(plot, caption=(plot.caption + note).strip())

    def _side_by_side(
        self, name: str, what: str, unit: str, note: str, stats: Mapping[str, str]
    ) -> Plot:
        parts = {label: self._measures.stat(stat) for label, stat in stats.items()}
        return self._views.side_by_side(self._labelled(name, what, unit, note), parts)

    def _shares(self, prefix: str, first: list[str] | None = None) -> dict[str, Measure]:
        measures = self._measures
        return {
            name: measures.share(name)._replace(what=words.of_name(name.removeprefix(prefix)))
            for name in distinct([*(first or ()), *measures.names])
            if name.startswith(prefix) and name != TOTAL_WRITES
        }

    def _by(self, subject: Subject, index: int) -> Subject:
        key = _slug(self._measures.keys[index].replace(",", "-and-"))
        return subject._replace(name=f"{subject.name}-by-{key}")

    def _subject(self, name: str, measure: Measure, caption: str = "") -> Subject:
        return Subject(name, measure, self._measures.designs, caption)

    def _labelled(self, name: str, what: str, unit: str, caption: str) -> Subject:
        """For a plot whose numbers come from its parts."""
        return self._subject(name, Measure(lambda _: None, what, unit), caption)

    def _durable(self, name: str, measure: Measure) -> Subject:
        """`none` is often tens of times faster than the rest, and would flatten them."""
        subject = self._subject(name, measure._replace(meaning=""), "Higher is better.")
        designs = [design for design in subject.designs if design != "none"]
        if len(designs) < 2 or designs == subject.designs or self._measures.baseline == "none":
            return subject
        note = "The design none, which is not durable, is only in the table."
        return subject._replace(designs=designs, caption=f"{subject.caption} {note}")


def _explained(plot: Plot) -> Plot:
    if all(None not in own for panel in plot.panels for own in panel.series.values()):
        return plot
    mark = "A gap" if plot.kind == "curves" else "n/a"
    note = f"{mark} marks a run that failed, or a value that is missing or undefined."
    return replace(plot, caption=f"{plot.caption} {note}".strip())


def _not_flat(plots: Iterator[Plot]) -> list[Plot]:
    return [plot for plot in plots if any(value.mean for value in values(plot.panels))]


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:80] or "key"


def _unused(name: str, taken: set[str]) -> str:
    """Different names can come to the same file name."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(own for own in names if own not in taken)
