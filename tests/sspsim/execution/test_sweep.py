"""Local sweeps: values, experiment files, order, failures and resuming."""

import codecs
import json
import os
import re
import shutil
import signal
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import sspsim
from commands import HANG_SECONDS
from locations import ROOT
from sspsim.build import plugins
from sspsim.cli import main
from sspsim.execution import jobs, run_store
from sspsim.execution.sweeps import experiment, points
from sweep_support import GUEST, TINY, TINY_FLAGS, kept, rows, simulated, started, until

DOCS = ROOT / "docs"
SWEEPS = "guides/sweeps.md"
LATENCY = "nvram.write_latency"
READ = "nvram.read_latency"
BOTH = f"{READ},{LATENCY}"


def planned(vary, **fixed):
    wanted = experiment.from_keywords(experiment.Experiment(["sps"], ["ssp"]), fixed, vary)
    return points.plan(wanted)


@pytest.mark.parametrize(
    ("key", "typed", "expected"),
    [
        (LATENCY, "100ns,0.3us,900 ns", ["100ns", "300ns", "900ns"]),
        (LATENCY, "1x..9x:4x, 2.5X", ["50ns", "250ns", "450ns", "125ns"]),
        (LATENCY, "0.1us .. 0.35us : 100ns", ["100ns", "200ns", "300ns"]),
        (LATENCY, ["0,2us", "370 cycles"], ["200ns", "100ns"]),
        ("NVRAM.Read_Latency", "1x..2x", ["50ns", "100ns"]),
        ("l3.size", "3MiB..12MiB:x2", ["3MiB", "6MiB", "12MiB"]),
        ("ssp.cache_latency", "10cycles..30cycles:20cycles", ["10 cycles", "30 cycles"]),
        ("cpu.frequency", "2GHz..3GHz:0.5GHz", ["2GHz", "2.5GHz", "3GHz"]),
        ("tlb.entries", range(8, 25, 8), [8, 16, 24]),
        ("nvram.domain", "ADR,media,", ["adr", "media"]),
        ("bus.shared", "on,off", [True, False]),
        ("seed", "1..3,7", [1, 2, 3, 7]),
        ("tx", "1e3", [1000]),
        ("host", "Engine", ["engine"]),
    ],
)
def test_lists_and_ranges(key, typed, expected):
    assert [point.varied for point in planned({key: typed})] == [{key.lower(): v} for v in expected]


def test_a_multiple_follows_each_points_dram():
    found = planned({LATENCY: "3x", "dram.write_latency": "40ns,60ns"})
    assert [point.job.config.values[LATENCY] for point in found] == [120_000, 180_000]


@pytest.mark.parametrize("keys", [BOTH, f" {READ.upper()} , {LATENCY}", (READ, LATENCY)])
def test_keys_move_together_each_by_its_own_dram(keys):
    found = planned({keys: iter(["1x..3x:2x"]), "tx": "5,6"}, dram={"read_latency": "80ns"})
    assert [tuple(point.varied.values()) for point in found] == [
        (*pair, tx) for pair in (("80ns", "50ns"), ("240ns", "150ns")) for tx in (5, 6)
    ]
    assert [found[-1].job.config.values[key] for key in (READ, LATENCY)] == [240_000, 150_000]


@pytest.mark.parametrize(
    ("fixed", "vary", "axes"),
    [
        ({}, {"tx": "5"}, [(READ, LATENCY), ("tx",)]),
        ({READ: "1x"}, {}, [(LATENCY,)]),
        ({}, {"tx": "5", LATENCY: "2x"}, [(LATENCY,), ("tx",)]),
        ({}, {(LATENCY, READ): "2x"}, [(LATENCY, READ)]),
    ],
)
def test_flags_win_over_keys_that_a_file_moves_together(fixed, vary, axes):
    flags = experiment.from_keywords(experiment.Experiment(), fixed, vary)
    varied = flags.over(experiment.read("figure8")).varied
    assert list(varied) == axes
    assert [setting.key for setting in varied.values()] == [",".join(keys) for keys in axes]


