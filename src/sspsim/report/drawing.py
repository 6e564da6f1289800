"""Draws a plot as SVG and as PDF, at the size at which a two-column paper prints it."""

import itertools
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import EngFormatter, MaxNLocator

from sspsim.report import marks, style
from sspsim.report.axis import Axis
from sspsim.report.measures import distinct
from sspsim.report.plot import MARGIN, Panel, Plot, layout, values
from sspsim.report.style import Look

_CHARACTERS_PER_INCH = 15.5
_LINE = 0.135  # inches, of a line of text
_LONGEST_NAME = 32
_SLANT: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
_LEGEND: dict[str, Any] = {
    "loc": "outside upper center",
    "frameon": False,
    "borderpad": 0,
    "handleheight": 1,
    "handletextpad": 0.4,
    "columnspacing": 1,
    "labelspacing": 0.3,
}
_TINY = 0.001  # smaller figures get a prefix, such as micro
_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "grid.linewidth": 0.5,
    "figure.labelsize": 8,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "axes.formatter.useoffset": False,
    "text.parse_math": False,  # a label's dollar signs are its own
}


class Picture(NamedTuple):
    plot: Plot
    width: float  # inches
    svg: bytes
    pdf: bytes


def draw(plots: Sequence[Plot]) -> list[Picture]:
    """The plots of one report, in which each design and each part has one look."""
    panels = [panel for plot in plots for panel in plot.panels]
    designs, parts = style.looks(
        sorted({design for panel in panels for design in panel.series}),
        sorted({part for panel in panels for part in panel.layers}),
    )
    with _own_settings():
        return [_Drawing(plot, designs, parts).picture() for plot in plots]


