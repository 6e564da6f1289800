"""What may set our results apart from the paper's: changes to try, and what the stats say.

These only explain. No headline figure is taken with any of them.
"""

from collections.abc import Sequence

from sspsim import config
from sspsim.paper.common.lab import Bench, Change
from sspsim.paper.common.metrics import mean, per_tx, ratio
from sspsim.paper.common.verdicts import Cause
from sspsim.paper.recow import metrics as m
from sspsim.paper.recow.lab import LINE, record_bytes
from sspsim.paper.recow.scale import ENTRY_BYTES

_PICOSECONDS = 1e12
_SATURATED = 0.8

COPY_BACK = Cause(
    "ReCoW's collectors copy sparse updates home, which is a second and random write",
    Change({"recow.threshold": "1MiB"}),
)
NO_RECLAMATION = Cause(
    "SpecPMT's log is not reclaimed in so short a run", Change({"specpmt.reclaim_bytes": "4KiB"})
)
SMALL_TABLE = Cause(
    "ArchTM's table is 4 times the L3, where the paper's is 60 times", Change(size=4)
)
LOCKS = Cause(
    "every design takes the same locks, so the commits of a hot key run one at a time",
    Change(flags={"--skew": 0}),
)
SLOW_COLLECTORS = Cause(
    "writers run on during a pass, and outrun the collectors", Change(threads=1)
)
SHORT_INTERVAL = Cause(
    "the scaled interval is a few commits, but a checkpoint's fences and wake-ups do not shrink",
    Change({"recow.checkpoint_bytes": "16KiB"}),
)
SMALL_KERNELS = Cause(
    "most kernels write too few pages to reach the threshold, so nothing is collected",
    Change({"recow.threshold": "40B"}),
)
ONE_PAGE = Cause(
    "all of kmeans' clusters lie on one page, and ReCoW's commits to a page take turns",
    Change(threads=1),
)

AGAINST = {"pmdk": (COPY_BACK,), "specpmt": (COPY_BACK, NO_RECLAMATION), "archtm": (COPY_BACK,)}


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
    saturated = all(_media_share(bench, workload, design) > _SATURATED for design in designs)
    lead = "The media is the limit, so a design gains only the media traffic that it saves. "
    return f"{lead if saturated else ''}A transaction of {workload} costs: {listed}."


def headline(bench: Bench) -> str:
    def saved(size: int, baseline: str) -> float:
        sized = bench.but(record_bytes(size))
        ours, theirs = (sized.run("ycsb-a", design) for design in ("recow", baseline))
        return ratio(theirs["optane.media_writes"], ours["optane.media_writes"])

    def ratios(size: int) -> str:
        return ", ".join(f"{saved(size, name):.2f}" for name in ("pmdk", "specpmt", "archtm"))

    return (
        "Where the media is the limit, ReCoW gains only the writes that it saves. Under ycsb-a "
        "pmdk, specpmt and archtm "
        f"write the media {ratios(LINE)} times as often as it does with 64 B records, and "
        f"{ratios(m.PAGE)} times with 4 KiB. Where nothing is written, nothing is saved."
    )


def tables(bench: Bench) -> str:
    archtm = m.metadata_bytes(bench, "ycsb-a", "archtm") / bench.size("ycsb-a")
    return (
        f"Our ArchTM keeps no old version, so it needs {archtm:.1f} B a record. ReCoW's table "
        f"peaks at {m.metadata_bytes(bench, 'ycsb-a', 'recow'):.0f} B under ycsb-a, with a "
        f"threshold of {bench.lab.machine['recow.threshold']}, and at "
        f"{m.metadata_bytes(bench, 'ycsb-c', 'recow'):.0f} B under ycsb-c, after the collection "
        "that follows loading."
    )


def entries(bench: Bench, workload: str) -> str:
    run = bench.run(workload, "recow")
    return (
        f"In {workload}, {run['recow.line_entries']:.0f} entries began, "
        f"{run['recow.promotions']:.0f} took a page, and the collectors retired "
        f"{run['recow.collected_line_entries']:.0f} of lines and "
        f"{run['recow.collected_page_entries']:.0f} of pages."
    )


def remaps(bench: Bench, workloads: Sequence[str]) -> str:
    listed = " ".join(entries(bench, workload) for workload in workloads)
    return (
        "A page is remapped only if a pass finds more than half of its lines rewritten. Our "
        f"kernels either stay below the threshold, or write a few lines of each page. {listed}"
    )


def spare_pages(bench: Bench) -> str:
    large = bench.but(record_bytes(m.PAGE))
    peak = m.metadata_bytes(large, "ycsb-a", "recow") / ENTRY_BYTES
    return (
        f"The threshold sets the peak: {peak:.0f} entries of {ENTRY_BYTES} B against "
        f"{bench.lab.machine['recow.threshold']}. Our 4 KiB records take {large.size('ycsb-a')} "
        "pages, more than the 64 B records for which the threshold is scaled."
    )


def whole_table(bench: Bench) -> str:
    peak = m.metadata_bytes(bench.but(COPY_BACK.off), "ycsb-a", "recow")
    return (
        f"The table cannot outgrow the L3 of {bench.lab.machine['l3.size']}: it has an entry a "
        f"page, and with no collection it reaches {peak:.0f} B. The paper's data of 100 million "
        "records would give it 62 MB."
    )


def collectors(bench: Bench, lines: int) -> str:
    def written(collector: str) -> str:
        run = bench.but(m.dense_updates(lines, collector)).run("ycsb-a", "recow")
        return f"{per_tx(run, 'recow.merged_lines'):.1f}"

    return (
        f"For a transaction's {lines} lines, migration copies {written('migration')} more and the "
        f"hybrid collector {written('hybrid')}."
    )


def granularity(bench: Bench, workloads: Sequence[str], choices: Sequence[int]) -> str:
    def writes(lines: int) -> float:
        runs = [bench.but(m.tracking(lines)).run(workload, "recow") for workload in workloads]
        return mean(per_tx(run, "optane.media_writes") for run in runs)

    listed = ", ".join(f"{writes(lines):.2f} at {lines}" for lines in choices)
    return f"Media writes for a transaction, by tracked lines: {listed}."


def recovery(bench: Bench) -> str:
    def times(design: str) -> str:
        changed = bench.but(m.checkpoints(bench) if design == "recow" else Change())
        found = (m.recovery_seconds(changed.but(size), design) for size in m.RECOVERY_SIZES)
        return " and ".join(f"{1000 * seconds:.2f}" for seconds in found)

    return (
        f"On two pools, one four times the other, ReCoW takes {times('recow')} ms and PMDK "
        f"{times('pmdk')}: at this size both are fixed costs, and PMDK's is its pool's opening."
    )


def passes(bench: Bench) -> str:
    def count(size: int) -> str:
        run = bench.but(m.threshold(size * ENTRY_BYTES)).run("ycsb-a", "recow")
        return f"{run['recow.line_passes']:.0f} passes and {run['recow.remaps']:.0f} remaps"

    return (
        f"At a threshold of 1 entry the collectors make {count(1)}, and at 16 {count(16)}. They "
        "run in the background and take all that has gathered, so no commit pays for a call."
    )


def checkpoints(bench: Bench) -> str:
    run = bench.but(m.checkpoints(bench)).run("ycsb-a", "recow")
    return (
        f"The run takes {run['recow.checkpoints']:.0f} checkpoints, which are "
        f"{run['nvram_writes.checkpoint'] / run['nvram_writes.total']:.1%} of its writes, and the "
        "collectors pause for each."
    )