def test_keys_that_move_together_have_a_column_each_and_resume(tmp_path):
    flags = ["sweep", "sps", *TINY_FLAGS, "--designs=ssp", "--no-report", f"--out={tmp_path}"]
    assert main([*flags, f"--vary={LATENCY}=3x", f"--set={READ}=150ns"]) == 0
    before = kept(tmp_path / "cache")
    assert main([*flags, f"--vary={BOTH}=1x,3x"]) == 0
    after = kept(tmp_path / "cache")
    assert (len(after), before.items() <= after.items()) == (2, True)
    assert [(row[READ], row[LATENCY]) for row in rows(tmp_path)] == [("50ns",) * 2, ("150ns",) * 2]
    record = json.loads((tmp_path / "sweep.json").read_text())
    assert record["varied"] == {READ: ["50ns", "150ns"], LATENCY: ["50ns", "150ns"]}
    (axis,) = record["axes"]
    assert axis["keys"] == [READ, LATENCY]
    assert axis["steps"][1] == {"given": "3x", "values": ["150ns", "150ns"]}


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"nvram.write_latncy": "1ns"}, "did you mean 'nvram.write_latency'"),
        ({"design": "ssp"}, "--designs"),
        ({LATENCY: "100ns,300"}, "'300' needs a unit"),
        ({LATENCY: "0,2us"}, "'0,2us' is ambiguous"),
        ({"tx": "1,000"}, "'1,000' is ambiguous"),
        ({LATENCY: "100ns,0.1us"}, "are the same point"),
        ({LATENCY: ""}, "no values"),
        ({LATENCY: "100ns..900ns"}, "needs a step"),
        ({LATENCY: "100ns:900ns:200ns"}, "write FIRST..LAST:STEP"),
        ({"seed": "1-5"}, "write FIRST..LAST:STEP"),
        ({LATENCY: "900ns..100ns:1ns"}, "does not rise"),
        ({"seed": "0..8:x2"}, "does not rise"),
        ({"seed": "1..8:0"}, "does not rise"),
        ({LATENCY: "1x..900ns:1x"}, "mixes multiples and times"),
        ({LATENCY: "1ns..900cycles:1ns"}, "mixes cycles and time"),
        ({"l3.latency": "2x"}, "only NVRAM latencies"),
        ({"nvram.domain": "media..eadr"}, "only choices"),
        ({"tx": [[1, 2]]}, "flat list"),
        ({"threads": "1,65"}, "at sps threads=65: .* at most 64 cores"),
        ({"l1d.ways": "8,7"}, "at sps l1d.ways=7: "),
        ({"seed": "1", "sim.seed": "2"}, "varied twice"),
        ({BOTH: "1x", LATENCY: "2x"}, f"{LATENCY} is varied twice"),
        ({f"{READ},{READ}": "1x"}, f"{READ} is varied twice"),
        ({f"{READ},": "1x"}, "a comma without a key"),
        ({f"{READ},write_latency": "1x"}, "did you mean .*'nvram.write_latency'"),
        ({f"{READ},l3.latency": "2x"}, "l3.latency: .*only NVRAM latencies"),
        ({f"{READ},arg.n": "1x..3x"}, f"3 for {READ} and 1 for arg.n"),
        ({"seed,threads": "1,2"}, "the seed cannot move with threads"),
        ({"tx,size": "8"}, "size is both set and varied"),
        ({"size": "8"}, "both set and varied"),
        ({"arg.n": "1"}, "no guest argument holds {n}"),
        ({"host": "engine,gem5"}, "needs your gem5 binary"),
        ({"seed": "1..1e18"}, "over the limit of 50,000 points"),
        ({"seed": "1..1e18:x1.000001"}, "over the limit"),
        ({"seed": "1..300", "tx": "1..300"}, r"90,000 points \(300 of seed x 300 of tx\)"),
    ],
)
def test_a_bad_point_stops_the_sweep_before_it_touches_anything(
    vary, message, tmp_path, monkeypatch
):
    monkeypatch.delenv("GEM5", raising=False)
    with pytest.raises(sspsim.BadInput, match=message):
        sspsim.sweep("sps", vary, ["ssp"], size=64, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_guests_are_tried_first(tmp_path):
    (tmp_path / "notes").write_text("no program")
    with pytest.raises(sspsim.BadInput, match="notes"):
        sspsim.sweep(tmp_path / "notes")
    with pytest.raises(sspsim.BadInput, match="sps refused its arguments"):
        sspsim.sweep("sps", {"arg.n": "1,many"}, arguments=["--warmup", "{n}"], **TINY)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name at least one target"),
        (["sps", "--vary", "tx"], "write --vary KEY=VALUE,VALUE"),
        (["sps", "--timeout", "nan"], "--timeout must be above 0"),
        (["mine.toml"], "give it to --experiment"),
    ],
)
def test_bad_flags_exit_2(cli, words, message):
    done = cli("sweep", *words)
    assert done.returncode == 2
    assert message in done.stderr


