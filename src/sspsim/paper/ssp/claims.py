"""The paper's 23 claims, each as the numbers and trends that it consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import highest, mean, per_tx
from sspsim.paper.common.verdicts import Cause, Claim, Part
from sspsim.paper.ssp import causes, hardware_cost, heap_size
from sspsim.paper.ssp import metrics as m
from sspsim.paper.ssp.lab import APPLICATIONS, MICRO, RANDOM, WORKLOADS, ZIPF

BASELINES = ("undo", "redo")
_STRONGER_REDO = ("redo-async", Change(designs={"redo": "redo-async"}))
DRAM_NANOSECONDS = 50
LATENCY_MULTIPLES = (1, 3, 5, 7, 9)
CACHE_LATENCIES = (27, 60, 120, 180)  # cycles: from the L3's to about DRAM's
NEGLIGIBLE = 10  # percent; the paper's word for it has no number

# Table 3: lines, pages and most pages of a transaction.
WRITE_SETS = {
    "btree-rand": (10, 6, 21),
    "rbtree-rand": (12, 3, 13),
    "hash-rand": (3, 3, 4),
    "sps": (2, 2, 2),
    "btree-zipf": (6, 4, 15),
    "rbtree-zipf": (5, 2, 6),
    "hash-zipf": (3, 3, 4),
    "kvcache": (3, 2, 35),
    "vacation": (4, 3, 9),
}
WRITE_SET_COLUMNS = ("lines", "pages", "max_pages")
# Tables 4 and 5, in percent, against undo and redo.
GAINS = {"kvcache": (75, 35), "vacation": (27, 13)}
SAVINGS = {"kvcache": (49, 46), "vacation": (38, 17)}


def slower_nvram(multiple: int) -> Change:
    """Only writes: in Table 2, NVRAM reads are as fast as DRAM's."""
    return Change({"nvram.write_latency": f"{multiple * DRAM_NANOSECONDS}ns"})


def slower_ssp_cache(cycles: int) -> Change:
    return Change({"ssp.cache_latency": f"{cycles} cycles"})


def _pair(
    label: str,
    papers: Sequence[float],
    unit: str,
    measure: Callable[..., float],
    suspects: Sequence[Cause],
    **fixed: object,
) -> list[Part]:
    return [
        Part(f"{label}vs {name}", paper, unit, partial(measure, baseline=name, **fixed), suspects)
        for name, paper in zip(BASELINES, papers, strict=True)
    ]


def _over_redo(
    label: str,
    paper: float,
    unit: str,
    measure: Callable[[Bench], float],
    suspects: Sequence[Cause] = causes.SPEED,
) -> Part:
    return Part(label, paper, unit, measure, suspects, stronger_baseline=_STRONGER_REDO)


def _speeds(
    papers: Sequence[float],
    unit: str,
    measure: Callable[..., float],
    suspects: Sequence[Cause] = causes.SPEED,
    **fixed: object,
) -> list[Part]:
    undo, redo = _pair("", papers, unit, measure, suspects, **fixed)
    return [undo, replace(redo, stronger_baseline=_STRONGER_REDO)]


def _four_threads(bench: Bench, baseline: str) -> float:
    return m.speedup(bench.but(Change(threads=4)), MICRO, baseline)


def _best_gain(bench: Bench, workloads: Sequence[str]) -> float:
    return highest(m.gain(bench, workload, "redo") for workload in workloads)


def _at_latency(bench: Bench, workload: str, multiple: int) -> float:
    return m.speedup(bench.but(slower_nvram(multiple)), [workload], "redo")


def _cache_loss(bench: Bench, workloads: Sequence[str]) -> float:
    """The percentage of throughput that the slowest SSP cache costs."""
    slow = bench.but(slower_ssp_cache(CACHE_LATENCIES[-1]))
    return mean(
        100 - 100 * slow.run(w, "ssp")["tx_per_second"] / bench.run(w, "ssp")["tx_per_second"]
        for w in workloads
    )


def _loss_over(label: str, more: Sequence[str], less: Sequence[str]) -> Part:
    def measure(bench: Bench) -> float:
        return _cache_loss(bench, more) - _cache_loss(bench, less)

    return Part(label, 0, " points", measure, [causes.ONE_SIZE], "above")


def _shadow_factor(bench: Bench) -> float:
    return highest(
        per_tx(bench.run(w, "shadow"), "nvram_writes.data")
        / per_tx(bench.run(w, "ssp"), "sections.lines")
        for w in WORKLOADS
    )


