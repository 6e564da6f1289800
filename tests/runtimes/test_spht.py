"""SPHT: its hardware path and its lock, paging, and what survives a power cut."""

import pytest

import sspsim
from locations import GUESTS

POOL = {"runtime.pool_size": "8MiB", "spht.logs": 8, "spht.log_size": "64KiB"}
SCHEMES = ["swap", "openhash", "imphash"]
EIGHT_PAGES = {"working_copy": "32KiB"}
TINY_TPCC = {"size": 1, "arguments": ["--items", "20", "--customers", "2", "--warmup", "0"]}


def own(**keys):
    return POOL | {f"spht.{key}": value for key, value in keys.items()}


@pytest.fixture(scope="session")
def cases(build):
    return build(GUESTS / "spht_cases.c", "--design", "spht")


@pytest.fixture
def run(cases, simulate):
    def run(*arguments, **keys):
        result = simulate(cases, "spht", own(**keys) | {"cpu.cores": 8}, arguments)
        assert result.output == "ok\n"
        return result.stats

    return run


def test_threads_without_locks_lose_no_update(run):
    stats = run("shared", 4, 100)
    assert stats["spht.hardware_commits"] + stats["spht.lock_commits"] == 400
    assert stats["htm.aborts.conflict"] > 0


def test_threads_that_share_nothing_commit_in_hardware_and_in_groups(run):
    stats = run("apart", 6, 100)
    assert stats["spht.hardware_commits"] > 570
    assert stats["spht.marker_writes"] < 500


@pytest.mark.parametrize(("retry", "attempts"), [("conflict", 1), ("any", 10)])
def test_what_the_cache_cannot_hold_commits_under_the_lock(run, retry, attempts):
    stats = run("span", 20, 5, retry=retry)
    assert (stats["spht.lock_commits"], stats["htm.aborts.capacity"]) == (5, 5 * attempts)


def test_a_full_log_waits_for_the_replayer(run):
    assert run("apart", 2, 100, log_size="1KiB", replay_period="100us")["spht.stalls"] > 0


@pytest.mark.parametrize("paging", SCHEMES)
@pytest.mark.parametrize(
    ("eviction", "evictor"), [("lru", "inline"), ("random", "thread"), ("groups", "inline")]
)
def test_pages_come_back_with_their_writes(run, paging, eviction, evictor):
    stats = run("tour", 24, 3, paging=paging, eviction=eviction, evictor=evictor, **EIGHT_PAGES)
    assert stats["os.signals"] >= stats["spht.page_ins"] > 48
    assert stats["spht.peak_resident_bytes"] <= stats["spht.working_copy_bytes"] == 8 * 4096
    written = 4096 * stats["spht.page_outs"] if paging == "swap" else 0
    assert stats["swap.bytes_written"] == pytest.approx(written, abs=4096)
    assert stats["swap.bytes_read"] == 0


def test_swap_reads_the_device_only_without_its_page_cache(run):
    cached, direct = (
        run("tour", 24, 3, paging="swap", swap_cache=cache, **EIGHT_PAGES)
        for cache in (True, False)
    )
    assert direct["swap.bytes_read"] >= 48 * 4096
    assert direct["cycles"] > 2 * cached["cycles"]


def test_a_read_outside_a_transaction_never_sees_a_page_before_swap_has_filled_it(run):
    """The replayer sleeps, so the heap's page, which is mapped first, is stale."""
    assert run("peek", 24, 3, paging="swap", replay_period="100ms", **EIGHT_PAGES)["spht.page_ins"]


def test_eviction_by_groups_spares_the_newest_group(run):
    keys = {"working_copy": "512KiB", "start_threshold": 100, "batch": 1, "preload": False}
    by_groups, at_random = (
        run("revisit", 192, 64, eviction=name, **keys) for name in ("groups", "random")
    )
    assert by_groups["spht.page_ins"] == 192 < at_random["spht.page_ins"]


