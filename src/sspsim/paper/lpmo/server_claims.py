"""The paper's claims for Filebench and YCSB, locally and on CXL."""

import math
from collections.abc import Sequence
from functools import partial

from sspsim.paper.common.lab import Bench
from sspsim.paper.common.metrics import highest, mean, ratio
from sspsim.paper.common.verdicts import Cause, Claim, Part, Relation
from sspsim.paper.lpmo import causes as c
from sspsim.paper.lpmo import metrics as m

_KERNEL = (c.FAST_CIPHER,)
_DATABASE = (c.MANY_RECORDS, c.FAST_CIPHER)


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
    def fault_time(bench: Bench) -> float:
        stat = "pmo.fault_cycles"
        return mean(ratio(bench.run(w, "D")[stat], bench.run(w, "O")[stat]) for w in m.FILES)

    account = partial(c.predictions, workloads=m.FILES, design="D4")
    measure = partial(m.quality, workloads=m.FILES, design="D4")
    qualities = [
        Part(name, 100, "%", partial(measure, name=name), [c.SMALL_FILES], account=account)
        for name in m.QUALITIES
    ]
    return [
        Claim(
            "Filebench: shadow pages in DRAM, through faster faults",
            [
                _speedup(m.FILES, "D", "O", 1.19, _KERNEL),
                Part("time in faults over O's", 1, "x", fault_time, [c.CACHED_FILES], "below"),
            ],
        ),
        Claim(
            "Filebench: with prediction",
            [
                _speedup(m.FILES, "D4", "O", 1.81, [*_KERNEL, c.CACHED_FILES]),
                _speedup(m.FILES, "D4", "D", 1.52, _KERNEL),
            ],
        ),
        Claim(
            "Filebench: with integrity, only prediction beats O",
            [
                _speedup(m.FILES, "D+I", "O", 1, [], "below"),
                _speedup(m.FILES, "D4+I", "O", 1.37, [c.SLOW_HASH]),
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

    def over_updates(bench: Bench) -> float:
        reads, updates = (m.speedup(bench, [w], "D4+I", "D+I") for w in ("ycsb-c", "ycsb-a"))
        return reads / updates

    dram = partial(m.gain, workloads=m.YCSB, design="D")
    scans = partial(m.quality, workloads=["ycsb-e"], design="D4+I", name="accuracy")
    return [
        Claim(
            "YCSB: shadow pages in DRAM gain next to nothing",
            # The paper gives D4 as 1.6% over O, and 1% under D.
            [c.at_full_size("D over O", 2.6, "%", dram, _DATABASE)],
        ),
        Claim("YCSB: prediction", [gain("D4", "D", -1, [c.MANY_RECORDS])]),
        Claim(
            "YCSB: prediction, with integrity",
            [
                gain("D4+I", "D+I", -6, [c.CHEAP_PREDICTION]),
                gain("D4+I", "O+I", 1, [c.CHEAP_PREDICTION], "below"),
            ],
        ),
        Claim(
            "YCSB: with integrity, C gains from prediction, and more than A",
            [
                _speedup(["ycsb-c"], "D4+I", "D+I", 1, [c.MANY_RECORDS], "above"),
                Part("over A's", 1, "x", over_updates, [c.MANY_RECORDS], "above"),
            ],
        ),
        Claim(
            "YCSB: with integrity, E gains, most at depth 4, as it uses what is predicted",
            [
                _speedup(["ycsb-e"], "D4+I", "D+I", 1, [c.MANY_RECORDS], "above"),
                _speedup(["ycsb-e"], "D4+I", "D2+I", 1, [c.MANY_RECORDS], "above"),
                Part("accuracy (our bound)", 75, "%", scans, [c.MANY_RECORDS], "above"),
            ],
        ),
    ]


def _cxl() -> list[Claim]:
    def wins(bench: Bench) -> float:
        pairs = (("C", "O"), ("C+I", "O+I"))
        speedups = [m.speedup(bench, [name], *pair) for name in m.YCSB for pair in pairs]
        return 100 * mean(x if math.isnan(x) else x > 1 for x in speedups)

    def best(bench: Bench) -> float:
        return highest(m.speedup(bench, [name], design) for name in m.YCSB for design in "CL")

    def mispredicted(bench: Bench) -> float:
        return 100 - m.quality(bench, punished, "L4+I", "accuracy")

    def device_cost(bench: Bench) -> float:
        return 100 * highest(m.shares(bench, kernel, "L")["TEE"] for kernel in m.KERNELS)

    def worst_penalty(bench: Bench) -> float:
        return highest(m.software_penalty(bench, workload) for workload in m.FILES)

    punished = ("ycsb-a", "ycsb-d")
    software = partial(m.software_penalty, workload="webproxy")
    return [
        Claim(
            "CXL: what the kernel's cipher adds, at worst",
            [
                Part("webproxy", 56.5, "%", software, [c.SLOW_CIPHER]),
                Part("the worst", 56.5, "%", worst_penalty, [c.SLOW_CIPHER]),
            ],
        ),
        Claim(
            "CXL: the device's cipher costs little (an assumed input)",
            [Part("the kernels under L", 2.2, "%", device_cost, relation="below")],
            "by construction",
        ),
        Claim(
            "CXL: on YCSB, C almost always beats O (our bound)",
            [Part("cases", 75, "%", wins, _DATABASE, "above")],
        ),
        Claim("CXL: YCSB's best gain", [Part("over O", 3, "x", best, [c.FAST_CIPHER])]),
        Claim(
            "CXL: with integrity, A and D punish prediction, by 15% to 25% of mispredictions",
            [
                *(_speedup([w], "L4+I", "L+I", 1, [c.CHEAP_PREDICTION], "below") for w in punished),
                Part("mispredictions", 25, "%", mispredicted, [c.MANY_RECORDS], "below"),
            ],
        ),
    ]


def claims() -> list[Claim]:
    return [*_files(), *_ycsb(), *_cxl()]
