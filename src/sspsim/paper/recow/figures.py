"""A figure for each of this paper's tables."""

from collections.abc import Callable, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullLocator

from sspsim.paper.common.charts import bars, curves, distinct, svg, where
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
    figure, axes = panels("Figure 12: YCSB's throughput", 3, rows=2)
    cases = [(s, w) for s in distinct(rows, "record_bytes") for w in distinct(rows, "workload")]
    for panel, (size, workload) in zip(axes, cases, strict=True):
        mine = where(rows, record_bytes=size, workload=workload)
        curves(panel, mine, "threads", "design", "tx_per_second")
        _ticks(panel, mine, "threads", "threads, on one DIMM")
        _throughput_axis(panel)
        panel.set(title=f"{workload}, {size} B")
    return figure


def _stamp(rows: list[Row]) -> Figure:
    figure, (panel,) = panels("Figure 13: the kernels after STAMP", 1)
    bars(panel, rows, "workload", "design", "vs_pmdk")
    parity(panel)
    panel.set(ylabel="speedup over pmdk")
    return figure


def _threshold(rows: list[Row]) -> Figure:
    figure, (speed, size) = panels("Figure 14: ReCoW's threshold, under ycsb-a", 2)
    rows = [row | {"threads": f"--threads {row['threads']}"} for row in rows]
    for panel, column in ((speed, "vs_usual"), (size, "peak_bytes")):
        curves(panel, rows, "threshold_bytes", "threads", column)
        panel.set(xscale="log", xlabel="threshold, bytes")
    speed.set(ylabel="throughput relative to the scaled 8 MB", ylim=(0, 1.4))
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


def _record_sizes(rows: list[Row]) -> Figure:
    figure, (speed, writes) = panels("Figure 17: ycsb-a against the size of its records", 2)
    for panel, column in ((speed, "vs_pmdk"), (writes, "media_writes_per_tx")):
        curves(panel, rows, "record_bytes", "design", column)
        _ticks(panel, rows, "record_bytes", "record, bytes")
    speed.set(ylabel="speedup over pmdk", ylim=0)
    writes.set(ylabel="256 B media writes per transaction", yscale="log")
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
    "fig17_record_sizes": _record_sizes,
    "fig18_cxl": _cxl,
    "fig19_recovery": _recovery,
    "fig21_granularity": _granularity,
    "metadata": _metadata,
    "beside_ssp": _beside_ssp,
}
