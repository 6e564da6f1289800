"""The bars, curves and intervals of every figure, in reports and papers alike, and its files."""

import io
import math
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sspsim.report.intervals import Spread
from sspsim.report.style import Look

# A value for each place along x. None is a gap, which must not look like a zero.
Values = Sequence[Spread | None]

_GROUP_WIDTH = 0.8
_MOST_MARKED = 24
# Some releases of matplotlib read the hatch's width as a bar is made, and some as it is saved.
SETTINGS: dict[Any, Any] = {
    "hatch.linewidth": 0.45,
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "sspsim",  # the same figure gives the same bytes
    "pdf.fonttype": 42,  # publishers refuse Type 3, the default
}


def slot(index: int, count: int) -> tuple[float, float]:
    """The offset from its group's centre, and the width, of one of `count` bars."""
    width = _GROUP_WIDTH / count
    return (index + 0.5) * width - _GROUP_WIDTH / 2, width


def bars(
    axes: Axes,
    places: Sequence[float],
    heights: Sequence[float],
    width: float,
    look: Look,
    label: str,
    floors: Sequence[float] | None = None,
) -> Artist:
    """Returns what stands for them in a legend. `places` may not be empty."""
    with matplotlib.rc_context(SETTINGS):
        drawn = axes.bar(
            places,
            heights,
            width,
            bottom=floors,
            label=label,
            color=look.colour,
            hatch=look.hatch,
            edgecolor="black",
            linewidth=0.45,
        )
    if floors is not None:
        for bar in drawn:
            bar.sticky_edges.y[:] = [0]  # or a thin top layer would pin the frame to the stack
    first: Artist = drawn[0]
    return first


def curve(axes: Axes, places: Sequence[float], values: Values, look: Look, label: str) -> Artist:
    sparse = len(places) <= _MOST_MARKED
    (line,) = axes.plot(
        places,
        [math.nan if value is None else value.mean for value in values],
        label=label,
        color=look.colour,
        linestyle=look.dash,
        linewidth=1.3,
        marker=look.marker,
        markersize=5 if sparse else 1.5,
        markerfacecolor="none",  # so that designs with equal values all show
        markeredgewidth=1,
    )
    intervals(axes, places, values, look.colour)
    return line


def intervals(axes: Axes, places: Sequence[float], values: Values, colour: str = "black") -> None:
    """A whisker for each interval, and two dots for each pair of seeds."""
    wide = [(x, own) for x, own in zip(places, values, strict=True) if own and own.high > own.low]
    if ranged := [(x, own) for x, own in wide if not own.pair]:
        axes.errorbar(
            [x for x, _ in ranged],
            [own.low for _, own in ranged],
            [[0.0] * len(ranged), [own.high - own.low for _, own in ranged]],
            fmt="none",
            ecolor=colour,
            elinewidth=0.7,
            capsize=1.6 if len(places) <= _MOST_MARKED else 0,
            capthick=0.7,
            zorder=1.9,
        )
    if dots := [(x, y) for x, own in wide if own.pair for y in (own.low, own.high)]:
        axes.plot(*zip(*dots, strict=True), "o", ms=2.6, mfc=colour, mec="white", mew=0.3)


def saved(figure: Figure, kind: Literal["svg", "pdf"]) -> bytes:
    content = io.BytesIO()
    undated = {"Date" if kind == "svg" else "CreationDate": None}
    with matplotlib.rc_context(SETTINGS):
        figure.savefig(content, format=kind, metadata=undated)
    return content.getvalue()
