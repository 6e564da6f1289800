"""The journal paper's numeric claims and trends, followed by the conference paper's.

Where the paper has only words, the bound is ours, and the claim's title says so.
"""

from collections.abc import Callable, Sequence
from functools import partial

from sspsim.paper.common.lab import Bench, Stats
from sspsim.paper.common.metrics import highest, mean, per_tx, ratio
from sspsim.paper.common.verdicts import TOLERANCE, Claim, Part, Relation
from sspsim.paper.spht import causes, published, scale, stamp_claims, studies
from sspsim.paper.spht import metrics as m
from sspsim.paper.spht.lab import HASHES, SCHEMES, paged, unbounded
from sspsim.paper.spht.scale import HALF, READ, ROOMY, WHOLE, WRITE

MOST = scale.MOST_THREADS
_NOT_FOUND = "Cause not found."
_QUICK_BASE = (
    "Shootdowns slow a paged run on several threads, while our base gains from them, "
    "and so the slow-down grows far more than the paper's."
)
_SERIAL = "Page-ins take turns under the lock, and on several threads each pays for a shootdown."


def _costs(
    lead: str, mix: str, level: int, schemes: Sequence[str] = ("imphash",), threads: int = MOST
) -> Callable[[Bench], str]:
    cases = dict.fromkeys([("swap", WHOLE), *((scheme, level) for scheme in schemes)])
    return partial(causes.costs, lead=lead, mix=mix, cases=list(cases), threads=threads)


def _gains(mix: str) -> list[Part]:
    lead = (
        "Paging fills our run, so the gain nears the ratio of the two schemes' costs for a page, "
        "while the paper's run spends less of its time paging."
    )
    return [
        Part(
            scheme,
            published.mean_slowdown(mix, "swap", HALF) / published.mean_slowdown(mix, scheme, HALF),
            "x",
            partial(m.gain, mix=mix, scheme=scheme),
            account=_costs(lead, mix, HALF, (scheme, "swap")),
        )
        for scheme in HASHES
    ]


def _slowdowns(mix: str, level: int, schemes: Sequence[str]) -> list[Part]:
    return [
        Part(
            scheme,
            published.mean_slowdown(mix, scheme, level),
            "x",
            partial(m.mean_slowdown, mix=mix, scheme=scheme, level=level),
            [causes.CONVOY if level == WHOLE else causes.SHOOTDOWNS] if scheme == "imphash" else [],
            account=_costs(_NOT_FOUND if level == WHOLE else _QUICK_BASE, mix, level, [scheme]),
        )
        for scheme in schemes
    ]


def _paging() -> list[Claim]:
    """Swap's slow-downs at 50% are the products of the gains and the hash schemes' slow-downs."""

    def narrowing(bench: Bench) -> float:
        return m.gain_on(bench, WRITE, "imphash", MOST) / m.gain_on(bench, WRITE, "imphash", 1)

    def by_conflicts(bench: Bench) -> float:
        hashed, swapped = (
            per_tx(paged(bench, WRITE, scheme, HALF, MOST), "htm.aborts.conflict")
            for scheme in ("imphash", "swap")
        )
        return ratio(hashed, swapped)

    lead = (
        "The gain narrows because both schemes pay for shootdowns, not for the hash map's aborts."
    )
    why = _costs(lead, WRITE, HALF, ("imphash", "swap"))
    narrows = [
        Part("24 threads over 1", 1, "x", narrowing, relation="below"),
        Part("ImpHash's conflicts over Swap's", 1 + TOLERANCE, "x", by_conflicts, (), "above", why),
    ]
    by_thread = [
        Part(
            mix,
            1,
            "x",
            partial(studies.relative_speed, mix=mix, scheme="imphash", change=studies.BY_A_THREAD),
            relation="below",
            account=partial(causes.evictor, mix=mix),
        )
        for mix in scale.MIXES
    ]
    return [
        Claim("Gain over Swap at 50%, read-dominant", _gains(READ)),
        Claim("Gain over Swap at 50%, write-intensive", _gains(WRITE)),
        Claim("Slow-down at 80%, read-dominant", _slowdowns(READ, ROOMY, SCHEMES)),
        Claim("The hash schemes' slow-down at 50%, read-dominant", _slowdowns(READ, HALF, HASHES)),
        Claim(
            "The hash schemes' slow-down at 50%, write-intensive", _slowdowns(WRITE, HALF, HASHES)
        ),
        Claim("Write-intensive: the hash map's conflicts narrow the gain with threads", narrows),
        Claim("An eviction thread is slower than inline eviction", by_thread),
    ]


