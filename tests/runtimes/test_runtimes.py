"""The runtimes: what they write, what they keep, and what they refuse."""

import pytest

import sspsim
from locations import GUESTS

DESIGNS = ["recow", "archtm", "specpmt", "spht"]
WITH_SNAPSHOTS = ["recow", "archtm"]
POOL = {"runtime.pool_size": "8MiB"}
each_design = pytest.mark.parametrize("design", DESIGNS)


@pytest.fixture(scope="session")
def cases(build):
    def cases(design):
        names = ["runtime_stress.c", *["recow_kernel.c"] * (design == "recow")]
        names += ["recow_snapshots.c"] * (design in WITH_SNAPSHOTS)
        return build(GUESTS / "runtime_cases.c", *(GUESTS / n for n in names), "--design", design)

    return cases


@pytest.fixture
def run(cases, simulate):
    def run(design, *arguments, config=None, image=None, crash_at=None, pool="8MiB", **keys):
        settings = {"runtime.pool_size": pool} | {
            f"{design}.{key}": value for key, value in keys.items()
        }
        result = simulate(
            cases(design), design, settings, arguments, config, image=image, crash_at=crash_at
        )
        assert crash_at or result.output == "ok\n"
        return result.stats

    return run


def writes(stats):
    causes = ("data", "log", "journal", "consolidation", "checkpoint")
    return {c: stats[f"nvram_writes.{c}"] for c in causes if stats[f"nvram_writes.{c}"]}


@pytest.mark.parametrize(
    ("design", "keys", "expected"),
    [
        ("recow", {}, {"data": 10, "journal": 10}),
        ("archtm", {"piece_size": "64B"}, {"data": 10, "journal": 20}),
        ("archtm", {"piece_size": "256B"}, {"data": 40, "journal": 20}),
        ("specpmt", {}, {"log": 20}),
    ],
)
def test_the_writes_of_ten_one_line_transactions(run, design, keys, expected):
    assert writes(run(design, "pages", 10, 1, **keys)) == expected


@pytest.mark.parametrize(
    ("design", "background"),
    [
        ("recow", ["remapped_pages", "collected_line_entries", "promotions", "compactions"]),
        ("archtm", ["moved_lines"]),
        ("specpmt", ["kept_bytes", "dropped_bytes"]),
        ("spht", ["page_outs", "replayed_records"]),
    ],
)
def test_threads_that_share_lines_agree_with_a_model_across_restarts(run, design, background):
    stats = run(design, "stress", 3, 210, 40, 2, config="tiny")
    assert stats["transactions"] == 420
    assert [name for name in background if stats[f"{design}.{name}"] == 0] == []


@each_design
def test_a_full_pool_says_so_and_a_restart_finds_the_freed_blocks(run, design):
    run(design, "full")


@each_design
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("unopened", "rt_write was called outside a transaction"),
        ("nested", "they do not nest"),
        ("stray", "are not in the pool"),
        ("inside", "not an allocated block"),
        ("twice", "not an allocated block"),
    ],
)
def test_misuse_ends_the_run_with_its_cause(run, design, mistake, message):
    with pytest.raises(sspsim.RunFailed) as failure:
        run(design, "misuse", mistake)
    assert message in "".join(failure.value.__notes__)


@pytest.mark.parametrize(
    ("lines", "keys", "ring", "merged", "remapped"),
    [
        (4, {}, 4, 0, 0),
        (5, {}, 0, 5, 0),
        (1, {"tracked_lines": 0}, 0, 1, 0),
        (32, {}, 0, 32, 0),
        (33, {}, 0, 31, 1),
        (64, {}, 0, 0, 1),
        (64, {"collector": "migration"}, 0, 64, 0),
    ],
)
def test_recow_merges_towards_the_fuller_page(run, lines, keys, ring, merged, remapped):
    stats = run("recow", "pages", 4, lines, threshold="40B", **keys)
    assert stats["recow.ring_lines"] == 4 * ring
    assert stats["recow.merged_lines"] == writes(stats).get("consolidation", 0) == 4 * merged
    assert stats["recow.remapped_pages"] == 4 * remapped
    assert stats["recow.collected_page_entries"] == (0 if ring else 4)


