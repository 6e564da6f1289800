"""The extension in a real gem5: its memory, its timing, its scripts and its failures."""

import json
import os
import runpy

import pytest

import sspsim
from commands import read_csv
from gem5_support import CONFORMANCE, GEM5, RUN_SCRIPT, SMALL_HEAP, dumps, needs_gem5, run_script
from locations import GUESTS, ROOT, TESTS
from sspsim import config, paths
from sspsim.hosts.gem5 import machine

FAILING = GUESTS / "gem5_failing.c"
SCRIPT = GUESTS / "script.c"
NS = 1000  # ticks
CLOCK = 1250  # the memory's, in ticks
BANK_STRIDE = 32 * 2048  # to the next row of the same bank
PLAIN_GEM5 = os.environ.get("GEM5_WITHOUT_EXTENSION")

pytestmark = needs_gem5


@pytest.fixture
def traffic(tmp_path):
    """The stats of NVRAM's memory, and of the generator, after the phases of traffic.py."""

    def traffic(*phases, settings=None):
        plan = tmp_path / "machine.json"
        plan.write_text(json.dumps(machine.translate(config.resolve(None, settings or {}))))
        done = run_script(tmp_path, TESTS / "gem5/scripts/traffic.py", plan, *phases)
        assert done.returncode == 0, done.stderr
        return {name.split(".", 2)[-1]: value for name, value in dumps(tmp_path)[-1].items()}

    return traffic


@pytest.mark.parametrize("design", ["ssp", "undo", "redo"])
def test_a_read_that_meets_a_commit_keeps_no_stale_copy(build, simulate, design):
    guest = build(GUESTS / "read_during_commit.c")
    assert simulate(guest, design, host="gem5", gem5=GEM5).output == "200\n"


@pytest.mark.parametrize("latency", [200, 400])
def test_a_lone_write_takes_the_write_latency(traffic, latency):
    stats = traffic("write:0:64:1", settings={"nvram.write_latency": f"{latency}ns"})
    assert (stats["totalWrites"], stats["arrayWrites"]) == (1, 1)
    assert stats["totalWriteLatency"] == latency * NS


def test_a_burst_of_writes_to_one_bank_loses_none(traffic):
    stats = traffic(f"write:0:{BANK_STRIDE}:10000")
    assert stats["totalWrites"] == stats["arrayWrites"] == 10000
    assert stats["writeQueueFull"] > 9000
    # Each waits for a full queue of others, which have the bank in turn.
    assert stats["writeTicks"] / 10000 == pytest.approx(64 * 200 * NS, rel=0.01)


def test_a_read_and_then_a_write_of_one_line_with_the_queue_full(traffic):
    line = 100 * BANK_STRIDE
    stats = traffic(f"write:0:{BANK_STRIDE}:64", f"read:{line}:64:1", f"write:{line}:64:1")
    assert stats["writeQueueFull"] >= 1
    assert (stats["totalReads"], stats["totalWrites"], stats["arrayWrites"]) == (1, 65, 65)
    # It passes the queue, and waits only for the writes that the bank has begun.
    assert stats["totalReadLatency"] < 3 * 200 * NS


def test_reads_take_the_configured_times(traffic):
    settings = {"nvram.read_queue": 1}
    first = traffic("read:0:64:1", settings=settings)["readTicks"]
    hits = traffic("read:0:64:11", settings=settings)
    misses = traffic(f"read:0:{BANK_STRIDE}:11", settings=settings)
    assert (hits["rowHits"], misses["rowHits"]) == (10, 0)
    assert (hits["readTicks"] - first) / 10 == pytest.approx(22.5 * NS, abs=CLOCK)
    assert (misses["readTicks"] - first) / 10 == pytest.approx(50 * NS, abs=CLOCK)


@pytest.mark.parametrize(("stride", "hits"), [(64, 0), (2048, 10)])
def test_the_line_mapping_puts_consecutive_lines_in_different_banks(traffic, stride, hits):
    settings = {"nvram.read_queue": 1, "nvram.mapping": "line"}
    assert traffic(f"read:0:{stride}:11", settings=settings)["rowHits"] == hits


@pytest.fixture
def in_gem5(build, simulate):
    def in_gem5(guest, design, *arguments, settings=None, **options):
        settings = SMALL_HEAP | {"cpu.cores": 1} | (settings or {})
        return simulate(build(guest), design, settings, arguments, host="gem5", **options)

    return in_gem5


