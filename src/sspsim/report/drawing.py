"""Draws a plot as SVG and as PDF, at the size at which a two-column paper prints it."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import EngFormatter, MaxNLocator

from sspsim.report import style
from sspsim.report.axis import Axis
from sspsim.report.measures import Spread
from sspsim.report.plots import Panel, Plot
from sspsim.report.style import COLOURS, DESIGNS, MARKERS

# Inches, of one column and of both in a two-column paper.
_COLUMN_WIDTH, _PAGE_WIDTH = 3.4, 7.0
_CHARACTERS_PER_INCH = 14
_MOST_ACROSS = 3
_LONGEST_LABEL = 32
_MOST_MARKED = 24
# These tell series apart once the colours have run out.
_HATCHES = ("", "////", "....", "xxxx")
_DASHES = ("-", "--", ":", "-.")
_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "text.parse_math": False,  # a label's dollar signs are its own
    "svg.fonttype": "none",
    "svg.hashsalt": "sspsim",
    "pdf.fonttype": 42,  # publishers refuse Type 3, the default
}


class Picture(NamedTuple):
    plot: Plot
    wide: bool
    svg: bytes
    pdf: bytes


def draw(plot: Plot) -> Picture:
    with _own_settings():
        figure = _figure(plot)
        # Laid out once for both formats, as that is most of the work.
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(plot, len(plot.panels) > 1, svg.getvalue(), pdf.getvalue())


@contextmanager
def _own_settings() -> Iterator[None]:
    """Ignores the user's matplotlib settings, and restores them afterwards."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser finds another font
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        yield


def _figure(plot: Plot) -> Figure:
    figure, panels = style.panels("", len(plot.panels))
    down = math.ceil(len(panels) / _MOST_ACROSS)
    across = math.ceil(len(panels) / down)
    width = _COLUMN_WIDTH if across == 1 else _PAGE_WIDTH
    room = round((width / across - 0.6) * _CHARACTERS_PER_INCH)
    grid = figure.add_gridspec(down, across)
    indices = _style_indices(plot.palette)
    entries: dict[str, Artist] = {}
    for index, (axes, panel) in enumerate(zip(panels, plot.panels, strict=True)):
        axes.set_subplotspec(grid[index])
        if plot.axis is None:
            entries |= _bars(axes, panel, indices, room, stacked=plot.kind == "stacks")
        else:
            entries |= _curves(axes, panel, indices, room, plot.axis)
        axes.set_title("\n".join(map(_label, panel.title.split("\n"))))
        axes.set_xlabel(_label(plot.key))
        axes.set_ylabel("" if index % across else _label(plot.unit))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        if plot.relative:
            style.parity(axes)
        top = axes.get_ylim()[1] if panel.series else 1
        axes.set_ylim(0, top)
        if top >= 10_000:
            axes.yaxis.set_major_formatter(EngFormatter(sep=""))
        if not panel.series:
            axes.text(0.5, 0.5, "no data", ha="center", transform=axes.transAxes)

    # Bars that are named along the axis need no legend.
    names = [name for name in plot.palette if name in entries and name not in plot.panels[0].groups]
    legend_lines = _legend(figure, {_label(name): entries[name] for name in names}, width)
    title_lines = max(panel.title.count("\n") + 1 for panel in plot.panels)
    figure.set_size_inches(width, down * (1.9 + 0.14 * title_lines) + 0.18 * legend_lines + 0.2)
    return figure


