"""The data of the paper's own figures and tables, from one set-up's bench for each seed."""

from collections.abc import Callable, Sequence
from dataclasses import asdict

from sspsim.paper.common.lab import Bench, Change, Lab
from sspsim.paper.common.metrics import geometric_mean, mean, per_tx
from sspsim.paper.common.rows import Row, spread
from sspsim.paper.ssp import claims, hardware_cost
from sspsim.paper.ssp import metrics as m
from sspsim.paper.ssp.lab import APPLICATIONS, MICRO, REDO_LOGS, WORKLOADS

DESIGNS = ("undo", *REDO_LOGS, "ssp")
ACCOUNTINGS = {"paper": False, "full": True}
SSP_CAUSES = ("data", "journal", "consolidation", "release", "page_table", "checkpoint")
_MEANS = {workload: (workload,) for workload in MICRO} | {"mean": MICRO}


def figures_5_to_8(benches: Sequence[Bench]) -> dict[str, list[Row]]:
    return {
        "fig5_throughput": _throughput(benches),
        "fig6_logging_writes": _writes(benches, m.logging_writes),
        "fig7a_nvram_writes": _writes(benches, m.total_writes),
        "fig7b_ssp_writes": _breakdown(benches),
        "fig8_nvram_latency": _nvram_latency(benches),
    }


def tables(benches: Sequence[Bench]) -> dict[str, list[Row]]:
    return figures_5_to_8(benches) | {
        "fig9_ssp_cache_latency": _cache_latency(benches),
        "table3_write_sets": _write_sets(benches),
        "table4_application_throughput": _application_gains(benches),
        "table5_application_writes": _application_savings(benches),
    }


def _but(benches: Sequence[Bench], change: Change) -> list[Bench]:
    return [bench.but(change) for bench in benches]


def _throughput(benches: Sequence[Bench]) -> list[Row]:
    rows: list[Row] = []
    for threads in (1, 4):
        threaded = _but(benches, Change(threads=threads))
        for label, workloads in _MEANS.items():
            for design in (*DESIGNS, "none"):
                speed = mean(
                    geometric_mean(b.run(w, design)["tx_per_second"] for w in workloads)
                    for b in threaded
                )
                rows.append(
                    spread(
                        {
                            "threads": threads,
                            "workload": label,
                            "design": design,
                            "tx_per_second": speed,
                        },
                        "vs_undo",
                        [m.speedup(b, workloads, "undo", design) for b in threaded],
                    )
                )
    return rows


def _writes(benches: Sequence[Bench], count: Callable[[Bench, str, str, bool], float]) -> list[Row]:
    return [
        spread(
            {
                "accounting": accounting,
                "workload": w,
                "design": design,
                "lines_per_tx": mean(count(b, w, design, full) for b in benches),
            },
            "vs_undo",
            [count(b, w, design, full) / count(b, w, "undo", full) for b in benches],
        )
        for accounting, full in ACCOUNTINGS.items()
        for w in WORKLOADS
        for design in DESIGNS
    ]


def _breakdown(benches: Sequence[Bench]) -> list[Row]:
    return [
        spread(
            {"workload": w, "cause": cause},
            "lines_per_tx",
            [per_tx(b.run(w, "ssp"), f"nvram_writes.{cause}") for b in benches],
        )
        for w in WORKLOADS
        for cause in SSP_CAUSES
    ]


def _nvram_latency(benches: Sequence[Bench]) -> list[Row]:
    return [
        spread(
            {"workload": w, "times_dram": multiple, "design": design},
            "tx_per_second",
            [
                b.run(w, design)["tx_per_second"]
                for b in _but(benches, claims.slower_nvram(multiple))
            ],
        )
        for w in ("rbtree-rand", "btree-rand")
        for multiple in benches[0].lab.scale.sample(claims.LATENCY_MULTIPLES)
        for design in DESIGNS
    ]


def _cache_latency(benches: Sequence[Bench]) -> list[Row]:
    return [
        spread(
            {"workload": w, "cycles": cycles}, "vs_redo", [m.speedup(b, [w], "redo") for b in slow]
        )
        | spread({}, "vs_redo_async", [m.speedup(b, [w], "redo-async") for b in slow])
        for w in MICRO
        for cycles in benches[0].lab.scale.sample(claims.CACHE_LATENCIES)
        for slow in [_but(benches, claims.slower_ssp_cache(cycles))]
    ]


def _write_sets(benches: Sequence[Bench]) -> list[Row]:
    return [
        spread(
            {"workload": w, "quantity": what, "paper": paper},
            "measured",
            [m.write_set(b, w, what) for b in benches],
        )
        for w, papers in claims.WRITE_SETS.items()
        for what, paper in zip(claims.WRITE_SET_COLUMNS, papers, strict=True)
    ]


def _baselines(papers: Sequence[float]) -> list[tuple[str, float | str]]:
    """The paper's two baselines with its figures, and the stronger redo log that it lacks."""
    return [*zip(claims.BASELINES, papers, strict=True), ("redo-async", "")]


def _application_gains(benches: Sequence[Bench]) -> list[Row]:
    return [
        spread(
            {"workload": w, "baseline": baseline, "paper": paper},
            "gain_percent",
            [m.gain(b, w, baseline) for b in benches],
        )
        for w in APPLICATIONS
        for baseline, paper in _baselines(claims.GAINS[w])
    ]


def _application_savings(benches: Sequence[Bench]) -> list[Row]:
    return [
        spread(
            {"workload": w, "baseline": baseline, "paper": paper, "accounting": accounting},
            "saved_percent",
            [m.total_saved(b, [w], baseline, full) for b in benches],
        )
        for w in APPLICATIONS
        for baseline, paper in _baselines(claims.SAVINGS[w])
        for accounting, full in ACCOUNTINGS.items()
    ]


def hardware(lab: Lab) -> list[Row]:
    return [
        {"sub_page": sub_page, "l2_tlb_entries": entries}
        | asdict(
            hardware_cost.of(
                lab.user_settings | {"ssp.sub_page": sub_page, "tlb.l2_entries": entries}
            )
        )
        for sub_page in ("64B", "256B")
        for entries in (0, 1024)
    ]
