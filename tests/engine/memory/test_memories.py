"""The optane machine, the CXL link, and traces of memory requests."""

import json
import os
import re
import runpy
import subprocess
import sys

import pytest
from pytest import approx

import sspsim
from commands import HANG_SECONDS
from locations import ROOT
from probe_support import KIB
from sspsim import config
from sspsim.hosts.gem5 import machine, memory
from sspsim.native import engine

BENCHMARKS = ROOT / "benchmarks"
CROSS_CHECK = BENCHMARKS / "dramsim3_cross_check.py"


def test_optane_is_within_its_tolerance_of_the_hardware():
    command = [sys.executable, BENCHMARKS / "optane.py", "--use", "fit", "--use", "check"]
    done = subprocess.run(
        [*command, "--bytes", str(512 * KIB)],
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall(r"% \|", done.stdout)) == 31


@pytest.mark.parametrize(
    ("size", "line", "amplification"), [(64, 256, 4), (128, 256, 2), (512, 256, 1), (256, 512, 2)]
)
def test_a_write_of_part_of_a_media_line_costs_all_of_it(probe, size, line, amplification):
    settings = {"nvram.row_size": f"{line}B", "optane.slices": 1}
    rate, stats = probe(f"bandwidth nt random {size}", settings=settings)
    assert stats["nvram.write_amplification"] == approx(amplification, rel=0.01)
    assert rate == approx(line / 116 / amplification, rel=0.08)
    partial = stats["optane.read_modify_writes"] / stats["optane.media_writes"]
    assert partial == approx(min(amplification - 1, 1), abs=0.04)


@pytest.mark.parametrize("kind", ["nt", "clwb"])
def test_many_writers_evict_each_others_lines_from_the_buffer(probe, kind):
    words = f"bandwidth {kind} sequential 256"
    (few, _), (many, stats) = probe(words, 2), probe(words, 16)
    assert many < 0.6 * few
    assert stats["nvram.write_amplification"] > 1.7
    in_order = probe(words, 16, settings={"optane.slices": 1})[1]
    assert in_order["nvram.write_amplification"] < 1.2
    roomy = probe(words, 16, settings={"optane.buffer_size": "1MiB"})[1]
    assert roomy["nvram.write_amplification"] == 1


def test_many_readers_lose_their_lines_from_the_buffer(probe):
    words = "bandwidth read sequential 256"
    (few, _), (many, stats) = probe(words, 4), probe(words, 24, 1024 * KIB)
    assert many < 0.75 * few
    assert stats["optane.media_reads"] > 1.3 * stats["nvram.reads"] / 4


def test_a_write_that_waits_holds_up_only_its_own_controller():
    def cycles(other_dimm):
        trace = [(24576 * i, True, 0) for i in range(400)]
        trace += [(4096 * other_dimm + 24576 * i, True, 0) for i in range(400)]
        return engine.replay("nvram", config.resolve("optane").values, trace)["cycles"]

    assert cycles(2) > 1.5 * cycles(1)


def test_dram_channels_add_bandwidth():
    trace = [(64 * line, False, 0) for line in range(3000)]
    one, three = (
        engine.replay("dram", config.resolve(None, {"dram.channels": count}).values, trace)[
            "cycles"
        ]
        for count in (1, 3)
    )
    assert one / three == approx(3, rel=0.1)


def test_another_socket_writes_a_line_at_its_first_read(probe):
    words = "bandwidth read sequential 256"
    marked, unmarked = (
        probe(words, 4, machine="remote-socket", settings={"cxl.directory": on})
        for on in (True, False)
    )
    assert marked[1]["cxl.directory_writes"] == approx(256 * KIB / 64, rel=0.01)
    assert (marked[1]["nvram_writes.total"], unmarked[1]["cxl.directory_writes"]) == (0, 0)
    assert marked[0] < 0.7 * unmarked[0]


def test_interleaved_dimms_add_bandwidth(probe):
    one, six = (
        probe("bandwidth read random 256", 16, 1024 * KIB, settings={"optane.dimms": dimms})[0]
        for dimms in (1, 6)
    )
    assert 4 * one < six < 7 * one


@pytest.mark.parametrize(("lines", "media_writes"), [(64, 1), (1024, 2)])
def test_the_buffer_joins_the_halves_of_as_many_lines_as_it_holds(lines, media_writes):
    halves = ((0, 64), (128, 192))
    trace = [(256 * line + at, True, 0) for half in halves for line in range(lines) for at in half]
    stats = engine.replay(
        "nvram", config.resolve("optane", {"optane.dimms": 1, "optane.slices": 1}).values, trace
    )
    assert stats["optane.media_writes"] / lines == approx(media_writes, rel=0.01)