@pytest.fixture
def commit_ns(in_gem5):
    """How long a commit of so many lines takes, each in a bank of its own."""

    def commit_ns(design, lines, settings=None):
        stores = [f"store:{32 * line + 320}" for line in range(lines)]
        result = in_gem5(SCRIPT, design, "begin", *stores, "end", settings=settings)
        return result.stats["sections.commit_cycles"] / 3.7

    return commit_ns


@pytest.mark.parametrize("design", ["ssp", "undo", "redo"])
def test_a_commits_flushes_overlap(commit_ns, design):
    # Data or log, and then the record: two writes in a row. Eight lines in a row would take nine.
    assert 400 <= commit_ns(design, 1) <= commit_ns(design, 8) < 800


@pytest.mark.parametrize("memory", ["dramsim3", "builtin"])
def test_the_write_latency_is_charged_under_media_only(commit_ns, memory):
    slow = {"gem5.memory": memory, "nvram.write_latency": "1000ns"}
    assert 2000 <= commit_ns("ssp", 1, slow) < 2100
    assert commit_ns("ssp", 1, slow | {"nvram.domain": "adr"}) < 100


def test_a_retag_costs_no_time_and_no_fill(in_gem5):
    lines = [f"{line}" for line in range(320, 352)]
    warm, stores = [f"load:{line}" for line in lines], [f"store:{line}" for line in lines]
    ssp, none = (
        in_gem5(SCRIPT, design, *warm, "begin", "measure", *stores, "stop", "end").stats
        for design in ("ssp", "none")
    )
    assert (ssp["ssp.flips"], ssp["nvram.reads"]) == (32, 0)
    assert ssp["l1d.misses"] == none["l1d.misses"]
    assert ssp["cycles"] == pytest.approx(none["cycles"], abs=32)


def test_a_guests_flushes_overlap_and_are_waited_for(in_gem5):
    flushes = in_gem5(CONFORMANCE, "none", "persists").stats
    assert flushes["cpu.flushes"] == flushes["nvram_writes.data"] == 16
    assert 200 < flushes["cycles"] / 3.7 < 500


def test_compare_writes_the_same_files_as_on_the_engine(cli, tmp_path):
    scale = ["sps", "--designs", "ssp,undo", "--tx", 20, "--size", 500]
    done = cli("compare", *scale, "--host", "gem5", "--gem5", GEM5, "--out", "gem5")
    assert done.returncode == 0, done.stderr
    assert cli("compare", *scale, "--out", "engine").returncode == 0
    ours, theirs = (
        json.loads((tmp_path / host / "ssp/result.json").read_text()) for host in ("gem5", "engine")
    )
    assert (ours["host"], ours.keys(), ours["config"]) == ("gem5", theirs.keys(), theirs["config"])
    for stat in ("transactions", "instructions", "nvram_writes"):
        assert ours["stats"][stat] == theirs["stats"][stat]
    assert ours["provenance"]["gem5"]["memory"] == "dramsim3"
    assert "l3 has 12 ways, not 16" in " ".join(ours["provenance"]["gem5"]["notes"])
    assert (tmp_path / "gem5/results.csv").read_text().count(",ok,") == 2
    last = dumps(tmp_path / "gem5/ssp/m5out")[-1]
    assert last["system.ssp.transactions"] == 20

    about = ours["provenance"]["gem5"]
    number = "".join(f"{int(part):02}" for part in about["version"].split("."))
    assert last["system.ssp.gem5_version"] == int(number)
    assert f"in gem5 {about['version']}" in done.stdout
    stamp = runpy.run_path(str(paths.ROOT / "src/gem5/sources.py"))["stamp"](paths.ROOT / "src")
    assert stamp.endswith(f":{about['sources']}")


def test_every_version_builds_the_same_core(in_gem5, tmp_path):
    in_gem5(SCRIPT, "none", settings={"cpu.rob_entries": 96}, out=tmp_path)
    lines = (tmp_path / "m5out/config.ini").read_text().splitlines()
    assert {"numIQEntries=96", "numEntries=96"} & set(lines)
    assert {line for line in lines if line.startswith(("squashWidth=", "instShiftAmt="))} == {
        "squashWidth=8",
        "instShiftAmt=2",
    }


