"""The data of the paper's figures."""

import itertools
from collections.abc import Sequence

from sspsim.paper.common.lab import Bench, Lab
from sspsim.paper.common.metrics import mean
from sspsim.paper.common.rows import Row, spread
from sspsim.paper.lpmo import lmdb_trials, scale
from sspsim.paper.lpmo import metrics as m
from sspsim.paper.lpmo.causes import CACHED_FILES
from sspsim.paper.lpmo.lab import FULL_SIZE, checked, store

LOCAL = ("O", "D", "D2", "D4", "D8")
SHALLOW = ("O", "D", "D4")
CXL = ("O", "C", "L", "L4", "F")


def tables(lab: Lab) -> dict[str, list[Row]]:
    bench = lab.bench()
    return {
        "full_size": _full_size(lab),
        "files_past_caches": _files_past_caches(bench),
        "lmdb_trials": lmdb_trials.table(bench),
        "fig3_predictor": _predictor(bench),
        "fig7_breakdown": _breakdown(bench, LOCAL),
        "fig8_threads": _threads(bench),
        "fig10_psync": _psyncs(bench),
        "fig11a_filebench": _throughput(bench, m.FILES, SHALLOW),
        "fig11b_ycsb": _throughput(bench, m.YCSB, SHALLOW),
        "fig12_cxl_encryption": _encryption(bench),
        "fig13_cxl_breakdown": _breakdown(bench, CXL),
        "fig14_cxl_ycsb": _throughput(bench, m.YCSB, CXL),
    }


def both_ways(designs: Sequence[str]) -> list[str]:
    return [checked(design, integrity) for integrity in (False, True) for design in designs]


def _name(workload: str) -> str:
    return workload.replace("ycsb", store()) if workload in m.YCSB else workload


def _full_size(lab: Lab) -> list[Row]:
    """D over O, beside what the reduced runs make of it."""
    full, reduced = lab.benches(FULL_SIZE), lab.benches()
    return [
        spread({"workload": _name(w)}, "d_over_o", [m.speedup(bench, [w], "D") for bench in full])
        | {"reduced": mean(m.speedup(bench, [w], "D") for bench in reduced)}
        | {f"{d} {part}": share for d in "OD" for part, share in m.coarse(full[0], w, d).items()}
        for w in (*m.KERNELS, *m.YCSB)
    ]


def _files_past_caches(bench: Bench) -> list[Row]:
    """The files fit in the paper's L3. This shows what that hides."""
    small = bench.but(CACHED_FILES.off)
    return [
        {"caches": name} | {f"{d} over O": m.speedup(which, m.FILES, d) for d in ("D", "D4")}
        for name, which in (("the paper's", bench), ("smaller than the files", small))
    ]


def _qualities(bench: Bench, workload: str, design: str) -> Row:
    return {name: m.quality(bench, [workload], design, name) for name in m.QUALITIES}


def _predictor(bench: Bench) -> list[Row]:
    depths = bench.lab.scale.sample(scale.DEPTHS)
    return [
        {"workload": kernel, "integrity": "on" if integrity else "off", "depth": depth}
        | _qualities(bench, kernel, checked(f"D{depth}", integrity))
        for kernel, integrity, depth in itertools.product(m.KERNELS, (False, True), depths)
    ]


def _breakdown(bench: Bench, designs: Sequence[str]) -> list[Row]:
    """Times, relative to O's total."""
    return [
        {"workload": kernel, "design": design, "part": part}
        | {"time": share / m.speedup(bench, [kernel], design)}
        for kernel, design in itertools.product(m.KERNELS, both_ways(designs))
        for part, share in m.shares(bench, kernel, design).items()
    ]


def _threads(bench: Bench) -> list[Row]:
    counts = bench.lab.scale.sample(scale.THREAD_COUNTS)
    return [
        {
            "workload": kernel,
            "design": design,
            "threads": threads,
            "speedup": m.scaling(bench, [kernel], design, threads),
            "fault_share": m.fault_share(m.on_threads(bench, threads), kernel, design),
        }
        for kernel, design, threads in itertools.product(m.KERNELS, SHALLOW, counts)
    ]


def _psyncs(bench: Bench) -> list[Row]:
    """With integrity, and over D's time at the most psyncs."""
    counts = bench.lab.scale.sample(scale.PSYNC_COUNTS)
    return [
        {
            "workload": kernel,
            "design": f"{design}+I",
            "psyncs": count,
            "time": m.speed(m.with_psyncs(bench, counts[-1]), kernel, "D+I")
            / m.speed(m.with_psyncs(bench, count), kernel, f"{design}+I"),
        }
        for kernel, design, count in itertools.product(m.KERNELS, SHALLOW, counts)
    ]


def _throughput(bench: Bench, workloads: Sequence[str], designs: Sequence[str]) -> list[Row]:
    return [
        {
            "workload": _name(workload),
            "design": design,
            "tx_per_second": m.speed(bench, workload, design),
            "vs_o": m.speedup(bench, [workload], design),
            **_qualities(bench, workload, design),
        }
        for workload, design in itertools.product(workloads, both_ways(designs))
    ]


def _encryption(bench: Bench) -> list[Row]:
    return [
        {"workload": workload, "design": "L", "extra_percent": m.software_penalty(bench, workload)}
        for workload in (*m.KERNELS, *m.FILES)
    ]
