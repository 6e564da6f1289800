"""What the paper's redo log pays that redo-async does not, and the hardware that saves it."""

import pytest

from script_guest import SCRIPT, section

WRITE = 740  # cycles
BANKS = [0, 32, 64]  # a line in each of three


@pytest.fixture
def stats(build, simulate):
    def stats(design, steps, settings=None, config=None):
        return simulate(build(SCRIPT), design, settings, steps, config).stats | {"host_seconds": 0}

    return stats


def test_begin_waits_for_one_write_less_the_code_between_sections(stats):
    def wait(between, writes):
        steps = ["measure", *section(BANKS), *["fence"] * between, *section([])]
        return stats("redo", steps, {"nvram.write_latency": f"{200 * writes}ns"})[
            "redo.begin_cycles"
        ]

    assert 5 * WRITE > wait(0, 5) > wait(2, 5) > wait(100, 5) == 0
    assert wait(0, 6) - wait(0, 5) == WRITE


def test_the_wait_is_a_commit_stall_and_end_is_no_later_for_it(stats):
    steps = ["measure", *section(BANKS), *section([])]
    held, free = stats("redo", steps), stats("redo-async", steps)
    assert held["sections.commit_cycles"] == free["sections.commit_cycles"]
    assert held["stall.commit"] - free["stall.commit"] == pytest.approx(
        held["redo.begin_cycles"], abs=5
    )
    assert held["redo.begin_cycles"] > free["redo.begin_cycles"] == 0


def test_a_line_that_the_caches_lost_is_read_back_from_the_log(stats):
    def further_reads(lines, config):
        steps = ["measure", *section(range(lines))]
        held, free = (stats(design, steps, config=config) for design in ("redo", "redo-async"))
        assert held["nvram_writes.data"] == free["nvram_writes.data"] == lines
        return held["nvram.reads"] - free["nvram.reads"]

    assert further_reads(2, None) == 0
    assert 300 - 128 <= further_reads(300, "tiny") <= 300 - 32  # L3 has 128 lines, and L2 has 32


def test_redo_async_is_redo_with_sections_overlapped(simulate):
    options = {"threads": 4, "tx": 300, "size": 3000}
    named, chosen = (
        simulate("btree-rand", design, {"redo.overlap": overlap}, **options).stats
        for design, overlap in (("redo-async", "outside"), ("redo", "sections"))
    )
    assert named | {"host_seconds": 0} == chosen | {"host_seconds": 0}


def test_the_copies_and_commits_that_redo_async_holds_are_counted(stats):
    def peaks(design, steps, settings=None):
        counted = stats(design, ["measure", *steps], settings)
        return counted["redo.max_copies"], counted["redo.max_commits"]

    assert peaks("redo", section(BANKS)) == (0, 0)
    assert peaks("redo-async", section(BANKS)) == (3, 1)
    # An abort gives back the copies of the lines that had left the log buffer.
    aborted = [*section(BANKS, "abort") * 3, *section(BANKS)]
    assert peaks("redo-async", aborted, {"redo.buffer_entries": 1}) == (3, 1)
    # Eight rows of one bank take turns, so none is home when the next commit logs its three.
    steps = [*section(range(16, 16 + 8 * 1024, 1024)), *section(BANKS)]
    assert peaks("redo-async", steps, {"nvram.write_latency": "2us"}) == (8 + 3, 2)
