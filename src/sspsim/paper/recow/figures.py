"""A figure for each of this paper's tables."""

from collections.abc import Callable, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from sspsim.paper.common.charts import bars, curves, distinct, svg
from sspsim.paper.common.rows import Row
from sspsim.report.style import panels, parity


def draw(tables: Mapping[str, list[Row]]) -> dict[str, str]:
    return {name: svg(figure(tables[name])) for name, figure in FIGURES.items()}


def _throughput_axis(panel: Axes) -> None:
    panel.set(ylabel="transactions per second", ylim=0)
    panel.yaxis.set_major_formatter(EngFormatter())


def _ticks(panel: Axes, rows: Sequence[Row], column: str, label: str, scale: str = "log") -> None:
    panel.set(xscale=scale, xlabel=label)
    ticks = [float(value) for value in distinct(rows, column)]
    panel.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    panel.xaxis.set_minor_locator(NullLocator())


def _ycsb(rows: list[Row]) -> Figure:
    figure, (speed, writes) = panels("Figures 12 and 17: YCSB on 32 threads", 2, stacked=True)
    bars(speed, rows, "workload", "design", "vs_pmdk")
    parity(speed)
    speed.set(ylabel="speedup over pmdk")
    bars(writes, rows, "workload", "design", "media_writes_per_tx")
    writes.set(ylabel="256 B media writes per transaction", yscale="log", ylim=0.01)
    return figure


def _stamp(rows: list[Row]) -> Figure:
    figure, (panel,) = panels("Figure 13: the kernels after STAMP", 1)
    bars(panel, rows, "workload", "design", "vs_pmdk")
    parity(panel)
    panel.set(ylabel="speedup over pmdk")
    return figure


def _threshold(rows: list[Row]) -> Figure:
    figure, (speed, size) = panels("Figure 14: ReCoW's threshold, under ycsb-a", 2)
    for panel, column in ((speed, "tx_per_second"), (size, "peak_bytes")):
        curves(panel, rows, "threshold_bytes", "design", column)
        panel.set(xscale="log", xlabel="threshold, bytes")
    _throughput_axis(speed)
    size.set(ylabel="most metadata, bytes", ylim=0)
    return figure


def _collectors(rows: list[Row]) -> Figure:
    figure, (speed, copies) = panels("Figure 15: ReCoW's collectors", 2)
    for panel, column in ((speed, "tx_per_second"), (copies, "merged_lines_per_tx")):
        curves(panel, rows, "updated_lines", "collector", column)
        _ticks(panel, rows, "updated_lines", "lines that a transaction updates in a page", "linear")
    speed.set(ylabel="transactions per second", yscale="log")
    copies.set(ylabel="lines collected per transaction")
    return figure


def _cxl(rows: list[Row]) -> Figure:
    figure, (panel,) = panels("Figure 18: 64 B records in DRAM behind a CXL link", 1)
    bars(panel, rows, "workload", "design", "tx_per_second")
    _throughput_axis(panel)
    return figure


def _recovery(rows: list[Row]) -> Figure:
    figure, (panel,) = panels("Figure 19: recovery from a power cut in ycsb-a", 1)
    bars(panel, rows, "records", "design", "milliseconds")
    panel.set(xlabel="records of 64 B", ylabel="milliseconds")
    return figure


def _granularity(rows: list[Row]) -> Figure:
    figure, (panel,) = panels("Figure 21: the lines that ReCoW tracks before it takes a page", 1)
    curves(panel, rows, "tracked_lines", "workload", "vs_four")
    _ticks(panel, rows, "tracked_lines", "tracked lines; 0 is ReCoW-Bitmap", "linear")
    parity(panel)
    panel.set(ylabel="throughput relative to 4 lines", ylim=0)
    return figure


def _metadata(rows: list[Row]) -> Figure:
    figure, (panel,) = panels("The most metadata in DRAM; no bar means none", 1)
    bars(panel, rows, "workload", "design", "bytes")
    panel.set(ylabel="bytes", yscale="log", ylim=10)
    return figure


def _beside_ssp(rows: list[Row]) -> Figure:
    figure, (speed, writes) = panels("SSP beside the software designs, on Optane", 2, stacked=True)
    bars(speed, rows, "workload", "design", "vs_pmdk")
    parity(speed)
    speed.set(ylabel="speedup over pmdk")
    bars(writes, rows, "workload", "design", "media_writes_per_tx")
    writes.set(ylabel="256 B media writes per transaction", yscale="log", ylim=0.01)
    return figure


FIGURES: dict[str, Callable[[list[Row]], Figure]] = {
    "fig12_ycsb": _ycsb,
    "fig13_stamp": _stamp,
    "fig14_threshold": _threshold,
    "fig15_collectors": _collectors,
    "fig18_cxl": _cxl,
    "fig19_recovery": _recovery,
    "fig21_granularity": _granularity,
    "metadata": _metadata,
    "beside_ssp": _beside_ssp,
}
