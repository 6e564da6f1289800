"""What may set our results apart from the paper's: changes to try, and what the stats say.

These only explain. No headline figure is taken with any of them.
"""

from collections.abc import Callable, Sequence

from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import mean
from sspsim.paper.common.verdicts import Cause, Part, Relation
from sspsim.paper.lpmo import metrics as m
from sspsim.paper.lpmo.lab import FILE_CACHES, FILE_KIB, FULL_SIZE, INTERVAL, OP_CYCLES

_NOT_FOUND = "No trial finds the cause."

FEW_DIMMS = Cause("the object lies on one socket's two DIMMs", Change({"optane.dimms": 4}))
FAST_CIPHER = Cause(
    "the kernel's cipher may be slower than our estimate",
    Change({"pmo.cipher_cycles": "448 cycles"}),
)
SLOW_CIPHER = Cause(
    "the kernel's cipher may be faster than our estimate",
    Change({"pmo.cipher_cycles": "112 cycles"}),
)
SLOW_HASH = Cause(
    "a checksum is SHA-256 without the processor's help", Change({"pmo.hash_cycles": "100 cycles"})
)
CHEAP_FAULT = Cause(
    "the kernel's code is not simulated, so a fault costs 1 us beside its copy",
    Change({"pmo.fault_latency": "8us"}),
)
CHEAP_PREDICTION = Cause(
    "idle cores do our predictions, where the authors' faulting thread does them itself",
    Change({"pmo.queue_latency": "7us"}),
)
WIDE_LINK = Cause(
    "the other socket's memory may be slower than ours", Change({"cxl.line_time": "80ns"})
)
FAST_CODE = Cause(
    "the authors' loops may be slower than our estimate", Change(flags={OP_CYCLES: 20})
)
SELDOM = Cause("our kernels may do more between psyncs", Change(flags={INTERVAL: 0.25}))
SMALL_FILES = Cause("most files have only a few pages", Change(flags={FILE_KIB: 128}))
CACHED_FILES = Cause("our few files fit in the caches", Change(flags={FILE_CACHES: 32}))
MANY_RECORDS = Cause("an attach reaches few of our database's pages", Change(size=1 / 50))


def at_full_size(
    label: str,
    paper: float,
    unit: str,
    measure: Callable[[Bench], float],
    tried: Sequence[Cause],
    relation: Relation = "near",
) -> Part:
    """A part that is scored at full size. Trials there cost too much, so they run reduced."""

    def account(bench: Bench) -> str:
        before, gap = measure(bench), paper - measure(bench.but(FULL_SIZE))
        some = tried[:1] if bench.lab.scale.sketch else tried
        after = [(measure(bench.but(cause.off)), cause) for cause in some]
        after.sort(key=lambda trial: abs(trial[0] - before - gap))
        said = [
            f"{cause.name[0].upper()}{cause.name[1:]}: reduced, {cause.off} takes it from "
            f"{part.show(before)} to {part.show(value)}."
            for value, cause in after
        ]
        helps = abs(after[0][0] - before - gap) < 0.9 * abs(gap)
        return " ".join(said if helps else [_NOT_FOUND, *said])

    def scored(bench: Bench) -> float:
        return measure(bench.but(FULL_SIZE))

    part = Part(label, paper, unit, scored, (), relation, account)
    return part


def breakdown(bench: Bench, kernels: Sequence[str], designs: Sequence[str]) -> str:
    def describe(design: str) -> str:
        splits = [m.shares(bench, kernel, design) for kernel in kernels]
        parts = {part: mean(split[part] for split in splits) for part in splits[0]}
        return ", ".join(f"{part} {share:.0%}" for part, share in parts.items() if share >= 0.005)

    listed = "; ".join(f"under {design}, {describe(design)}" for design in designs)
    return f"{_NOT_FOUND} The time of {', '.join(kernels)} is: {listed}."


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
    return f"{_NOT_FOUND} Faults take this much of the time: {listed}."


def predictions(bench: Bench, workloads: Sequence[str], design: str) -> str:
    listed = "; ".join(
        f"{workload} "
        + ", ".join(f"{m.quality(bench, [workload], design, name):.0f}%" for name in m.QUALITIES)
        for workload in workloads
    )
    return f"{_NOT_FOUND} Under {design}, accuracy, coverage and timeliness are: {listed}."


def depths(bench: Bench) -> str:
    share = mean(m.fault_share(bench, kernel, "D2") for kernel in m.KERNELS)
    return (
        f"At depth 2 faults still take {share:.1%} of the time, and idle cores make our deeper "
        "predictions at no cost to the program."
    )


def own_accesses(bench: Bench) -> str:
    full = bench.but(FULL_SIZE)
    before, after = (m.coarse(full, "gauss", design) for design in "OD")
    faster = m.speedup(full, ["gauss"], "D")
    falls = {part: f"from {before[part]:.0%} to {after[part] / faster:.0%}" for part in before}
    return (
        "Our faults are short, so DRAM can save little but the program's own accesses. "
        f"Of O's time on gauss, those go {falls['program']}, and faults {falls['faults']}."
    )


def padded_rows(bench: Bench) -> str:
    return (
        "The authors' LU uses a quarter of the pages that its rows lie in, and ours uses them all. "
        + predictions(bench, ["lu", "gauss"], "D16").removeprefix(f"{_NOT_FOUND} ")
    )