def test_a_sweep_over_nvrams_latency(cli, tmp_path):
    words = ["sps", "--designs", "ssp", "--tx", 20, "--size", 500, "--set=nvram.size=512MiB"]
    words += ["--vary", "nvram.write_latency=200ns,600ns", "--host", "gem5", "--no-report"]
    done = cli("sweep", *words)
    assert done.returncode == 0, done.stderr
    fast, slow = (int(row["cycles"]) for row in read_csv(tmp_path / "sspsim-out/results.csv"))
    # Each of the commits waits for two writes in turn, at 3.7 cycles a nanosecond.
    assert slow - fast == pytest.approx(20 * 2 * 400 * 3.7, rel=0.05)
    (target,) = json.loads((tmp_path / "sspsim-out/sweep.json").read_text())["targets"]
    assert target["provenance"]["gem5"]["version"].count(".") == 3


def test_the_result_names_the_memory_model_and_the_settings_that_were_ignored(in_gem5):
    settings = {"gem5.memory": "builtin", "os.time_slice": "7us", "ssp.journal_size": "8KiB"}
    origin = in_gem5(CONFORMANCE, "ssp", "aborts", settings=settings).provenance
    assert (origin["gem5"]["memory"], origin["unread"]) == ("builtin", ["os.time_slice"])


@pytest.mark.parametrize(
    ("design", "cause"), [("one-trip", "log"), ("word-log", "word_log"), ("deferred-ssp", "data")]
)
def test_a_plugins_design_runs_as_on_the_engine(cli, build, tmp_path, design, cause):
    words = ["run", build(CONFORMANCE), "--plugin", ROOT / "examples" / design.replace("-", "_")]
    writes = []
    for host in ("engine", "gem5"):
        done = cli(*words, "--design", design, "--host", host, "--", "commits")
        assert done.returncode == 0, done.stderr
        result = json.loads((tmp_path / "sspsim-out/result.json").read_text())
        writes.append(result["stats"]["nvram_writes"])
    assert writes[0] == writes[1]
    assert writes[0][cause] > 0


@pytest.mark.parametrize(
    ("design", "domain"), [("ssp", "media"), ("undo", "media"), ("redo", "adr")]
)
def test_recovery_takes_the_engines_time_and_is_no_part_of_the_run(
    in_gem5, build, simulate, tmp_path, design, domain
):
    guest, image, copy = build(CONFORMANCE), tmp_path / "heap.image", tmp_path / "copy.image"
    settings = SMALL_HEAP | {"cpu.cores": 1, "nvram.domain": domain}
    simulate(guest, design, settings, ["commits"], image=image, crash_at=40)
    copy.write_bytes(image.read_bytes())
    theirs = simulate(build("int main(void) {}"), design, settings, image=image).stats
    ours = in_gem5("int main(void) {}", design, settings=settings, image=copy).stats
    assert ours["recovery.writes"] == theirs["recovery.writes"] > 0
    assert ours["recovery.cycles"] == pytest.approx(theirs["recovery.cycles"], rel=0.15)
    assert ours["nvram.reads"] == pytest.approx(theirs["nvram.reads"], abs=16)
    assert ours["cycles"] == pytest.approx(theirs["cycles"], rel=0.3)


def test_a_cut_during_recovery(in_gem5, tmp_path):
    image = tmp_path / "heap.image"
    in_gem5(CONFORMANCE, "undo", "bank", image=image)
    assert in_gem5(CONFORMANCE, "undo", "bank", image=image, crash_at=12).power_cut_at == 12
    again = in_gem5(CONFORMANCE, "undo", "bank", image=image, crash_at=1)
    assert (again.power_cut_at, again.output, again.stats["transactions"]) == (1, "", 0)
    last = in_gem5(CONFORMANCE, "undo", "bank", image=image)
    assert "the bank balances" in last.output
    assert last.stats["recovery.writes"] > 0


def test_the_script_runs_directly_and_flips_reach_every_core(build, tmp_path):
    flags = ["--design", "ssp", "--cpu-type", "timing", "--num-cpus", "3", "--set=nvram.size=1GiB"]
    done = run_script(tmp_path, RUN_SCRIPT, *flags, build(CONFORMANCE), "commits")
    assert (done.returncode, "commits: digest" in done.stdout) == (0, True), done.stderr
    stats = dumps(tmp_path)[-1]
    flips = stats["system.ssp.ssp.flips"]
    assert flips == stats["system.ssp.link.broadcasts"] > 100
    assert [stats[f"system.cpu{core}.ssp.flipsReceived"] for core in range(3)] == [0, flips, flips]
    assert stats["system.nvram.writes"] == sum(
        count for name, count in stats.items() if name.startswith("system.ssp.nvram_writes.")
    )


