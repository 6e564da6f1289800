"""The look that reports and the papers' figures share: colours, hatches and empty panels.

In a report a colour has one meaning, so no two of the tables below share one. Each look also has
a hatch, a marker and a dash, which tell it from its neighbours in greyscale.
"""

import colorsys
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from sspsim.hosts.stats import WRITES


class Look(NamedTuple):
    colour: str
    hatch: str = ""
    marker: str = "o"
    dash: str = "-"


# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#D55E00", "#0072B2")
_RISING, _FALLING = "/" * 5, "\\" * 5
_HATCHES = ["", _RISING, _FALLING, "xxxxx", ".....", "-----", "++++", "ooo", "|||||"]
_HATCHES += ["///", "\\" * 3, "xxx", "...", "---", "**", "OO"]
_MARKERS = "oDs^vPX<>ph*d8H"
_DASHES = ("-", "--", "-.", ":")

DESIGNS = {
    "ssp": Look(_COLOURS[2], "", "o", "-"),
    "undo": Look(_COLOURS[0], _RISING, "s", "--"),
    "redo": Look(_COLOURS[1], _FALLING, "^", "-."),
    "redo-async": Look(_COLOURS[5], "xxxxx", "D", ":"),
    "shadow": Look(_COLOURS[3], ".....", "v", "--"),
    "undo-packed": Look(_COLOURS[4], "-----", "P", "-."),
    "none": Look("#BBBBBB", "", "X", ":"),
    "pmdk": Look("#DDCC77", "///", "<", "--"),
    "specpmt": Look("#CC6677", "\\" * 3, ">", "-."),
    "archtm": Look("#999933", "xxx", "p", ":"),
    "recow": Look("#7766CC", "...", "h", "-"),
    "recow-bitmap": Look("#AA4499", "---", "d", "--"),
    "spht": Look("#66CCBB", "++++", "*", "-"),
    "gpmo": Look("#B07A4A", "ooo", "8", "-."),
    "lpmo": Look("#66AA33", "|||||", "H", "-"),
}
# The layers of stacked bars. They are paler than designs, or shades of one hue.
PARTS = {
    "nvram_writes.data": Look("#F6F1DC"),
    "nvram_writes.log": Look("#EE8866", _RISING),
    "nvram_writes.journal": Look("#BBCCEE", "....."),
    "nvram_writes.consolidation": Look("#CCDDAA", _FALLING),
    "nvram_writes.checkpoint": Look("#5A3A22"),
    "nvram_writes.page_table": Look("#FFCCDD", "xxxxx"),
    "nvram_writes.release": Look("#9A8F7A"),
    "stall.commit": Look("#5E4B8B"),
    "stall.fences": Look("#FFE699", _RISING),
    "stall.loads": Look("#F2F0F7"),
    "stall.stores": Look("#D4B9DA", _FALLING),
    "stall.tlb": Look("#B8E6DC", "....."),
    "wear.lines_1": Look("#E6EBF0"),
    "wear.lines_2_15": Look("#B4C1CE", _RISING),
    "wear.lines_16_255": Look("#7D90A4", "xxxxx"),
    "wear.lines_256_up": Look("#2B3A4A"),
}
# For a paper's series that are neither designs nor parts, such as a design's settings.
SERIES = ("#8C8CD9", "#D9A08C", "#8CBFA6", "#A6405F", "#CFCF99", "#40738C", "#8C8C8C")
_SPARE_COLOURS = ("#FF5C9E", "#F0E442", "#33DDEE", "#BB88FF")


def looks(designs: Sequence[str], parts: Sequence[str] = ()) -> list[dict[str, Look]]:
    """Those of the designs and those of the parts. A plug-in's get colours that nothing has."""
    colours = _spare_colours()
    return [_completed(designs, DESIGNS, colours), _completed(parts, PARTS, colours)]


def paper_looks(names: Sequence[str]) -> dict[str, Look]:
    """A paper's series may be anything. All but designs and causes of writes take SERIES."""
    if all(WRITES + name in PARTS for name in names):
        return {name: PARTS[WRITES + name] for name in names}
    return _completed(names, DESIGNS, itertools.chain(SERIES, _spare_colours()))


def _completed(
    names: Sequence[str], known: dict[str, Look], colours: Iterator[str]
) -> dict[str, Look]:
    present = [known[name] for name in names if name in known]
    hatches = _unused_first(_HATCHES, [look.hatch for look in present])
    markers = _unused_first(_MARKERS, [look.marker for look in present])
    dashes = _unused_first(_DASHES, [look.dash for look in present])
    spare = map(Look, colours, hatches, markers, dashes)
    return {name: known[name] if name in known else next(spare) for name in names}


def _unused_first(choices: Sequence[str], used: Sequence[str]) -> Iterator[str]:
    return itertools.cycle(sorted(choices, key=used.__contains__))


def _spare_colours() -> Iterator[str]:
    yield from _SPARE_COLOURS
    for step in itertools.count():
        # The golden ratio keeps each hue far from the last few.
        yield to_hex(colorsys.hls_to_rgb(step * 0.618034 % 1, 0.45 + step % 3 / 8, 0.6)).upper()


def panels(
    title: str, count: int, *, stacked: bool = False, rows: int = 1
) -> tuple[Figure, list[Axes]]:
    """`count` panels, one above another if stacked, and otherwise in each of the rows."""
    shape = (count, 1) if stacked else (rows, count)
    size = (10, 0.7 + 2.7 * count) if stacked else (11, 4.2 + 2.8 * (rows - 1))
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title, fontweight="bold")
    return figure, [panel(figure, *shape, index) for index in range(shape[0] * shape[1])]


def panel(figure: Figure, down: int, across: int, index: int) -> Axes:
    axes = figure.add_subplot(down, across, index + 1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e4e4e4")
    axes.set_axisbelow(True)
    return axes


def parity(axes: Axes) -> None:
    """Draws the line at a ratio of 1, where two designs are equal."""
    axes.axhline(1, color="black", linewidth=0.8, zorder=0.8)
