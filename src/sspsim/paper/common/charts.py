"""Bar, stacked-bar and line charts, drawn from a table's rows."""

import io
from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sspsim.paper.common.rows import Row
from sspsim.report.style import COLOURS, DESIGNS, MARKERS, panels

_LEGEND_CHARACTERS = 80  # that fit in one row


def panel_each(
    title: str, rows: Sequence[Row], column: str
) -> tuple[Figure, list[tuple[Axes, list[Row]]]]:
    """A titled panel for each value in the column, in two rows, with the table's rows for it."""
    names = distinct(rows, column)
    figure, axes = panels(title, (len(names) + 1) // 2, rows=2)
    for spare in axes[len(names) :]:
        spare.remove()
    cases = []
    for panel, name in zip(axes, names, strict=False):
        panel.set_title(str(name))
        cases.append((panel, where(rows, **{column: name})))
    return figure, cases


def svg(figure: Figure) -> str:
    """The figure, with one legend for all of its panels."""
    entries: dict[str, Artist] = {}
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    figure.legend(
        entries.values(),
        entries.keys(),
        loc="outside lower center",
        ncols=len(entries) if sum(map(len, entries)) < _LEGEND_CHARACTERS else 3,
        frameon=False,
        fontsize=9,
    )
    text = io.StringIO()
    # Text stays text, which is small, and the same rows always give the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "sspsim"}):
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def where(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def distinct(rows: Sequence[Row], column: str) -> list[str | float]:
    return list(dict.fromkeys(row[column] for row in rows))


def bars(axes: Axes, rows: Sequence[Row], group: str, series: str, y: str) -> None:
    groups, names = distinct(rows, group), distinct(rows, series)
    width = 0.8 / len(names)
    for index, name in enumerate(names):
        mine = where(rows, **{series: name})
        axes.bar(
            [groups.index(row[group]) - 0.4 + (index + 0.5) * width for row in mine],
            _column(mine, y),
            width,
            yerr=_spread(mine, y),
            error_kw={"elinewidth": 0.8, "capsize": 2},
            label=str(name),
            color=_colour(name, index),
        )
    axes.set_xticks(range(len(groups)), [str(name) for name in groups], fontsize=9)


def stacks(axes: Axes, rows: Sequence[Row], group: str, layer: str, y: str) -> None:
    groups = [str(name) for name in distinct(rows, group)]
    floor = [0.0] * len(groups)
    for index, name in enumerate(distinct(rows, layer)):
        mine = where(rows, **{layer: name})
        heights = _column(mine, y)
        axes.bar(
            groups,
            heights,
            0.7,
            bottom=floor,
            yerr=_spread(mine, y),
            error_kw={"elinewidth": 0.8, "capsize": 2},
            label=str(name),
            color=COLOURS[index],
        )
        floor = [low + height for low, height in zip(floor, heights, strict=True)]
    axes.set_ylim(0, 1.05 * max(floor))
    axes.tick_params(axis="x", labelsize=9)


def curves(axes: Axes, rows: Sequence[Row], x: str, series: str, y: str) -> None:
    for index, name in enumerate(distinct(rows, series)):
        mine = where(rows, **{series: name})
        axes.errorbar(
            _column(mine, x),
            _column(mine, y),
            _spread(mine, y),
            marker=MARKERS[index],
            markersize=4,
            linestyle="-" if index < 4 else "--",  # so that a curve shows through its twin
            capsize=3,
            label=str(name),
            color=_colour(name, index),
        )


def _colour(name: str | float, index: int) -> str:
    return COLOURS[DESIGNS.get(str(name), index)]


def _column(rows: Sequence[Row], name: str) -> list[float]:
    return [float(row[name]) for row in rows]


def _spread(rows: Sequence[Row], y: str) -> list[list[float]] | None:
    if f"{y}_low" not in rows[0]:
        return None
    return [
        [abs(float(row[f"{y}_{end}"]) - float(row[y])) for row in rows] for end in ("low", "high")
    ]
