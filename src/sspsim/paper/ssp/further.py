"""The data of what the paper leaves open, on one set-up's first seed."""

from collections.abc import Sequence

from sspsim import config
from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import geometric_mean, per_tx
from sspsim.paper.common.rows import Row
from sspsim.paper.ssp import metrics as m
from sspsim.paper.ssp.hardware_cost import COPY_BYTES, PAGE_BYTES
from sspsim.paper.ssp.lab import MICRO, REDO_LOGS, TURNOVER, WORKLOADS, has_large_heaps
from sspsim.paper.ssp.published import DESIGNS

ALL_DESIGNS = ("undo", "undo-packed", *REDO_LOGS, "shadow", "ssp")
STALLS = ("loads", "tlb", "stores", "commit", "fences")
WEAR_CLASSES = ("lines_1", "lines_2_15", "lines_16_255", "lines_256_up")
_SMALL_FACTORS = (1 / 2, 1, 2, 8, 32, 128)
_LARGE_FACTORS = (1 / 256, 1 / 128, 1 / 32, 1 / 8, 1, 4, 40)  # the last makes each 1 GiB or more
_ROTATION = Change({"ssp.rotation_frames": 1024})
_OPTIONS = {
    "lazy consolidation": Change({"ssp.consolidation": "lazy"}),
    "256 B sub-pages": Change({"ssp.sub_page": "256B"}),
    "second-level TLB": Change({"tlb.l2_entries": 1024}),
    "packed journal": Change({"ssp.journal_packing": "packed"}),
    "rotating shadows": _ROTATION,
    # One thread has no other TLB to shoot down.
    "shootdown, 4 threads": Change({"ssp.flip": "shootdown"}, threads=4),
}
_DEVICES = {
    "Table 2": Change(),
    "serial row writes": Change({"nvram.row_writes": "serial"}),
    # Under the line mapping, 32 banks put the start of every core's undo log in the same one.
    "31 banks": Change({"nvram.banks": 31}),
    "one write at a time": Change({"nvram.write_queue": 1}),
    "4 banks": Change({"nvram.banks": 4}),
    "a quarter of the bandwidth": Change({"bus.line_time": "20ns"}),
}
_DOMAINS = {domain: Change({"nvram.domain": domain}) for domain in ("media", "adr", "eadr")}
# Under eADR the logs' data stays in a large L3 for all of a short run, and so goes uncounted.
_DOMAINS["eadr, L3 turned over"] = _DOMAINS["eadr"] + TURNOVER
# With 32 banks, a miss and the dirty line that it evicts share a bank. A prime count avoids it.
_DOMAINS["eadr, L3 turned over, 31 banks"] = _DOMAINS["eadr, L3 turned over"] + Change(
    {"nvram.banks": 31}
)
_MEANS = {workload: (workload,) for workload in WORKLOADS} | {"micro mean": MICRO}


def tables(benches: Sequence[Bench]) -> dict[str, list[Row]]:
    bench = benches[0]
    return {
        "data_sets": _data_sets(bench),
        "data_set_size": _sizes(bench),
        "domains": _domains(bench),
        "devices": _devices(bench),
        "options": _options(bench),
        "baselines": _baselines(bench),
        "wear": _wear(bench),
        "commit_latency": _tails(bench),
        "stalls": _stalls(bench),
        "run_length": _run_length(bench),
        "redo_async_cost": _async_cost(bench),
    }


def _speedups(
    bench: Bench, workloads: Sequence[str], baselines: Sequence[str] = ("undo", *REDO_LOGS)
) -> Row:
    return {f"vs_{name.replace('-', '_')}": m.speedup(bench, workloads, name) for name in baselines}


def _data_sets(bench: Bench) -> list[Row]:
    """Checking takes time in proportion to the data, so one run of each structure does it."""
    return [
        {
            "workload": w,
            "size": bench.size(w),
            "heap_mib": bench.heap_bytes(w, "ssp") / 2**20,
            "threads": bench.threads(w),
            "checked_transactions": bench.checked_run(w, "ssp")["transactions"],
            "instructions_per_tx": per_tx(bench.run(w, "ssp"), "instructions"),
        }
        for w in WORKLOADS
        if not w.endswith("-zipf")
    ]


def _sizes(base: Bench) -> list[Row]:
    machine = config.resolve(None, base.lab.machine).values
    factors = base.lab.scale.sample(
        _LARGE_FACTORS if has_large_heaps(base.change) else _SMALL_FACTORS
    )
    return [
        {
            "workload": w,
            "size": bench.size(w),
            "heap_mib": bench.heap_bytes(w, "ssp") / 2**20,
            **_speedups(bench, [w]),
            "writes_vs_redo": 1 / m.total_cut(bench, w, "redo", full=True),
            "copies_per_data_write": m.copies_per_data_write(bench, w),
            "tlb_reach_mib": machine["tlb.entries"] * PAGE_BYTES / 2**20,
            "l3_mib": machine["l3.size"] / 2**20,
        }
        for w in ("btree-rand", "hash-rand", "sps")
        for bench in (base.but(Change(size=factor)) for factor in factors)
    ]