@pytest.mark.parametrize("dramsim3", ["dramsim3", "hidden"])
@pytest.mark.parametrize(("case", "sections"), [(["bank", "2"], 49), (["regions"], 2)])
def test_one_call_adds_a_design_to_a_users_system(build, tmp_path, dramsim3, case, sections):
    script = TESTS / "gem5/scripts/own_system.py"
    done = run_script(tmp_path, script, dramsim3, build(CONFORMANCE), *case)
    assert (done.returncode, f"{case[0]}: digest" in done.stdout) == (0, True), done.stderr
    stats = dumps(tmp_path)[-1]
    assert stats["system.ssp.transactions"] == sections
    assert ("has no DRAMsim3" in done.stderr) == (dramsim3 == "hidden")
    assert ("system.nvram.arrayWrites" in stats) == (dramsim3 == "dramsim3")


@pytest.mark.parametrize(
    ("case", "cores", "message"),
    [
        ("abort", 1, "the guest called abort()"),
        ("status", 1, "the guest exited with status 7"),
        ("x87", 1, "gem5 does not implement the instruction fcomip"),
        ("invalid", 1, "it does not implement an instruction of the guest"),
        ("avx", 1, "needs x86-64-v3"),
        ("lzcnt", 1, "needs x86-64-v3"),
        ("dax", 1, "only the built-in engine has /pmem"),
        ("unmapped", 1, "unmapped address 0x2"),
        ("end", 1, "ATOMIC_END with no open section"),
        ("x87_in_setup", 1, "gem5 does not implement the instruction fcomip"),
        ("open", 1, "a section on core 0 is still open at exit"),
        ("fork", 2, "the guest starts another process"),
        ("loop", 1, "sim.max_instructions"),
        ("spin", 1, "deadlock: the guest cannot go on; core 0 spins at 0x"),
        ("deadlock", 1, "more threads than the 1 core(s)"),
        ("deadlock", 2, "deadlock: the guest cannot go on; core 0 waits in a system call; core 1"),
    ],
)
def test_a_failure_is_loud_and_leaves_no_result(cli, build, tmp_path, case, cores, message):
    most = 50_000 if case == "loop" else 5_000_000
    settings = [f"cpu.cores={cores}", f"sim.max_instructions={most}", "nvram.size=512MiB"]
    flags = ["--host", "gem5", "--image", "heap.image", *(f"--set={text}" for text in settings)]
    done = cli("run", build(FAILING), *flags, "--", case)
    assert (done.returncode, done.stdout) == (1, "started\n")
    assert message in done.stderr
    assert not (tmp_path / "sspsim-out/result.json").exists()
    assert not (tmp_path / "heap.image").exists()


def test_the_environment_and_blocks_work_and_pinning_is_named(cli, build):
    guest = build(
        "#define _GNU_SOURCE\n#include <sched.h>\n#include <ssp_isa.h>\n#include <stdio.h>\n"
        "#include <stdlib.h>\nint main(void) {\n  long* root = pm_root(8);\n"
        "  ATOMIC { *root = 1; break; }\n  cpu_set_t cores = {{1}};\n"
        '  printf("%s %ld %d\\n", getenv("A"), *root,\n'
        "         sched_setaffinity(0, sizeof cores, &cores));\n}"
    )
    done = cli("run", guest, "--host", "gem5", "--env", "A=x y", "--set", "nvram.size=512MiB")
    assert (done.returncode, done.stdout) == (0, "x y 1 -1\n")
    assert "gem5 cannot pin a thread" in done.stderr


def test_an_image_that_cannot_be_used_is_bad_input(in_gem5, tmp_path):
    (tmp_path / "heap.image").write_text("not an image\n" * 100)
    with pytest.raises(sspsim.BadInput, match=r"heap\.image"):
        in_gem5(CONFORMANCE, "ssp", "commits", image=tmp_path / "heap.image")


@pytest.mark.skipif(not PLAIN_GEM5, reason="set GEM5_WITHOUT_EXTENSION to a stock gem5 binary")
def test_a_gem5_without_the_extension_is_refused(cli, build, tmp_path):
    done = cli("run", "sps", "--host", "gem5", "--gem5", PLAIN_GEM5)
    assert (done.returncode, "lacks the sspsim extension" in done.stderr) == (2, True)
    direct = run_script(tmp_path, RUN_SCRIPT, build(CONFORMANCE), "commits", binary=PLAIN_GEM5)
    assert (direct.returncode, "lacks the sspsim extension" in direct.stderr) == (2, True)