def test_rows_keep_their_order_and_parallel_equals_serial():
    vary = {"tx": [60, 5], LATENCY: "5x,1x"}
    serial, parallel = (
        sspsim.sweep(["sps", "hash-rand"], vary, ["undo", "ssp"], size=64, jobs=count)
        for count in (1, 4)
    )
    assert simulated(serial) == simulated(parallel)
    assert [(run.target, *run.varied.values(), run.design) for run in parallel] == [
        (target, tx, latency, design)
        for target in ("sps", "hash-rand")
        for tx in (60, 5)
        for latency in ("250ns", "50ns")
        for design in ("undo", "ssp")
    ]
    alone = sspsim.run("hash-rand", tx=5, size=64, settings={LATENCY: "50ns"}, capture=True)
    assert parallel[-1].stats | {"host_seconds": 0} == alone.stats | {"host_seconds": 0}
    assert parallel[-1].config == alone.config
    assert parallel[-1].provenance | {"started": 0} == alone.provenance | {"started": 0}


def test_the_command_writes_its_files_and_shows_the_time_left(cli, tmp_path):
    vary = ["--vary", f"{LATENCY}=100ns,0.3us", "--vary", "bus.shared=off"]
    done = cli("sweep", "sps", *TINY_FLAGS, *vary, "--designs=ssp", "--set=tlb.entries=8")
    assert done.returncode == 0, done.stderr
    assert re.search(r"sweep: 1 of 2, about \d+:\d\d:\d\d left", done.stderr)
    out = tmp_path / "sspsim-out"
    table = rows(out)
    assert [list(row.values())[:5] for row in table] == [
        ["sps", "ssp", "ok", latency, "false"] for latency in ("100ns", "300ns")
    ]
    assert list(table[0])[:5] == ["target", "design", "status", LATENCY, "bus.shared"]
    assert list(table[0])[-1] == "schema"
    assert tomllib.loads((out / "resolved.toml").read_text())["tlb"]["entries"] == 8
    record = json.loads((out / "sweep.json").read_text())
    assert record["varied"][LATENCY] == ["100ns", "300ns"]
    assert record["targets"][0]["provenance"]["workload"]["size"] == 64
    assert LATENCY in (out / "report.html").read_text()


def test_failed_and_timed_out_points_are_rows_and_labels_stay_text(build):
    runs = sspsim.sweep(build(GUEST), {"arg.n": ["fail", "=1+1"]}, ["ssp"], arguments=["{n}"])
    assert [run.status for run in runs] == ["failed: the guest exited with status 3", "ok"]
    assert runs[0].output == "my last words\n"
    assert ",ssp,ok,'=1+1," in sspsim.results.to_csv(runs)
    (endless,) = sspsim.sweep(build(GUEST), designs=["ssp"], arguments=["spin"], timeout=0.05)
    assert endless.status == "failed: timed out after 0.05 s"