@pytest.mark.parametrize("domain", ["adr", "media"])
@pytest.mark.parametrize(("settings", "added"), [({}, 75), ({"cxl.latency": "200ns"}, 200)])
def test_the_link_adds_its_latency_to_a_read_and_to_a_persist(probe, domain, settings, added):
    settings = settings | {"nvram.domain": domain}
    for kind in ("read", "clwb"):
        near, far = (
            probe(f"latency {kind} random 64", 1, 16 * KIB, None, settings | {"cxl.memory": side})[
                0
            ]
            for side in ("none", "nvram")
        )
        assert far - near == approx(added, abs=1)


@pytest.mark.parametrize("side", ["none", "dram", "nvram", "both"])
def test_only_what_is_behind_the_link_is_slowed(side):
    values = config.resolve(None, {"cxl.memory": side, "cpu.frequency": "1GHz"}).values
    for name in ("dram", "nvram"):
        behind = side in (name, "both")
        assert engine.replay(name, values, [(0, False, 0)])["cycles"] == 50 + 75 * behind


@pytest.mark.parametrize("kind", ["read", "nt"])
def test_the_link_limits_bandwidth_in_each_direction(probe, kind):
    settings = {"cxl.memory": "nvram", "cxl.line_time": "32ns"}
    rate, stats = probe(f"bandwidth {kind} sequential 256", 2, machine=None, settings=settings)
    assert rate == approx(64 / 32, rel=0.03)
    assert stats["cxl.wait_cycles"] > 0


@pytest.mark.parametrize("design", ["ssp", "undo", "redo"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("optane", {"optane.dimms": 3, "optane.buffer_size": "1KiB", "nvram.write_queue": 2}),
        ("optane", {"cxl.memory": "both"}),
        ("remote-socket", {}),
        ("tiny", {"cxl.memory": "nvram"}),
    ],
)
def test_no_power_cut_breaks_a_section(design, name, settings):
    settings = settings | {"tlb.entries": 4}
    report = sspsim.crash(
        "btree-rand",
        design,
        config=name,
        settings=settings,
        threads=2,
        tx=20,
        size=2000,
        check="none",
    )
    assert (report.violations, report.chain_failures) == (0, [])
    assert report.points > 40


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("optane", "optane.dimms", 7),
        ("optane", "nvram.banks", 8),
        ("optane", "nvram.row_size", "8KiB"),
        ("optane", "optane.buffer_size", "1000B"),
        ("optane", "optane.interleave", "128B"),
        (None, "dram.refresh_time", "5us"),
    ],
)
def test_a_memory_that_cannot_be_built_is_refused_by_name(name, key, value):
    with pytest.raises(sspsim.BadInput, match=key):
        sspsim.run("sps", config=name, settings={key: value})


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("nvram.device", "optane"),
        ("optane.dimms", 2),
        ("cxl.memory", "dram"),
        ("cxl.latency", "100ns"),
        ("dram.controller_latency", "10ns"),
        ("tlb.heap_tables", "dram"),
        ("cpu.streaming_latency", "5ns"),
        ("l3.replacement", "random"),
        ("dram.channels", 2),
        ("cpu.flush_buffers", 4),
        ("cpu.streaming_hold", "5ns"),
        ("cpu.clwb_evicts", True),
        ("prefetch.stream", True),
        ("os.fault_latency", "1us"),
    ],
)
def test_gem5_refuses_what_it_does_not_model(key, value):
    with pytest.raises(sspsim.BadInput, match=f"does not model {key}"):
        machine.translate(config.resolve(None, {key: value}))


def test_gem5_is_given_the_refresh():
    plan = machine.translate(config.resolve(None, {"dram.refresh_time": "100ns"}))
    assert "tRFC = 80\ntREFI = 6240\n" in plan["dram"]["ini"]
    assert plan["dram"]["builtin"]["tRFC"] == "100000ps"


def requests(file):
    rows = [
        re.fullmatch(r"0x([0-9A-F]+) (READ|WRITE) (\d+)", line)
        for line in file.read_text().splitlines()
    ]
    return [(int(row[1], 16), row[2] == "WRITE", int(row[3])) for row in rows]