def test_a_batch_is_evicted_once_the_working_copy_is_full(run):
    keys = {"working_copy": "80KiB", "start_threshold": 100, "batch": 7, "preload": False}
    assert [run("revisit", pages, 0, **keys)["spht.page_outs"] for pages in (20, 21, 28)] == [
        0,
        7,
        14,
    ]


def test_eviction_runs_from_one_threshold_to_the_other(run):
    keys = {"working_copy": "80KiB", "start_threshold": 50, "stop_threshold": 25, "preload": False}
    below, above = (run("tour", pages, 1, **keys) for pages in (10, 11))
    assert (below["spht.page_ins"], below["spht.page_outs"]) == (10, 0)
    assert above["spht.peak_resident_bytes"] == 11 * 4096
    assert above["spht.page_outs"] % 6 == 0 < above["spht.page_outs"]


def test_a_page_in_waits_for_a_slow_replayer_and_longer_in_a_shared_bucket(run):
    slow = {"replay_period": "1ms", "buckets": 1, **EIGHT_PAGES}
    exact, aliased = (run("tour", 12, 2, paging=name, **slow) for name in ("openhash", "imphash"))
    assert 0 < exact["spht.waits"] < aliased["spht.waits"]
    assert exact["spht.wait_cycles"] < exact["spht.check_cycles"] < exact["spht.page_in_cycles"]


@pytest.mark.parametrize(
    ("arguments", "setting", "message"),
    [
        ("span 20 1", "working_copy=32KiB", "too small for one transaction"),
        ("span 64 1", "log_size=1KiB", "raise spht.log_size"),
        ("apart 3 50", "logs=1", "raise spht.logs"),
        ("tour 1 1", "stop_threshold=99", "above spht.start_threshold"),
        ("tour 1 1", "working_copy=0%", "spht.working_copy"),
        ("tour 1 1", "working_copy=50", "spht.working_copy"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(cli, cases, arguments, setting, message):
    done = cli(
        "run", cases, "--design", "spht", "--set", f"spht.{setting}", "--", *arguments.split()
    )
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_a_programs_own_fault_still_ends_it(run):
    with pytest.raises(sspsim.RunFailed, match=r"(?i)segmentation fault"):
        run("stray", 8, 1)


def test_paging_goes_on_after_a_fault_that_the_program_handles(run):
    assert run("survive", 24, 1, **EIGHT_PAGES)["spht.page_ins"] > 0


@pytest.mark.parametrize(
    ("paging", "domain"), [("swap", "eadr"), ("openhash", "adr"), ("imphash", "media")]
)
def test_a_power_cut_with_paging_on_loses_nothing(simulate, paging, domain):
    settings = own(paging=paging, working_copy="50%") | {"nvram.domain": domain}
    options = {"threads": 3, "tx": 9, **TINY_TPCC}
    assert simulate("tpcc", "spht", settings, **options).stats["spht.page_outs"] > 0
    report = sspsim.crash(
        "tpcc", "spht", settings=settings, points=4, subsets=2, chains=0, **options
    )
    assert (report.points, report.violations) == (4, 0)


@pytest.mark.parametrize("paging", ["openhash", "imphash"])
def test_a_timestamp_after_the_commit_gives_a_stale_read(cases, paging):
    options = {
        "arguments": ["tour", "12", "2"],
        "settings": own(paging=paging, replay_period="1ms", **EIGHT_PAGES),
        "points": 2,
        "subsets": 1,
        "chains": 0,
        "check": "none",
    }
    assert sspsim.crash(cases, "spht", **options).violations == 0
    report = sspsim.crash(cases, "spht", fault="spht_late_timestamp", **options)
    assert "a stale read" in report.examples[0].what


def test_a_log_that_is_cut_before_its_replay_is_durable_is_caught(cases):
    options = {
        "arguments": ["tour", "2", "2"],
        "settings": POOL,
        "subsets": 2,
        "chains": 0,
        "check": "none",
    }
    assert sspsim.crash(cases, "spht", fault="spht_drop_replay_flush", **options).violations > 0
