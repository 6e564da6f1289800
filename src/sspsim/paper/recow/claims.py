"""The paper's numeric claims. Its 32 threads are our 8, and so on in proportion."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sspsim import config
from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import highest
from sspsim.paper.common.verdicts import Cause, Claim, Part
from sspsim.paper.recow import causes, scale, studies
from sspsim.paper.recow import metrics as m
from sspsim.paper.recow.lab import BASELINES, BITMAP, LINE, cxl, record_bytes

WRITE_INTENSIVE = ("ssca2", "labyrinth")
READ_INTENSIVE = ("kmeans", "intruder", "genome")
# Table I.
REMAPPED = {"genome": 0.81, "intruder": 0.91, "kmeans": 0.33, "labyrinth": 0.17, "ssca2": 0.41}
_GIGABYTE = 1e9

Changing = Callable[[Bench], Change]


def _speedups(
    workload: str,
    papers: Mapping[str, float],
    change: Changing = lambda _: Change(),
    label: str = "",
    more: Sequence[Cause] = (),
) -> list[Part]:
    def measure(bench: Bench, baseline: str) -> float:
        return m.speedup(bench.but(change(bench)), workload, baseline)

    def account(bench: Bench) -> str:
        return causes.costs(bench.but(change(bench)), workload, ["recow", *papers])

    return [
        Part(
            f"{label}vs {name}",
            paper,
            "x",
            partial(measure, baseline=name),
            (*causes.AGAINST.get(name, ()), *more),
            account=account,
        )
        for name, paper in papers.items()
    ]


def _ycsb(mix: str, size: int, papers: Sequence[float]) -> list[Part]:
    parts = _speedups(
        f"ycsb-{mix}", dict(zip(BASELINES, papers, strict=True)), lambda _: record_bytes(size)
    )
    if size == LINE:
        parts[-1] = replace(parts[-1], causes=(*parts[-1].causes, causes.SMALL_TABLE))
    if mix == "a":
        parts = [replace(part, causes=(*part.causes, causes.LOCKS)) for part in parts]
    return parts


def _saturation(bench: Bench) -> float:
    large = bench.but(record_bytes(m.PAGE))
    few = Change(threads=8 // scale.MACHINE_SHRINK)
    return m.relative(large, ["ycsb-a"], Change(), few)


def _throughput() -> list[Claim]:
    most = Change(threads=64 // scale.MACHINE_SHRINK)
    average = [
        Part(
            f"vs {name}",
            paper,
            "x",
            partial(m.headline, baseline=name),
            causes.AGAINST[name],
            account=causes.headline,
        )
        for name, paper in zip(BASELINES, (3.90, 2.76, 1.45), strict=True)
    ]
    saturation = Part(
        "32 threads over 8",
        1,
        "x",
        _saturation,
        account=lambda bench: causes.costs(
            bench.but(record_bytes(m.PAGE) + Change(threads=2)), "ycsb-a", ["recow"]
        ),
    )
    return [
        Claim("Average speedup", average),
        Claim("YCSB A, 64 B", _ycsb("a", LINE, (3.43, 2.82, 1.33))),
        Claim("YCSB B, 64 B", _ycsb("b", LINE, (0.832, 0.76, 1.92))),
        Claim(
            "YCSB B, 64 B, on 64 threads: level with the logs",
            _speedups("ycsb-b", {"pmdk": 1, "specpmt": 1}, lambda _: most),
        ),
        Claim("YCSB C, 64 B", _ycsb("c", LINE, (0.948, 0.977, 1 / 0.44))),
        Claim("YCSB A, 4 KiB", _ycsb("a", m.PAGE, (7.88, 5.87, 1.17))),
        Claim("YCSB A, 4 KiB: 8 threads use all the write bandwidth", [saturation], "fitted"),
        Claim("YCSB B, 4 KiB", _ycsb("b", m.PAGE, (2.47, 2.26, 1.26))),
        Claim("YCSB A, 512 B", _ycsb("a", 512, (6.46, 5.91, 1.42))),
    ]


def _extremes(workloads: Sequence[str], baseline: str, low: float, high: float) -> list[Part]:
    def measure(bench: Bench, sign: int) -> float:
        return sign * highest(sign * m.speedup(bench, w, baseline) for w in workloads)

    def account(bench: Bench) -> str:
        return " ".join(causes.costs(bench, w, ["recow", baseline]) for w in workloads)

    return [
        Part(f"{word} vs {baseline}", paper, "x", partial(measure, sign=sign), account=account)
        for word, paper, sign in (("least", low, -1), ("most", high, 1))
    ]


def _each(papers: Mapping[str, float], baselines: Sequence[str]) -> list[Part]:
    return [
        part
        for w, paper in papers.items()
        for part in _speedups(
            w,
            dict.fromkeys(baselines, paper),
            label=f"{w} ",
            more=[causes.ONE_PAGE] * (w == "kmeans"),
        )
    ]


def _stamp() -> list[Claim]:
    def remapped(workload: str, paper: float) -> Part:
        measure = partial(m.remapped_share, workload=workload)
        account = partial(causes.remaps, workloads=tuple(REMAPPED))
        return Part(workload, paper, "", measure, [causes.SMALL_KERNELS], account=account)

    shares = [remapped(workload, paper) for workload, paper in REMAPPED.items()]
    return [
        Claim("STAMP, write-intensive", _extremes(WRITE_INTENSIVE, "pmdk", 2.66, 5.47)),
        Claim(
            "STAMP, read-intensive: level with the logs",
            _each(dict.fromkeys(READ_INTENSIVE, 1), ["pmdk", "specpmt"]),
        ),
        Claim("vacation", _speedups("vacation", {"pmdk": 0.73, "specpmt": 0.70, "archtm": 1})),
        Claim("STAMP's others, against ArchTM", _extremes(tuple(REMAPPED), "archtm", 1.48, 1.72)),
        Claim(
            "Hybrid metadata against ReCoW-Bitmap",
            _each({"genome": 1.67, "ssca2": 1.97, "kmeans": 1, "intruder": 1}, [BITMAP]),
        ),
        Claim(
            "Share of entries that are remapped",
            [*shares, replace(remapped("vacation", 0.005), relation="below")],
        ),
    ]


def _archtm_bytes(bench: Bench) -> float:
    return m.metadata_bytes(bench, "ycsb-a", "archtm") / bench.size("ycsb-a")


def _spare_percent(bench: Bench) -> float:
    """Each entry holds one spare page, where records are pages."""
    large = bench.but(record_bytes(m.PAGE))
    entries = m.metadata_bytes(large, "ycsb-a", "recow") / scale.ENTRY_BYTES
    return 100 * entries / large.size("ycsb-a")


def _metadata() -> list[Claim]:
    def share(label: str, paper: float, workload: str) -> Part:
        measure = partial(m.metadata_percent, workload=workload)
        return Part(label, paper, "%", measure, [causes.SLOW_COLLECTORS], account=causes.tables)

    def overhead(design: str, paper: float) -> Part:
        return Part(
            design,
            paper,
            "%",
            partial(m.overhead_percent, workload="ycsb-b", design=design),
            [causes.SMALL_TABLE] if design == "archtm" else [],
            account=lambda bench: causes.costs(
                bench.but(Change(threads=1)), "ycsb-b", ["specpmt", "archtm", "recow"]
            ),
        )

    def sparse(label: str, paper: float) -> Part:
        measure = partial(m.sparse_percent, workload="ycsb-a")
        return Part(label, paper, "%", measure, account=partial(causes.entries, workload="ycsb-a"))

    return [
        Claim("Metadata at about 1% of ArchTM's", [share("ycsb-a", 1, "ycsb-a")]),
        Claim(
            "Metadata under YCSB",
            [
                share("A, of ArchTM's", 0.5, "ycsb-a"),
                share("C, of ArchTM's", 0.06, "ycsb-c"),
                Part("ArchTM's for a record", 22, " B", _archtm_bytes, account=causes.tables),
            ],
        ),
        Claim(
            "Peak extra persistent memory",
            [Part("4 KiB records", 13, "%", _spare_percent, account=causes.spare_pages)],
        ),
        Claim(
            "Metadata's share of YCSB B's latency", [overhead("recow", 23), overhead("archtm", 57)]
        ),
        # Runs of this length promote no page, so these two always hold.
        Claim(
            "Most pages have at most four updated lines",
            [sparse("ycsb-a", 96.6)],
            "by construction",
        ),
        Claim(
            "Entries of lines come to outnumber those of pages",
            [replace(sparse("ycsb-a", 50), relation="above")],
            "by construction",
        ),
    ]


def _thresholds(bench: Bench, over: int, under: int) -> float:
    entry = scale.ENTRY_BYTES
    return m.relative(bench, ["ycsb-a"], m.threshold(over * entry), m.threshold(under * entry))


def _hybrid(bench: Bench, lines: int) -> float:
    hybrid, migration = (m.dense_updates(lines, name) for name in ("hybrid", "migration"))
    return m.relative(bench, ["ycsb-a"], hybrid, migration)


def _four_over_others(bench: Bench) -> float:
    others = [
        lines for lines in bench.lab.scale.sample(studies.TRACKED_LINES) if lines not in (0, 4)
    ]
    workloads = studies.TRACKED_WORKLOADS
    return 1 / highest(m.relative(bench, workloads, m.tracking(n), Change()) for n in others)


def _checkpoint_loss(bench: Bench) -> float:
    # A trial's own interval comes last, so that it wins.
    frequent = bench.lab.bench(m.checkpoints(bench) + bench.change)
    return 100 - 100 * m.speed(frequent, "ycsb-a") / m.speed(bench.lab.bench(), "ycsb-a")


def _recovery_seconds(bench: Bench, design: str) -> float:
    frequent = m.checkpoints(bench) if design == "recow" else Change()
    return m.recovery_seconds(bench.but(frequent + m.RECOVERY_SIZES[-1]), design)


def _recovery_rate(bench: Bench) -> float:
    gigabytes = bench.but(m.RECOVERY_SIZES[-1]).size("ycsb-a") * LINE / _GIGABYTE
    return _recovery_seconds(bench, "recow") / gigabytes


def _remap_nanoseconds(bench: Bench, pages: int) -> float:
    machine = config.resolve(None, bench.lab.machine).values
    call = machine["os.syscall_latency"] + machine["os.shootdown_latency"]
    return (call / pages + machine["os.page_latency"]) / 1000


def _sensitivity() -> list[Claim]:
    def hybrid(lines: int, paper: float) -> Part:
        account = partial(causes.collectors, lines=lines)
        return Part(f"{lines} lines", paper, "x", partial(_hybrid, lines=lines), account=account)

    def linked(bench: Bench) -> Change:
        return cxl(bench.lab)

    def slower(bench: Bench) -> float:
        return _recovery_seconds(bench, "recow") / _recovery_seconds(bench, "pmdk")

    # Scaled, the paper's 400 KB is about 8 entries, and its 40 MB about 1,000.
    rise = Part(
        "16 entries over 1",
        1,
        "x",
        partial(_thresholds, over=16, under=1),
        [causes.SLOW_COLLECTORS],
        "above",
    )
    fall = Part("4,096 over 16", 1, "x", partial(_thresholds, over=4096, under=16), (), "below")
    peak = Part("over the next best", 1, "x", _four_over_others, (), "above")
    tracked = partial(
        causes.granularity, workloads=studies.TRACKED_WORKLOADS, choices=studies.TRACKED_LINES
    )
    return [
        Claim(
            "Throughput rises with the threshold, and then falls",
            [replace(rise, account=causes.passes), replace(fall, account=causes.whole_table)],
        ),
        Claim("Hybrid collection against migration", [hybrid(16, 1), hybrid(64, 4.6)]),
        Claim("Four tracked lines are the best", [replace(peak, account=tracked)]),
        Claim(
            "CXL, YCSB A",
            _speedups("ycsb-a", {"pmdk": 1.35, "specpmt": 1.31, "archtm": 1.39}, linked),
        ),
        Claim("CXL, YCSB B", _speedups("ycsb-b", {"pmdk": 0.8, "specpmt": 0.8}, linked)),
        Claim(
            "Cost of frequent checkpoints",
            [
                Part(
                    "throughput lost",
                    2,
                    "%",
                    _checkpoint_loss,
                    [causes.SHORT_INTERVAL],
                    account=causes.checkpoints,
                )
            ],
        ),
        Claim(
            "Recovery time",
            [
                Part("for a GB", 30 / 40, " s", _recovery_rate, account=causes.recovery),
                Part("over pmdk's", 1.594, "x", slower, account=causes.recovery),
            ],
        ),
        Claim(
            "Cost of a remap (an input: the os keys are set from it)",
            [
                Part("one page", 4000, " ns", partial(_remap_nanoseconds, pages=1)),
                Part("each of 128", 70, " ns", partial(_remap_nanoseconds, pages=128), (), "below"),
            ],
            "fitted",
        ),
    ]


CLAIMS = dict(enumerate([*_throughput(), *_stamp(), *_metadata(), *_sensitivity()], 1))
