"""The prefetchers of L2."""

import pytest

from script_guest import SCRIPT

FIRST = 64 * 100  # a page that nothing has touched


@pytest.fixture
def reads(build, simulate):
    """The lines that loads of these make NVRAM read."""

    def reads(lines, settings):
        steps = ["measure", *(f"load:{FIRST + line}" for line in lines)]
        machine = {"tlb.heap_tables": "dram"} | settings
        return simulate(build(SCRIPT), "none", machine, steps).stats["nvram.reads"]

    return reads


def test_table_2_has_none(reads):
    assert reads(range(8), {}) == 8


def test_a_miss_brings_the_other_line_of_its_pair(reads):
    assert reads([0, 1, 9, 8, 20], {"prefetch.adjacent": True}) == 6


@pytest.mark.parametrize(
    ("lines", "settings", "count"),
    [
        (range(2), {}, 2),
        (range(3), {}, 5),
        (range(8), {}, 15),  # two lines for each of six requests, from the third line on
        (range(40, 32, -1), {}, 15),
        (range(8), {"prefetch.degree": 1}, 9),
        (range(8), {"prefetch.distance": 3}, 11),
        (range(58, 64), {}, 6),  # never past the page
        ([0, 30, 10, 50, 20], {}, 5),
        ([0, 64, 1, 65, 2, 66], {}, 10),
        ([0, 64, 1, 65, 2, 66], {"prefetch.streams": 1}, 6),
    ],
)
def test_the_streamer_runs_ahead_of_a_run_of_lines(reads, lines, settings, count):
    assert reads(lines, {"prefetch.stream": True} | settings) == count


def test_a_sequential_reader_gains_and_a_random_one_does_not(probe):
    def gain(pattern):
        on, off = (
            probe(
                f"bandwidth read {pattern} 64", settings={"optane.dimms": 6, "prefetch.stream": on}
            )
            for on in (True, False)
        )
        return on[0] / off[0], on[1]

    sequential, stats = gain("sequential")
    assert sequential > 1.3
    assert stats["l2.useful_prefetches"] > 0.95 * stats["l2.prefetches"] > 0
    assert gain("random")[0] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("design", ["ssp", "shadow", "undo", "redo", "redo-async"])
@pytest.mark.parametrize("ways", [1, 2])
def test_a_prefetch_takes_a_line_from_where_the_design_has_it(simulate, design, ways):
    settings = {"prefetch.stream": True, "prefetch.adjacent": True, "l2.ways": ways}
    run = simulate("btree-rand", design, settings, config="tiny", threads=3, tx=150, size=2000)
    assert run.stats["l2.prefetches"] > 100
    assert run.output.endswith("ok\n")
