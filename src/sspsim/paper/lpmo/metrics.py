"""The quantities that the paper reports, from runs' stats. NaN, a run to come, passes through."""

from collections.abc import Sequence

from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import geometric_mean, mean
from sspsim.paper.lpmo import scale
from sspsim.paper.lpmo.lab import PSYNCS

KERNELS, FILES, YCSB = tuple(scale.KERNELS), tuple(scale.FILE_MIXES), scale.YCSB
MOST_THREADS = scale.THREAD_COUNTS[-1]
QUALITIES = ("accuracy", "coverage", "timeliness")
SOFTWARE_ENCRYPTION = Change({"cxl.encryption": False})
FREE_DEVICE_CIPHER = Change({"cxl.cipher_latency": "0ns"})

# The paper's Figure 6. One thread syncs and attaches while the others wait, and all of them fault.
_SERIAL_PARTS = {
    "P Data": "pmo.psync_data_cycles",
    "P Other": "pmo.psync_other_cycles",
    "Detach": "pmo.detach_cycles",
    "A Stall": "pmo.attach_stall_cycles",
    "A Other": "pmo.attach_cycles",
}


def speed(bench: Bench, workload: str, design: str) -> float:
    return bench.run(workload, design)["tx_per_second"]


def speedup(bench: Bench, workloads: Sequence[str], design: str, base: str = "O") -> float:
    return geometric_mean(speed(bench, w, design) / speed(bench, w, base) for w in workloads)


def gain(bench: Bench, workloads: Sequence[str], design: str, base: str = "O") -> float:
    """Extra throughput, in percent."""
    return 100 * (speedup(bench, workloads, design, base) - 1)


def extra_time(bench: Bench, workloads: Sequence[str], design: str, base: str = "O") -> float:
    """In percent, averaged as the paper's normalised times are."""
    return 100 * (mean(1 / speedup(bench, [w], design, base) for w in workloads) - 1)


def fault_share(bench: Bench, workload: str, design: str) -> float:
    run, threads = bench.run(workload, design), bench.change.threads or scale.THREADS
    return run["pmo.fault_cycles"] / threads / run["cycles"]


def shares(bench: Bench, kernel: str, design: str) -> dict[str, float]:
    """The parts of a kernel's time, which sum to 1."""
    run, parts = bench.run(kernel, design), {"PF Overhead": fault_share(bench, kernel, design)}
    parts |= {part: run[stat] / run["cycles"] for part, stat in _SERIAL_PARTS.items()}
    return {"Compute": 1 - sum(parts.values())} | parts


def on_threads(bench: Bench, threads: int) -> Bench:
    return bench.but(Change(threads=threads))


def scaling(bench: Bench, kernels: Sequence[str], design: str, threads: int) -> float:
    """Speed-up over O on one thread, averaged arithmetically as in Figure 8."""
    many, one = on_threads(bench, threads), on_threads(bench, 1)
    return mean(speed(many, kernel, design) / speed(one, kernel, "O") for kernel in kernels)


def with_psyncs(bench: Bench, count: int) -> Bench:
    return bench.but(Change(flags={PSYNCS: count}))


def quality(bench: Bench, workloads: Sequence[str], design: str, name: str) -> float:
    """The predictor's accuracy, coverage or timeliness, in percent."""
    return 100 * mean(bench.run(workload, design)[f"lpmo.{name}"] for workload in workloads)


def software_penalty(bench: Bench, workload: str) -> float:
    """The extra time, in percent, when the kernel encrypts in place of the CXL device."""
    slower = speed(bench.but(SOFTWARE_ENCRYPTION), workload, "L")
    return 100 * (speed(bench, workload, "L") / slower - 1)
