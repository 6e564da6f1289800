"""What may set our results apart from the paper's: changes to try, and what the stats say.

These only explain. No headline figure is taken with any of them.
"""

from collections.abc import Sequence

from sspsim import config
from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import per_tx, ratio
from sspsim.paper.common.verdicts import Cause
from sspsim.paper.recow import metrics as m
from sspsim.paper.recow.lab import BRIEF, KERNELS, LINE, record_bytes, remote, scaled_bytes
from sspsim.paper.recow.scale import ENTRY_BYTES, PAPER_THRESHOLD

_PICOSECONDS = 1e12
_SATURATED = 0.8
_BUSY = 0.5
_SCATTERED = 0.5  # media writes for a line of data; sequential ones make 0.25
_MUCH_COPYING = 0.4

COPY_BACK = Cause(
    "ReCoW's table fills with sparse pages, whose lines its one collector must copy home",
    Change({"recow.threshold": f"{PAPER_THRESHOLD}B"}),
)
ONE_RECLAIMER = Cause(
    "our SpecPMT has enough threads for its log's reclamation to keep up",
    Change({"specpmt.reclaimers": 1}),
)
ONE_SOCKET = Cause("all of our DIMMs are local, and half of the paper's are not", remote())
SMALL_TABLE = Cause(
    "the part of ArchTM's table that the hot keys use stays in the caches",
    Change(flags={"--skew": 0}),
)
READ_LOCKS = Cause(
    "a lock costs the logs' readers more than its table costs ReCoW's, unlike in the paper",
    Change(flags={"--locks": 1}),
)
LARGE_CACHES = Cause(
    "our data is a hundredth of the paper's, so far more of ArchTM's table stays in the caches",
    Change({"l2.size": "64KiB", "l3.size": "2288KiB"}),
)
FEW_READS = Cause(
    "our vacation reads less for each write than the paper's", Change(flags={"--queries": 16})
)
FEW_PAGES = Cause(
    "our kernels' few pages soon outgrow their tracked lines, and writes to them then scatter",
    Change({"recow.tracked_lines": 32}),
)
ONE_PAGE = Cause(
    "all of kmeans' clusters lie on one page, and ReCoW's commits to a page take turns",
    Change(threads=1),
)


def _media_share(bench: Bench, workload: str, design: str) -> float:
    """How much of the time the DIMMs' media are busy."""
    machine = config.resolve(None, bench.lab.machine, bench.change.settings).values
    run = bench.run(workload, design)
    # A read-modify-write's read is part of its write's time.
    reads = per_tx(run, "optane.media_reads") - per_tx(run, "optane.read_modify_writes")
    busy = (
        per_tx(run, "optane.media_writes") * machine["nvram.write_latency"]
        + reads * machine["optane.read_time"]
    )
    return busy / _PICOSECONDS * run["tx_per_second"] / machine["optane.dimms"]


def _cost(bench: Bench, workload: str, design: str) -> str:
    run, share = bench.run(workload, design), _media_share(bench, workload, design)
    cost = f"{design} {per_tx(run, 'instructions'):.0f} instructions"
    if not share:
        return f"{cost} and {per_tx(run, 'dram.reads'):.1f} DRAM misses"
    limit = "the limit: " if share > _SATURATED else ""
    writes, reads = (per_tx(run, f"optane.media_{kind}") for kind in ("writes", "reads"))
    return (
        f"{cost}, {per_tx(run, 'dram.reads'):.1f} DRAM misses, {writes:.2f} media writes and "
        f"{reads:.2f} reads ({limit}media {share:.0%} busy)"
    )


def costs(bench: Bench, workload: str, designs: Sequence[str]) -> str:
    listed = "; ".join(_cost(bench, workload, design) for design in designs)
    return f"{_limit(bench, workload, designs)}A transaction of {workload} costs: {listed}."


def _limit(bench: Bench, workload: str, designs: Sequence[str]) -> str:
    """What holds ReCoW back, where the stats tell."""
    if all(_media_share(bench, workload, design) > _SATURATED for design in designs):
        return "The media is the limit, so a design gains only the media traffic that it saves. "
    other = designs[-1]
    if bench.run(workload, "recow")["recow.stalls"] > 0:
        return "ReCoW's commits wait for its collectors, which must copy sparse updates home. "
    if workload == "kmeans":
        return f"{ONE_PAGE.name[0].upper()}{ONE_PAGE.name[1:]}. "
    return "" if other == "recow" else _use_of_media(bench, workload, other)


def _use_of_media(bench: Bench, workload: str, other: str) -> str:
    ours = bench.run(workload, "recow")
    busy, used = (_media_share(bench, workload, design) for design in ("recow", other))
    times = ratio(used, busy) * m.speedup(bench, workload, other)
    scatter = ratio(ours["optane.media_writes"], ours["nvram_writes.data"])
    if busy < _BUSY:
        idle = (
            f"In {workload} ReCoW keeps the media only {busy:.0%} busy, so writes matter little. "
        )
        return idle if workload in KERNELS else ""
    if workload in KERNELS and scatter > _SCATTERED:
        return (
            f"In {workload} ReCoW's writes are scattered, at {scatter:.1f} media writes for a line "
            f"of data, so {other} takes only {times:.2f} times its media time. "
        )
    return (
        f"The media sets the gain: ReCoW keeps it {busy:.0%} busy, and {other} needs {times:.1f} "
        f"times ReCoW's media time and keeps it {used:.0%} busy. "
    )


def copying(bench: Bench, workload: str, design: str) -> str:
    """A sentence, if a baseline spends many of its writes on moving live data."""
    run = bench.run(workload, design)
    share = ratio(run["nvram_writes.consolidation"], run["nvram_writes.total"])
    if not share > _MUCH_COPYING:
        return ""
    return f"At steady state, {share:.0%} of our {design}'s writes only move live data. "


