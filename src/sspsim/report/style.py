"""The look that reports and the papers' figures share: colours, markers and empty panels."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#E69F00", "#56B4E9", "#009E73", "#CC79A7", "#D55E00", "#0072B2", "#777777")
# Each design's index in COLOURS.
DESIGNS = {"undo": 0, "redo": 1, "ssp": 2, "undo-packed": 4, "shadow": 3, "none": 6}
DESIGNS |= {"redo-async": 5}
DESIGNS |= {"pmdk": 0, "specpmt": 1, "archtm": 3, "recow": 5, "recow-bitmap": 4}
MARKERS = "osD^v<>"


def panels(
    title: str, count: int, *, stacked: bool = False, rows: int = 1
) -> tuple[Figure, list[Axes]]:
    """`count` panels, one above another if stacked, and otherwise in each of the rows."""
    shape = (count, 1) if stacked else (rows, count)
    size = (10, 0.7 + 2.7 * count) if stacked else (11, 4.2 + 2.8 * (rows - 1))
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(title, fontweight="bold")
    axes = [figure.add_subplot(*shape, index + 1) for index in range(shape[0] * shape[1])]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="y", color="#e4e4e4")
        panel.set_axisbelow(True)
    return figure, axes


def parity(axes: Axes) -> None:
    """Draws the line at a ratio of 1, where two designs are equal."""
    axes.axhline(1, color="black", linewidth=0.8)
