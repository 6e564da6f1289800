"""A figure for each of these papers' tables."""

import itertools
from collections.abc import Callable, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, ScalarFormatter

from sspsim.paper.common.charts import curves, distinct, panel_each, svg, where
from sspsim.paper.common.rows import Row
from sspsim.paper.spht.scale import ROOMY
from sspsim.paper.spht.studies import ABORT_CAUSES
from sspsim.report.style import SERIES, panels


def draw(tables: Mapping[str, list[Row]]) -> dict[str, str]:
    return {name: svg(figure(tables[name])) for name, figure in FIGURES.items()}


def _over_threads(panel: Axes, rows: Sequence[Row], series: str, y: str, label: str) -> None:
    curves(panel, rows, "threads", series, y)
    panel.set(xlabel="threads", ylabel=label)
    panel.set_xticks([float(count) for count in distinct(rows, "threads")])
    panel.yaxis.set_major_formatter(EngFormatter() if "second" in label else ScalarFormatter())


def _by_level(title: str, rows: list[Row], y: str, label: str, log: bool = False) -> Figure:
    """A panel for each mix and scheme. Those of one mix share their axis."""
    mixes, schemes = distinct(rows, "mix"), distinct(rows, "scheme")
    figure, axes = panels(title, len(schemes), rows=len(mixes))
    rows = [row | {"level": f"{row['working_copy_percent']}%"} for row in rows]
    # Colours go by order, so the level that only one mix has comes last.
    rows.sort(key=lambda row: row["working_copy_percent"] == ROOMY)
    for panel, (mix, scheme) in zip(axes, ((x, s) for x in mixes for s in schemes), strict=True):
        panel.set(title=f"{mix}, {scheme}", yscale="log" if log else "linear")
        _over_threads(panel, where(rows, mix=mix, scheme=scheme), "level", y, label)
        values = [float(row[y]) for row in where(rows, mix=mix)]
        panel.set_ylim(
            (min(values) / 1.5, 1.5 * max(values)) if log else (0, 1.05 * max(values) or 1)
        )
    return figure


def _page_faults(rows: list[Row]) -> Figure:
    title = "Figure 3: page-outs, by the size of the working copy"
    return _by_level(title, rows, "page_outs_per_second", "page-outs per second")


def _throughput(rows: list[Row]) -> Figure:
    title = "Figures 4, 6 and 7: throughput, by the size of the working copy"
    return _by_level(title, rows, "tx_per_second", "transactions per second", log=True)


def _waits(rows: list[Row]) -> Figure:
    title = "Table 1: the check against the replayer, by the size of the working copy"
    return _by_level(title, rows, "wait_percent", "percent of add_page's time")


def _hash_overhead(rows: list[Row]) -> Figure:
    figure, axes = panels("Figure 5: the hash maps' cost when nothing faults", 2)
    for panel, mix in zip(axes, distinct(rows, "mix"), strict=True):
        mine = where(rows, mix=mix)
        _over_threads(panel, mine, "scheme", "tx_per_second", "transactions per second")
        panel.set(title=str(mix), ylim=0)
    return figure


def _slowdowns(rows: list[Row]) -> Figure:
    counts, mixes = distinct(rows, "threads"), distinct(rows, "mix")
    figure, axes = panels("Tables 2 and 3: the slow-down", len(counts), rows=len(mixes))
    for panel, (mix, threads) in zip(axes, itertools.product(mixes, counts), strict=True):
        mine = where(rows, mix=mix, threads=threads)
        curves(panel, mine, "working_copy_percent", "scheme", "slowdown")
        for colour, scheme in zip(SERIES, distinct(mine, "scheme"), strict=False):
            points = where(mine, scheme=scheme)
            levels, papers = (
                [float(row[column]) for row in points]
                for column in ("working_copy_percent", "paper")
            )
            panel.plot(levels, papers, ":", color=colour, label=f"{scheme}, the paper")
        panel.set(title=f"{mix}, --threads {threads}", xlabel="working copy, percent")
        panel.set(ylabel="times slower than swap at 100%", yscale="log")
        panel.set_ylim(0.8, 1.5 * max(float(row["slowdown"]) for row in rows))
        panel.yaxis.set_major_formatter(ScalarFormatter())
        panel.invert_xaxis()
    return figure


def _stamp_throughput(rows: list[Row]) -> Figure:
    figure, cases = panel_each("The conference paper's Figure 2: throughput", rows, "kernel")
    for panel, mine in cases:
        _over_threads(panel, mine, "scenario", "tx_per_second", "transactions per second")
        panel.set(ylim=0)
    return figure


def _stamp_aborts(rows: list[Row]) -> Figure:
    title = "The conference paper's Figure 3: aborts under NP, NPHASH and PEN, from left to right"
    figure, cases = panel_each(title, rows, "kernel")
    for panel, mine in cases:
        counts, names = distinct(mine, "threads"), distinct(mine, "scenario")
        places = [
            counts.index(row["threads"]) + (names.index(row["scenario"]) - 1) * 0.28 for row in mine
        ]
        floor = [0.0] * len(mine)
        for colour, cause in zip(SERIES, ABORT_CAUSES, strict=True):
            heights = [float(row[cause]) for row in mine]
            panel.bar(places, heights, 0.25, bottom=floor, color=colour, label=cause)
            floor = [low + height for low, height in zip(floor, heights, strict=True)]
        locked = [float(row["lock_percent"]) for row in mine]
        panel.plot(places, locked, "k_", label="commits under the lock")
        panel.set_xticks(range(len(counts)), [str(count) for count in counts])
        panel.set(xlabel="threads", ylabel="percent of attempts", ylim=(0, 103))
    return figure


FIGURES: dict[str, Callable[[list[Row]], Figure]] = {
    "fig3_page_faults": _page_faults,
    "fig4_throughput": _throughput,
    "fig5_hash_overhead": _hash_overhead,
    "table1_consistency_wait": _waits,
    "tables2_3_slowdown": _slowdowns,
    "stamp_throughput": _stamp_throughput,
    "stamp_aborts": _stamp_aborts,
}
