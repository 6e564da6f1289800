"""Untimed code, and the one copy of the heap, change no stat and no byte."""

import pytest

import sspsim
from locations import GUESTS
from sweep_support import stats_of

SETUPS = GUESTS / "setups.c"


def outcome(image, target, design, settings, **options):
    result = sspsim.run(target, design, settings=settings, image=image, capture=True, **options)
    saved = image.read_bytes()
    image.unlink()
    return stats_of(result), result.output, saved


def test_quick_code_takes_back_what_an_aborted_section_stored(build, tmp_path):
    quick, plain = (
        outcome(tmp_path / "heap", build(SETUPS), "ssp", {"sim.shortcuts": on})
        for on in (True, False)
    )
    assert quick == plain


@pytest.mark.parametrize(
    ("workload", "design", "size"),
    [
        ("tpcc", "undo", 1),
        ("kvcache", "recow", 2000),
        ("gauss", "lpmo", 4096),
        ("sps", "spht", 9000),
    ],
)
def test_a_workload_runs_alike_with_every_shortcut_and_with_none(workload, design, size, tmp_path):
    quick, plain = (
        outcome(tmp_path / "heap", workload, design, settings, threads=2, tx=40, size=size)[:2]
        for settings in ({}, {"sim.shortcuts": False, "sim.after_region": "timed"})
    )
    assert quick[0]["transactions"] > 0
    assert quick == plain


def test_a_loop_that_hangs_in_set_up_is_found(build):
    with pytest.raises(sspsim.RunFailed, match="deadlock"):
        sspsim.run(build(SETUPS), arguments=["spin"], capture=True)


def test_a_second_region_is_timed_unless_the_user_says_otherwise(build):
    def transactions(*words, **settings):
        result = sspsim.run(build(SETUPS), arguments=words, settings=settings, capture=True)
        return result.stats["transactions"]

    untimed = {"sim.after_region": "untimed"}
    assert transactions("twice") > transactions() == transactions(**untimed) > 0
    with pytest.raises(sspsim.BadInput, match="second measured region"):
        transactions("twice", **untimed)


@pytest.mark.parametrize("design", ["ssp", "redo"])
def test_a_crash_leaves_the_same_nvram_whether_or_not_that_borrows_the_guests_pages(
    design, tmp_path
):
    """It changes more pages than are kept as copies. Checking mode borrows none."""
    options = {"size": 10_000_000, "tx": 22_000, "warmup": 0, "crash_at": 95_000}
    options["arguments"] = ["--check", "0", "--preload", "0"]
    borrowing, copying = (
        outcome(tmp_path / "heap", "sps", design, {"sim.check": on}, **options)
        for on in (False, True)
    )
    assert 15_000 < borrowing[0]["transactions"] < 22_000
    assert borrowing == copying
