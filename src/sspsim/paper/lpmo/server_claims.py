"""The paper's claims for Filebench and YCSB, locally and on CXL."""

import math
from collections.abc import Sequence
from functools import partial

from sspsim.paper.common.lab import Bench
from sspsim.paper.common.metrics import highest, mean
from sspsim.paper.common.verdicts import Cause, Claim, Part, Relation
from sspsim.paper.lpmo import causes as c
from sspsim.paper.lpmo import metrics as m
from sspsim.paper.lpmo import studies

_KERNEL = (c.FAST_CIPHER, c.CHEAP_FAULT)


def _speedup(
    workloads: Sequence[str],
    design: str,
    base: str,
    paper: float,
    tried: Sequence[Cause] = (),
    relation: Relation = "near",
) -> Part:
    label = f"{design} over {base}"
    return Part(
        f"{workloads[0]}, {label}" if len(workloads) == 1 else label,
        paper,
        "x",
        partial(m.speedup, workloads=workloads, design=design, base=base),
        tried,
        relation,
        partial(c.faults, workloads=workloads, designs=[base, design]),
    )


def _files() -> list[Claim]:
    account = partial(c.predictions, workloads=m.FILES, design="D4")
    measure = partial(m.quality, workloads=m.FILES, design="D4")
    qualities = [
        Part(name, 100, "%", partial(measure, name=name), [c.SMALL_FILES], account=account)
        for name in m.QUALITIES
    ]
    return [
        Claim("Filebench: shadow pages in DRAM", [_speedup(m.FILES, "D", "O", 1.19, _KERNEL)]),
        Claim("Filebench: with prediction", [_speedup(m.FILES, "D4", "O", 1.81, _KERNEL)]),
        Claim(
            "Filebench: prediction's own gain, 1.81 over 1.19",
            [
                _speedup(
                    m.FILES,
                    "D4",
                    "D",
                    1.52,
                    [c.FAST_CIPHER],
                )
            ],
        ),
        Claim(
            "Filebench: with integrity, only prediction beats O",
            [
                _speedup(m.FILES, "D+I", "O", 1, [c.NO_PREFETCHER], "below"),
                _speedup(m.FILES, "D4+I", "O", 1.37, [c.SMALL_FILES]),
            ],
        ),
        Claim("Filebench is predicted almost perfectly", qualities),
    ]


def _ycsb() -> list[Claim]:
    def gain(
        design: str, base: str, paper: float, tried: Sequence[Cause], relation: Relation = "near"
    ) -> Part:
        measure = partial(m.gain, workloads=m.YCSB, design=design, base=base)
        account = partial(c.faults, workloads=m.YCSB, designs=[base, design])
        return Part(f"{design} over {base}", paper, "%", measure, tried, relation, account)

    media = (c.FAST_CIPHER, c.FEW_DIMMS, c.FAST_CIPHER + c.CHEAP_PREDICTION)
    return [
        Claim(
            "YCSB: prediction",
            [
                gain("D4", "D", -1, [c.OFTEN]),
                gain("D4", "O", 1.6, media),
            ],
        ),
        Claim(
            "YCSB: prediction, with integrity",
            [
                gain("D4+I", "D+I", -6, [c.CHEAP_PREDICTION, c.SLOW_HASH]),
                gain("D4+I", "O+I", 1, media, "below"),
            ],
        ),
        Claim(
            "YCSB: with integrity, C and E gain from prediction",
            [_speedup([name], "D4+I", "D+I", 1, relation="above") for name in ("ycsb-c", "ycsb-e")],
        ),
        Claim(
            "YCSB: E prefers depth 4 to 2",
            [_speedup(["ycsb-e"], "D4+I", "D2+I", 1, relation="above")],
        ),
    ]


def _cxl() -> list[Claim]:
    def wins(bench: Bench) -> float:
        pairs = (("C", "O"), ("C+I", "O+I"))
        speedups = [m.speedup(bench, [name], *pair) for name in m.YCSB for pair in pairs]
        return 100 * mean(x if math.isnan(x) else x > 1 for x in speedups)

    def best(bench: Bench) -> float:
        return highest(
            m.speedup(bench, [name], design) for name in m.YCSB for design in studies.CXL
        )

    def mispredicted(bench: Bench) -> float:
        return 100 - m.quality(bench, punished, "L4+I", "accuracy")

    def device_cost(bench: Bench) -> float:
        free = bench.but(m.FREE_DEVICE_CIPHER)
        return 100 * (mean(m.speed(free, k, "L") / m.speed(bench, k, "L") for k in m.KERNELS) - 1)

    punished = ("ycsb-a", "ycsb-d")
    software = partial(m.software_penalty, workload="webproxy")
    return [
        Claim(
            "CXL: what the kernel's cipher adds, at worst",
            [Part("webproxy", 56.5, "%", software, [c.FAST_CIPHER])],
        ),
        Claim(
            "CXL: the device's cipher costs little",
            [Part("the kernels under L", 2.2, "%", device_cost, relation="below")],
            "by construction",
        ),
        Claim(
            "CXL: on YCSB, C almost always beats O (our bound)",
            [Part("cases", 75, "%", wins, [c.FAST_CIPHER], "above")],
        ),
        Claim("CXL: YCSB's best gain", [Part("over O", 3, "x", best, [c.FEW_DIMMS])]),
        Claim(
            "CXL: with integrity, A and D punish prediction",
            [
                _speedup([name], "L4+I", "L+I", 1, [c.CHEAP_PREDICTION], "below")
                for name in punished
            ],
        ),
        Claim(
            "CXL: their mispredictions, 15% to 25%",
            [Part("at depth 4", 25, "%", mispredicted, [c.OFTEN], "below", c.random_pages)],
        ),
    ]


def claims() -> list[Claim]:
    return [*_files(), *_ycsb(), *_cxl()]
