"""The paper's numeric claims and trends: its kernels', and then its servers' and CXL's."""

from collections.abc import Sequence
from functools import partial

from sspsim.paper.common.lab import Bench
from sspsim.paper.common.metrics import highest, mean, ratio
from sspsim.paper.common.verdicts import Cause, Claim, Part, Relation
from sspsim.paper.lpmo import causes as c
from sspsim.paper.lpmo import metrics as m
from sspsim.paper.lpmo import scale, server_claims

_PREDICTING = ("D2", "D4", "D8")
_MEDIA = (c.FEW_DIMMS, c.NO_PREFETCHER, c.FEW_DIMMS + c.NO_PREFETCHER)
_SESSIONS = (c.FEW_DIMMS, c.SELDOM, c.FEW_DIMMS + c.SELDOM)


def _times(designs: Sequence[str], kernels: Sequence[str] = m.KERNELS) -> partial[str]:
    return partial(c.breakdown, kernels=kernels, designs=designs)


def _dram() -> list[Claim]:
    def gauss_lead(bench: Bench) -> float:
        others = highest(m.speedup(bench, [k], "D") for k in m.KERNELS if k != "gauss")
        return m.speedup(bench, ["gauss"], "D") / others

    def saved(bench: Bench, kernels: Sequence[str]) -> float:
        return -m.extra_time(bench, kernels, "D")

    def checked_gain(bench: Bench) -> float:
        return -m.extra_time(bench, m.KERNELS, "D8+I")

    times, gauss = _times(["O", "D"]), _times(["O", "D"], ["gauss"])
    speedup = partial(m.speedup, workloads=m.KERNELS, design="D")
    average, conv = (partial(saved, kernels=kernels) for kernels in (m.KERNELS, ["conv"]))
    unaffected = Part("time saved", 5, "%", conv, _MEDIA, "below", _times(["O", "D"], ["conv"]))
    return [
        Claim(
            "Kernels: shadow pages in DRAM",
            [
                Part("speed-up", 1.25, "x", speedup, _SESSIONS[:2], account=times),
                Part("time saved", 21, "%", average, _SESSIONS[:2], account=times),
            ],
        ),
        Claim("Convolution is unaffected (our bound)", [unaffected]),
        Claim(
            "Gaussian elimination gains most",
            [Part("over the next", 1, "x", gauss_lead, [c.OFTEN, c.FAST_CIPHER], "above", gauss)],
        ),
        Claim(
            "Kernels: D8 with integrity beats O without",
            [
                Part(
                    "time saved",
                    7.8,
                    "%",
                    checked_gain,
                    [c.SLOW_HASH, c.OFTEN],
                    "near",
                    _times(["D8+I"]),
                )
            ],
        ),
    ]


def _predictor() -> list[Claim]:
    def fault_time(bench: Bench) -> float:
        return highest(
            ratio(*(bench.run(kernel, design)["pmo.fault_cycles"] for design in (deep, "D")))
            for kernel in m.KERNELS
            for deep in _PREDICTING
        )

    def shallow_lead(bench: Bench) -> float:
        return -highest(m.gain(bench, m.KERNELS, deep, "D2") for deep in _PREDICTING[1:])

    def lu_decline(bench: Bench) -> float:
        return ratio(*(m.quality(bench, ["lu"], design, "accuracy") for design in ("D16", "D1")))

    def integrity_shift(bench: Bench, name: str) -> float:
        off, on = (m.quality(bench, m.KERNELS, design, name) for design in ("D4", "D4+I"))
        return abs(on - off)

    def good(kernels: Sequence[str], design: str, names: Sequence[str]) -> list[Part]:
        account = partial(c.predictions, workloads=kernels, design=design)
        measure = partial(m.quality, workloads=kernels, design=design)
        return [
            Part(name, 75, "%", partial(measure, name=name), [], "above", account) for name in names
        ]

    tiled = partial(m.quality, workloads=["tmm"], design="D4", name="accuracy")
    late = partial(c.predictions, workloads=m.KERNELS, design="D4+I")
    shifts = [
        Part(name, 10, " points", partial(integrity_shift, name=name), [c.SLOW_HASH], "below", late)
        for name in m.QUALITIES
    ]
    return [
        Claim(
            "Prediction cuts every kernel's time in faults",
            [Part("the most, over D's", 1, "x", fault_time, relation="below")],
        ),
        Claim(
            "Depth 2 is the best",
            [Part("its lead", 0, "%", shallow_lead, relation="above")],
        ),
        Claim(
            "Three kernels are predicted well (our bound)",
            good(["conv", "gauss", "lu"], "D4", m.QUALITIES),
        ),
        Claim(
            "LU's accuracy falls with depth",
            [Part("16 over 1", 1, "x", lu_decline, relation="below")],
        ),
        Claim("TMM's accuracy", [Part("at depth 4", 60, "%", tiled, account=c.tiles)]),
        Claim(
            "TMM is covered in time at depth 8 (our bound)", good(["tmm"], "D8", m.QUALITIES[1:])
        ),
        Claim("Integrity hardly changes the predictor (our bound)", shifts),
    ]


