"""What may set our results apart from the paper's: changes to try, and what the stats say.

These only explain. No headline figure is taken with any of them.
"""

from collections.abc import Sequence

from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import mean
from sspsim.paper.common.verdicts import Cause
from sspsim.paper.lpmo import metrics as m
from sspsim.paper.lpmo.lab import FILE_KIB, INTERVAL

NO_PREFETCHER = Cause(
    "no prefetcher hides Optane's latency from the program's own loads",
    Change({"nvram.read_latency": "80ns", "nvram.row_hit_latency": "20ns"}),
)
FEW_DIMMS = Cause("the object lies on one socket's two DIMMs", Change({"optane.dimms": 4}))
FAST_CIPHER = Cause(
    "the kernel's cipher runs at OpenSSL's speed", Change({"pmo.cipher_cycles": "450 cycles"})
)
SLOW_HASH = Cause(
    "a checksum is SHA-256 without the processor's help", Change({"pmo.hash_cycles": "100 cycles"})
)
CHEAP_FAULT = Cause(
    "the kernel's code is not simulated, so a fault costs 1 us beside its copy",
    Change({"pmo.fault_latency": "8us"}),
)
CHEAP_PREDICTION = Cause(
    "a prediction costs the faulting thread only 100 ns", Change({"pmo.queue_latency": "5us"})
)
WIDE_LINK = Cause(
    "the link carries 25.6 GB/s, where the paper stands another socket's Optane in for CXL",
    Change({"cxl.line_time": "40ns"}),
)
OFTEN = Cause("the scaled runs do little between psyncs", Change(flags={INTERVAL: 4}))
SELDOM = Cause("the scaled runs do much between psyncs", Change(flags={INTERVAL: 0.25}))
SMALL_FILES = Cause("most files have only a few pages", Change(flags={FILE_KIB: 128}))


def breakdown(bench: Bench, kernels: Sequence[str], designs: Sequence[str]) -> str:
    def describe(design: str) -> str:
        splits = [m.shares(bench, kernel, design) for kernel in kernels]
        parts = {part: mean(split[part] for split in splits) for part in splits[0]}
        return ", ".join(f"{part} {share:.0%}" for part, share in parts.items() if share >= 0.005)

    listed = "; ".join(f"under {design}, {describe(design)}" for design in designs)
    return f"The time of {', '.join(kernels)} is: {listed}."


def on_many_threads(bench: Bench, kernels: Sequence[str], designs: Sequence[str]) -> str:
    many = m.on_threads(bench, m.MOST_THREADS)
    return f"{breakdown(many, kernels, designs)} That is on {m.MOST_THREADS} threads."


def with_psyncs(bench: Bench, kernels: Sequence[str], designs: Sequence[str], count: int) -> str:
    return f"{breakdown(m.with_psyncs(bench, count), kernels, designs)} That is at {count} psyncs."


def faults(bench: Bench, workloads: Sequence[str], designs: Sequence[str]) -> str:
    def describe(design: str) -> str:
        share = mean(m.fault_share(bench, workload, design) for workload in workloads)
        return f"{share:.0%} under {design}"

    listed = ", ".join(map(describe, designs))
    return f"Faults take this much of the time: {listed}."


def predictions(bench: Bench, workloads: Sequence[str], design: str) -> str:
    listed = "; ".join(
        f"{workload} "
        + ", ".join(f"{m.quality(bench, [workload], design, name):.0f}%" for name in m.QUALITIES)
        for workload in workloads
    )
    return f"Under {design}, accuracy, coverage and timeliness are: {listed}."


def tiles(bench: Bench) -> str:
    run = bench.run("tmm", "D4")
    spare = run["lpmo.predictions"] - run["lpmo.predictions_used"]
    return (
        f"Ours reaches {run['pmo.faults']:.0f} pages, and only {spare:.0f} others are predicted. "
        "Its rows are shorter than a page, so its tiles lie on consecutive pages, where a row of "
        "the paper's spans several."
    )


def random_pages(bench: Bench) -> str:
    return (
        "A hashed key's leaf says nothing of the next page, and a run ends before it reaches most "
        "of those that were predicted. " + predictions(bench, ["ycsb-a", "ycsb-d"], "L4+I")
    )
