"""A figure for each of this paper's tables."""

import itertools
from collections.abc import Callable, Mapping
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sspsim.paper.common.charts import bars, curves, distinct, panel_each, stacks, svg, where
from sspsim.paper.common.rows import Row
from sspsim.paper.lpmo.metrics import QUALITIES
from sspsim.report.style import panels, parity


def draw(tables: Mapping[str, list[Row]]) -> dict[str, str]:
    return {name: svg(figure(tables[name])) for name, figure in FIGURES.items()}


def _predictor(rows: list[Row]) -> Figure:
    figure, axes = panels("Figure 3: the predictor on the kernels", len(QUALITIES), rows=2)
    cases = itertools.product(distinct(rows, "integrity"), QUALITIES)
    for panel, (integrity, name) in zip(axes, cases, strict=True):
        curves(panel, where(rows, integrity=integrity), "depth", "workload", name)
        panel.set(title=f"{name}, integrity {integrity}", ylabel="percent", ylim=(0, 103))
        _doubling(panel, rows, "depth")
    return figure


def _doubling(panel: Axes, rows: list[Row], x: str) -> None:
    values = distinct(rows, x)
    panel.set_xscale("log", base=2)
    panel.set_xticks([float(value) for value in values], [str(value) for value in values])
    panel.set_xlabel(x)


def _breakdown(title: str, rows: list[Row]) -> Figure:
    visible = [row for row in rows if row["part"] != "TEE"]  # which is under 1%
    figure, cases = panel_each(title, visible, "workload")
    for panel, mine in cases:
        stacks(panel, mine, "design", "part", "time")
        parity(panel)
        panel.set(ylabel="time over O's")
        panel.tick_params(axis="x", labelsize=8)
    return figure


def _curves(title: str, x: str, y: str, label: str, rows: list[Row]) -> Figure:
    figure, cases = panel_each(title, rows, "workload")
    for panel, mine in cases:
        curves(panel, mine, x, "design", y)
        panel.set(ylabel=label, ylim=0)
        _doubling(panel, mine, x)
    return figure


def _throughput(title: str, rows: list[Row]) -> Figure:
    figure, axes = panels(title, 2, stacked=True)
    for panel, checked in zip(axes, (False, True), strict=True):
        mine = [
            row | {"design": str(row["design"]).removesuffix("+I")}
            for row in rows
            if str(row["design"]).endswith("+I") == checked
        ]
        bars(panel, mine, "workload", "design", "vs_o")
        parity(panel)
        panel.set(title="with integrity" if checked else "without integrity")
        panel.set(ylabel="throughput over O's without")
    return figure


def _encryption(rows: list[Row]) -> Figure:
    figure, (panel,) = panels("Figure 12: the kernel's cipher, against the CXL device's", 1)
    bars(panel, rows, "workload", "design", "extra_percent")
    panel.axhline(0, color="black", linewidth=0.8)
    panel.set(ylabel="extra time, percent")
    return figure


FIGURES: dict[str, Callable[[list[Row]], Figure]] = {
    "fig3_predictor": _predictor,
    "fig7_breakdown": partial(_breakdown, "Figure 7: where the kernels' time goes"),
    "fig8_threads": partial(
        _curves, "Figure 8: thread scaling", "threads", "speedup", "speed-up over O on one thread"
    ),
    "fig10_psync": partial(
        _curves, "Figure 10: psyncs for each attach", "psyncs", "time", "time over D+I's at 8"
    ),
    "fig11a_filebench": partial(_throughput, "Figure 11a: file servers"),
    "fig11b_ycsb": partial(_throughput, "Figure 11b: YCSB"),
    "fig12_cxl_encryption": _encryption,
    "fig13_cxl_breakdown": partial(_breakdown, "Figure 13: the kernels on CXL"),
    "fig14_cxl_ycsb": partial(_throughput, "Figure 14: YCSB on CXL"),
}