def _threads() -> list[Claim]:
    def on_most(design: str, paper: float, kernels: Sequence[str] = m.KERNELS) -> Part:
        measure = partial(m.scaling, kernels=kernels, design=design, threads=m.MOST_THREADS)
        account = partial(c.on_many_threads, kernels=kernels, designs=["O", "D"])
        tried = [c.NO_PREFETCHER, c.FEW_DIMMS if design == "O" else c.SELDOM]
        return Part(design, paper, "x", measure, tried, account=account)

    def conv_lead(bench: Bench) -> float:
        conv, *others = (m.scaling(bench, [k], "O", m.MOST_THREADS) for k in m.KERNELS)
        return conv / highest(others)

    def across(bench: Bench, design: str) -> float:
        counts = bench.lab.scale.sample(scale.THREAD_COUNTS)
        return mean(m.gain(m.on_threads(bench, count), m.KERNELS, design) for count in counts)

    def of_overhead(bench: Bench) -> float:
        splits = [m.shares(bench, kernel, "O") for kernel in m.KERNELS]
        return 100 * mean(split["PF Overhead"] / (1 - split["Compute"]) for split in splits)

    papers = {"O": 6.47, "D": 7.53, "D2": 7.89, "D4": 7.89}
    gains = [
        Part(
            design,
            paper,
            "%",
            partial(across, design=design),
            _MEDIA,
            "near",
            _times(["O", "D"]),
        )
        for design, paper in (("D", 16), ("D4", 25))
    ]
    return [
        Claim("LU scales poorly to 16 threads", [on_most("O", 3, ["lu"])]),
        Claim(
            "Convolution scales best under O",
            [Part("over the next", 1, "x", conv_lead, relation="above")],
        ),
        Claim("Speed-up on 16 threads", [on_most(*pair) for pair in papers.items()]),
        Claim("Gain over O across thread counts", gains),
        Claim(
            "Faults are most of O's overhead",
            [
                Part(
                    "their share",
                    50,
                    "%",
                    of_overhead,
                    [c.CHEAP_FAULT, c.CHEAP_FAULT + c.FEW_DIMMS],
                    "above",
                    _times(["O"]),
                )
            ],
        ),
    ]


def _psyncs() -> list[Claim]:
    def best_gain(bench: Bench, count: int) -> float:
        synced = m.with_psyncs(bench, count)
        return highest(m.gain(synced, m.KERNELS, f"{deep}+I", "D+I") for deep in ("D2", "D4"))

    def gain(count: int, paper: float, tried: Sequence[Cause]) -> Part:
        account = partial(c.with_psyncs, kernels=m.KERNELS, designs=["D+I"], count=count)
        measure = partial(best_gain, count=count)
        return Part(f"{count} psyncs", paper, "%", measure, tried, account=account)

    def lessening(bench: Bench) -> float:
        return best_gain(bench, 2) - best_gain(bench, 8)

    def tmm(bench: Bench) -> float:
        return m.speedup(m.with_psyncs(bench, 8), ["tmm"], "D+I", "O+I")

    def psync_time(bench: Bench) -> float:
        def cycles(kernel: str, design: str) -> float:
            run = bench.run(kernel, design)
            return run["pmo.psync_data_cycles"] + run["pmo.psync_other_cycles"]

        return mean(ratio(cycles(kernel, "D"), cycles(kernel, "O")) for kernel in m.KERNELS)

    tmm_times = partial(c.with_psyncs, kernels=["tmm"], designs=["O+I", "D+I"], count=8)
    return [
        Claim(
            "Prediction's gain with integrity",
            [gain(2, 10, [c.FAST_CIPHER]), gain(8, 2, [c.SLOW_HASH, c.OFTEN])],
        ),
        Claim(
            "More psyncs lessen that gain",
            [Part("from 2 to 8", 0, " points", lessening, relation="above")],
        ),
        Claim(
            "TMM is slower under D at 8 psyncs",
            [
                Part(
                    "over O",
                    1,
                    "x",
                    tmm,
                    _SESSIONS,
                    "below",
                    tmm_times,
                )
            ],
        ),
        Claim(
            "psync is slower under D",
            [Part("over O's", 1, "x", psync_time, relation="above")],
            "by construction",
        ),
    ]


def _cxl() -> list[Claim]:
    def time(
        kernel: str,
        design: str,
        paper: float,
        tried: Sequence[Cause],
        base: str = "O",
        relation: Relation = "near",
    ) -> Part:
        measure = partial(m.extra_time, workloads=[kernel], design=design, base=base)
        account = _times([base, design], [kernel])
        return Part(f"{design} over {base}", paper, "%", measure, tried, relation, account)

    def tmm_shift(bench: Bench) -> float:
        return abs(m.extra_time(bench, ["tmm"], "L4", "L"))

    return [
        Claim(
            "CXL: Gaussian elimination's extra time",
            [
                time("gauss", "C", 100, [c.WIDE_LINK]),
                time("gauss", "L", -40, [c.OFTEN, c.FAST_CIPHER]),
                time("gauss", "L", 100, [c.WIDE_LINK], "D"),
            ],
        ),
        Claim(
            "CXL: what integrity adds to convolution",
            [time("conv", "O+I", 23.5, [c.SELDOM]), time("conv", "C+I", 20, [c.SELDOM], "C")],
        ),
        Claim(
            "CXL: convolution is faster with the device's cipher",
            [time("conv", "C", -3, [c.FAST_CIPHER])],
        ),
        Claim(
            "CXL: LU is slower, unless it has DRAM",
            [time("lu", "C", 0, [], relation="above"), time("lu", "L", 0, [], relation="below")],
        ),
        Claim(
            "CXL: with integrity, LU is slower unless predicted",
            [
                time("lu", "L+I", 0, [c.WIDE_LINK + c.SELDOM, *_SESSIONS], "O+I", "above"),
                time("lu", "L4+I", 0, [], "O+I", "below"),
            ],
        ),
        Claim(
            "CXL: prediction hardly changes TMM (our bound)",
            [Part("L4 against L", 5, "%", tmm_shift, relation="below")],
        ),
    ]


_ALL = [*_dram(), *_predictor(), *_threads(), *_psyncs(), *_cxl(), *server_claims.claims()]
CLAIMS = dict(enumerate(_ALL, start=1))
