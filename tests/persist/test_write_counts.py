"""Exact NVRAM writes, by cause, for known write sets."""

from math import ceil

import pytest

from script_guest import SCRIPT, section

PAGE = 64  # in lines
# Pages, and lines in each.
WRITE_SETS = [(1, 1), (2, 1), (1, 8), (3, 3), (4, 2), (5, 1), (9, 2), (1, 64)]
# With sixteen TLB entries, these push out every page that came before.
SMALL_TLB = {"tlb.entries": 16}
EVICT = [f"load:{page * PAGE}" for page in range(100, 120)]


def spread(pages, each):
    return [page * PAGE + line for page in range(pages) for line in range(each)]


@pytest.fixture
def writes(build, simulate):
    """The causes that are not zero, for the steps after those in `before`."""

    def writes(design, steps, settings=None, before=()):
        stats = simulate(build(SCRIPT), design, settings, [*before, "measure", *steps]).stats
        causes = {
            name.removeprefix("nvram_writes."): count
            for name, count in stats.items()
            if name.startswith("nvram_writes.") and count
        }
        assert causes.pop("total", 0) == sum(causes.values())
        return causes

    return writes


@pytest.mark.parametrize(("pages", "each"), WRITE_SETS)
def test_one_section(writes, pages, each):
    steps, lines = section(spread(pages, each)), pages * each
    assert writes("ssp", steps) == {"data": lines, "journal": ceil(pages / 4)}
    assert writes("undo", steps) == {"data": lines, "log": 2 * lines + 1}
    assert writes("redo", steps) == {"data": lines, "log": lines + ceil(lines / 8) + 1}
    assert writes("none", steps) == {}


@pytest.mark.parametrize("design", ["ssp", "undo", "redo"])
def test_repeated_stores_and_adr_cost_the_same_and_an_empty_section_nothing(writes, design):
    once = writes(design, section([0, 1, PAGE]))
    assert writes(design, section([0, 1, PAGE] * 5)) == once
    assert writes(design, section([0, 1, PAGE]), {"nvram.domain": "adr"}) == once
    assert writes(design, ["begin", "load:0", "end"]) == {}


@pytest.mark.parametrize(
    ("design", "expected"), [("ssp", {"journal": 1}), ("undo", {"log": 13}), ("redo", {"log": 8})]
)
def test_eadr_leaves_the_data_in_the_caches(writes, design, expected):
    assert writes(design, section(spread(3, 2)), {"nvram.domain": "eadr"}) == expected


@pytest.mark.parametrize(
    ("design", "expected"), [("ssp", {}), ("undo", {"log": 7, "data": 3}), ("redo", {})]
)
def test_an_abort(writes, design, expected):
    assert writes(design, section([0, 1, PAGE], "abort")) == expected


def test_a_packed_journal_writes_each_line_that_a_group_reaches(writes):
    # Four groups of three records: 0-2, 3-5, 6-8 and 9-11.
    steps = section(spread(3, 1)) * 4
    assert writes("ssp", steps, {"ssp.journal_packing": "packed"}) == {"data": 12, "journal": 6}
    assert writes("ssp", steps) == {"data": 12, "journal": 4}


def test_redo_truncates_once_for_many_commits(writes):
    assert writes("redo", section([0]) * 8, {"redo.truncate_every": 4}) == {
        "data": 8,
        "log": 8 * 3 + 2,
    }


def test_redo_logs_a_line_again_once_it_has_left_the_buffer(writes):
    wait = ["load:1000", "persist:1000"] * 2
    steps = ["begin", "store:0", "store:1", "store:2", *wait, "store:0", "end"]
    assert writes("redo", steps) == {"data": 3, "log": 3 + 2}
    assert writes("redo", steps, {"redo.buffer_entries": 2}) == {"data": 3, "log": 4 + 2}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (1, {"consolidation": 1}),
        (32, {"consolidation": 32}),
        (33, {"consolidation": 31, "page_table": 1}),
        (64, {"page_table": 1}),
    ],
)
def test_consolidation_copies_towards_the_fuller_frame(writes, lines, expected):
    # Returning to the page forces its RELEASE record out, in a line of its own.
    wait = ["store:5000", "persist:5000"] * 20
    steps = [*EVICT, *wait, "load:0"]
    found = writes("ssp", steps, SMALL_TLB, before=section(range(lines)))
    assert found == expected | {"release": 1, "data": 20}


def test_a_release_rides_with_the_next_commit(writes):
    steps = [*EVICT, "store:5000", "persist:5000", *section([PAGE])]
    found = writes("ssp", steps, SMALL_TLB, before=section([0]))
    assert found == {"consolidation": 1, "data": 2, "journal": 1}


def test_pages_that_need_no_consolidation(writes):
    assert writes("ssp", EVICT, SMALL_TLB, before=section([0, 1]) * 2) == {}
    assert writes("ssp", EVICT, SMALL_TLB, before=section([0], "abort")) == {}
    assert writes("ssp", EVICT, SMALL_TLB | {"ssp.consolidation": "lazy"}, section([0])) == {}


@pytest.mark.parametrize(("pages", "slot_lines"), [(1, 1), (4, 1), (8, 2)])
def test_a_checkpoint_writes_the_changed_slots_and_the_tail(writes, pages, slot_lines):
    settings = {"ssp.journal_size": "2KiB", "ssp.checkpoint_percent": 50}
    commits = 16 // ceil(pages / 4)
    steps = section(spread(pages, 1))
    assert "checkpoint" not in writes("ssp", steps * (commits - 1), settings)
    assert writes("ssp", steps * commits, settings) == {
        "data": pages * commits,
        "journal": 16,
        "checkpoint": slot_lines + 1,
    }


@pytest.mark.parametrize(("design", "data"), [("ssp", 2), ("redo", 2), ("undo", 1)])
def test_a_plain_store_goes_home_before_a_section_remaps_or_logs_its_line(writes, design, data):
    assert writes(design, ["store:0", *section([0])])["data"] == data


@pytest.mark.parametrize("design", ["ssp", "undo", "redo", "none"])
def test_plain_stores_are_written_once_and_only_when_flushed(writes, design):
    steps = ["store:0", "store:0", "persist:0", "persist:0", "store:1", "load:2", "persist:2"]
    assert writes(design, steps) == {"data": 1}
    assert writes(design, ["stream:0", "stream:0", "stream:1", "fence"]) == {"data": 2}
