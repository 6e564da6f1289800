"""The conference paper's claims, on the kernels after STAMP. It leaves bayes out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from sspsim.paper.common.lab import Bench, Change, Stats
from sspsim.paper.common.metrics import highest, mean, ratio
from sspsim.paper.common.verdicts import Claim, Part, Relation
from sspsim.paper.spht import causes, scale
from sspsim.paper.spht import metrics as m
from sspsim.paper.spht.lab import scenario

_SHORT = [kernel for kernel in scale.KERNELS if kernel != "labyrinth"]
# The clusters of kmeans fit in its working copy, and the paper's hardly page either.
_PAGING = [kernel for kernel in _SHORT if not kernel.startswith("kmeans")]
_LAGGING = Change({"spht.replay_period": "10ms"})
_RARELY = 5  # percent

# The paper's vacation evicts 5,939 pages in 4,194,304 transactions.
_FAULTS = (
    "Our PEN faults all through a run, and each fault takes the lock, where the paper's vacation "
    "evicts one page in 700 transactions."
)
_KERNEL = "Our kernel is not STAMP's program, and its transactions conflict at another rate."
_ROUTING = "Our labyrinth has no short transactions on a work queue, and routing outgrows L1D."
_MESHES = "Our yada refines many small meshes, each with a work list, so threads seldom conflict."
_ROOMIER = (
    "Our PEN's working copy is a share of a heap that grows with each thread's own slabs, where "
    "the paper's has one size."
)
_SELDOM = "In runs this short NP takes the lock only a few times, which makes the ratio large."


def _each(
    papers: Mapping[str, float],
    unit: str,
    measure: Callable[..., float],
    relation: Relation,
    lead: str,
    suffix: str = "",
) -> list[Part]:
    return [
        Part(
            kernel + suffix,
            paper,
            unit,
            partial(measure, kernel=kernel),
            relation=relation,
            account=partial(causes.kernel, lead=lead, name=kernel),
        )
        for kernel, paper in papers.items()
    ]


def _runs(bench: Bench, kernel: str, name: str) -> list[Stats]:
    return [scenario(bench, kernel, name, threads) for threads in m.thread_counts(bench)]


def _speed_over(bench: Bench, kernel: str, name: str, base: str) -> float:
    pairs = zip(_runs(bench, kernel, name), _runs(bench, kernel, base), strict=True)
    return mean(ours["tx_per_second"] / theirs["tx_per_second"] for ours, theirs in pairs)


def _best_other(bench: Bench, kernel: str) -> float:
    return highest(_speed_over(bench, kernel, name, "NP") for name in ("NPHASH", "PEN"))


def _aborts(name: str, base: str, relation: Relation) -> Part:
    def measure(bench: Bench) -> float:
        ours, theirs = (
            mean(m.abort_percent(run) for kernel in _SHORT for run in _runs(bench, kernel, case))
            for case in (name, base)
        )
        return ratio(ours, theirs)

    account = partial(causes.kernel, lead=_FAULTS if name == "PEN" else _KERNEL, name="vacation")
    return Part(f"{name} over {base}", 1, "x", measure, relation=relation, account=account)


def _scaling(
    kernels: Sequence[str], name: str, relation: Relation, bound: float, lead: str
) -> list[Part]:
    def measure(bench: Bench, kernel: str) -> float:
        return m.kernel_speed(bench, kernel, name) / m.kernel_speed(bench, kernel, name, 1)

    return _each(dict.fromkeys(kernels, bound), "x", measure, relation, lead, f", {name}")


def _locked(bench: Bench, kernel: str, name: str) -> float:
    return mean(m.lock_percent(run) for run in _runs(bench, kernel, name))


def _aborted(bench: Bench, kernel: str) -> float:
    return m.abort_percent(scenario(bench, kernel, "NP", scale.MOST_THREADS))


def _waiting(runs: Sequence[Stats]) -> float:
    return 100 * ratio(*(sum(run[f"spht.{s}"] for run in runs) for s in ("waits", "page_ins")))


def _waits() -> list[Part]:
    """The second part shows that the replayer's speed is why, and not the choice of victims."""

    def usual(bench: Bench) -> float:
        return _waiting([run for kernel in scale.KERNELS for run in _runs(bench, kernel, "PEN")])

    def lagging(bench: Bench) -> float:
        return _waiting([scenario(bench.but(_LAGGING), kernel, "PEN", 1) for kernel in _PAGING])

    lead = "A slow replayer makes more page-ins wait, but few, so its speed is not the only reason."
    account = partial(causes.kernel, lead=lead, name="intruder")
    return [
        Part("that waited", _RARELY, "%", usual, relation="below"),
        Part("if it replays every 10 ms", _RARELY, "%", lagging, (), "above", account),
    ]