def _cost(
    label: str, paper: float, unit: str, name: str, settings: Mapping[str, object], per: int = 1
) -> Part:
    return Part(
        label,
        paper,
        unit,
        lambda bench: (
            getattr(hardware_cost.of({**bench.lab.user_settings, **settings}), name) / per
        ),
    )


def _speed() -> dict[int, Claim]:
    speed, first, last = causes.SPEED, LATENCY_MULTIPLES[0], LATENCY_MULTIPLES[-1]
    fast = partial(_at_latency, workload="btree-rand", multiple=first)
    slow = partial(_at_latency, workload="btree-rand", multiple=last)
    others = [w for w in MICRO if w not in ("sps", "hash-rand")]
    return {
        1: Claim("Mean speedup, 1 thread", _speeds((1.9, 1.3), "x", m.speedup, workloads=MICRO)),
        2: Claim("Mean speedup, 4 threads", _speeds((2.4, 1.4), "x", _four_threads)),
        3: Claim(
            "B+-tree with random keys",
            [
                _over_redo("speedup vs redo", 1.5, "x", lambda b: m.speedup(b, RANDOM[:1], "redo")),
                Part(
                    "logging writes as a share of undo's",
                    NEGLIGIBLE,
                    "%",
                    lambda b: 100 / m.logging_cut(b, RANDOM[:1], "undo"),
                    causes.LOGGING,
                    "below",
                ),
            ],
        ),
        4: Claim(
            "Best gain over redo",
            [
                _over_redo("microbenchmarks", 64, "%", partial(_best_gain, workloads=MICRO)),
                _over_redo("applications", 35, "%", partial(_best_gain, workloads=APPLICATIONS)),
            ],
        ),
        10: Claim(
            "Speedup over redo as NVRAM slows, B+-tree",
            [
                _over_redo(f"at {first}x DRAM's latency", 1.1, "x", fast),
                _over_redo(f"at {last}x", 1.8, "x", slow),
                Part("last over first", 1, "x", lambda b: slow(b) / fast(b), speed, "above"),
            ],
        ),
        # The paper names the B+-tree for both halves of Figure 8; we take this half as the other.
        11: Claim(
            "NVRAM as fast as DRAM, red-black tree",
            [
                _over_redo(
                    "redo's lead",
                    8,
                    "%",
                    lambda b: 100 / _at_latency(b, "rbtree-rand", first) - 100,
                )
            ],
        ),
        12: Claim(
            "Throughput lost to a slow SSP cache",
            [
                _loss_over("sps minus the other five", ["sps"], others),
                _loss_over("hash-rand minus the other five", ["hash-rand"], others),
                _loss_over("random minus zipf", RANDOM, ZIPF),
            ],
        ),
        **{
            number: Claim(
                f"Throughput gain, {w}",
                _speeds(GAINS[w], "%", m.gain, workload=w),
            )
            for number, w in ((13, "kvcache"), (14, "vacation"))
        },
    }


def _swapped_trees(bench: Bench) -> str:
    def ours(workload: str, among: Bench = bench) -> str:
        lines, pages = (m.write_set(among, workload, what) for what in WRITE_SET_COLUMNS[:2])
        return f"{lines:.1f} on {pages:.1f}"

    small = causes.FULL_TREES.off
    return (
        "The trees' labels look swapped: read so, in lines on pages, our B+-tree writes "
        f"{ours('btree-rand')} against the paper's 12 on 3, and our red-black tree "
        f"{ours('rbtree-rand')} against 10 on 6. Under Zipf ours writes {ours('rbtree-zipf')} "
        "against 6 on 4, but we found no cause for the B+-tree's 5 on 2, which ours nears only "
        f"with far fewer keys ({small}: {ours('btree-zipf', bench.but(small))})."
    )


