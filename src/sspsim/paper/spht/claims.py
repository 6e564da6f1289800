"""The journal paper's numeric claims and trends, followed by the conference paper's."""

from collections.abc import Callable, Sequence
from functools import partial

from sspsim.paper.common.lab import Bench
from sspsim.paper.common.metrics import highest, mean, ratio
from sspsim.paper.common.verdicts import Cause, Claim, Part, Relation
from sspsim.paper.spht import causes, scale, stamp_claims, studies
from sspsim.paper.spht import metrics as m
from sspsim.paper.spht.lab import HASHES, SCHEMES, paged

MOST = scale.MOST_THREADS
_DEVICE = (causes.SLOW_SWAP, causes.CHEAP_KERNEL, causes.SLOW_SWAP + causes.CHEAP_KERNEL)


def _costs(
    mix: str, level: int, schemes: tuple[str, ...] = SCHEMES, threads: int = MOST
) -> Callable[[Bench], str]:
    return partial(causes.costs, mix=mix, level=level, schemes=schemes, threads=threads)


def _gains(mix: str, papers: Sequence[float]) -> list[Part]:
    return [
        Part(
            scheme,
            paper,
            "x",
            partial(m.gain, mix=mix, scheme=scheme),
            _DEVICE,
            account=_costs(mix, m.HALF),
        )
        for scheme, paper in zip(HASHES, papers, strict=True)
    ]


def _slowdown(
    mix: str, scheme: str, level: int, tried: Sequence[Cause], account: Callable[[Bench], str]
) -> Part:
    paper = studies.PAPER_SLOWDOWNS[mix, scheme][scale.LEVELS.index(level)]
    measure = partial(m.mean_slowdown, mix=mix, scheme=scheme, level=level)
    return Part(scheme, paper, "x", measure, tried, account=account)


def _slowdowns(mix: str, level: int) -> list[Part]:
    account = partial(causes.first_touches, mix=mix, level=level)
    hashes = [_slowdown(mix, scheme, level, [causes.SHOOTDOWNS], account) for scheme in HASHES]
    return [*hashes, _slowdown(mix, "swap", level, [causes.SLOW_SWAP], account)]


def _paging() -> list[Claim]:
    def narrowing(bench: Bench) -> float:
        return m.gain_on(bench, m.WRITE, "imphash", MOST) / m.gain_on(bench, m.WRITE, "imphash", 1)

    by_thread = [
        Part(
            mix,
            1,
            "x",
            partial(studies.eviction_speed, mix=mix, name="by a thread"),
            [causes.SHOOTDOWNS],
            relation="below",
            account=partial(causes.evictor, mix=mix),
        )
        for mix in scale.MIXES
    ]
    return [
        Claim("Gain over Swap at 50%, read-dominant", _gains(m.READ, (3.4, 3.5))),
        Claim("Gain over Swap at 50%, write-intensive", _gains(m.WRITE, (2.4, 2.5))),
        Claim("Slow-down at 80%, read-dominant", _slowdowns(m.READ, 80)),
        Claim("Slow-down at 50%, read-dominant", _slowdowns(m.READ, m.HALF)),
        Claim("Slow-down at 50%, write-intensive", _slowdowns(m.WRITE, m.HALF)),
        Claim(
            "Write-intensive: the gain over Swap narrows with threads",
            [Part("24 threads over 1", 1, "x", narrowing, relation="below")],
        ),
        Claim("An eviction thread is slower than inline eviction", by_thread),
    ]


def _worst_overheads(mix: str, papers: Sequence[float]) -> list[Part]:
    def measure(bench: Bench, scheme: str) -> float:
        return highest(m.overhead_percent(bench, mix, scheme, t) for t in m.thread_counts(bench))

    return [
        Part(
            f"{scheme}, worst",
            paper,
            "%",
            partial(measure, scheme=scheme),
            [causes.FEW_COLLISIONS],
            account=partial(causes.overheads, mix=mix),
        )
        for scheme, paper in zip(HASHES, papers, strict=True)
    ]


def _hash_maps() -> list[Claim]:
    def lead(bench: Bench, mix: str) -> float:
        chained, shared = (m.mean_slowdown(bench, mix, scheme, m.WHOLE) for scheme in HASHES)
        return 100 * (chained / shared - 1)

    def on_few_threads(bench: Bench) -> float:
        few = [threads for threads in m.thread_counts(bench) if threads < 8]
        return mean(m.overhead_percent(bench, m.READ, name, t) for name in HASHES for t in few)

    whole = partial(causes.overheads, mix=m.READ)
    few = _costs(m.READ, m.WHOLE, threads=1)
    leads = [
        Part(mix, 0, "%", partial(lead, mix=mix), [causes.FEW_COLLISIONS], "above", whole)
        for mix in scale.MIXES
    ]
    margin = Part(
        "on average", 9, "%", partial(lead, mix=m.READ), [causes.FEW_COLLISIONS], account=whole
    )
    return [
        Claim("Hash maps' cost, read-dominant", _worst_overheads(m.READ, (40, 26))),
        Claim("Hash maps' cost, write-intensive", _worst_overheads(m.WRITE, (42, 26))),
        Claim(
            "Slow-down at 100%, read-dominant",
            [_slowdown(m.READ, scheme, m.WHOLE, [], whole) for scheme in HASHES],
        ),
        Claim(
            "Hash maps' cost below 8 threads, read-dominant",
            [Part("on average", 5, "%", on_few_threads, [causes.FEW_COLLISIONS], account=few)],
        ),
        Claim("ImpHash is faster than OpenHash", leads),
        Claim("ImpHash's lead over OpenHash, read-dominant", [margin]),
    ]


