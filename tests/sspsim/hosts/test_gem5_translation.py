"""The gem5 host's Python side, with no gem5: the machine, the .ini files, the stats and the log."""

import configparser
import json

import pytest

import sspsim
from locations import GUESTS
from sspsim import config
from sspsim.hosts import stats
from sspsim.hosts.gem5 import log, machine, stats_file


def translate(**settings):
    dotted = {key.replace("_", ".", 1): value for key, value in settings.items()}
    return machine.translate(config.resolve(None, dotted))


def ini(plan, name):
    parser = configparser.ConfigParser()
    parser.optionxform = str
    parser.read_string(plan[name]["ini"])
    values = {key: text for section in parser.values() for key, text in section.items()}
    return {key: text if text[0].isalpha() else float(text) for key, text in values.items()}


def nanoseconds(timing, *keys):
    return (sum(timing[key] for key in keys) + timing["BL"] / 2) * timing["tCK"]


def test_the_default_machine_is_table_2():
    plan = translate()
    assert (plan["clock"], plan["cores"], plan["cpu"]) == ("270ps", 4, "o3")
    core = {"issueWidth": 5, "commitWidth": 4, "numROBEntries": 128, "LQEntries": 48}
    assert core.items() <= plan["o3"].items()
    caches = {
        name: (cache["size"], cache["assoc"], cache["data_latency"])
        for name, cache in plan["caches"].items()
    }
    assert caches["l1d"] == ("32768B", 8, 4)
    assert caches["l2"] == ("262144B", 8, 6)
    assert caches["l3"] == (f"{12 << 20}B", 12, 27)
    assert "l3 has 12 ways, not 16" in plan["notes"][0]
    assert plan["untranslated"] == []


def test_a_machine_that_gem5_can_build_exactly_has_no_notes():
    plan = translate(l3_size="8MiB", bus_shared=False)
    assert (plan["caches"]["l3"]["assoc"], plan["notes"]) == (16, [])


def test_changed_settings_that_the_translation_does_not_use_are_listed():
    plan = translate(os_time_slice="3us", ssp_cache_latency="9 cycles", l2_ways=4)
    assert plan["untranslated"] == ["os.time_slice", "ssp.cache_latency"]
    assert plan["settings"]["ssp.cache_latency"] == 9


@pytest.mark.parametrize(("read", "write"), [(50, 200), (50, 400), (120, 1000), (25, 25)])
def test_the_ini_adds_up_to_the_configs_latencies(read, write):
    plan = translate(nvram_read_latency=f"{read}ns", nvram_write_latency=f"{write}ns")
    timing = ini(plan, "nvram")
    assert nanoseconds(timing, "CL") == 22.5
    assert nanoseconds(timing, "tRP", "tRCD", "CL") == read
    assert nanoseconds(timing, "tRP", "tRCD", "CWL", "tWR") == write
    assert plan["nvram"]["builtin"]["tWRITE"] == f"{write}000ps"
    assert nanoseconds(ini(plan, "dram"), "tRP", "tRCD", "CWL", "tWR") == 50


@pytest.mark.parametrize(("name", "banks", "row"), [("dram", 64, 1024), ("nvram", 32, 2048)])
def test_the_ini_has_the_configs_geometry(name, banks, row):
    values = ini(translate(), name)
    assert values["bankgroups"] * values["banks_per_group"] == banks
    assert values["columns"] * values["bus_width"] / 8 == row
    assert values["rows"] * row * banks == values["channel_size"] * 2**20 == 8 * 2**30
    assert values["bus_width"] * values["BL"] / 8 == 64
    assert nanoseconds(values) == 5


def test_each_memory_has_its_own_mapping():
    plan = translate(nvram_mapping="line")
    # Both name the fields of an address from the highest down.
    assert ini(plan, "nvram")["address_mapping"].endswith("corababg")
    assert ini(plan, "dram")["address_mapping"].endswith("rababgco")
    assert plan["nvram"]["builtin"]["addr_mapping"] == "RoCoRaBaCh"
    assert plan["dram"]["builtin"]["addr_mapping"] == "RoRaBaCoCh"
    assert plan["untranslated"] == []