def _writes() -> dict[int, Claim]:
    """The logs' formats were chosen to agree with the paper's logging writes, the layouts with its
    write sets, and the heap's size with its total writes. What rests on those is fitted."""
    logging, writes = causes.LOGGING, causes.WRITES

    def saved(label: str, papers: Sequence[float], workloads: Sequence[str]) -> list[Part]:
        suspects = causes.APPLICATION_WRITES.get(label, writes)
        return _pair(f"{label} ", papers, "%", m.total_saved, suspects, workloads=workloads)

    def best_logging(bench: Bench) -> float:
        return highest(m.logging_cut(bench, [w], "redo") for w in WORKLOADS)

    def best_total(bench: Bench) -> float:
        return highest(m.total_cut(bench, w, "redo") for w in WORKLOADS)

    def most_copies(bench: Bench) -> float:
        return highest(m.copies_per_data_write(bench, w) for w in (*RANDOM, *ZIPF))

    def zipf_share(bench: Bench) -> float:
        return mean(m.consolidation_share(bench, w) for w in ZIPF)

    return {
        5: Claim(
            "Cut in logging writes",
            _pair("", (7.6, 4.7), "x", m.logging_cut, logging, workloads=MICRO),
            "fitted",
        ),
        6: Claim(
            "Best cut in logging writes",
            [Part("vs redo", 10, "x", best_logging, logging)],
            "fitted",
        ),
        7: Claim(
            "Best cut in total writes", [Part("vs redo", 1.8, "x", best_total, writes)], "fitted"
        ),
        8: Claim(
            "Total writes saved",
            saved("all", (heap_size.PAPER_SAVING, 28), MICRO)
            + saved("zipf", (56, 42), ZIPF)
            + saved("random", (43, 23), RANDOM),
            "fitted",
        ),
        9: Claim(
            "Consolidation writes",
            [
                Part("most per data write, sps aside", 1, "", most_copies, writes, "below"),
                # The paper says only that sps is not below 1. No page can copy more than it wrote.
                Part(
                    "per data write, sps: the most possible",
                    1,
                    "",
                    lambda b: m.copies_per_data_write(b, "sps"),
                    writes,
                ),
                Part("share of writes, zipf", NEGLIGIBLE, "%", zipf_share, writes, "below"),
            ],
            "fitted",
        ),
        15: Claim(
            "Logging writes saved, applications",
            _pair("", (86, 82), "%", m.logging_saved, logging, workloads=APPLICATIONS),
            "fitted",
        ),
        16: Claim(
            "Total writes saved, applications",
            [part for w in APPLICATIONS for part in saved(w, SAVINGS[w], [w])],
            "fitted",
        ),
        17: Claim(
            "Consolidation's share of writes",
            [
                Part(w, paper, "%", share, causes.APPLICATION_WRITES[w])
                for w, paper in (("kvcache", 15), ("vacation", 31))
                for share in [partial(m.consolidation_share, workload=w)]
            ],
            "fitted",
        ),
        18: Claim(
            "Write sets",
            [
                Part(
                    f"{w} {what}",
                    paper,
                    "",
                    partial(m.write_set, workload=w, what=what),
                    causes.WRITE_SETS,
                )
                for w, papers in WRITE_SETS.items()
                for what, paper in zip(WRITE_SET_COLUMNS, papers, strict=True)
            ],
            "fitted",
            _swapped_trees,
        ),
        19: Claim(
            "Fall-backs with 64 write-set entries",
            [
                Part(
                    "all workloads",
                    0,
                    "",
                    lambda b: sum(b.run(w, "ssp")["sections.fallbacks"] for w in WORKLOADS),
                )
            ],
            "by construction",
        ),
        20: Claim(
            "Page-granular shadow paging",
            [Part("most lines written per line changed", 64, "x", _shadow_factor)],
            "by construction",
        ),
    }


def _hardware() -> dict[int, Claim]:
    two_levels = {"tlb.l2_entries": 1024}
    return {
        21: Claim(
            "Metadata",
            [
                Part("per line", 3, " bits", lambda _: len(hardware_cost.BITMAPS)),
                _cost("logged per page", 128, " bits", "record_bits", {}),
                _cost("bitmap at 256 B", 16, " bits", "bitmap_bits", {"ssp.sub_page": "256B"}),
            ],
            "by construction",
        ),
        22: Claim(
            "Hardware for each core, with a second-level TLB of 1,024 entries",
            [
                _cost("first-level TLB", 832, " B", "l1_tlb_bytes", two_levels),
                _cost("second-level TLB", 13, " KiB", "l2_tlb_bytes", two_levels, 1024),
                _cost("write-set buffer", 800, " B", "write_set_bytes", two_levels),
                _cost("in all", 14.6, " KiB", "core_bytes", two_levels, 1024),
            ],
            "by construction",
        ),
        23: Claim(
            "The SSP cache's share of the L3, given slots of 32 B",
            [
                _cost("4,096 slots", 1, "%", "l3_percent", {"ssp.l3_entries": 4096}),
                _cost("1,024 slots", 0.3, "%", "l3_percent", {"ssp.l3_entries": 1024}),
            ],
            "by construction",
        ),
    }


CLAIMS = dict(sorted((_speed() | _writes() | _hardware()).items()))