def test_hosts_can_be_varied_and_a_timeout_ends_gem5_too(tmp_path):
    (gem5 := tmp_path / "gem5").write_text(
        f"""#!/bin/sh
        case "$*" in *--probe) echo 'sspsim-probe {{"problem": null, "warnings": []}}'; exit; esac
        echo $$ > '{tmp_path}/pid'
        exec sleep {HANG_SECONDS}
        """
    )
    gem5.chmod(0o755)
    options = {"designs": ["ssp"], "cache": tmp_path, **TINY}
    sspsim.sweep("sps", **options)  # once kept, the engine's point cannot time out
    runs = sspsim.sweep("sps", {"host": "engine,gem5"}, gem5=gem5, timeout=1, **options)
    assert [(run.varied["host"], run.status) for run in runs] == [
        ("engine", "ok"),
        ("gem5", "failed: timed out after 1 s"),
    ]
    for started_as in tmp_path.glob("pid"):  # on a busy machine, it may never have started
        with pytest.raises(ProcessLookupError):
            os.kill(int(started_as.read_text()), 0)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_sweep_resumes_and_repeats_nothing(stop, build, tmp_path):
    guest, cache = build(GUEST), tmp_path / "sspsim-out/cache"
    flags = ["--designs=ssp", "--vary=arg.n=1,2,spin,3", "--jobs=1", "--", "{n}"]
    with started("sweep", guest, *flags, cwd=tmp_path) as first:
        until(lambda: len(kept(cache)) == 2)
        first.send_signal(stop)
        # The pipes close only once the endless point's process has gone too.
        first.communicate(timeout=HANG_SECONDS)
    assert first.returncode == (130 if stop == signal.SIGINT else -stop)
    assert not (tmp_path / "sspsim-out/results.csv").exists()

    before = kept(cache)
    runs = sspsim.sweep(guest, {"arg.n": "1,2,3"}, ["ssp"], arguments=["{n}"], cache=cache)
    assert [run.stats["transactions"] for run in runs] == [1, 2, 3]
    assert len(kept(cache)) == 3
    assert before.items() <= kept(cache).items()


def test_no_change_is_served_from_an_old_result(build, tmp_path):
    guest, config = Path(shutil.copy(build(GUEST), tmp_path)), tmp_path / "my.toml"

    def sweep():
        options = {"arguments": ["9"], "config": config, "cache": tmp_path}
        return sspsim.sweep(guest, designs=["ssp"], **options)[0].stats

    config.write_text(f"{LATENCY} = '1x'")
    fast = sweep()
    assert sweep() == fast  # host_seconds included
    config.write_text(f"{LATENCY} = '9x'")
    assert sweep()["cycles"] > fast["cycles"]
    shutil.copy(build(GUEST.replace("atoi(argv[1])", "2")), guest)
    assert sweep()["transactions"] == 2
    for record in tmp_path.glob("runs/*.json"):
        record.write_text(record.read_text()[:40])
    assert sweep()["transactions"] == 2


def test_the_simulator_and_its_plugins_are_part_of_the_key(tmp_path, monkeypatch):
    (job,) = jobs.plan("sps", ["ssp"], {})
    (program := tmp_path / "program").write_text("one build")
    program.chmod(0o755)
    on_gem5 = replace(job, host=jobs.choose_host("gem5", program))
    keys = [run_store.key(job), run_store.key(on_gem5)]
    program.write_text("another build")
    keys.append(run_store.key(on_gem5))
    monkeypatch.setattr(plugins, "loaded", lambda: [program])
    assert run_store.key(job) == keys[0]
    monkeypatch.setattr(plugins, "declared", lambda kind: {"ssp"})
    keys.append(run_store.key(job))
    monkeypatch.setattr(run_store.engine, "LOADED", program)
    keys.append(run_store.key(job))
    assert len(set(keys)) == 5


