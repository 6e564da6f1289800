"""The quantities that the paper reports, from runs' stats. NaN, a run to come, passes through."""

from collections.abc import Sequence

from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import geometric_mean, mean
from sspsim.paper.lpmo import scale
from sspsim.paper.lpmo.lab import LONG_ROWS, PSYNCS

KERNELS, FILES, YCSB = tuple(scale.KERNELS), tuple(scale.FILE_MIXES), scale.YCSB
MOST_THREADS = scale.THREAD_COUNTS[-1]
QUALITIES = ("accuracy", "coverage", "timeliness")
SOFTWARE_ENCRYPTION = Change({"cxl.encryption": False})

# The paper's Figure 6. One thread syncs and attaches while the others wait, and all of them fault.
_SERIAL_PARTS = {
    "P Data": "pmo.psync_data_cycles",
    "P Other": "pmo.psync_other_cycles",
    "Detach": "pmo.detach_cycles",
    "A Stall": "pmo.attach_stall_cycles",
    "A Other": "pmo.attach_cycles",
}


def device_cipher_cycles(bench: Bench, workload: str, design: str) -> float:
    """The paper's assumed cost of a device that encrypts, which it adds to what it has measured."""
    if not dict(bench.point(workload, design).settings).get("cxl.encryption"):
        return 0
    run = bench.run(workload, design)
    calls = sum(run[stat] for part, stat in _SERIAL_PARTS.items() if part != "Detach")
    at_once = (bench.change.threads or scale.THREADS) if workload in FILES else 1
    return scale.DEVICE_CIPHER_SHARE * calls / at_once


def _cycles(bench: Bench, workload: str, design: str) -> float:
    return bench.run(workload, design)["cycles"] + device_cipher_cycles(bench, workload, design)


def speed(bench: Bench, workload: str, design: str) -> float:
    run = bench.run(workload, design)
    return run["tx_per_second"] * run["cycles"] / _cycles(bench, workload, design)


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
    return run["pmo.fault_cycles"] / threads / _cycles(bench, workload, design)


def shares(bench: Bench, workload: str, design: str) -> dict[str, float]:
    """The parts of a kernel's or YCSB's time, which sum to 1."""
    run, cycles = bench.run(workload, design), _cycles(bench, workload, design)
    parts = {"PF Overhead": fault_share(bench, workload, design)}
    parts |= {part: run[stat] / cycles for part, stat in _SERIAL_PARTS.items()}
    parts |= {"TEE": device_cipher_cycles(bench, workload, design) / cycles}
    return {"Compute": 1 - sum(parts.values())} | parts


def coarse(bench: Bench, workload: str, design: str) -> dict[str, float]:
    """`shares`, in four parts."""
    parts = shares(bench, workload, design)
    return {
        "program": parts["Compute"],
        "faults": parts["PF Overhead"],
        "psync": parts["P Data"] + parts["P Other"] + parts["TEE"],
        "reattach": parts["Detach"] + parts["A Stall"] + parts["A Other"],
    }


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
    long_rows = bench.but(LONG_ROWS)
    runs = ((long_rows if w in scale.LONG_SIDES else bench).run(w, design) for w in workloads)
    return 100 * mean(run[f"lpmo.{name}"] for run in runs)


def software_penalty(bench: Bench, workload: str) -> float:
    """The extra time, in percent, when the kernel encrypts in place of the CXL device."""
    slower = speed(bench.but(SOFTWARE_ENCRYPTION), workload, "L")
    return 100 * (speed(bench, workload, "L") / slower - 1)
