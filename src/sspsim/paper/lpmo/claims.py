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
_MEDIA = (c.FEW_DIMMS, c.FAST_CODE)
_LATE = (c.SLOW_CIPHER, c.FAST_CODE)
_FAULTS = (c.FEW_DIMMS, c.CHEAP_FAULT)


def _times(designs: Sequence[str], kernels: Sequence[str] = m.KERNELS) -> partial[str]:
    return partial(c.breakdown, kernels=kernels, designs=designs)


def _dram() -> list[Claim]:
    def gauss_lead(bench: Bench) -> float:
        others = highest(m.speedup(bench, [k], "D") for k in m.KERNELS if k != "gauss")
        return m.speedup(bench, ["gauss"], "D") / others

    def conv_shift(bench: Bench) -> float:
        return abs(m.extra_time(bench, ["conv"], "D"))

    def checked_gain(bench: Bench) -> float:
        return -m.extra_time(bench, m.KERNELS, "D8+I")

    def saved(bench: Bench, kernels: Sequence[str] = m.KERNELS) -> float:
        return -m.extra_time(bench, kernels, "D")

    def by_faults(bench: Bench, kernels: Sequence[str] = m.KERNELS) -> float:
        def in_faults(kernel: str, design: str) -> float:
            return m.fault_share(bench, kernel, design) / m.speedup(bench, [kernel], design)

        fall = mean(in_faults(kernel, "O") - in_faults(kernel, "D") for kernel in kernels)
        return 100 * ratio(100 * fall, saved(bench, kernels))

    gauss_faults = partial(by_faults, kernels=["gauss"])
    return [
        Claim(
            "Kernels: shadow pages in DRAM, through faster faults",
            [
                c.at_full_size("time saved", 21, "%", saved, _MEDIA),
                c.at_full_size("of that, in faults", 50, "%", by_faults, _FAULTS, "above"),
            ],
            why=c.own_accesses,
        ),
        Claim(
            "Convolution is unaffected (our bound)",
            [c.at_full_size("change in time", 5, "%", conv_shift, _MEDIA, "below")],
        ),
        Claim(
            "Gaussian elimination gains most, as it faults often",
            [
                c.at_full_size("over the next", 1, "x", gauss_lead, _MEDIA, "above"),
                c.at_full_size("of its gain, in faults", 50, "%", gauss_faults, _FAULTS, "above"),
            ],
            why=c.own_accesses,
        ),
        Claim(
            "Kernels: D8 with integrity beats O without",
            [
                Part(
                    "time saved",
                    7.8,
                    "%",
                    checked_gain,
                    [c.SLOW_HASH],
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

    def decline(bench: Bench, kernel: str) -> float:
        return ratio(*(m.quality(bench, [kernel], design, "accuracy") for design in ("D16", "D2")))

    def beyond_gauss(bench: Bench) -> float:
        return ratio(decline(bench, "lu"), decline(bench, "gauss"))

    def integrity_shift(bench: Bench, name: str) -> float:
        off, on = (m.quality(bench, m.KERNELS, design, name) for design in ("D4", "D4+I"))
        return abs(on - off)

    def good(kernels: Sequence[str], design: str, names: Sequence[str]) -> list[Part]:
        account = partial(c.predictions, workloads=kernels, design=design)

        def measure(bench: Bench, name: str) -> float:
            """The worst kernel's."""
            return -highest(-m.quality(bench, [kernel], design, name) for kernel in kernels)

        return [
            Part(name, 75, "%", partial(measure, name=name), _LATE, "above", account)
            for name in names
        ]

    tiled = partial(m.quality, workloads=["tmm"], design="D4", name="accuracy")
    tiles = partial(c.predictions, workloads=["tmm"], design="D4")
    shallow = partial(m.gain, workloads=m.KERNELS, design="D2", base="D")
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
            "Prediction gains, and most at depth 2 (our bound)",
            [
                Part("D2 over D", 1, "%", shallow, [c.CHEAP_FAULT], "above", _times(["D", "D2"])),
                Part("its lead", 0, "%", shallow_lead, [c.CHEAP_PREDICTION], "above", c.depths),
            ],
        ),
        Claim(
            "Each of three kernels is predicted well (our bound)",
            good(["conv", "gauss", "lu"], "D4", m.QUALITIES),
        ),
        Claim(
            "LU's accuracy falls with depth, unlike Gauss's (our bound)",
            [Part("16 over 2, over Gauss's", 0.95, "x", beyond_gauss, [], "below", c.padded_rows)],
        ),
        Claim(
            "TMM is predicted poorly", [Part("accuracy at depth 4", 60, "%", tiled, account=tiles)]
        ),
        Claim(
            "TMM is covered in time at depth 8 (our bound)", good(["tmm"], "D8", m.QUALITIES[1:])
        ),
        Claim("Integrity hardly changes the predictor (our bound)", shifts),
    ]


def _threads() -> list[Claim]:
    def on_most(design: str, paper: float, kernels: Sequence[str] = m.KERNELS) -> Part:
        measure = partial(m.scaling, kernels=kernels, design=design, threads=m.MOST_THREADS)
        account = partial(c.on_many_threads, kernels=kernels, designs=["O", "D"])
        return Part(design, paper, "x", measure, [c.SELDOM], account=account)

    def conv_lead(bench: Bench) -> float:
        conv, *others = (m.scaling(bench, [k], "O", m.MOST_THREADS) for k in m.KERNELS)
        return conv / highest(others)

    def across(bench: Bench, design: str) -> float:
        counts = bench.lab.scale.sample(scale.THREAD_COUNTS)
        return mean(m.gain(m.on_threads(bench, count), m.KERNELS, design) for count in counts)

    def of_overhead(bench: Bench) -> float:
        splits = [m.shares(bench, kernel, "O") for kernel in m.KERNELS]
        return 100 * mean(split["PF Overhead"] / (1 - split["Compute"]) for split in splits)

    papers = {"O": 6.47, "D": 7.53, "D4": 7.89}
    gains = [
        Part(
            design,
            paper,
            "%",
            partial(across, design=design),
            [c.FEW_DIMMS, c.CHEAP_FAULT, c.SELDOM, c.SLOW_CIPHER],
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
                    [c.CHEAP_FAULT],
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
        def cycles(design: str) -> float:
            run = m.with_psyncs(bench, 8).run("tmm", design)
            return run["pmo.psync_data_cycles"] + run["pmo.psync_other_cycles"]

        return ratio(cycles("D+I"), cycles("O+I"))

    tmm_times = partial(c.with_psyncs, kernels=["tmm"], designs=["O+I", "D+I"], count=8)
    return [
        Claim(
            "Prediction's gain with integrity, which more psyncs lessen",
            [
                gain(2, 10, [c.FAST_CIPHER]),
                gain(8, 2, [c.SELDOM, c.CHEAP_PREDICTION]),
                Part("from 2 to 8", 0, " points", lessening, relation="above"),
            ],
        ),
        Claim(
            "TMM is slower under D at 8 psyncs, as its psync is",
            [
                Part("speed over O's", 1, "x", tmm, [c.FEW_DIMMS, c.SELDOM], "below", tmm_times),
                Part("time in psync over O's", 1, "x", psync_time, [], "above", tmm_times),
            ],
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

    return [
        Claim(
            "CXL: Gaussian elimination's extra time",
            [
                time("gauss", "C", 100, [c.WIDE_LINK]),
                time("gauss", "L", -40, [c.FAST_CIPHER]),
                time("gauss", "L", 100, [c.WIDE_LINK], "D"),
            ],
        ),
        Claim(
            "CXL: what integrity adds to convolution",
            [time("conv", "O+I", 23.5, [c.SELDOM]), time("conv", "C+I", 20, [c.SELDOM], "C")],
        ),
        Claim(
            "CXL: convolution is faster with the device's cipher",
            # By 3% in the paper. Our window is far narrower, so only the direction is scored.
            [time("conv", "C", 0, [c.FAST_CIPHER], relation="below")],
        ),
        Claim(
            "CXL: LU is slower, unless it has DRAM",
            [
                time("lu", "C", 0, [c.WIDE_LINK, c.SLOW_CIPHER], relation="above"),
                time("lu", "L", 0, [], relation="below"),
            ],
        ),
        Claim(
            "CXL: with integrity, LU is slower unless predicted",
            [
                time("lu", "L+I", 0, [c.WIDE_LINK], "O+I", "above"),
                time("lu", "L4+I", 0, [], "O+I", "below"),
            ],
        ),
    ]


_ALL = [*_dram(), *_predictor(), *_threads(), *_psyncs(), *_cxl(), *server_claims.claims()]
CLAIMS = dict(enumerate(_ALL, start=1))
