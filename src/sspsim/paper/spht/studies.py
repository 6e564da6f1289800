"""The data of the two papers' figures and tables. Each number is the mean over the seeds."""

import itertools
from collections.abc import Callable, Sequence

from sspsim.paper.common.lab import Bench, Change, Lab, Stats
from sspsim.paper.common.metrics import mean, per_tx
from sspsim.paper.common.rows import Row, spread
from sspsim.paper.spht import metrics as m
from sspsim.paper.spht import published, scale
from sspsim.paper.spht.lab import HASHES, SCENARIOS, SCHEMES, footprint, paged, scenario
from sspsim.paper.spht.scale import HALF, MIDDLE_THREADS, WHOLE

ABORT_CAUSES = ("conflict", "capacity", "explicit", "fault", "syscall", "interrupt", "instruction")
BY_A_THREAD = Change({"spht.evictor": "thread", "spht.batch": 0, "spht.start_threshold": 97})
# Each is run on the first seed, at 50% on eight threads.
_VARIANTS = {
    "imphash, evicting by a thread": ("imphash", BY_A_THREAD),
    "imphash, with a second chance": ("imphash", Change({"spht.eviction": "lru"})),
    "swap, with no page cache": ("swap", Change({"spht.swap_cache": False})),
    "swap, with writes of 5 us": ("swap", Change({"swap.write_latency": "5us"})),
}

_Case = tuple[str, str, int, int]  # mix, scheme, level and threads


def tables(lab: Lab) -> dict[str, list[Row]]:
    return {
        "fig3_page_faults": _page_faults(lab),
        "fig4_throughput": _throughput(lab),
        "fig5_hash_overhead": _hash_overhead(lab),
        "table1_consistency_wait": _waits(lab),
        "tables2_3_slowdown": _slowdowns(lab),
        "variants": _variants(lab.bench()),
        "steady_state": _steady_state(lab.bench()),
        "stamp_throughput": _stamp_throughput(lab),
        "stamp_aborts": _stamp_aborts(lab),
    }


def _grid(lab: Lab, schemes: Sequence[str]) -> list[_Case]:
    return [
        (mix, scheme, level, threads)
        for mix, scheme in itertools.product(scale.MIXES, schemes)
        for level in lab.scale.sample(scale.LEVELS[mix])
        for threads in m.thread_counts(lab.bench())
    ]


def _labels(mix: str, scheme: str, level: int, threads: int) -> Row:
    return {"mix": mix, "scheme": scheme, "working_copy_percent": level, "threads": threads}


def _runs(lab: Lab, case: _Case) -> list[Stats]:
    return [paged(bench, *case) for bench in lab.benches()]


def _means(runs: Sequence[Stats], columns: Callable[[Stats], dict[str, float]]) -> Row:
    rows = [columns(run) for run in runs]
    return {name: mean(row[name] for row in rows) for name in rows[0]}


def _costs(runs: Sequence[Stats]) -> Row:
    def shares(run: Stats) -> dict[str, float]:
        return {"abort_percent": m.abort_percent(run), "lock_percent": m.lock_percent(run)}

    speeds = [run["tx_per_second"] for run in runs]
    return spread({}, "tx_per_second", speeds) | _means(runs, shares)


def _page_faults(lab: Lab) -> list[Row]:
    def faults(run: Stats) -> dict[str, float]:
        return {
            "page_outs_per_second": m.per_second(run, "spht.page_outs"),
            "page_ins_per_tx": per_tx(run, "spht.page_ins"),
            "microseconds_a_page_in": m.microseconds_a_page(run),
        }

    return [
        _labels(*case)
        | _means(_runs(lab, case), faults)
        | {"footprint_bytes": mean(footprint(bench, case[0]) for bench in lab.benches())}
        for case in _grid(lab, SCHEMES)
        if case[2] != WHOLE
    ]