@pytest.mark.parametrize(
    ("pages", "keys", "passes"),
    [
        (2046, {}, 0),
        (2100, {}, 1),
        (200, {"ring_size": "16KiB"}, 0),
        (230, {"ring_size": "16KiB"}, 1),
    ],
)
def test_recow_copies_lines_back_only_when_the_table_or_the_ring_fills(run, pages, keys, passes):
    stats = run("recow", "pages", pages, 1, pool="16MiB", threshold="40B", **keys)
    assert (stats["recow.line_passes"], stats["recow.page_passes"]) == (passes, 0)


def test_recow_remaps_nothing_until_the_threshold_and_then_in_batches(run):
    below = run("recow", "pages", 10, 64, threshold="480B", batch=8)
    assert (below["recow.remaps"], below["recow.metadata_bytes"]) == (0, 11 * 40)
    past = run("recow", "pages", 11, 64, threshold="480B", batch=8)
    assert (past["recow.remaps"], past["recow.remapped_pages"]) == (2, 11)
    assert (past["recow.metadata_bytes"], past["recow.peak_metadata_bytes"]) == (40, 480)


def test_recow_recovers_from_the_log_alone_when_its_checkpoint_is_damaged(run):
    keys = {"threshold": "400B", "checkpoint_bytes": "2KiB", "log_size": "256KiB", "batch": 8}
    whole = run("recow", "damaged", 0, **keys)
    damaged = run("recow", "damaged", 1, **keys)
    chosen = run("recow", "damaged", 0, recovery="log", **keys)
    assert (whole["recow.invalid_checkpoints"], damaged["recow.invalid_checkpoints"]) == (0, 1)
    replayed = [stats["recow.replayed_records"] for stats in (whole, damaged, chosen)]
    assert replayed[0] < 40 and replayed[1] == replayed[2] > 100


def test_recow_reopens_a_crashed_pool_with_other_formats(run, tmp_path):
    image = tmp_path / "heap.img"
    run("recow", "stress", 1, 100, 40, image=image, crash_at=400, tracked_lines=16)
    assert run("recow", "stress", 1, 10, 40, image=image, tracked_lines=0)["recow.merged_lines"] > 0


@pytest.mark.parametrize(("design", "keys"), [("recow", {"threshold": "80B"}), ("archtm", {})])
def test_snapshots_are_read_and_the_first_committer_wins(run, design, keys):
    assert run(design, "snapshots", 1, 4)["aborts"] == 2
    assert run(design, "snapshots", 3, 60, **keys)["aborts"] > 0


def ycsb(simulate, design, *arguments, settings=None, **options):
    options = {"threads": 4, "size": 200, "tx": 200} | options
    return simulate("ycsb-f", design, POOL | (settings or {}), arguments, **options).stats


def test_ycsb_takes_no_locks_under_recow_and_aborts_on_a_held_entry(simulate):
    free, locked = ycsb(simulate, "recow"), ycsb(simulate, "recow", "--locks", "1")
    causes = [free[f"recow.{cause}_aborts"] for cause in ("held", "conflict", "read")]
    assert causes[0] > 0 and sum(causes) <= free["aborts"]
    assert (free["transactions"], locked["aborts"]) == (200, 0)


def test_archtm_serves_readers_from_old_copies_through_either_table(simulate):
    hashed, direct = (
        ycsb(simulate, "archtm", settings={"archtm.lookup": kind}, size=8)
        for kind in ("hashed", "direct")
    )
    assert min(hashed["archtm.old_reads"], direct["archtm.old_reads"]) > 0
    assert hashed["archtm.metadata_bytes"] * 24 == direct["archtm.metadata_bytes"] * 26


