"""What a core's flushes and non-temporal stores cost."""

import pytest
from pytest import approx

from script_guest import SCRIPT

SIX = {"optane.dimms": 6}


@pytest.mark.parametrize("buffers", [3, 6])
def test_a_core_streams_as_many_lines_at_once_as_it_has_buffers(probe, buffers):
    words = "bandwidth nt sequential 256"
    twelve = probe(words, settings=SIX)[0]
    fewer = probe(words, settings=SIX | {"cpu.flush_buffers": buffers})[0]
    assert fewer == approx(twelve * buffers / 12, rel=0.05)
    assert probe(words, settings=SIX | {"cpu.flush_buffers": 0})[0] > 2 * twelve


@pytest.mark.parametrize("nanoseconds", [30, 60])
def test_each_dirty_line_of_a_flush_takes_its_time(probe, nanoseconds):
    settings = SIX | {"cpu.flush_time": f"{nanoseconds}ns"}
    one, page = (
        probe(f"latency clwb sequential {size}", settings=settings)[0] for size in (64, 4096)
    )
    assert page - one == approx(63 * nanoseconds, rel=0.03)


@pytest.mark.parametrize(
    ("kind", "key"), [("clwb", "cpu.flush_hold"), ("nt", "cpu.streaming_hold")]
)
def test_a_held_buffer_delays_the_next_fence_and_not_its_own(probe, kind, key):
    def nanoseconds(hold):
        alone, rate = (
            probe(f"{how} {kind} sequential 64", total=32768, settings={key: f"{hold}ns"})[0]
            for how in ("latency", "fenced")
        )
        return alone, 64 / rate

    (alone, repeated), (later_alone, later_repeated) = nanoseconds(80), nanoseconds(120)
    assert later_alone == approx(alone, abs=1)
    assert later_repeated - repeated == approx(40, abs=3)


@pytest.mark.parametrize("evicts", [False, True])
def test_clwb_keeps_its_line_unless_told_otherwise(build, simulate, evicts):
    steps = ["store:0", "measure", "persist:0", "is:0=1"]
    stats = simulate(build(SCRIPT), "none", {"cpu.clwb_evicts": evicts}, steps).stats
    assert stats["nvram.reads"] == evicts
