"""Bar, stacked-bar and line charts, drawn from a table's rows with the marks of a report."""

from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sspsim.paper.common.rows import Row
from sspsim.report import marks
from sspsim.report.intervals import Spread
from sspsim.report.style import Look, panels, paper_looks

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
    with rc_context(marks.SETTINGS):
        figure.legend(
            entries.values(),
            entries.keys(),
            loc="outside lower center",
            ncols=len(entries) if sum(map(len, entries)) < _LEGEND_CHARACTERS else 3,
            frameon=False,
            fontsize=9,
            handlelength=2.6,
            handleheight=1.1,
        )
    return marks.saved(figure, "svg").decode()


def where(rows: Sequence[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def distinct(rows: Sequence[Row], column: str) -> list[str | float]:
    return list(dict.fromkeys(row[column] for row in rows))


def bars(axes: Axes, rows: Sequence[Row], group: str, series: str, y: str) -> None:
    groups, each = distinct(rows, group), _series(rows, series)
    for index, (name, look, mine) in enumerate(each):
        shift, width = marks.slot(index, len(each))
        places = [groups.index(row[group]) + shift for row in mine]
        marks.bars(axes, places, _column(mine, y), width, look, name)
        marks.intervals(axes, places, _spreads(mine, y))
    axes.set_xticks(range(len(groups)), [str(name) for name in groups], fontsize=9)


def stacks(axes: Axes, rows: Sequence[Row], group: str, layer: str, y: str) -> None:
    groups = [str(name) for name in distinct(rows, group)]
    places, floor = range(len(groups)), [0.0] * len(groups)
    for name, look, mine in _series(rows, layer):
        marks.bars(axes, places, _column(mine, y), 0.7, look, name, floor)
        tops = [
            Spread(low + own.mean, low + own.low, low + own.high)
            for low, own in zip(floor, _spreads(mine, y), strict=True)
        ]
        marks.intervals(axes, places, tops)
        floor = [top.mean for top in tops]
    axes.set_ylim(0, 1.05 * max(floor))
    axes.set_xticks(places, groups, fontsize=9)


def curves(axes: Axes, rows: Sequence[Row], x: str, series: str, y: str) -> None:
    for name, look, mine in _series(rows, series):
        marks.curve(axes, _column(mine, x), _spreads(mine, y), look, name)


def _series(rows: Sequence[Row], column: str) -> list[tuple[str, Look, list[Row]]]:
    names = distinct(rows, column)
    looks = paper_looks([str(name) for name in names])
    return [(str(name), looks[str(name)], where(rows, **{column: name})) for name in names]


def _column(rows: Sequence[Row], name: str) -> list[float]:
    return [float(row[name]) for row in rows]


def _spreads(rows: Sequence[Row], y: str) -> list[Spread]:
    """A table that has seeds gives the lowest and the highest of them."""
    lows, highs = (
        [float(row.get(f"{y}_{end}", row[y])) for row in rows] for end in ("low", "high")
    )
    return list(map(Spread, _column(rows, y), lows, highs))
