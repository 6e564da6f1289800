"""The text trace of a design's hooks."""

import pytest

import sspsim
from script_guest import SCRIPT, section

STEPS = [*section([1, 2]), *section([65], "abort")]


@pytest.fixture
def traced(build, simulate, tmp_path):
    def traced(*filters, design="undo"):
        file = tmp_path / "events.txt"
        result = simulate(build(SCRIPT), design, {}, STEPS, event_trace=file, event_filter=filters)
        return [line.split(None, 3) for line in file.read_text().splitlines()[1:]], result

    return traced


def test_each_hook_has_its_cycle_core_and_line(traced, build, simulate):
    events, result = traced("event=firstStore,commit", "event=ABORT")
    first = int(events[0][3].partition(":")[0], 16)

    def store(offset):
        return [f"firstStore {first + offset:#x}: {answer}" for answer in ("wait", "admitted")]

    assert [f"{event} {detail}" for *_, event, detail in events if ": done" not in detail] == [
        *store(0),
        *store(64),
        f"commit {first:#x} {first + 64:#x}",
        *store(4096),
        f"abort {first + 4096:#x}",
    ]
    cycles = [int(cycle) for cycle, *_ in events]
    assert cycles == sorted(cycles)
    assert {core for _, core, *_ in events} == {"0"}
    untraced = simulate(build(SCRIPT), "undo", {}, STEPS).stats
    assert result.stats["cycles"] == untraced["cycles"]


def test_filters_narrow_it(traced):
    everything, _ = traced(design="ssp")
    line = next(detail for *_, event, detail in everything if event == "abort")
    one, _ = traced(f"address={int(line, 16) + 9:#x}", design="ssp")
    assert {event for *_, event, _ in one} >= {"enterTlb", "firstStore", "flip", "abort"}
    assert "commit" not in {event for *_, event, _ in one}
    assert traced("core=controller", design="ssp")[0] == [
        event for event in everything if event[1] == "controller"
    ]
    last = int(everything[-1][0])
    assert {int(cycle) for cycle, *_ in traced(f"cycles={last}..", design="ssp")[0]} == {last}


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("event=comit", "commit"),
        ("hook=commit", "filter"),
        ("core=99", "no core"),
        ("address=12", "not in the heap"),
        ("cycles=9..1", "no range"),
        ("core", "no value"),
    ],
)
def test_a_bad_filter_is_named(traced, typed, says):
    with pytest.raises(sspsim.BadInput, match=says):
        traced(typed)


def test_it_replaces_only_an_earlier_trace(traced, tmp_path):
    (tmp_path / "events.txt").write_text("my notes")
    with pytest.raises(sspsim.BadInput, match="no event trace"):
        traced()
    assert (tmp_path / "events.txt").read_text() == "my notes"
