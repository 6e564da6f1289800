"""The paper's numeric claims."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import highest, per_tx, ratio
from sspsim.paper.common.verdicts import Cause, Claim, Part, Relation
from sspsim.paper.recow import causes, scale, studies
from sspsim.paper.recow import metrics as m
from sspsim.paper.recow.lab import BASELINES, BITMAP, BRIEF, LINE, cxl, record_bytes

WRITE_INTENSIVE = ("bayes", "labyrinth", "ssca2", "yada")
READ_INTENSIVE = ("kmeans", "intruder", "genome")
# Table I.
REMAPPED = {"genome": 0.81, "intruder": 0.91, "kmeans": 0.33, "labyrinth": 0.17, "ssca2": 0.41}
HARDLY_REMAPPED = {"bayes": 0.02, "vacation": 0, "yada": 0.01}
_ROUNDING = 0.005
_GIGABYTE = 1e9

Changing = Callable[[Bench], Change]

_TABLE = (causes.SMALL_TABLE, causes.LARGE_CACHES)
_KERNELS = (causes.COPY_BACK, causes.FEW_PAGES)
_READERS = {"pmdk": [causes.READ_LOCKS], "specpmt": [causes.READ_LOCKS], "archtm": _TABLE}


def _speedups(
    workload: str,
    papers: Mapping[str, float],
    change: Changing = lambda _: Change(),
    label: str = "",
    suspects: Mapping[str, Sequence[Cause]] | None = None,
) -> list[Part]:
    def measure(bench: Bench, baseline: str) -> float:
        return m.speedup(bench.but(change(bench)), workload, baseline)

    def account(bench: Bench, baseline: str) -> str:
        changed, ahead = bench.but(change(bench)), measure(bench, baseline) > papers[baseline]
        lead = causes.copying(changed, workload, baseline) if ahead else ""
        return lead + causes.costs(changed, workload, ["recow", baseline])

    return [
        Part(
            f"{label}vs {name}",
            paper,
            "x",
            partial(measure, baseline=name),
            (suspects or {}).get(name, ()),
            account=partial(account, baseline=name),
        )
        for name, paper in papers.items()
    ]


def _ycsb(mix: str, size: int, papers: Sequence[float], **suspects: Sequence[Cause]) -> list[Part]:
    named = dict(zip(BASELINES, papers, strict=True))
    return _speedups(f"ycsb-{mix}", named, lambda _: record_bytes(size), suspects=suspects)


def _fewer_writes(workload: str, change: Change) -> Part:
    """The paper's reason for every gain over the logs."""
    return Part(
        "media writes over pmdk's",
        1,
        "x",
        lambda bench: m.writes_over(bench.but(change), workload, "pmdk"),
        relation="below",
        account=lambda bench: causes.costs(bench.but(change), workload, ["recow", "pmdk"]),
    )


def _throughput() -> list[Claim]:
    most, large = Change(threads=scale.MOST_THREADS) + BRIEF, record_bytes(m.PAGE)
    average = [
        Part(f"vs {name}", paper, "x", partial(m.headline, baseline=name), account=causes.headline)
        for name, paper in zip(BASELINES, (3.90, 2.76, 1.45), strict=True)
    ]
    saturation = Part(
        "32 threads over 8",
        1,
        "x",
        lambda bench: m.relative(bench.but(large), ["ycsb-a"], Change(), Change(threads=8)),
        account=lambda bench: causes.costs(
            bench.but(large + Change(threads=8)), "ycsb-a", ["recow"]
        ),
    )
    small_a = _ycsb(
        "a",
        LINE,
        (3.43, 2.82, 1.33),
        pmdk=[causes.COPY_BACK],
        specpmt=[causes.COPY_BACK, causes.ONE_RECLAIMER],
        archtm=[causes.COPY_BACK],
    )
    large_a = _ycsb(
        "a", m.PAGE, (7.88, 5.87, 1.17), pmdk=[causes.ONE_SOCKET], specpmt=[causes.ONE_RECLAIMER]
    )
    level = _speedups("ycsb-b", {"pmdk": 1, "specpmt": 1}, lambda _: most, suspects=_READERS)
    large_b = _ycsb("b", m.PAGE, (2.47, 2.26, 1.26), specpmt=[causes.ONE_RECLAIMER])
    return [
        Claim("Average speedup", average),
        Claim("YCSB A, 64 B", [*small_a, _fewer_writes("ycsb-a", Change())]),
        Claim("YCSB B, 64 B", _ycsb("b", LINE, (0.832, 0.76, 1.92), **_READERS)),
        Claim(
            "YCSB B, 64 B, on 64 threads: level with the logs",
            [*level, _fewer_writes("ycsb-b", most)],
        ),
        Claim("YCSB C, 64 B", _ycsb("c", LINE, (0.948, 0.977, 1 / 0.44), **_READERS)),
        Claim("YCSB A, 4 KiB", [*large_a, _fewer_writes("ycsb-a", large), saturation]),
        Claim(
            "YCSB B, 4 KiB",
            [*large_b, _fewer_writes("ycsb-b", large)],
        ),
        Claim(
            "YCSB A, 512 B",
            [*_ycsb("a", 512, (6.46, 5.91, 1.42)), _fewer_writes("ycsb-a", record_bytes(512))],
        ),
    ]


