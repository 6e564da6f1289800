"""--trace writes a bounded timeline whose spans nest as the Trace Event format requires."""

import json
from collections import Counter, defaultdict

import pytest

OPTIONS = {"threads": 2, "tx": 300, "size": 2000, "config": "tiny"}


@pytest.fixture
def traced(simulate, tmp_path):
    def traced(settings):
        result = simulate("btree-rand", settings=settings, trace=tmp_path / "t.json", **OPTIONS)
        events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
        tracks = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
        return result.stats, [e | {"track": tracks[e["pid"]]} for e in events if e["ph"] == "X"]

    return traced


def test_each_span_is_on_its_track_and_the_counts_agree(traced, simulate):
    stats, spans = traced({"trace.length": "1ms"})
    inside = [span for span in spans if span["args"]["cycle"] <= stats["cycles"]]
    counts = Counter(span["name"] for span in inside)
    assert counts["section"] == counts["commit"] == 300
    assert counts["flip"] == stats["ssp.flips"]
    assert counts["journal write"] == stats["nvram_writes.journal"]
    places = {(span["track"].rstrip("0123456789 "), span["name"]) for span in spans}
    assert {
        ("core", "flush"),
        ("core", "flip"),
        ("controller", "consolidation"),
        ("controller", "checkpoint"),
        ("NVRAM bank", "journal write"),
    } <= places
    assert stats["cycles"] == simulate("btree-rand", **OPTIONS).stats["cycles"]


def test_spans_of_one_thread_never_cross(traced):
    threads = defaultdict(list)
    for span in traced({})[1]:
        start = round(span["ts"] * 1000)
        threads[span["tid"]].append((start, start + round(span["dur"] * 1000)))
    assert len(threads) > 10
    for spans in threads.values():
        open_until = []
        for start, end in spans:
            open_until = [until for until in open_until if until > start]
            assert all(end <= until for until in open_until)
            open_until.append(end)


def test_the_window_bounds_it(traced):
    starts = [span["ts"] for span in traced({"trace.start": "20us", "trace.length": "10us"})[1]]
    assert 20 <= min(starts) < 21
    assert 29 < max(starts) <= 30


@pytest.mark.parametrize("file", ["missing/t.json", "."])
def test_a_bad_file_is_named(cli, file):
    done = cli("run", "sps", "--trace", file)
    assert done.returncode == 2
    assert "--trace" in done.stderr