def test_a_trace_holds_the_requests_of_the_measured_region(cli, tmp_path):
    flags = ("run", "btree-rand", "--tx", 200, "--size", 20000, "--threads", 2)
    assert cli(*flags, "--out", "plain").returncode == 0
    assert cli(*flags, "--out", "traced", "--memory-trace", "traced").returncode == 0
    plain, stats = (
        json.loads((tmp_path / name / "result.json").read_text())["stats"]
        for name in ("plain", "traced")
    )
    assert stats | {"host_seconds": 0} == plain | {"host_seconds": 0}

    assert len(requests(tmp_path / "traced/dram.trace")) >= stats["dram"]["reads"] > 0
    trace = requests(tmp_path / "traced/nvram.trace")
    addresses, writes, clocks = zip(*trace, strict=True)
    assert writes.count(True) == stats["nvram_writes"]["total"]
    assert writes.count(False) == stats["nvram"]["reads"]
    assert all(address % 64 == 0 and address < 8 << 30 for address in addresses)
    assert list(clocks) == sorted(clocks)
    assert clocks[-1] * 1.25 == approx(stats["cycles"] / 3.7, rel=0.05)
    again = engine.replay("nvram", config.resolve().values, trace)
    assert again["nvram.read_cycles"] == approx(stats["nvram"]["read_cycles"], rel=0.1)


def test_a_trace_that_cannot_be_written_stops_the_run_first(cli, tmp_path):
    (tmp_path / "file").write_text("kept")
    for where in ("file", ""):
        done = cli("run", "sps", "--memory-trace", where)
        assert (done.returncode, "--memory-trace" in done.stderr) == (2, True), done.stderr
    assert (tmp_path / "file").read_text() == "kept"


def test_a_failed_run_leaves_no_trace(build, cli, tmp_path):
    assert cli("run", build("int main(void) { return 3; }"), "--memory-trace", "t").returncode == 1
    assert list((tmp_path / "t").iterdir()) == []


# What DRAMsim3 gave for these traces of 20,000 requests: peak GB/s, then ns at each load.
DRAMSIM3 = {
    ("dram", "streaming"): (12.075, 35.8914, 42.3876, 59.0819),
    ("dram", "random"): (12.1693, 61.8021, 70.1575, 90.7826),
    ("dram", "same-bank"): (1.2234, 64.0182, 74.1886, 115.5124),
    ("dram", "mixed"): (10.9848, 61.9355, 74.3996, 97.8132),
    ("nvram", "streaming"): (12.7984, 25.2191, 26.8321, 32.1986),
    ("nvram", "random"): (12.7002, 52.377, 55.1411, 62.7683),
    ("nvram", "same-bank"): (1.2808, 54.072, 62.0359, 91.3707),
    ("nvram", "mixed"): (10.2294, 56.9009, 71.7147, 110.4479),
}


@pytest.mark.parametrize(("name", "pattern"), DRAMSIM3)
def test_the_controller_stays_near_dramsim3s_recorded_figures(monkeypatch, name, pattern):
    monkeypatch.syspath_prepend(BENCHMARKS)
    script = runpy.run_path(str(CROSS_CHECK))
    recorded = iter(DRAMSIM3[name, pattern])

    def reference(*_):
        figure = next(recorded)
        return script["Figures"](figure, figure)

    values = config.resolve().values
    device = memory.device(name, values)
    ours, theirs = zip(
        *script["compare"](reference, device, values, script["PATTERNS"][pattern], 20000),
        strict=True,
    )
    assert ours == approx(theirs, rel=script["TOLERANCE"])


@pytest.mark.skipif("DRAMSIM3" not in os.environ, reason="DRAMSIM3 does not name a dramsim3main")
def test_the_controller_agrees_with_dramsim3():
    command = [sys.executable, CROSS_CHECK, "--dramsim3", os.environ["DRAMSIM3"]]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_cross_check_says_when_dramsim3_is_missing(tmp_path):
    command = [sys.executable, CROSS_CHECK, "--dramsim3", tmp_path / "absent"]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=HANG_SECONDS, check=False
    )
    assert (done.returncode, "does not work as dramsim3main" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "warnings"),
    [
        (["--set", "cxl.latency=500ns"], ["cxl.latency has no effect"]),
        (["--set", "optane.dimms=6"], ["optane.dimms has no effect"]),
        (["--set", "cxl.latency=500ns", "--set", "cxl.memory=nvram"], []),
    ],
)
def test_a_key_of_a_device_that_is_off_is_named(cli, flags, warnings):
    done = cli("run", "sps", "--tx", "1", "--size", "9", *flags)
    assert done.returncode == 0
    assert re.findall(r"warning: (\S+ has no effect)", done.stderr) == warnings
