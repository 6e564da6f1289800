"""`sspsim paper ssp`: the whole pipeline at a tiny scale, its accounting and its tuning."""

import json
import math
import os
import signal
import subprocess
import time
from dataclasses import replace

import pytest

from commands import COMMAND, HANG_SECONDS, read_csv, run_cli
from locations import ROOT
from paper_support import assert_whole
from sspsim.execution import run_store
from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Change
from sspsim.paper.ssp import claims, hardware_cost, metrics, scale, tuning
from sspsim.paper.ssp.lab import MICRO, SspLab
from sspsim.paper.ssp.scale import SCALES
from sweep_support import records

TINY = ["paper", "ssp", "--scale", "tiny", "--out", "out", "--cache", "cache", "--jobs", "2"]


def stop_after(folder, count, how):
    """Starts the command, and stops it once it has finished `count` runs."""
    with subprocess.Popen(
        [*COMMAND, *TINY],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(records(folder / "cache")) < count and process.poll() is None:
            time.sleep(0.01)
        how(process)
        # The pipe closes only when the workers have gone too.
        said = process.communicate(timeout=HANG_SECONDS)[1]
    return process.returncode, said


def test_the_pipeline_resumes_and_its_files_agree(tmp_path):
    """One test, since the pipeline is too slow to run once for each thing that is checked."""
    out, cache = tmp_path / "out", tmp_path / "cache"
    status, said = stop_after(tmp_path, 20, lambda process: os.killpg(process.pid, signal.SIGINT))
    assert (status, "Traceback" in said) == (130, False)
    interrupted = records(cache)
    status, said = stop_after(tmp_path, 40, subprocess.Popen.kill)
    assert (status, "Traceback" in said) == (-signal.SIGKILL, False)
    killed = records(cache)
    assert not (out / "scorecard.csv").exists()

    done = run_cli(*TINY, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert interrupted.items() < killed.items() < records(cache).items()
    assert json.loads((out / "provenance.json").read_text())["simulations"] == len(records(cache))
    assert {file.suffix for file in out.glob("[!.]*")} == {".csv", ".svg", ".json"}

    card = read_csv(out / "scorecard.csv")
    assert list(card[0]) == ["claim", "paper", "measured", "verdict", "evidence", "why"]
    assert [int(row["claim"].partition(".")[0]) for row in card] == list(range(1, 24))
    assert_whole(out, card, claims.CLAIMS, pictures=14)
    assert done.stdout.splitlines()[-1] == scorecard.headline(card)
    assert "labels look swapped" in card[17]["why"]
    for picture in out.glob("*.svg"):
        rows = read_csv(picture.with_suffix(".csv"))
        assert {row["setup"] for row in rows} == {"paper", "large"}, picture.name
        assert "Large heaps" in picture.read_text()
    assert {file.name.partition("_")[0] for file in out.glob("fig*.svg")} == {
        *("fig5", "fig6", "fig7a", "fig7b", "fig8", "fig9")
    }

    # A page's 64 lines for the one or two that sps changes in it.
    (shadow,) = (row for row in read_csv(out / "scorecard_parts.csv") if row["claim"] == "20")
    assert 30 < float(shadow["measured"]) <= 64

    # Claim 1 is the geometric mean of Figure 5a's bars in the paper's set-up.
    def mean(design):
        bars = [
            float(row["vs_undo"])
            for row in read_csv(out / "fig5_throughput.csv")
            if (row["setup"], row["threads"], row["design"]) == ("paper", "1", design)
            if row["workload"] in MICRO
        ]
        assert len(bars) == 7
        return math.prod(bars) ** (1 / 7)

    claimed = float(read_csv(out / "scorecard_parts.csv")[0]["measured"])
    assert claimed == pytest.approx(mean("ssp"), rel=2e-3)
    beside = float(card[0]["measured"].partition("(redo-async: ")[2].removesuffix("x)"))
    assert beside == pytest.approx(mean("ssp") / mean("redo-async"), rel=6e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["sps"], "unknown paper 'sps'"),
        (["--scale", "ful"], "did you mean 'full'"),
        (["--jobs", "0"], "--jobs must be at least 1"),
        (["--out", "file"], "choose another --out"),
        (["--cache", "file"], "choose another --cache"),
    ],
)
def test_bad_input_is_refused_before_any_run(cli, tmp_path, words, message):
    (tmp_path / "file").touch()
    done = cli("paper", *words)
    assert done.returncode == 2
    assert message in done.stderr
    assert not list(tmp_path.rglob("*.img"))