def example(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_an_experiment_file_finds_its_own_files_and_yields_to_keywords(build, tmp_path):
    (folder := tmp_path / "my study").mkdir()
    shutil.copy(build(GUEST), folder / "mine")
    (folder / "machine.toml").write_text("tlb.entries = 8")
    text = """Version = 1
        targets = ["mine"]
        designs = "undo, ssp"
        config = "machine.toml"
        arguments = [4]
        [set]
        nvram.domain = "adr"
        [VARY]
        "nvram.write_latency" = ["0,1 us", "4x"]
        seed = "1..3"
        """
    (folder / "it.toml").write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    runs = sspsim.sweep(designs=["ssp"], experiment=folder / "it.toml", seed=7)
    assert [run.varied for run in runs] == [{LATENCY: "100ns"}, {LATENCY: "200ns"}]
    assert runs[0].stats["transactions"] == 4
    assert {"tlb.entries": 8, "nvram.domain": "adr", "sim.seed": 7}.items() <= runs[
        0
    ].config.items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "line 2: .*version 2 is newer"),
        ("desings = ['ssp']", "line 2: .*did you mean 'designs'"),
        ("designs = []", "line 2: designs takes a list"),
        ("config = 'absent.toml'", "line 2: config 'absent.toml' is neither a file beside"),
        ("tx = [1, 2]", "line 2: tx takes one value"),
        ("[tlb]\nentries = 8", r"line 3: tlb.entries is a parameter; put it under \[set\]"),
        ("[set]\nl3.size = '12MB'", "line 3: l3.size: '12MB' could count"),
        ("[vary]\nl3.size = ['6MiB', '12MB']", "line 3: l3.size: '12MB' could count"),
        ("[vary]\n'l2.size, l3.size' = '1MB'", "line 3: l2.size: '1MB' could count"),
        ("[vary]\nl2.size,l3.size = '1MiB'", 'line 3.*in quotes: "l2.size,l3.size"'),
        ("tx = 1\n[vary]\ntx = [2]", "line 4: tx is both set and varied"),
    ],
)
def test_a_bad_experiment_names_its_line(text, message, tmp_path):
    (tmp_path / "it.toml").write_text(f"targets = ['sps']\n{text}\n")
    with pytest.raises(sspsim.BadInput, match=message):
        sspsim.sweep(experiment=tmp_path / "it.toml")


def test_the_bundled_and_documented_experiments_are_valid(tmp_path):
    (tmp_path / "it.toml").write_text(example(SWEEPS, "toml")[0])
    names = ["figure8", "scaling", tmp_path / "it.toml"]
    assert {file.stem for file in experiment.BUNDLED.iterdir()} == set(names[:2])
    assert [len(points.plan(experiment.read(name))) for name in names] == [40, 96, 40]


def test_every_flag_is_documented(cli):
    flags = set(re.findall(r"--[a-z0-9-]+", cli("sweep", "--help").stdout))
    pages = "".join((DOCS / page).read_text() for page in (SWEEPS, "reference/command-line.md"))
    assert flags - set(re.findall(r"--[a-z0-9-]+", pages)) == {"--help"}


def test_results_go_into_pandas(build):
    vary = {"arg.n": "fail,2", LATENCY: "1us,3x"}
    frame = sspsim.sweep(build(GUEST), vary, ["ssp"], arguments=["{n}"]).to_pandas()
    assert list(frame[f"{LATENCY} [ns]"]) == [1000, 150, 1000, 150]
    assert list(frame["transactions"].fillna(-1)) == [-1, -1, 2, 2]
    assert list(frame["status"] == "ok") == [False, False, True, True]

    result = sspsim.run("sps", **TINY, capture=True)
    compared = sspsim.compare("sps", ["ssp", "undo"], **TINY).to_pandas().set_index("design")
    assert (
        compared.loc["ssp", "cycles"] == result.to_pandas()["cycles"][0] == result.stats["cycles"]
    )
    crashed = sspsim.crash("sps", tx=2, size=64, points=3, chains=0).to_pandas()
    assert crashed.loc[0, ["points", "violations"]].tolist() == [3, 0]
    assert crashed["recovery.max_cycles"][0] > 0


def test_without_pandas_rows_remain(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    runs = sspsim.compare("sps", ["ssp"], **TINY)
    assert runs.rows()[0]["transactions"] == 50
    with pytest.raises(sspsim.BadInput, match=r"optional 'pandas' extra.*pip install pandas"):
        runs.to_pandas()
