"""Chooses the plots of a study, and the numbers in each. Nothing here draws."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from sspsim.hosts.stats import TOTAL_WRITES, WRITES
from sspsim.report.axis import Axis, numeric
from sspsim.report.measures import Case, Measure, Measures, Spread, distinct, stat
from sspsim.report.study import Study

_PANELS = 6  # of a plot, unless there are more targets
_MOST_TARGETS = 24
_FIRST_CAUSES = ("data", "log", "journal", "consolidation", "checkpoint", "page_table", "release")
_WEAR_BANDS = {
    "wear.lines_1": "once",
    "wear.lines_2_15": "2 to 15 times",
    "wear.lines_16_255": "16 to 255 times",
    "wear.lines_256_up": "256 times or more",
}


@dataclass(frozen=True)
class Panel:
    title: str
    groups: list[str]  # along x
    series: dict[str, dict[str, Spread]]  # by series, then by group; either may be missing


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    heading: str
    caption: str
    unit: str
    panels: list[Panel]
    palette: list[str]  # every series that could appear, so that each keeps its colour
    kind: Literal["bars", "stacks", "curves"] = "bars"
    key: str = ""  # the varied key along x
    axis: Axis | None = None
    relative: bool = False


def plan(study: Study) -> list[Plot]:
    """Every plot that has something to show."""
    measures = Measures(study)
    plots = [*_speed_ups(measures)]
    for index in range(len(study.keys)):
        plots += _along_key(measures, index)
    plots += _breakdowns(measures)
    return [plot for plot in plots if any(panel.series for panel in plot.panels)]


def _speed_ups(measures: Measures) -> Iterator[Plot]:
    if len(measures.designs) < 2:
        return
    cases, sampled = _sample(list(measures.cases))
    designs, omitted = _durable(measures)
    panels = []
    for case in cases:
        # A stack of one layer for each design gives it the colour that it has in the curves.
        spreads = {design: measures.spread(case, design, measures.speed_up) for design in designs}
        series = {design: {design: spread} for design, spread in spreads.items() if spread}
        panels.append(Panel(_title(case, measures.keys), designs, series))
    yield Plot(
        "speed-up",
        "Speed-up",
        f"Higher is better.{omitted}{_whiskers(measures)}{sampled}",
        f"speed-up over {measures.baseline}",
        panels,
        measures.designs,
        "stacks",
        relative=True,
    )


def _breakdowns(measures: Measures) -> Iterator[Plot]:
    cases, sampled = _sample(list(measures.cases))
    notes = _whiskers(measures) + sampled

    def plot(
        name: str,
        heading: str,
        caption: str,
        unit: str,
        parts: Mapping[str, Measure],
        kind: Literal["bars", "stacks"],
    ) -> Plot:
        panels = [_panel(measures, case, parts) for case in cases]
        return Plot(name, heading, caption + notes, unit, panels, list(parts), kind)

    def shares(prefix: str, first: Sequence[str] = ()) -> dict[str, Measure]:
        names = distinct([*(prefix + name for name in first), *measures.names])
        return {
            name.removeprefix(prefix): measures.share(name)
            for name in names
            if name.startswith(prefix) and name != TOTAL_WRITES
        }

    yield plot(
        "writes",
        "NVRAM writes by cause",
        "Lines of 64 B, as the memory controller accepts them. Lower is better.",
        f"lines {measures.per}",
        shares(WRITES, _FIRST_CAUSES),
        "stacks",
    )
    ranks = {"median": "p50", "99th percentile": "p99", "longest": "max"}
    yield plot(
        "commit-latency",
        "Commit latency",
        "From the end of a section reaching the hardware to its answer.",
        "cycles to commit",
        {label: stat(f"commit_latency.{rank}") for label, rank in ranks.items()},
        "bars",
    )
    yield plot(
        "stalls",
        "Stalls",
        "What the cores waited for, summed over the cores.",
        f"stall cycles {measures.per}",
        shares("stall."),
        "stacks",
    )
    yield plot(
        "wear",
        "Wear",
        "Distinct NVRAM lines, by how often each was written.",
        "lines written",
        {label: stat(name) for name, label in _WEAR_BANDS.items()},
        "stacks",
    )
    yield plot(
        "hottest-line",
        "The most written line",
        "Without wear levelling, this line fails first. Lower is better.",
        "writes to one line",
        {"any line": stat("wear.max_line"), "heap data": stat("wear.max_data_line")},
        "bars",
    )


def _along_key(measures: Measures, index: int) -> Iterator[Plot]:
    """A panel for each target and setting of the other keys, which are never averaged over."""
    key, others = measures.keys[index], _without(measures.keys, index)
    values = distinct(case.point[index] for case in measures.cases)
    if len(values) < 2:
        return
    axis = numeric(key, values)
    values = list(axis.places) if axis else values
    slices, sampled = _sample(
        distinct(Case(case.target, _without(case.point, index)) for case in measures.cases)
    )
    slug = re.sub(r"[^A-Za-z0-9_]+", "-", key)[:80] or "key"

    def panel(fixed: Case, measure: Measure, designs: list[str]) -> Panel:
        series: dict[str, dict[str, Spread]] = {}
        for design in designs:
            for value in values:
                case = Case(fixed.target, (*fixed.point[:index], value, *fixed.point[index:]))
                if spread := measures.spread(case, design, measure):
                    series.setdefault(design, {})[value] = spread
        return Panel(_title(fixed, others), values, _not_all_zero(series))

    def plot(name: str, heading: str, unit: str, measure: Measure, *, speed: bool) -> Plot:
        designs, omitted = _durable(measures) if speed else (measures.designs, "")
        return Plot(
            f"{name}-by-{slug}",
            f"{heading} by {key}",
            f"{omitted}{_whiskers(measures)}{sampled}".strip(),
            unit,
            [panel(fixed, measure, designs) for fixed in slices],
            measures.designs,
            "curves" if axis else "bars",
            key,
            axis,
            relative=name == "speed-up",
        )

    if measures.transactional:
        rate = stat("tx_per_second")
        yield plot("throughput", "Throughput", "transactions per second", rate, speed=True)
    else:
        yield plot("run-time", "Run time", "cycles", stat("cycles"), speed=False)
    if len(measures.designs) > 1:
        unit = f"speed-up over {measures.baseline}"
        yield plot("speed-up", "Speed-up", unit, measures.speed_up, speed=True)
    writes = measures.share(TOTAL_WRITES)
    yield plot("writes", "NVRAM writes", f"lines {measures.per}", writes, speed=False)


def _panel(measures: Measures, case: Case, parts: Mapping[str, Measure]) -> Panel:
    series = {
        label: {
            design: spread
            for design in measures.designs
            if (spread := measures.spread(case, design, measure))
        }
        for label, measure in parts.items()
    }
    return Panel(_title(case, measures.keys), measures.designs, _not_all_zero(series))


def _not_all_zero(series: dict[str, dict[str, Spread]]) -> dict[str, dict[str, Spread]]:
    return {
        name: spreads
        for name, spreads in series.items()
        if any(spread.high for spread in spreads.values())
    }


def _sample(cases: list[Case]) -> tuple[list[Case], str]:
    """As many as a plot holds, evenly spaced from each target's first; and a note if not all."""
    by_target: dict[str, list[Case]] = {}
    for case in cases:
        by_target.setdefault(case.target, []).append(case)
    chosen = []
    for own in list(by_target.values())[:_MOST_TARGETS]:
        count = min(len(own), max(1, _PANELS // len(by_target)))
        chosen += [own[step * (len(own) - 1) // max(1, count - 1)] for step in range(count)]
    note = f" Shows {len(chosen)} of {len(cases):,} panels; results.csv has every run."
    return chosen, note if len(chosen) < len(cases) else ""


def _durable(measures: Measures) -> tuple[list[str], str]:
    """`none` is often tens of times faster than the rest, and would flatten their differences."""
    designs = [design for design in measures.designs if design != "none"]
    if len(designs) < 2 or designs == measures.designs:
        return measures.designs, ""
    return designs, " The design none, which is not durable, is only in the table."


def _whiskers(measures: Measures) -> str:
    note = " Means over the seeds; whiskers run from the lowest to the highest."
    return note if measures.seeded else ""


def _title(case: Case, keys: Sequence[str]) -> str:
    settings = (f"{key} = {value}" for key, value in zip(keys, case.point, strict=True))
    return "\n".join([case.target, *settings])


def _without(items: tuple[str, ...], index: int) -> tuple[str, ...]:
    return items[:index] + items[index + 1 :]