def _throughput(lab: Lab) -> list[Row]:
    return [_labels(*case) | _costs(_runs(lab, case)) for case in _grid(lab, SCHEMES)]


def _hash_overhead(lab: Lab) -> list[Row]:
    """With no fault, Swap is the ideal: it keeps no hash map."""
    return [
        spread(
            _labels(mix, "ideal" if scheme == "swap" else scheme, level, threads)
            | _costs(_runs(lab, (mix, scheme, level, threads))),
            "overhead_percent",
            [m.overhead_percent(bench, mix, scheme, threads) for bench in lab.benches()],
        )
        for mix, scheme, level, threads in _grid(lab, SCHEMES)
        if level == WHOLE
    ]


def _waits(lab: Lab) -> list[Row]:
    def waits(run: Stats) -> dict[str, float]:
        counts = {name: run[f"spht.{name}"] for name in ("page_ins", "waits", "peak_backlog")}
        return counts | {"wait_percent": m.wait_percent(run)}

    return [
        _labels(*case) | _means(_runs(lab, case), waits) | {"paper": published.wait(*case)}
        for case in _grid(lab, HASHES)
        if case[2] != WHOLE
    ]


def _slowdowns(lab: Lab) -> list[Row]:
    return [
        spread(_labels(*case), "slowdown", [m.slowdown(bench, *case) for bench in lab.benches()])
        | {"paper": published.slowdown(*case)}
        for case in _grid(lab, SCHEMES)
    ]


def relative_speed(bench: Bench, mix: str, scheme: str, change: Change) -> float:
    """At 50% on eight threads, over the same run without the change."""
    changed, usual = (
        m.speed(which, mix, scheme, HALF, MIDDLE_THREADS) for which in (bench.but(change), bench)
    )
    return changed / usual


def _variants(bench: Bench) -> list[Row]:
    return [
        {"mix": mix, "variant": name, "relative_speed": relative_speed(bench, mix, *variant)}
        for mix in scale.MIXES
        for name, variant in _VARIANTS.items()
    ]


def _steady_state(bench: Bench) -> list[Row]:
    """The headline's runs again, with the warm-up and the measured region both made longer."""
    rows = []
    for mix, (scheme, level), threads in itertools.product(
        scale.MIXES, [("swap", WHOLE), ("swap", HALF), ("imphash", HALF)], m.thread_counts(bench)
    ):
        case = (mix, scheme, level, threads)
        usual, longer = (paged(which, *case) for which in (bench, bench.but(Change(long=True))))
        rows.append(
            _labels(*case)
            | {
                "longer_over_usual": longer["tx_per_second"] / usual["tx_per_second"],
                "page_ins_per_tx": per_tx(usual, "spht.page_ins"),
                "longer_page_ins_per_tx": per_tx(longer, "spht.page_ins"),
            }
        )
    return rows


def _stamp(lab: Lab) -> list[tuple[Row, list[Stats]]]:
    cases = itertools.product(scale.KERNELS, SCENARIOS, m.thread_counts(lab.bench()))
    return [
        (
            {"kernel": kernel, "scenario": name, "threads": threads},
            [scenario(bench, kernel, name, threads) for bench in lab.benches()],
        )
        for kernel, name, threads in cases
    ]


def _stamp_throughput(lab: Lab) -> list[Row]:
    def paging(run: Stats) -> dict[str, float]:
        return {f"{name}_per_tx": per_tx(run, f"spht.{name}") for name in ("page_outs", "waits")}

    return [labels | _costs(runs) | _means(runs, paging) for labels, runs in _stamp(lab)]


def _stamp_aborts(lab: Lab) -> list[Row]:
    def aborts(run: Stats) -> dict[str, float]:
        shares = {why: m.percent(run, f"htm.aborts.{why}", "htm.begins") for why in ABORT_CAUSES}
        return shares | {"lock_percent": m.lock_percent(run)}

    return [labels | _means(runs, aborts) for labels, runs in _stamp(lab)]