def test_the_watchdog_allows_only_for_what_gem5_models():
    def period(**settings):
        return int(translate(**settings)["controller"]["watchdog"].removesuffix("ps"))

    assert period(htm_timer="1s", spht_replay_period="1ms") == period() < 200_000_000
    assert period(nvram_write_latency="1us") > period()


def test_only_dram_refreshes():
    dram, nvram = (ini(translate(), name) for name in ("dram", "nvram"))
    assert dram["tREFI"] * dram["tCK"] == 7800
    assert nvram["tREFI"] * nvram["tCK"] > 1e9


def test_gem5s_own_dram_gets_no_more_banks_a_rank_than_it_serves():
    dram = translate()["dram"]["builtin"]
    assert (dram["ranks_per_channel"], dram["banks_per_rank"]) == (2, 32)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nvram_banks": 3}, "nvram.banks to be a power of two"),
        ({"dram_row_size": "192B"}, "dram.row_size to be a power of two"),
        ({"nvram_write_latency": "10ns"}, "nvram.write_latency must be at least 32.5ns"),
        ({"cpu_issue_width": 13}, "cpu.issue_width can be at most 12"),
        ({"l2_size": f"{1001 * 512}B"}, "power of two of sets"),
        ({"os_persistent_malloc": True}, "--persistent-malloc"),
        ({"sim_skip": 10}, "--skip"),
        ({"sim_measure": 10}, "--measure"),
    ],
)
def test_a_machine_that_gem5_cannot_build(settings, message):
    with pytest.raises(sspsim.BadInput, match=message):
        translate(**settings)


def test_the_command_prints_the_machine(cli):
    done = cli("gem5-config", "--set", "gem5.cpu=timing", "--set", "nvram.write_latency=400ns")
    assert json.loads(done.stdout) == translate(gem5_cpu="timing", nvram_write_latency="400ns")


def dump(rows):
    lines = "".join(f"{name}   {value}   # What it means (Count)\n" for name, value in rows.items())
    return (
        f"\n---------- Begin Simulation Statistics ----------\n{lines}"
        "\n---------- End Simulation Statistics   ----------\n"
    )


def region(cycles, misses, cause=1, resets=0):
    return dump(
        {
            "system.clk_domain.clock": 250,
            "system.cpu0.l1d.demandMisses::total": misses,
            "system.cpu0.l1d.demandMisses::cpu0.data": misses,
            "system.cpu1.l1d.demandMisses::total": 1,
            "system.cpu0.ipc": "nan",
            "system.cpu0.latency::0-9": "4   80.00%   80.00%",
            "system.bus.lanes": "|  1  50.00% |  1  50.00%",
            "system.nvram.readTicks": 250 * misses,
            "system.ssp.cycles": cycles,
            "system.ssp.dump.cause": cause,
            "system.ssp.dump.resets": resets,
            "system.ssp.gem5_version": 25010001,
            "system.ssp.host_seconds": 0.5,
            "system.ssp.nvram_writes.data": 12345678901,
            "system.ssp.gate.heapFills": 3,
            "system.ssp.messages": 3,
        }
    )


def test_regions_add_up_and_the_dump_at_exit_is_not_one():
    outcome, _ = stats_file.outcome(region(10, 2) + region(30, 5) + region(30, 900, cause=0), 0)
    counts = outcome["stats"]
    assert (counts["cycles"], counts["nvram_writes.data"]) == (30, 12345678901)
    assert (counts["l1d.misses"], counts["l2.misses"], counts["nvram.read_cycles"]) == (9, 0, 7)
    assert outcome["host_seconds"] == 0.5
    assert "dram.reads" not in counts
    assert set(counts) <= {stat["name"] for stat in stats.declared()}


