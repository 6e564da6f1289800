"""A figure for each table that has one. Whiskers run from the lowest seed to the highest."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FormatStrFormatter

from sspsim.paper.common.charts import bars, curves, distinct, stacks, svg, where
from sspsim.paper.common.rows import Row
from sspsim.paper.ssp.further import WEAR_CLASSES
from sspsim.report.style import panels, parity

_SET_UPS = {"paper": "The paper's set-up", "large": "Large heaps"}
_LOGS = {"vs_redo": "redo", "vs_redo_async": "redo-async"}


class _Plan(NamedTuple):
    title: str
    draw: Callable[[Sequence[Axes], list[Row]], None]  # one set-up's panels
    each: int | str  # the number of panels, or a column with a panel for each value
    stacked: bool = True


def draw(
    tables: Mapping[str, list[Row]], column: str = "setup", names: Mapping[str, str] = _SET_UPS
) -> dict[str, str]:
    """Each figure repeats its panels for each value of `column`, titled from `names`."""
    return {
        name: svg(_figure(plan, tables[name], column, names))
        for name, plan in _FIGURES.items()
        if name in tables
    }


def _figure(plan: _Plan, rows: list[Row], column: str, names: Mapping[str, str]) -> Figure:
    count = plan.each if isinstance(plan.each, int) else len(distinct(rows, plan.each))
    if plan.stacked:
        figure, axes = panels(plan.title, count * len(names), stacked=True)
    else:
        figure, axes = panels(plan.title, count, rows=len(names))
    for index, (value, name) in enumerate(names.items()):
        mine = axes[index * count : (index + 1) * count]
        plan.draw(mine, where(rows, **{column: value}))
        for panel in mine:
            panel.set_title(": ".join(filter(None, (name, panel.get_title()))), fontsize=10)
    return figure


def _throughput(axes: Sequence[Axes], rows: list[Row]) -> None:
    for panel, threads, title in zip(axes, (1, 4), ("(a) 1 thread", "(b) 4 threads"), strict=True):
        durable = [row for row in where(rows, threads=threads) if row["design"] != "none"]
        bars(panel, durable, "workload", "design", "vs_undo")
        panel.set(title=title, ylabel="relative to undo")


def _writes(axes: Sequence[Axes], rows: list[Row]) -> None:
    titles = {"paper": "the paper's accounting", "full": "full accounting"}
    for panel, (accounting, heading) in zip(axes, titles.items(), strict=True):
        bars(panel, where(rows, accounting=accounting), "workload", "design", "vs_undo")
        panel.set(title=heading, ylabel="relative to undo")


def _breakdown(axes: Sequence[Axes], rows: list[Row]) -> None:
    stacks(axes[0], rows, "workload", "cause", "lines_per_tx")
    axes[0].set(ylabel="lines per transaction")


def _nvram_latency(axes: Sequence[Axes], rows: list[Row]) -> None:
    for panel, letter, workload in zip(axes, "ab", distinct(rows, "workload"), strict=True):
        curves(panel, where(rows, workload=workload), "times_dram", "design", "tx_per_second")
        panel.set(title=f"({letter}) {workload}", ylabel="transactions per second", ylim=0)
        panel.set(xlabel="write latency, in multiples of DRAM's")
        panel.yaxis.set_major_formatter(EngFormatter())


def _cache_latency(axes: Sequence[Axes], rows: list[Row]) -> None:
    for panel, (column, log) in zip(axes, _LOGS.items(), strict=True):
        curves(panel, rows, "cycles", "workload", column)
        parity(panel)
        panel.set(xlabel="SSP cache latency, cycles", ylabel=f"SSP's speedup over {log}")


def _sizes(axes: Sequence[Axes], rows: list[Row]) -> None:
    titles = {
        column: f"speedup over {log}" for column, log in ({"vs_undo": "undo"} | _LOGS).items()
    }
    titles["writes_vs_redo"] = "NVRAM writes over redo's, in full"
    for panel, (column, title) in zip(axes, titles.items(), strict=True):
        curves(panel, rows, "heap_mib", "workload", column)
        parity(panel)
        for reach, name, style in (("tlb_reach_mib", "TLB reach", ":"), ("l3_mib", "L3", "--")):
            panel.axvline(float(rows[0][reach]), color="#777777", linestyle=style, label=name)
        panel.set(ylabel=title, xlabel="heap, MiB", xscale="log")
        panel.xaxis.set_major_formatter(FormatStrFormatter("%g"))


def _domains(axes: Sequence[Axes], rows: list[Row]) -> None:
    for panel, domain in zip(axes, distinct(rows, "domain"), strict=True):
        bars(panel, where(rows, domain=domain), "workload", "baseline", "ssp_speedup")
        parity(panel)
        panel.set(title=str(domain), ylabel="SSP over the baseline")


def _devices(axes: Sequence[Axes], rows: list[Row]) -> None:
    for panel, (column, log) in zip(axes, _LOGS.items(), strict=True):
        bars(panel, rows, "workload", "device", column)
        parity(panel)
        panel.set(ylabel=f"SSP's speedup over {log}")


def _options(axes: Sequence[Axes], rows: list[Row]) -> None:
    for panel, column in zip(axes, ("throughput", "writes"), strict=True):
        bars(panel, rows, "workload", "option", column)
        parity(panel)
        panel.set(ylabel=column)


def _baselines(axes: Sequence[Axes], rows: list[Row]) -> None:
    speed, writes = axes
    bars(speed, rows, "workload", "design", "vs_undo")
    speed.set(ylabel="throughput relative to undo")
    bars(writes, rows, "workload", "design", "lines_per_tx")
    writes.set(ylabel="NVRAM lines per transaction", yscale="log", ylim=1)


def _wear(axes: Sequence[Axes], rows: list[Row]) -> None:
    titles = {
        "max_line": "most writes to any line",
        "max_data_line": "most writes to a heap line",
        "max_frame": "most writes to a frame",
        "lifetime_seconds": "projected lifetime, seconds",
    }
    for panel, (column, title) in zip(axes, titles.items(), strict=False):
        bars(panel, rows, "workload", "design", column)
        panel.set(ylabel=title, yscale="log", ylim=1)
    classes: list[Row] = [
        {
            "writes": name.removeprefix("lines_").replace("_up", " or more").replace("_", " to "),
            "design": design,
            "lines": sum(float(row[name]) for row in where(rows, design=design)),
        }
        for name in WEAR_CLASSES
        for design in distinct(rows, "design")
    ]
    bars(axes[-1], classes, "writes", "design", "lines")
    axes[-1].set(xlabel="writes to the line", ylabel="lines, all workloads", yscale="log")
    axes[-1].set_ylim(bottom=0.5)


def _tails(axes: Sequence[Axes], rows: list[Row]) -> None:
    for panel, name in zip(axes, ("p50", "p99", "max"), strict=True):
        bars(panel, rows, "workload", "design", f"{name}_cycles")
        panel.set(ylabel=f"{name}, cycles")


def _stalls(axes: Sequence[Axes], rows: list[Row]) -> None:
    for panel, design in zip(axes, distinct(rows, "design"), strict=True):
        stacks(panel, where(rows, design=design), "workload", "where", "cycles_per_tx")
        panel.set(title=str(design), ylabel="core cycles")
    top = max(panel.get_ylim()[1] for panel in axes)
    for panel in axes:
        panel.set_ylim(0, top)


_FIGURES = {
    "fig5_throughput": _Plan("Figure 5: throughput (higher is better)", _throughput, 2),
    "fig6_logging_writes": _Plan("Figure 6: logging writes (lower is better)", _writes, 2),
    "fig7a_nvram_writes": _Plan("Figure 7a: NVRAM writes (lower is better)", _writes, 2),
    "fig7b_ssp_writes": _Plan("Figure 7b: SSP's NVRAM writes by cause", _breakdown, 1),
    "fig8_nvram_latency": _Plan(
        "Figure 8: sensitivity to NVRAM's latency", _nvram_latency, 2, stacked=False
    ),
    "fig9_ssp_cache_latency": _Plan(
        "Figure 9: sensitivity to the SSP cache's latency", _cache_latency, 2, stacked=False
    ),
    "data_set_size": _Plan("SSP against the size of the data set", _sizes, 4, stacked=False),
    "domains": _Plan("SSP's speedup in each persistence domain", _domains, "domain"),
    "devices": _Plan("SSP against the redo logs on other devices, 4 threads", _devices, 2),
    "options": _Plan("SSP with each option, relative to SSP without it", _options, 2),
    "baselines": _Plan("Further baselines", _baselines, 2),
    "wear": _Plan("Wear, with no levelling in the device", _wear, 5),
    "commit_latency": _Plan("Commit latency", _tails, 3),
    "stalls": _Plan("Where a transaction's cycles go", _stalls, "design"),
}
