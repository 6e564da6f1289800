"""A plot as numbers and words, and how its panels are shared out among figures that fit a page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from sspsim.report.axis import Axis
from sspsim.report.intervals import Spread

# Inches, of one column and of both in a two-column paper.
COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0
MARGIN = 0.55  # what a panel's y axis takes of its width
MOST_PANELS = 96  # of a plot, over all its pages

_MOST_ACROSS = 3
_MOST_DOWN = {"curves": 4, "bars": 3, "stacks": 3}  # bars have slanted names beneath them
_SHARED_RANGE = 3
# The least width of a bar that shows its hatch, and of one that has its design's name beneath.
_BAR, _NAMED_BAR = 0.072, 0.112

Series = dict[str, list[Spread | None]]  # by design, a value for each group


@dataclass(frozen=True)
class Panel:
    title: str
    groups: list[str]  # along x
    series: Series
    layers: dict[str, Series] = field(default_factory=dict)  # by stat; `series` is their sum
    mean: bool = False  # the last group is the geometric mean of the others


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    heading: str
    caption: str
    y_label: str
    panels: list[Panel]
    x_label: str = ""
    axis: Axis | None = None  # places the groups, if they are numbers
    kind: Literal["bars", "stacks", "curves"] = "bars"
    relative: bool = False
    legend: dict[str, str] = field(default_factory=dict)  # each layer's words
    top: float | None = None  # the highest value, if all panels are to share their y axis


class Layout(NamedTuple):
    width: float
    across: int
    down: int


def layout(plot: Plot) -> Layout:
    needed = MARGIN + max(len(panel.groups) * _group_width(plot, panel) for panel in plot.panels)
    count = len(plot.panels)
    if count == 1:
        return Layout(COLUMN_WIDTH if needed <= COLUMN_WIDTH else PAGE_WIDTH, 1, 1)
    down = math.ceil(count / max(1, min(_MOST_ACROSS, int(PAGE_WIDTH / needed))))
    return Layout(PAGE_WIDTH, math.ceil(count / down), down)


def fitted(plot: Plot) -> Plot:
    """A panel with more bars than fit across a page goes on in the next."""
    return replace(plot, panels=[part for panel in plot.panels for part in _split(plot, panel)])


def scaled(plot: Plot) -> Plot:
    """Panels are easier to compare on one y axis, unless that would flatten some of them."""
    tops = [max(value.high for value in own) for panel in plot.panels if (own := values([panel]))]
    alike = plot.top is None and tops and max(tops) <= _SHARED_RANGE * min(tops)
    return replace(plot, top=max(tops)) if alike else plot


def pages(plot: Plot) -> list[Plot]:
    size = layout(plot).across * _MOST_DOWN[plot.kind]
    parts = [plot.panels[start : start + size] for start in range(0, len(plot.panels), size)]
    if len(parts) == 1:
        return [plot]
    return [
        replace(
            plot,
            name=plot.name if number == 1 else f"{plot.name}-page-{number}",
            heading=f"{plot.heading} ({number} of {len(parts)})",
            panels=panels,
        )
        for number, panels in enumerate(parts, 1)
    ]


def values(panels: Sequence[Panel]) -> list[Spread]:
    return [value for panel in panels for own in panel.series.values() for value in own if value]


def _group_width(plot: Plot, panel: Panel) -> float:
    if plot.kind == "curves":
        return 0
    bar = _NAMED_BAR if plot.kind == "stacks" or len(panel.groups) == 1 else _BAR
    return max(0.2, bar * len(panel.series) * 1.25)


def _split(plot: Plot, panel: Panel) -> list[Panel]:
    count, width = len(panel.groups), _group_width(plot, panel)
    fitting = max(1, int((PAGE_WIDTH - MARGIN) / width)) if width else count
    size = math.ceil(count / math.ceil(count / fitting))

    def cut(series: Series, start: int) -> Series:
        return {design: own[start : start + size] for design, own in series.items()}

    return [
        Panel(
            panel.title,
            panel.groups[start : start + size],
            cut(panel.series, start),
            {name: cut(layer, start) for name, layer in panel.layers.items()},
            panel.mean and start + size >= count,
        )
        for start in range(0, count, size)
    ]