def _waits() -> list[Claim]:
    def wait(bench: Bench, mix: str, scheme: str, level: int, threads: int) -> float:
        return m.wait_percent(m.faulting(bench, mix, scheme, level, threads))

    def worst(bench: Bench, schemes: Sequence[str], levels: Sequence[int]) -> float:
        return highest(
            wait(bench, mix, scheme, level, threads)
            for mix in scale.MIXES
            for scheme in schemes
            for level in bench.lab.scale.sample(levels)
            for threads in m.thread_counts(bench)
        )

    aliased = [
        Part(
            f"{mix}, --threads {threads}",
            paper,
            "%",
            partial(wait, mix=mix, scheme="imphash", level=m.WHOLE, threads=threads),
            [causes.FEW_COLLISIONS, causes.FEW_COLLISIONS + causes.PROMPT_REPLAYER],
            account=partial(causes.waits, mix=mix, threads=threads),
        )
        for mix, threads, paper in (
            (m.READ, 1, 1.8),
            (m.READ, 12, 0.3),
            (m.WRITE, 1, 4.5),
            (m.WRITE, MOST, 2.4),
        )
    ]
    exact = partial(worst, schemes=["openhash"], levels=[m.WHOLE])
    anywhere = partial(worst, schemes=HASHES, levels=scale.LEVELS)
    return [
        # Table 1 has one decimal.
        Claim(
            "OpenHash never waits at 100%",
            [Part("worst", 0.05, "%", exact, relation="below")],
            "by construction",
        ),
        Claim("ImpHash waits at 100%, by aliasing", aliased),
        Claim(
            "The consistency wait is small", [Part("worst", 4.5, "%", anywhere, relation="below")]
        ),
    ]


def _faults() -> list[Claim]:
    def rate(bench: Bench, mix: str, scheme: str = "imphash", level: int = m.HALF) -> float:
        runs = (paged(bench, mix, scheme, level, threads) for threads in m.thread_counts(bench))
        return mean(m.per_second(run, "spht.page_outs") for run in runs)

    def over_usual(label: str, relation: Relation, measure: Callable[[Bench], float]) -> Part:
        return Part(
            label,
            1,
            "x",
            lambda bench: ratio(measure(bench), rate(bench, m.READ)),
            relation=relation,
            account=causes.fault_rates,
        )

    def with_threads(bench: Bench, mix: str) -> float:
        many, one = (paged(bench, mix, "imphash", m.HALF, threads) for threads in (MOST, 1))
        return ratio(m.per_second(many, "spht.page_outs"), m.per_second(one, "spht.page_outs"))

    roomy = over_usual("90% over 50%", "below", partial(rate, mix=m.READ, level=90))
    writing = over_usual("write-intensive over read-dominant", "below", partial(rate, mix=m.WRITE))
    schemes = [
        over_usual("swap over imphash", "below", partial(rate, mix=m.READ, scheme="swap")),
        over_usual("openhash over imphash", "near", partial(rate, mix=m.READ, scheme="openhash")),
    ]
    threaded = [
        Part(f"{mix}, 24 over 1", 1, "x", partial(with_threads, mix=mix), relation="below")
        for mix in scale.MIXES
    ]
    return [
        Claim("Page-outs a second rise as the working copy shrinks", [roomy]),
        Claim("Read-dominant has more page-outs a second", [writing]),
        Claim("Swap has fewer page-outs a second, and the hash schemes as many", schemes),
        Claim("Page-outs a second fall with threads", threaded),
    ]


def _scaling() -> list[Claim]:
    def mixes(bench: Bench) -> float:
        read, write = (
            highest(m.speed(bench, mix, "swap", m.WHOLE, t) for t in m.thread_counts(bench))
            for mix in scale.MIXES
        )
        return read / write

    def past_sixteen(bench: Bench) -> float:
        many, fewer = (m.speed(bench, m.READ, "imphash", m.WHOLE, t) for t in (MOST, 16))
        return many / fewer

    def at(level: int, mix: str, bound: float, relation: Relation) -> Part:
        measure = partial(m.scaling, mix=mix, level=level)
        account = _costs(mix, level, ("imphash",))
        return Part(
            "24 threads over 1",
            bound,
            "x",
            measure,
            [causes.SHOOTDOWNS, causes.SMALL_DATA],
            relation,
            account,
        )

    whole = _costs(m.READ, m.WHOLE, ("imphash",))
    return [
        Claim(
            "Read-dominant is an order of magnitude faster (our bound)",
            [Part("best over best", 5, "x", mixes, relation="above", account=whole)],
        ),
        Claim(
            "Read-dominant slows beyond 16 threads",
            [Part("24 over 16", 1, "x", past_sixteen, [causes.FEW_COLLISIONS], "below", whole)],
        ),
        Claim(
            "Read-dominant gains little from threads at 40% (our bound)",
            [at(40, m.READ, 2, "below")],
        ),
        Claim("Write-intensive still scales at 50%", [at(m.HALF, m.WRITE, 1, "above")]),
        Claim("Write-intensive no longer scales at 20% (our bound)", [at(20, m.WRITE, 2, "below")]),
    ]


CLAIMS = dict(
    enumerate(
        [*_paging(), *_hash_maps(), *_waits(), *_faults(), *_scaling(), *stamp_claims.CLAIMS], 1
    )
)
