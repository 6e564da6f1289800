"""The conference paper's claims, on the kernels after STAMP. Ours have no yada."""

from collections.abc import Callable, Mapping
from functools import partial

from sspsim.paper.common.lab import Bench, Stats
from sspsim.paper.common.metrics import highest, mean, ratio
from sspsim.paper.common.verdicts import Claim, Part, Relation
from sspsim.paper.spht import causes, scale
from sspsim.paper.spht import metrics as m
from sspsim.paper.spht.lab import scenario

_SHORT = [kernel for kernel in scale.KERNELS if kernel != "labyrinth"]


def _each(
    papers: Mapping[str, float],
    unit: str,
    measure: Callable[..., float],
    relation: Relation = "near",
) -> list[Part]:
    return [
        Part(
            kernel,
            paper,
            unit,
            partial(measure, kernel=kernel),
            relation=relation,
            account=partial(causes.paging, names=list(papers)),
        )
        for kernel, paper in papers.items()
    ]


def _runs(bench: Bench, kernel: str, name: str) -> list[Stats]:
    counts = bench.lab.scale.sample(scale.KERNEL_THREAD_COUNTS)
    return [scenario(bench, kernel, name, threads) for threads in counts]


def _speed_over(bench: Bench, kernel: str, name: str, base: str) -> float:
    pairs = zip(_runs(bench, kernel, name), _runs(bench, kernel, base), strict=True)
    return mean(ours["tx_per_second"] / theirs["tx_per_second"] for ours, theirs in pairs)


def _best_other(bench: Bench, kernel: str) -> float:
    return highest(_speed_over(bench, kernel, name, "NP") for name in ("NPHASH", "PEN"))


def _aborts_over(bench: Bench, name: str, base: str) -> float:
    ours, theirs = (
        mean(m.abort_percent(run) for kernel in _SHORT for run in _runs(bench, kernel, case))
        for case in (name, base)
    )
    return ratio(ours, theirs)


def _scaling(bench: Bench, kernel: str) -> float:
    return m.kernel_speed(bench, kernel, "PEN") / m.kernel_speed(bench, kernel, "PEN", 1)


def _locked(bench: Bench, name: str) -> float:
    return mean(m.lock_percent(run) for run in _runs(bench, "labyrinth", name))


def _waiting(bench: Bench) -> float:
    runs = [run for kernel in scale.KERNELS for run in _runs(bench, kernel, "PEN")]
    return 100 * ratio(*(sum(run[f"spht.{s}"] for run in runs) for s in ("waits", "page_ins")))


def _everywhere(bench: Bench) -> str:
    return causes.paging(bench, _SHORT)


def _aborts(name: str, base: str, relation: Relation) -> Part:
    measure = partial(_aborts_over, name=name, base=base)
    return Part(f"{name} over {base}", 1, "x", measure, relation=relation, account=_everywhere)


def _page_outs(bench: Bench, kernel: str) -> float:
    many, one = (scenario(bench, kernel, "PEN", threads) for threads in (scale.MOST_THREADS, 1))
    return ratio(many["spht.page_outs"], one["spht.page_outs"])


# Table 3's counts depend on a run's length, so their growth from 1 thread to 24 stands for them.
_PAGE_OUTS = {
    "genome": 5115 / 5102,
    "intruder": 96175 / 18405,
    "kmeans-low": 11 / 11,
    "labyrinth": 3377 / 526,
    "ssca2": 1865 / 1852,
    "vacation": 5939 / 5912,
}
CLAIMS = [
    Claim(
        "STAMP: page-outs on 24 threads, over those on 1",
        _each(_PAGE_OUTS, "x", _page_outs),
    ),
    Claim(
        "STAMP: NP is the fastest",
        _each(dict.fromkeys(scale.KERNELS, 1), "x", _best_other, "below"),
    ),
    Claim(
        "STAMP: the hash map adds aborts, and paging hardly any more",
        [_aborts("NPHASH", "NP", "above"), _aborts("PEN", "NPHASH", "near")],
    ),
    Claim(
        "STAMP: PEN is as fast as NPHASH",
        _each(dict.fromkeys(_SHORT, 1), "x", partial(_speed_over, name="PEN", base="NPHASH")),
    ),
    Claim(
        "STAMP: four kernels scale under PEN, from 1 thread to 24",
        _each(
            dict.fromkeys(["genome", "ssca2", "intruder", "kmeans-vlow"], 1), "x", _scaling, "above"
        ),
    ),
    Claim(
        "STAMP: two hardly do (our bound)",
        _each(dict.fromkeys(["kmeans-low", "vacation"], 2), "x", _scaling, "below"),
    ),
    Claim(
        "STAMP: commits under the lock, over NP's, at worst",
        _each({"kmeans-low": 52, "vacation": 17}, "x", m.lock_growth),
    ),
    Claim(
        "STAMP: labyrinth's commits under the lock",
        [
            Part(
                name,
                paper,
                "%",
                partial(_locked, name=name),
                account=causes.routing,
            )
            for name, paper in (("NPHASH", 50), ("PEN", 85))
        ],
    ),
    Claim(
        "STAMP: PEN slows labyrinth",
        _each(
            dict.fromkeys(["labyrinth"], 1),
            "x",
            partial(_speed_over, name="PEN", base="NPHASH"),
            "below",
        ),
    ),
    Claim(
        "STAMP: page-ins almost never wait (our bound)",
        [Part("that waited", 5, "%", _waiting, relation="below", account=_everywhere)],
    ),
]