def _legend(figure: Figure, entries: Mapping[str, Artist], width: float) -> int:
    """Returns how many lines it takes."""
    if not entries:
        return 0
    fitting = max(1, int(width * _CHARACTERS_PER_INCH * 1.15) // (max(map(len, entries)) + 6))
    lines = math.ceil(len(entries) / fitting)
    figure.legend(
        entries.values(),
        entries.keys(),
        loc="outside lower center",
        ncols=math.ceil(len(entries) / lines),
        frameon=False,
        handlelength=2.2,
        columnspacing=1.2,
    )
    return lines


def _style_indices(palette: Sequence[str]) -> dict[str, int]:
    """A distinct index into the colours for each series. Known designs keep their usual one."""
    firsts = {DESIGNS[name]: name for name in reversed(palette) if name in DESIGNS}
    indices = {name: index for index, name in firsts.items()}
    free = (index for index in count() if index not in indices.values())
    return indices | {name: next(free) for name in palette if name not in indices}


def _bars(
    axes: Axes, panel: Panel, indices: Mapping[str, int], room: int, *, stacked: bool
) -> dict[str, Artist]:
    width = 0.7 if stacked else 0.8 / max(1, len(panel.series))
    floors = dict.fromkeys(panel.groups, 0.0)
    entries: dict[str, Artist] = {}
    for index, (name, spreads) in enumerate(panel.series.items()):
        shift = 0 if stacked else (index + 0.5) * width - 0.4
        cycle, colour = divmod(indices[name], len(COLOURS))
        bars = axes.bar(
            [panel.groups.index(group) + shift for group in spreads],
            [spread.mean for spread in spreads.values()],
            width,
            bottom=[floors[group] for group in spreads],
            yerr=_whiskers(list(spreads.values())),
            error_kw={"elinewidth": 0.8, "capsize": 2},
            color=COLOURS[colour],
            hatch=_HATCHES[cycle % len(_HATCHES)],
            edgecolor="black",  # without one, a PDF has no hatch
            linewidth=0,
        )
        for bar in bars:
            if bar.get_height():
                entries[name] = bar
            else:
                bar.set_visible(False)  # a PDF viewer would draw it as a hairline
            bar.sticky_edges.y.clear()  # or a stack's top would touch the frame
        if stacked:
            floors |= {group: floors[group] + spread.mean for group, spread in spreads.items()}
    labels = [_label(group) for group in panel.groups]
    crowded = (max(map(len, labels)) + 1) * len(labels) > room
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(labels)), labels, **(slant if crowded else {}))
    axes.set_xlim(-0.6, len(labels) - 0.4)
    return entries


def _curves(
    axes: Axes, panel: Panel, indices: Mapping[str, int], room: int, axis: Axis
) -> dict[str, Artist]:
    missing = Spread(math.nan, math.nan, math.nan)  # a failed point leaves a gap in its line
    entries: dict[str, Artist] = {}
    for name, spreads in panel.series.items():
        points = [spreads.get(value, missing) for value in axis.places]
        cycle, colour = divmod(indices[name], len(COLOURS))
        entries[name] = axes.errorbar(
            list(axis.places.values()),
            [point.mean for point in points],
            _whiskers(points),
            marker=MARKERS[indices[name] % len(MARKERS)],
            markersize=4 if len(points) <= _MOST_MARKED else 1,
            linestyle=_DASHES[cycle % len(_DASHES)],
            linewidth=1.2,
            elinewidth=0.8,
            capsize=2 if len(points) <= _MOST_MARKED else 0,
            color=COLOURS[colour],
        ).lines[0]
    axes.update_datalim([(place, 0) for place in axis.places.values()])
    if axis.log:
        axes.set_xscale("log")
        axes.minorticks_off()
    ticks = axis.ticks(room)
    axes.set_xticks([axis.places[value] for value in ticks], map(_label, ticks))
    return entries


def _whiskers(spreads: Sequence[Spread]) -> list[list[float]] | None:
    if not any(spread.high > spread.low for spread in spreads):
        return None
    return [
        [abs(spread.mean - spread.low) for spread in spreads],
        [abs(spread.high - spread.mean) for spread in spreads],
    ]


def _label(text: str) -> str:
    """Short enough to leave room for the plot, and free of what XML cannot hold."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    if len(text) <= _LONGEST_LABEL:
        return text
    half = _LONGEST_LABEL // 2
    return f"{text[: half - 1]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"