def test_the_hardware_cost_follows_the_config():
    assert hardware_cost.of({}).core_bytes == 832 + 800
    assert hardware_cost.of({"tlb.l2_entries": 1024}).l2_tlb_bytes == 13 * 1024
    coarse = hardware_cost.of({"ssp.sub_page": "256B", "tlb.entries": 32})
    assert (coarse.bitmap_bits, coarse.l1_tlb_bytes) == (16, 32 * (16 + 40) / 8)


def test_the_papers_accounting_leaves_out_commit_records(tmp_path):
    lab = SspLab(SCALES["tiny"], run_store.Store(tmp_path), 2, progress=False)
    bench = lab.bench()

    def counts():
        return {
            (design, full): metrics.logging_writes(bench, "sps", design, full)
            for design in ("undo", "redo")
            for full in (False, True)
        }

    logged = lab.gather("test", counts)
    lines = metrics.write_set(bench, "sps", "lines")
    assert math.isnan(lines), "SSP has not run yet"
    lines = lab.gather("test", lambda: metrics.write_set(bench, "sps", "lines"))
    assert logged["undo", False] == pytest.approx(2 * lines)
    assert logged["undo", True] == pytest.approx(2 * lines + 1)
    assert logged["redo", False] == pytest.approx(lines + 1)
    assert logged["redo", True] >= lines + 2


def test_redo_runs_with_the_fastest_settings_of_its_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "WORKLOADS", ["btree-rand"])
    lab = SspLab(replace(SCALES["tiny"], tx=200, sketch=False), run_store.Store(tmp_path), 2, False)
    sweep = tuning.tune(lab, ["large"])
    for design in ("redo", "redo-async"):
        for key, value in lab.redo_settings[True, "btree-rand", design].items():
            mine = [row for row in sweep if (row["design"], row["parameter"]) == (design, key)]
            speeds = {row["value"]: row["tx_per_second"] for row in mine}
            assert speeds[value] == max(speeds.values())
    # Each sweep starts with its default, which wins a tie.
    assert any(row["chosen"] == "no" for row in sweep[::3])

    def truncations():
        return lab.bench().run("btree-rand", "redo")["redo.truncations"]

    lab.redo_settings = {(False, "btree-rand", "redo"): {"redo.truncate_every": 100}}
    assert lab.gather("test", truncations) in (1, 2)


def test_tuning_leaves_a_users_setting_and_the_scored_seeds_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "WORKLOADS", ["sps"])
    lab = SspLab(SCALES["tiny"], run_store.Store(tmp_path), 2, False, {"redo.truncate_every": 3}, 0)
    assert {row["parameter"] for row in tuning.tune(lab)} == {"redo.buffer_entries"}
    assert dict(lab.bench().point("sps", "redo").settings)["redo.truncate_every"] == 3
    assert lab.tuning_bench(Change()).seed not in [bench.seed for bench in lab.benches()]


def test_the_papers_set_up_has_its_heap_size_and_comes_near_table_3(tmp_path):
    lab = SspLab(replace(SCALES["quick"], tx=500), run_store.Store(tmp_path), 2, progress=False)
    bench = lab.bench()
    # With the two trees' rows swapped.
    rows = {"btree-rand": "rbtree-rand", "rbtree-rand": "btree-rand", "kvcache": "kvcache"}

    def measure():
        return {
            w: [metrics.write_set(bench, w, what) for what in ("lines", "pages")] for w in rows
        }, [bench.heap_bytes(w, "ssp") / 1024 for w in ("rbtree-rand", "hash-rand", "sps")]

    write_sets, heaps = lab.gather("test", measure)
    for workload, row in rows.items():
        assert write_sets[workload] == pytest.approx(claims.WRITE_SETS[row][:2], rel=0.3)
    assert heaps == pytest.approx([scale.HEAP_KIB] * 3, rel=0.1)


def test_the_heap_size_is_the_one_nearest_to_the_papers_write_count():
    ladder = read_csv(ROOT / "results/ssp/heap_size.csv")
    nearest = min(ladder, key=lambda row: abs(float(row["saved_percent"]) - float(row["paper"])))
    assert (float(nearest["heap_kib"]), nearest["chosen"]) == (scale.HEAP_KIB, "yes")