@pytest.mark.parametrize(
    ("design", "keys"),
    [
        ("archtm", {"archtm.defragment_bytes": "128KiB", "archtm.defragmenters": 2}),
        ("specpmt", {"specpmt.reclaim_bytes": "128KiB", "specpmt.reclaimers": 2}),
    ],
)
def test_an_aged_heap_frees_space_as_fast_as_it_takes_it(simulate, design, keys):
    arguments = ("--record-bytes", "4096", "--age", "600", "--warmup", "100", "--preload", "0")
    stats = ycsb(simulate, design, *arguments, settings=keys, threads=2, size=150, tx=500)
    taken, freed = (stats[f"{design}.{name}_bytes"] for name in ("appended", "reclaimed"))
    assert freed == pytest.approx(taken, rel=0.25)
    assert stats["nvram_writes.consolidation"] > 0


def test_specpmt_says_when_its_live_records_do_not_fit(simulate):
    with pytest.raises(sspsim.RunFailed) as failure:
        keys = {"specpmt.log_ratio": 1}
        ycsb(simulate, "specpmt", "--record-bytes", "4096", settings=keys, size=1200)
    assert "raise specpmt.log_ratio" in "".join(failure.value.__notes__)


@pytest.mark.parametrize("design", WITH_SNAPSHOTS)
def test_crash_search_hears_only_of_attempts_that_commit(simulate, design):
    options = {"threads": 4, "size": 2, "tx": 24, "arguments": ["--warmup", "0"]}
    assert simulate("ycsb-f", design, POOL, **options).stats["aborts"] > 0
    effort = {"settings": POOL, "chains": 0, "subsets": 2, "points": 10, "check": "none"}
    assert sspsim.crash("ycsb-f", design, **effort, **options).violations == 0
    assert sspsim.crash(
        "ycsb-f", design, fault=f"{design}_drop_flush", **effort, **options
    ).violations


def test_a_remap_costs_what_the_paper_measured(run):
    one, batch = (run("recow", "calls", count) for count in (1, 128))
    assert (one["os.shootdowns"], batch["os.shootdowns"], batch["os.pages_changed"]) == (1, 1, 128)
    nanoseconds = 1 / 3.7
    assert 3800 < one["cycles"] * nanoseconds < 4400
    assert 60 < batch["cycles"] * nanoseconds / 128 < 70


@pytest.fixture
def search(cases):
    def search(design, *arguments, settings=None, **options):
        return sspsim.crash(
            cases(design),
            design,
            arguments=[str(argument) for argument in arguments],
            config="tiny",
            settings=POOL | (settings or {}),
            **{"chains": 0, "subsets": 2, "check": "none"} | options,
        )

    return search


@each_design
@pytest.mark.parametrize(("domain", "threads"), [("media", 3), ("adr", 1), ("eadr", 2)])
def test_a_power_cut_loses_nothing(search, design, domain, threads):
    report = search(design, "stress", threads, 24, 20, settings={"nvram.domain": domain}, points=6)
    assert (report.points, report.violations) == (6, 0)


@pytest.mark.parametrize(
    ("fault", "settings"),
    [
        ("recow_drop_merge_flush", {"recow.threshold": "40B", "recow.tracked_lines": 0}),
        (
            "recow_drop_checkpoint_fence",
            {
                "recow.log_size": "16KiB",
                "recow.batch": 512,
                "recow.tracked_lines": 0,
                "recow.threshold": "40B",
                "recow.checkpoint_bytes": "64B",
            },
        ),
        ("archtm_drop_commit_fence", {}),
        ("specpmt_drop_reclaim_fence", {}),
    ],
)
def test_a_missing_flush_or_fence_is_caught(search, fault, settings):
    """test_software.py has the drop_flush and drop_fence of every design."""
    design = fault.partition("_")[0]
    pages = 4 if "checkpoint" in fault else 2  # Enough for the log to need a new base.
    assert search(design, "pages", pages, 2, fault=fault, settings=settings, subsets=4).violations


def test_recow_needs_its_commit_fence_when_no_locked_instruction_follows():
    """A commit that inserts an entry counts it with one, which fences too. Swaps insert none."""
    options = {"tx": 2, "size": 64, "chains": 0, "settings": POOL, "check": "none"}
    assert sspsim.crash("sps", "recow", fault="recow_drop_commit_fence", **options).violations > 0