def _hash_maps() -> list[Claim]:
    def lead(bench: Bench, mix: str) -> float:
        chained, shared = (m.mean_slowdown(bench, mix, scheme, WHOLE) for scheme in HASHES)
        return 100 * (chained / shared - 1)

    def growth(bench: Bench, mix: str) -> float:
        many, one = (
            mean(m.slowdown(bench, mix, scheme, WHOLE, threads) for scheme in HASHES)
            for threads in (MOST, 1)
        )
        return many / one

    def cost(mix: str) -> list[Part]:
        """A map that cost nothing would be near some of the slow-downs, but would not grow."""
        account = _costs(_NOT_FOUND, mix, WHOLE, HASHES)
        grows = Part("24 threads over 1", 1, "x", partial(growth, mix=mix), (), "above", account)
        return [*_slowdowns(mix, WHOLE, HASHES), grows]

    leads = [
        Part(
            mix, 0, "%", partial(lead, mix=mix), (), "above", _costs(_NOT_FOUND, mix, WHOLE, HASHES)
        )
        for mix in scale.MIXES
    ]
    return [
        *(Claim(f"Hash maps' cost at 100%, {mix}", cost(mix)) for mix in scale.MIXES),
        Claim("ImpHash is faster than OpenHash", leads),
    ]


def _waits() -> list[Claim]:
    def at_first_touch(bench: Bench, scheme: str) -> float:
        return m.wait_percent(unbounded(bench, WRITE, scheme, 1))

    def at_half(bench: Bench, mix: str, scheme: str) -> float:
        runs = (paged(bench, mix, scheme, HALF, threads) for threads in m.thread_counts(bench))
        return mean(map(m.wait_percent, runs))

    # Table 1 has one decimal.
    papers: list[tuple[str, float, Relation]] = [
        ("openhash", 0.05, "below"),
        ("imphash", 4.5, "near"),
    ]
    aliased = [
        Part(scheme, paper, "%", partial(at_first_touch, scheme=scheme), (), how, causes.aliasing)
        for scheme, paper, how in papers
    ]
    small = [
        Part(
            f"{mix}, {scheme}",
            published.mean_wait(mix, scheme, HALF),
            "%",
            partial(at_half, mix=mix, scheme=scheme),
            account=partial(causes.look_ups, mix=mix, scheme=scheme),
        )
        for mix in scale.MIXES
        for scheme in HASHES
    ]
    return [
        Claim("At 100% only ImpHash waits, by aliasing: write-intensive, one thread", aliased),
        Claim("The consistency wait at 50%", small),
    ]