def _extremes(workloads: Sequence[str], baseline: str, low: float, high: float) -> list[Part]:
    def measure(bench: Bench, sign: int) -> float:
        return sign * highest(sign * m.speedup(bench, w, baseline) for w in workloads)

    def account(bench: Bench, sign: int) -> str:
        extreme = max(workloads, key=lambda w: sign * m.speedup(bench, w, baseline))
        return causes.costs(bench, extreme, ["recow", baseline])

    return [
        Part(
            f"{word} vs {baseline}",
            paper,
            "x",
            partial(measure, sign=sign),
            _KERNELS,
            account=partial(account, sign=sign),
        )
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
            suspects=dict.fromkeys(baselines, (causes.ONE_PAGE,) if w == "kmeans" else _KERNELS),
        )
    ]


def _stamp() -> list[Claim]:
    def remapped(workload: str, paper: float) -> Part:
        measure = partial(m.remapped_share, workload=workload)
        return Part(workload, paper, "", measure, account=partial(causes.remaps, workload=workload))

    shares = [remapped(workload, paper) for workload, paper in REMAPPED.items()]
    shares += [
        replace(remapped(workload, paper + _ROUNDING), relation="below")
        for workload, paper in HARDLY_REMAPPED.items()
    ]
    vacation = {"pmdk": [causes.FEW_READS], "specpmt": _KERNELS}
    return [
        Claim("STAMP, write-intensive", _extremes(WRITE_INTENSIVE, "pmdk", 2.66, 5.47)),
        Claim(
            "STAMP, read-intensive: level with the logs",
            _each(dict.fromkeys(READ_INTENSIVE, 1), ["pmdk", "specpmt"]),
        ),
        Claim(
            "vacation", _speedups("vacation", {"pmdk": 0.73, "specpmt": 0.70}, suspects=vacation)
        ),
        Claim(
            "bayes, vacation and yada: level with ArchTM",
            _each(dict.fromkeys(HARDLY_REMAPPED, 1), ["archtm"]),
        ),
        Claim("STAMP's others, against ArchTM", _extremes(tuple(REMAPPED), "archtm", 1.48, 1.72)),
        Claim(
            "Hybrid metadata against ReCoW-Bitmap",
            _each({"genome": 1.67, "ssca2": 1.97, "kmeans": 1, "intruder": 1}, [BITMAP]),
        ),
        Claim("Share of entries that are remapped", shares),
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
        return Part(label, paper, "%", measure, account=causes.tables)

    def overhead(design: str, paper: float) -> Part:
        return Part(
            design,
            paper,
            "%",
            partial(m.overhead_percent, workload="ycsb-b", design=design),
            _TABLE,
            account=lambda bench: causes.costs(
                bench.but(m.ALONE), "ycsb-b", ["specpmt", "archtm", "recow"]
            ),
        )

    dense = partial(m.dense_percent, workload="ycsb-a")
    return [
        Claim(
            "Metadata under YCSB",
            [
                share("A, of ArchTM's", 0.5, "ycsb-a"),
                share("C, of ArchTM's", 0.06, "ycsb-c"),
                Part("ArchTM's for a record", 22, " B", _archtm_bytes, account=causes.archtm_table),
            ],
            "by construction",
        ),
        Claim(
            "Peak extra persistent memory",
            [Part("4 KiB records", 13, "%", _spare_percent, account=causes.spare_pages)],
            "by construction",
        ),
        Claim(
            "Metadata's share of YCSB B's latency", [overhead("recow", 23), overhead("archtm", 57)]
        ),
        # The paper's 96.6% that do not would pass on a run in which no page ever did.
        Claim(
            "Few pages outgrow four lines, so entries of lines dominate",
            [Part("pages that do", 3.4, "%", dense, account=causes.sparse)],
        ),
    ]


def _thresholds(bench: Bench, over: int, under: int, stat: str) -> float:
    top, bottom = (bench.but(m.threshold(bench, n)).run("ycsb-a", "recow") for n in (over, under))
    return 1 if top[stat] == bottom[stat] else ratio(top[stat], bottom[stat])


def _hybrid(bench: Bench, lines: int) -> float:
    hybrid, migration = (m.dense_updates(lines, name) for name in ("hybrid", "migration"))
    return m.relative(bench, ["ycsb-a"], hybrid, migration)


def _copies(bench: Bench) -> float:
    runs = (
        bench.but(m.dense_updates(64, name)).run("ycsb-a", "recow")
        for name in ("hybrid", "migration")
    )
    return ratio(*(per_tx(run, "recow.merged_lines") for run in runs))


def _four_over(bench: Bench, others: Sequence[int]) -> float:
    tried = bench.lab.scale.sample(others)
    return 1 / highest(m.relative(bench, ["bayes"], m.tracking(n), Change()) for n in tried)


def _checkpoint_loss(bench: Bench) -> float:
    return 100 - 100 * m.relative(bench.but(BRIEF), ["ycsb-a"], m.checkpoints(bench), Change())


def _recovery_seconds(bench: Bench, design: str) -> float:
    frequent = m.checkpoints(bench) if design == "recow" else Change()
    return m.recovery_seconds(bench.but(frequent + m.RECOVERY_SIZES[-1]), design)


def _recovery_rate(bench: Bench) -> float:
    gigabytes = bench.but(m.RECOVERY_SIZES[-1]).size("ycsb-a") * LINE / _GIGABYTE
    return _recovery_seconds(bench, "recow") / gigabytes


def _sensitivity() -> list[Claim]:
    def hybrid(lines: int, paper: float) -> Part:
        account = partial(causes.collectors, lines=lines)
        return Part(f"{lines} lines", paper, "x", partial(_hybrid, lines=lines), account=account)

    def linked(bench: Bench) -> Change:
        return cxl(bench.lab) + BRIEF

    def slower(bench: Bench) -> float:
        return _recovery_seconds(bench, "recow") / _recovery_seconds(bench, "pmdk")

    def trend(label: str, over: int, under: int, stat: str, relation: Relation) -> Part:
        measure = partial(_thresholds, over=over, under=under, stat=stat)
        account = partial(causes.thresholds, paper_bytes=(under, over))
        return Part(label, 1, "x", measure, (), relation, account)

    def four_over(label: str, others: Sequence[int]) -> Part:
        account = partial(causes.granularity, choices=studies.TRACKED_LINES)
        return Part(label, 1, "x", partial(_four_over, others=others), (), "above", account)

    least, best, _, most = studies.THRESHOLDS
    copies = Part(
        "its copies at 64", 1, "x", _copies, (), "below", partial(causes.collectors, lines=64)
    )
    return [
        Claim(
            "Throughput rises with the threshold, and then falls",
            [
                trend("400 KB over 40 B", best, least, "tx_per_second", "above"),
                trend("its shootdowns", best, least, "os.shootdowns", "below"),
                trend("200 MB over 400 KB", most, best, "tx_per_second", "below"),
                trend("its DRAM misses", most, best, "dram.reads", "above"),
            ],
        ),
        Claim("Hybrid collection against migration", [hybrid(16, 1), hybrid(64, 4.6), copies]),
        Claim(
            "Four tracked lines are the best for bayes",
            [four_over("over 1 or 2", (1, 2)), four_over("over 8 or 16", (8, 16))],
        ),
        Claim(
            "CXL, YCSB A",
            _speedups("ycsb-a", {"pmdk": 1.35, "specpmt": 1.31, "archtm": 1.39}, linked),
        ),
        Claim(
            "CXL, YCSB B",
            _speedups("ycsb-b", {"pmdk": 0.8, "specpmt": 0.8}, linked, suspects=_READERS),
        ),
        Claim(
            "Cost of frequent checkpoints",
            [
                Part(
                    "throughput lost",
                    2,
                    "%",
                    _checkpoint_loss,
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
    ]


CLAIMS = dict(enumerate([*_throughput(), *_stamp(), *_metadata(), *_sensitivity()], 1))