def _page_outs(papers: Mapping[str, float]) -> list[Part]:
    """Table 3's counts depend on a run's length, so their growth with threads stands for them."""

    def measure(bench: Bench, kernel: str) -> float:
        many, one = (scenario(bench, kernel, "PEN", threads) for threads in (scale.MOST_THREADS, 1))
        return ratio(many["spht.page_outs"], one["spht.page_outs"])

    return _each(papers, "x", measure, "near", _ROOMIER)


_GOOD, _POOR = ["genome", "ssca2", "intruder", "kmeans-vlow"], ["kmeans-low", "vacation"]
_PEN_OVER_NPHASH = partial(_speed_over, name="PEN", base="NPHASH")
CLAIMS = [
    Claim(
        "STAMP: the two large heaps evict as many pages on 24 threads as on 1",
        _page_outs({"ssca2": 1865 / 1852, "vacation": 5939 / 5912}),
        "by construction",
    ),
    Claim(
        "STAMP: the small heaps' page-outs on 24 threads, over those on 1",
        _page_outs(
            {
                "genome": 5115 / 5102,
                "intruder": 96175 / 18405,
                "labyrinth": 3377 / 526,
                "yada": 10558 / 4266,
            }
        ),
    ),
    Claim(
        "STAMP: NP is the fastest",
        _each(dict.fromkeys(scale.KERNELS, 1), "x", _best_other, "below", "Cause not found."),
    ),
    Claim(
        "STAMP: the hash map adds aborts, and paging hardly any more",
        [_aborts("NPHASH", "NP", "above"), _aborts("PEN", "NPHASH", "near")],
    ),
    Claim(
        "STAMP: PEN is as fast as NPHASH",
        _each(dict.fromkeys(_PAGING, 1), "x", _PEN_OVER_NPHASH, "near", _FAULTS),
    ),
    Claim(
        "STAMP: four kernels gain from 24 threads, with the hash map and with paging",
        [
            *_scaling(_GOOD, "NPHASH", "above", 1, _KERNEL),
            *_scaling(_GOOD, "PEN", "above", 1, _FAULTS),
        ],
    ),
    Claim(
        "STAMP: two scale under NP, and the hash map flattens them (our bounds)",
        [
            *_scaling(_POOR, "NP", "above", m.SCALES, _KERNEL),
            *_scaling(_POOR, "NPHASH", "below", m.SCALES, _KERNEL),
            *_scaling(_POOR, "NPHASH", "above", m.COLLAPSES, _KERNEL),
        ],
    ),
    Claim(
        "STAMP: their commits under the lock, over NP's, at worst",
        _each({"kmeans-low": 52, "vacation": 17}, "x", m.lock_growth, "near", _SELDOM),
    ),
    Claim(
        "STAMP: yada aborts often, and does not scale, even under NP (our bounds)",
        [
            *_each({"yada": 50}, "%", _aborted, "above", _MESHES, ", aborts on 24 threads"),
            *_scaling(["yada"], "NP", "below", m.SCALES, _MESHES),
        ],
    ),
    Claim(
        "STAMP: PEN slows labyrinth, by sending more of it to the lock",
        [
            *_each({"labyrinth": 50}, "%", partial(_locked, name="NPHASH"), "near", _ROUTING),
            *_each({"labyrinth": 85}, "%", partial(_locked, name="PEN"), "near", _ROUTING, ", PEN"),
            *_each({"labyrinth": 1}, "x", _PEN_OVER_NPHASH, "below", _ROUTING, ", PEN's speed"),
        ],
    ),
    Claim("STAMP: page-ins almost never wait, as the replayer keeps up (our bound)", _waits()),
]