def _faults() -> list[Claim]:
    def a_second(run: Stats) -> float:
        return m.per_second(run, "spht.page_outs")

    def rate(bench: Bench, mix: str, level: int) -> float:
        runs = (paged(bench, mix, "imphash", level, threads) for threads in m.thread_counts(bench))
        return mean(map(a_second, runs))

    def below_usual(label: str, mix: str, level: int) -> Part:
        def measure(bench: Bench) -> float:
            return ratio(rate(bench, mix, level), rate(bench, READ, HALF))

        lead = "Page-ins take turns under the lock and fill most of the time, whatever the run."
        return Part(label, 1 - TOLERANCE, "x", measure, (), "below", _costs(lead, mix, level))

    def with_threads(bench: Bench, mix: str, count: Callable[[Stats], float]) -> float:
        return ratio(*(count(paged(bench, mix, "imphash", HALF, threads)) for threads in (MOST, 1)))

    lead = "They fall because each takes longer, and not because threads reuse each other's pages."
    counts: list[tuple[str, float, Callable[[Stats], float]]] = [
        ("a second", 1, a_second),
        ("a transaction", 1 - TOLERANCE, partial(per_tx, stat="spht.page_outs")),
    ]
    threaded = [
        Part(
            f"{mix}, {unit}, 24 over 1",
            bound,
            "x",
            partial(with_threads, mix=mix, count=count),
            relation="below",
            account=_costs(lead, mix, HALF),
        )
        for mix in scale.MIXES
        for unit, bound, count in counts
    ]
    roomy = below_usual("80% over 50%", READ, ROOMY)
    writing = below_usual("write-intensive over read-dominant", WRITE, HALF)
    return [
        Claim("Page-outs a second rise as the working copy shrinks (our bound)", [roomy]),
        Claim("Read-dominant has more page-outs a second (our bound)", [writing]),
        Claim("Page-outs fall with threads, which reuse pages (our bound)", threaded),
    ]


def _scaling() -> list[Claim]:
    def mixes(bench: Bench) -> float:
        read, write = (
            highest(m.speed(bench, mix, "swap", WHOLE, t) for t in m.thread_counts(bench))
            for mix in scale.MIXES
        )
        return read / write

    def past_sixteen(bench: Bench) -> float:
        many, fewer = (m.speed(bench, READ, "imphash", WHOLE, t) for t in (MOST, 16))
        return many / fewer

    def aborts_past_sixteen(bench: Bench) -> float:
        runs = (paged(bench, READ, "imphash", WHOLE, threads) for threads in (MOST, 16))
        return ratio(*(per_tx(run, "aborts") for run in runs))

    def at(mix: str, level: int, relation: Relation, bound: float) -> Part:
        measure = partial(m.scaling, mix=mix, level=level)
        label, account = f"24 threads over 1 at {level}%", _costs(_SERIAL, mix, level)
        tried = [causes.CONVOY if level == WHOLE else causes.SHOOTDOWNS]
        return Part(label, bound, "x", measure, tried, relation, account)

    def flat(mix: str, level: int) -> list[Part]:
        """A collapse would pass the upper bound too."""
        return [at(mix, level, "below", m.SCALES), at(mix, level, "above", m.COLLAPSES)]

    unshared = _costs(
        "Each of our threads has a core, where the paper's processor has 12.", READ, WHOLE
    )
    queued = "On 24 threads the write-intensive base queues for the lock, and the other does not."
    best = _costs(queued, WRITE, WHOLE, ())
    return [
        Claim(
            "Read-dominant is an order of magnitude faster (our bounds)",
            [
                Part("best over best", 5, "x", mixes, (), "above", best),
                Part("best over best", 20, "x", mixes, (), "below", best),
            ],
        ),
        Claim(
            "Read-dominant slows beyond 16 threads, as more transactions abort",
            [
                Part("speed, 24 over 16", 1, "x", past_sixteen, (), "below", unshared),
                Part("aborts, 24 over 16", 1, "x", aborts_past_sixteen, (), "above", unshared),
            ],
        ),
        Claim(
            "Read-dominant scales at 100%, and is flat at 40% (our bounds)",
            [at(READ, WHOLE, "above", m.SCALES), *flat(READ, 40)],
        ),
        Claim(
            "Write-intensive still gains from threads at 50%, and is flat at 20% (our bounds)",
            [at(WRITE, HALF, "above", 1), *flat(WRITE, 20)],
        ),
    ]


CLAIMS = dict(
    enumerate(
        [*_paging(), *_hash_maps(), *_waits(), *_faults(), *_scaling(), *stamp_claims.CLAIMS], 1
    )
)
