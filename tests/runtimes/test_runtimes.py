"""The runtimes: what they write, what they keep, and what they refuse."""

import pytest

import sspsim
from locations import GUESTS

DESIGNS = ["recow", "archtm", "specpmt", "spht"]
POOL = {"runtime.pool_size": "8MiB"}
each_design = pytest.mark.parametrize("design", DESIGNS)


@pytest.fixture(scope="session")
def cases(build):
    def cases(design):
        names = ["runtime_stress.c", *["recow_snapshots.c", "recow_kernel.c"] * (design == "recow")]
        return build(GUESTS / "runtime_cases.c", *(GUESTS / n for n in names), "--design", design)

    return cases


@pytest.fixture
def run(cases, simulate):
    def run(design, *arguments, config=None, image=None, crash_at=None, pool="8MiB", **keys):
        settings = {"runtime.pool_size": pool} | {f"{design}.{key}": value for key, value in keys.items()}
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
    [(2046, {}, 0), (2100, {}, 1), (200, {"ring_size": "16KiB"}, 0), (230, {"ring_size": "16KiB"}, 1)],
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


def test_recow_reads_snapshots_and_the_first_committer_wins(run):
    assert run("recow", "snapshots", 1, 4)["aborts"] == 2
    assert run("recow", "snapshots", 3, 60, threshold="80B")["aborts"] > 0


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
    assert search(design, "pages", 2, 2, fault=fault, settings=settings, subsets=4).violations > 0


def test_recow_needs_its_commit_fence_when_no_locked_instruction_follows():
    """A commit that inserts an entry counts it with one, which fences too. Swaps insert none."""
    options = {"tx": 2, "size": 64, "chains": 0, "settings": POOL, "check": "none"}
    assert sspsim.crash("sps", "recow", fault="recow_drop_commit_fence", **options).violations > 0