@pytest.mark.parametrize(
    ("made", "chosen", "spans"),
    [
        ([(0, 0), (2, 0)], [2], 0),  # a dump alone is a snapshot
        ([(0, 0), (0, 1), (0, 1), (2, 2)], [3], 1),
        ([(0, 1), (0, 2), (2, 2)], [2], 2),
        ([(1, 0), (1, 1), (0, 1), (1, 1), (2, 2)], [2, 4], 0),  # a reset forgets earlier regions
    ],
)
def test_the_dumps_that_make_the_result(made, chosen, spans):
    """`made` has each dump's cause and the resets before it."""
    text = "".join(region(n, 10**n, *how) for n, how in enumerate([*made, (0, 2)], 1))
    outcome, note = stats_file.outcome(text, 0)
    assert outcome["stats"]["cycles"] == chosen[-1]
    assert f"mark {spans} spans" in note if spans > 1 else note is None
    assert outcome["stats"]["nvram.read_cycles"] == sum(10**n for n in chosen)


@pytest.mark.parametrize("text", ["", region(1, 1)[:-60], dump({"simTicks": 5})])
def test_stats_that_are_cut_short_or_foreign_give_no_result(text):
    with pytest.raises(sspsim.RunFailed, match="cut short"):
        stats_file.outcome(text, 0)


@pytest.mark.parametrize(
    ("text", "status", "kind", "message"),
    [
        ("a.h:1: fatal: sspsim: run failed: why\nMemory Usage", 1, sspsim.RunFailed, "why"),
        ("a.h:1: fatal: sspsim: bad input: why", 1, sspsim.BadInput, "why"),
        ("warn: a\nb.cc:2: panic: oh\nBACKTRACE", -6, sspsim.RunFailed, "gem5 stopped: oh"),
        ("KeyError: 'x'\n\nAt:", 1, sspsim.RunFailed, "gem5 stopped: KeyError: 'x'"),
        ("", -9, sspsim.RunFailed, "gem5 ended with signal SIGKILL before the guest did"),
    ],
)
def test_the_log_gives_the_cause(text, status, kind, message):
    error = log.failure(text, status)
    assert (type(error), str(error)) == (kind, message)


def test_the_engine_names_an_m5op(build, simulate):
    with pytest.raises(sspsim.RunFailed, match="an m5op, which only gem5 runs"):
        simulate(build(GUESTS / "m5ops.c"), arguments=["reset"])


@pytest.fixture
def fake_gem5(tmp_path):
    """A program that answers the probe as told, and otherwise exits as if all were well."""

    def fake_gem5(answer):
        program = tmp_path / "gem5.fake"
        program.write_text(f"#!/bin/sh\necho '{answer}'\n")
        program.chmod(0o755)
        return program

    return fake_gem5


def probe(problem=None, *warnings):
    return "sspsim-probe " + json.dumps({"problem": problem, "warnings": warnings})


@pytest.mark.parametrize(
    ("answer", "status", "messages"),
    [
        ("hello", 2, ["does not behave like gem5 (it said: hello)"]),
        (probe("it lacks the extension"), 2, ["it lacks the extension"]),
        (probe(None, "this is gem5 99"), 1, ["warning: this is gem5 99", "before the guest did"]),
    ],
)
def test_an_unfit_gem5_gives_no_result(cli, fake_gem5, tmp_path, answer, status, messages):
    done = cli("run", "sps", "--host", "gem5", "--gem5", fake_gem5(answer))
    assert done.returncode == status
    assert all(message in done.stderr for message in messages), done.stderr
    assert not (tmp_path / "sspsim-out/result.json").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "sps", "--host", "gem5"], "give --gem5 PATH, or set GEM5"),
        (["run", "sps", "--host", "gem5", "--gem5", "./absent"], "is not a program"),
        (["compare", "sps", "--gem5", "gem5.fast"], "add --host gem5"),
        (["run", "sps", "--host", "gem6"], "gem5"),
        (["paper", "spht", "--host", "gem5", "--gem5", "true"], "spht needs software designs"),
        (["crash", "sps", "--host", "gem5"], "use run --crash-at"),
    ],
)
def test_the_hosts_flags(cli, monkeypatch, words, message):
    monkeypatch.delenv("GEM5", raising=False)
    done = cli(*words)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