@contextmanager
def _own_settings() -> Iterator[None]:
    """Ignores the user's matplotlib settings, and restores them afterwards."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser finds another font
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(marks.SETTINGS | _SETTINGS)
        yield


class _Drawing:
    def __init__(self, plot: Plot, designs: Mapping[str, Look], parts: Mapping[str, Look]) -> None:
        self._plot, self._designs, self._parts = plot, designs, parts
        self._width, self._across, self._down = layout(plot)
        self._room = round((self._width / self._across - MARGIN) * _CHARACTERS_PER_INCH)
        self._entries: dict[str, Artist] = {}  # of the legend
        self._beneath = 0.0  # the inches that slanted labels take

    def picture(self) -> Picture:
        plot, figure = self._plot, Figure()
        for index, panel in enumerate(plot.panels):
            axes = style.panel(figure, self._down, self._across, index)
            if plot.kind == "curves" and plot.axis:
                self._curves(axes, panel, plot.axis)
            else:
                self._bars(axes, panel)
            self._y_axis(axes, panel)
            axes.set_title(_wrapped(panel.title, self._room + 5))
            if index % self._across == 0:
                axes.set_ylabel(_wrapped(plot.y_label, 26))
        x_label = _wrapped(plot.x_label, round((self._width - MARGIN) * _CHARACTERS_PER_INCH))
        if self._across == 1:
            figure.axes[-1].set_xlabel(x_label)
        elif x_label:
            figure.supxlabel(x_label)
        titles = max(len(axes.get_title().splitlines()) for axes in figure.axes)
        row = 1.65 + _LINE * titles + self._beneath
        lines = self._legend(figure) + len(x_label.splitlines())
        figure.set_size_inches(self._width, self._down * row + 0.17 * lines + 0.1)
        # Laid out once for both formats, as that is most of the work.
        ConstrainedLayoutEngine().execute(figure)
        return Picture(plot, self._width, marks.saved(figure, "svg"), marks.saved(figure, "pdf"))

    def _curves(self, axes: Axes, panel: Panel, axis: Axis) -> None:
        places = list(axis.places.values())
        for design, own in panel.series.items():
            if any(own):
                line = marks.curve(axes, places, own, self._designs[design], "")
                line.set(clip_on=False, in_layout=False)  # or the axis would halve a marker at 0
                self._entries[design] = line
        axes.update_datalim([(place, 0) for place in places])
        if axis.log:
            axes.set_xscale("log")
            axes.minorticks_off()
        labels = [_name(group) for group in panel.groups]
        shown = axis.ticks(labels, self._room)
        axes.set_xticks([places[index] for index in shown], [labels[index] for index in shown])

    def _bars(self, axes: Axes, panel: Panel) -> None:
        # A lone group needs no legend, as there is room to name each design beneath its bar.
        lone = all(len(own.groups) == 1 and not own.mean for own in self._plot.panels)
        stacked = self._plot.kind == "stacks"
        named: dict[float, str] = {}
        for index, (design, own) in enumerate(panel.series.items()):
            shift, width = marks.slot(index, len(panel.series))
            if lone:
                shift, width = index, 0.7
            places = [group + shift for group in range(len(own))]
            named |= dict.fromkeys(places, design)
            if stacked:
                self._stack(axes, panel, design, places, width)
            elif found := {x: value.mean for x, value in zip(places, own, strict=True) if value}:
                look = self._designs[design]
                bar = marks.bars(axes, list(found), list(found.values()), width, look, "")
                self._entries |= {} if lone else {design: bar}
            marks.intervals(axes, places, own)
            for x, value in zip(places, own, strict=True):
                if value is None:
                    _note(axes, x, 0, "n/a", upright=lone)
                elif not stacked and (lone or (panel.mean and x == places[-1])):
                    _note(axes, x, max(value.high, 0), _brief(value.mean), upright=lone)
        count = len(named) if lone else len(panel.groups)
        axes.set_xlim(-0.55, count - 0.45)
        if lone:
            self._name_groups(axes, list(panel.series))
        elif stacked and len(panel.series) > 1:
            self._name_bars_and_groups(axes, dict(sorted(named.items())), panel.groups)
        else:
            self._name_groups(axes, panel.groups)
        if panel.mean:
            axes.axvline(count - 1.5, color="#555555", linewidth=0.6, linestyle=(0, (3, 2)))
            axes.get_xticklabels()[-1].set_fontweight("bold")

    def _stack(
        self, axes: Axes, panel: Panel, design: str, places: list[float], width: float
    ) -> None:
        floors = dict.fromkeys(places, 0.0)
        for part, layer in panel.layers.items():
            pairs = zip(places, layer[design], strict=True)
            if found := {x: value.mean for x, value in pairs if value and value.mean}:
                below = [floors[x] for x in found]
                self._entries[part] = marks.bars(
                    axes, list(found), list(found.values()), width, self._parts[part], "", below
                )
                floors |= {x: floors[x] + height for x, height in found.items()}

    def _name_groups(self, axes: Axes, groups: Sequence[str]) -> None:
        labels = [_name(group) for group in groups]
        # Neighbours share the space between their centres.
        widths = [len(one) + len(other) for one, other in itertools.pairwise(labels)]
        crowded = (max(widths, default=0) / 2 + 1) * len(labels) > self._room
        axes.set_xticks(range(len(labels)), labels, **(_SLANT if crowded else {}))
        if crowded:
            self._beneath = max(self._beneath, max(map(len, labels)) * 0.035)

    def _name_bars_and_groups(
        self, axes: Axes, bars: Mapping[float, str], groups: Sequence[str]
    ) -> None:
        names = [_name(design) for design in bars.values()]
        longest = max(map(len, names))
        axes.xaxis.remove_overlapping_locs = False  # a middle bar stands on its group's tick
        axes.set_xticks(list(bars), names, minor=True, rotation=90, fontsize=7)
        axes.set_xticks(range(len(groups)), map(_name, groups))
        axes.tick_params(axis="x", which="both", length=0)
        axes.tick_params(axis="x", which="major", pad=8 + 4.1 * longest)
        self._beneath = max(self._beneath, 0.06 * longest)

    def _y_axis(self, axes: Axes, panel: Panel) -> None:
        plot = self._plot
        own = values([panel])
        shared = own if plot.top is None else values(plot.panels)
        top = max([plot.top or 0, float(plot.relative), *(value.high for value in shared)])
        # An interval may reach below zero where no value can.
        negative = any(value.mean < 0 for value in shared)
        bottom = min(value.low for value in shared) if negative else 0
        noted = plot.kind == "bars" and any(p.mean or len(p.groups) == 1 for p in plot.panels)
        span = top - bottom or 1
        axes.set_ylim(bottom * 1.06, bottom + span * (1.2 if noted else 1.07))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
        if not _TINY <= span < 10_000:
            axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        if plot.relative:
            style.parity(axes)
        if negative:
            axes.axhline(0, color="black", linewidth=0.6)
        if not own:
            axes.text(0.5, 0.5, "no data", ha="center", transform=axes.transAxes)

    def _legend(self, figure: Figure) -> int:
        """Returns how many lines it takes."""
        plot = self._plot
        order = plot.legend or distinct(name for panel in plot.panels for name in panel.series)
        names = [name for name in order if name in self._entries]
        if not names:
            return 0
        labels = [_name(plot.legend.get(name, name)) for name in names]
        handles = [self._entries[name] for name in names]
        for lines in range(1, len(names) + 1):
            across = math.ceil(len(names) / lines)
            # matplotlib fills a legend column by column, and people read it row by row.
            turned = [at for column in range(across) for at in range(column, len(names), across)]
            legend = figure.legend(
                [handles[index] for index in turned],
                [labels[index] for index in turned],
                ncols=across,
                handlelength=2.3 if plot.kind == "curves" else 1.7,
                **_LEGEND,
            )
            if across == 1 or legend.get_window_extent().width < self._width * figure.dpi * 0.98:
                break
            legend.remove()
        return lines


def _note(axes: Axes, x: float, y: float, text: str, *, upright: bool) -> None:
    axes.annotate(
        text,
        (x, y),
        (0, 2.5),
        textcoords="offset points",
        ha="center",
        va="bottom",
        rotation=0 if upright else 90,
        fontsize=7 if upright else 6,
        in_layout=False,
        bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.2},
        zorder=0.9,  # over the line at 1, and under the neighbouring bars
    )


def _brief(value: float) -> str:
    if value and not _TINY <= abs(value) < 1000:
        return EngFormatter(sep="")(float(f"{value:.3g}"))
    return f"{value:.2f}" if 0.1 <= abs(value) < 10 else f"{value:.3g}"


def _wrapped(text: str, width: int) -> str:
    """Breaks a long line at its punctuation if it can, so that a unit stays whole."""
    lines = []
    for line in map(_printable, text.split("\n")):
        pauses = [found.start() for found in re.finditer(r"(?<=[,:]) | (?=\(|per )", line)]
        halves = [[line[:at], line[at + 1 :]] for at in reversed(pauses)]
        lines += next(
            (parts for parts in ([line], *halves) if max(map(len, parts)) <= width),
            textwrap.wrap(line, width, break_on_hyphens=False, max_lines=4, placeholder=" ..."),
        )
    return "\n".join(lines)


def _printable(text: str) -> str:
    """Free of what XML cannot hold."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _name(text: str) -> str:
    """Short enough to leave room for the plot."""
    text = _printable(text)
    if len(text) <= _LONGEST_NAME:
        return text
    half = _LONGEST_NAME // 2
    return f"{text[: half - 1]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