def headline(bench: Bench) -> str:
    def saved(size: int, baseline: str) -> float:
        sized = bench.but(record_bytes(size))
        ours, theirs = (sized.run("ycsb-a", design) for design in ("recow", baseline))
        return ratio(*(per_tx(run, "optane.media_writes") for run in (theirs, ours)))

    def ratios(size: int) -> str:
        return ", ".join(f"{saved(size, name):.2f}" for name in ("pmdk", "specpmt", "archtm"))

    return (
        "On 64 B records ReCoW saves no media writes and waits for its collector, and on large "
        "ones it saves too few for the paper's gain. Under ycsb-a "
        "pmdk, specpmt and archtm "
        f"write the media {ratios(LINE)} times as often as it does with 64 B records, and "
        f"{ratios(m.PAGE)} times with 4 KiB. Where nothing is written, nothing is saved."
    )


def tables(bench: Bench) -> str:
    return (
        "The threshold is scaled with the data, and the table's size follows from it. ReCoW's "
        f"entries peak at {m.metadata_bytes(bench, 'ycsb-a', 'recow'):.0f} B under ycsb-a, with a "
        f"threshold of {scaled_bytes(bench.lab, PAPER_THRESHOLD)} B, and at "
        f"{m.metadata_bytes(bench, 'ycsb-c', 'recow'):.0f} B under ycsb-c, after the collection "
        "that follows loading."
    )


def archtm_table(bench: Bench) -> str:
    return (
        "Our entry has 24 B and a bucket 2 B, and the workload's own buckets are objects too. The "
        f"table takes {m.metadata_bytes(bench, 'ycsb-a', 'archtm'):.0f} B."
    )


def sparse(bench: Bench) -> str:
    return (
        "A hot key rewrites one line, and the paper does not say over how long a time it counted "
        f"a page's lines. {entries(bench, 'ycsb-a')}"
    )


def entries(bench: Bench, workload: str) -> str:
    run = bench.run(workload, "recow")
    return (
        f"In {workload}, {run['recow.line_entries']:.0f} entries began, "
        f"{run['recow.promotions']:.0f} took a page, and the collectors retired "
        f"{run['recow.collected_line_entries']:.0f} of lines and "
        f"{run['recow.collected_page_entries']:.0f} of pages."
    )


def remaps(bench: Bench, workload: str) -> str:
    if bench.run(workload, "recow")["recow.page_passes"]:
        cause = "The share depends on how many of a page's lines are rewritten between two passes"
    else:
        cause = "Our kernel writes fewer pages than its threshold, so the collectors never run"
    return f"{cause}, and the paper does not give its kernels' inputs. {entries(bench, workload)}"


def spare_pages(bench: Bench) -> str:
    large = bench.but(record_bytes(m.PAGE))
    peak = m.metadata_bytes(large, "ycsb-a", "recow") / ENTRY_BYTES
    return (
        "The threshold sets the peak, and the paper does not say for which records it measured "
        f"its own. Ours is {peak:.0f} entries for {large.size('ycsb-a')} pages."
    )


def thresholds(bench: Bench, paper_bytes: Sequence[int]) -> str:
    def account(size: int) -> str:
        run = bench.but(m.threshold(bench, size)).run("ycsb-a", "recow")
        return (
            f"at {scaled_bytes(bench.lab, size)} B it peaks at "
            f"{run['recow.peak_metadata_bytes']:.0f} B, with {run['recow.remaps']:.0f} remaps, "
            f"{run['recow.line_passes']:.0f} passes over lines and {run['recow.stalls']:.0f} stalls"
        )

    return (
        "Sparse updates call for no remap, and a table for this many pages cannot outgrow the L3. "
        f"The table: {'; '.join(map(account, paper_bytes))}."
    )


def collectors(bench: Bench, lines: int) -> str:
    def written(collector: str) -> str:
        run = bench.but(m.dense_updates(lines, collector)).run("ycsb-a", "recow")
        return f"{per_tx(run, 'recow.merged_lines'):.1f}"

    return (
        f"For a transaction's {lines} lines, migration copies {written('migration')} more and the "
        f"hybrid collector {written('hybrid')}."
    )


def granularity(bench: Bench, choices: Sequence[int]) -> str:
    def writes(lines: int) -> float:
        return per_tx(bench.but(m.tracking(lines)).run("bayes", "recow"), "optane.media_writes")

    listed = ", ".join(f"{writes(lines):.2f} at {lines}" for lines in choices)
    return (
        "Our bayes spends its time on reads and scores, so the format of its few writes matters "
        f"little. Media writes for a transaction, by tracked lines: {listed}."
    )


def recovery(bench: Bench) -> str:
    def times(design: str) -> str:
        changed = bench.but(m.checkpoints(bench) if design == "recow" else Change())
        found = (m.recovery_seconds(changed.but(size), design) for size in m.RECOVERY_SIZES)
        return " and ".join(f"{1000 * seconds:.2f}" for seconds in found)

    return (
        "The paper's recovery of 40 GB cannot be scaled to ours. "
        f"On two pools, one four times the other, ReCoW takes {times('recow')} ms and PMDK "
        f"{times('pmdk')}."
    )


def checkpoints(bench: Bench) -> str:
    run = bench.but(m.checkpoints(bench) + BRIEF).run("ycsb-a", "recow")
    return (
        f"The run takes {run['recow.checkpoints']:.0f} checkpoints, which are "
        f"{run['nvram_writes.checkpoint'] / run['nvram_writes.total']:.1%} of its writes, and the "
        "collectors pause for each."
    )