def _domains(base: Bench) -> list[Row]:
    rows: list[Row] = []
    for domain, change in base.lab.scale.sample(list(_DOMAINS.items())):
        bench = base.but(change)
        rows += [
            {"domain": domain, "workload": label, "baseline": baseline}
            | {"ssp_speedup": m.speedup(bench, workloads, baseline)}
            | {
                "ssp_writes": geometric_mean(
                    1 / m.total_cut(bench, w, baseline, full=True) for w in workloads
                )
            }
            for label, workloads in _MEANS.items()
            for baseline in ("undo", "undo-packed", *REDO_LOGS)
        ]
    return rows


def _devices(base: Bench) -> list[Row]:
    """Whether fewer writes give more speed when write bandwidth is scarce, on four threads."""
    return [
        {
            "device": device,
            "workload": label,
            **_speedups(base.but(change + Change(threads=4)), workloads),
        }
        for device, change in base.lab.scale.sample(list(_DEVICES.items()))
        for label, workloads in _MEANS.items()
    ]


def _options(base: Bench) -> list[Row]:
    """SSP with each option, over SSP without it."""
    rows: list[Row] = []
    for option, change in _OPTIONS.items():
        on, off = base.but(change), base.but(Change(threads=change.threads))
        for label, workloads in _MEANS.items():
            row: Row = {"option": option, "workload": label}
            for name, stat in (("throughput", "tx_per_second"), ("writes", "nvram_writes.total")):
                row[name] = geometric_mean(
                    on.run(w, "ssp")[stat] / off.run(w, "ssp")[stat] for w in workloads
                )
            row |= _speedups(on, workloads, REDO_LOGS)
            row["fallbacks"] = sum(on.run(w, "ssp")["sections.fallbacks"] for w in workloads)
            rows.append(row)
    return rows


def _baselines(bench: Bench) -> list[Row]:
    return [
        {
            "workload": label,
            "design": design,
            "vs_undo": m.speedup(bench, workloads, "undo", design),
            "lines_per_tx": geometric_mean(
                m.total_writes(bench, w, design, full=True) for w in workloads
            ),
        }
        for label, workloads in _MEANS.items()
        for design in ALL_DESIGNS
    ]


def _wear(bench: Bench) -> list[Row]:
    counts = ("lines", "frames", "max_line", "max_data_line", "max_frame", *WEAR_CLASSES)
    rows: list[Row] = []
    for w in WORKLOADS:
        runs = {design: bench.run(w, design) for design in DESIGNS}
        runs["ssp, rotating"] = bench.but(_ROTATION).run(w, "ssp")
        for design, run in runs.items():
            row: Row = {"workload": w, "design": design, "transactions": run["transactions"]}
            row |= {name: run[f"wear.{name}"] for name in counts}
            rows.append(row | {"lifetime_seconds": run["lifetime_seconds"]})
    return rows


def _tails(bench: Bench) -> list[Row]:
    return [
        {
            "workload": w,
            "design": design,
            "p50_cycles": run["commit_latency.p50"],
            "p99_cycles": run["commit_latency.p99"],
            "max_cycles": run["commit_latency.max"],
        }
        for w in WORKLOADS
        for design in DESIGNS
        for run in [bench.run(w, design)]
    ]


def _stalls(bench: Bench) -> list[Row]:
    rows: list[Row] = []
    for w in WORKLOADS:
        for design in DESIGNS:
            run = bench.run(w, design)
            stalls = {name: per_tx(run, f"stall.{name}") for name in STALLS}
            rest = bench.threads(w) * per_tx(run, "cycles") - sum(stalls.values())
            rows += [
                {"workload": w, "design": design, "where": where, "cycles_per_tx": cycles}
                for where, cycles in ({"execution": rest} | stalls).items()
            ]
    return rows


def _run_length(base: Bench) -> list[Row]:
    """Whether the scale's runs are long enough, on a uniform and on a skewed workload."""
    return [
        {
            "workload": w,
            "transactions": bench.run(w, "ssp")["transactions"],
            "tx_per_second": bench.run(w, "ssp")["tx_per_second"],
            **_speedups(bench, [w]),
            "lines_per_tx": m.total_writes(bench, w, "ssp", full=True),
        }
        for w in ("btree-rand", "hash-zipf")
        for bench in (base, base.but(Change(long=True)))
    ]


def _async_cost(bench: Bench) -> list[Row]:
    """The most that redo-async's controller held at once. The model sets it no limit."""
    return [
        {
            "workload": w,
            "threads": threads,
            "max_commits": run["redo.max_commits"],
            "max_copies": run["redo.max_copies"],
            "bytes": COPY_BYTES * run["redo.max_copies"],
        }
        for w in WORKLOADS
        for threads in sorted({bench.threads(w), 4})
        for run in [bench.but(Change(threads=threads)).run(w, "redo-async")]
    ]
