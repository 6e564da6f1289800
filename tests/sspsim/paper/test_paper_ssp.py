"""`sspsim paper ssp`: the whole pipeline at a tiny scale, the verdict rule, and the runner."""

import json
import math
import os
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import COMMAND, HANG_SECONDS, read_csv, run_cli
from paper_support import assert_whole

import sspsim
from sspsim.execution import jobs, run_store, runner
from sspsim.hosts.engine import EngineHost
from sspsim.paper.common import scorecard, verdicts
from sspsim.paper.common.lab import Change
from sspsim.paper.common.verdicts import Cause, Claim, Finding, Part
from sspsim.paper.ssp import claims, hardware_cost, metrics, scale, tuning
from sspsim.paper.ssp.lab import MICRO, SspLab
from sspsim.paper.ssp.scale import SCALES

TINY = ["paper", "ssp", "--scale", "tiny", "--out", "out", "--cache", "cache", "--jobs", "2"]


def records(cache):
    """Each finished run, by what would change if it were written again."""
    return {file.name: file.stat().st_ino for file in (cache / "runs").glob("*.json")}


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


def part(paper, relation="near"):
    return Part("speedup", paper, "x", lambda bench: math.nan, relation=relation)


@pytest.mark.parametrize(
    ("paper", "relation", "holding", "differing"),
    [
        (2, "near", [1.7, 2, 2.3], [1.69, 2.31, -2, math.nan]),
        (0, "near", [0], [1]),
        (1, "above", [1.001, 50], [1, 0.99, math.nan]),
        (10, "below", [9.9, 0], [10, 11, math.nan]),
    ],
)
def test_a_number_holds_within_15_percent_and_a_trend_by_direction(
    paper, relation, holding, differing
):
    assert all(map(part(paper, relation).holds, holding))
    assert not any(map(part(paper, relation).holds, differing))


def test_a_claim_holds_only_if_the_mean_of_every_part_does():
    good, bad = Finding(part(2), [1.5, 2.5]), Finding(part(2), [2.0, 1.0])
    assert (verdicts.verdict([good]), verdicts.why([good])) == ("holds", "")
    assert verdicts.verdict([good, bad]) == "differs"


@pytest.mark.parametrize(
    ("seeds", "evidence"),
    [
        ([[2.0, 2.1]], "predicted"),
        ([[2.0, 2.1], [2.2, 2.35]], "within noise"),  # holds, but 2.3 is the edge
        ([[1.65, 1.69]], "within noise"),  # differs, but 1.7 is
        ([[1.65, 1.69], [1.0, 1.1]], "predicted"),  # the second part differs on any seed
        ([[2.3]], "predicted"),
    ],
)
def test_a_verdict_is_within_noise_if_the_seeds_could_overturn_it(seeds, evidence):
    findings = [Finding(part(2), values) for values in seeds]
    assert verdicts.evidence(Claim("", []), findings) == evidence
    assert verdicts.evidence(Claim("", [], "fitted"), findings) == "fitted"


def test_a_trend_is_within_noise_if_it_is_smaller_than_the_spread():
    assert Finding(part(1, "above"), [1.001, 1.02]).noisy
    assert not Finding(part(1, "above"), [1.03, 1.05]).noisy


def test_the_headline_counts_predictions_apart():
    pairs = [("holds", "fitted"), ("differs", "predicted"), *[("holds", "predicted")] * 2]
    card = [{"verdict": verdict, "evidence": evidence} for verdict, evidence in pairs]
    assert scorecard.headline(card) == "3 of 4 claims hold: 2 of 3 predicted, 1 of 1 fitted"


def test_why_speaks_of_the_part_that_is_furthest_off():
    near = Finding(part(2), [1.5], account="Near.")
    far = Finding(replace(part(2), label="gain"), [0.5], account="It is 2.5 times. More stats.")
    assert verdicts.why([near, far]) == (
        'It is 2.5 times. "gain", the furthest off of 2 parts, is 0.5x (paper 2x).'
    )
    listed = replace(near, account="It costs: " + "1 stat; " * 30)
    assert verdicts.why([listed]).startswith("No trial finds the cause; scorecard_parts.csv")


def explain(*afters):
    """Why 1x is not 2x, given the value with each of two causes off, and with both."""
    first, second = Cause("slow", Change({"a.b": 1})), Cause("big", Change(size=1 / 8))
    found = Finding(part(2), [1.0])
    causes = zip((first, second, first + second), afters, strict=True)
    return verdicts.why([replace(found, trials=[verdicts.trial(found, *c) for c in causes])])


@pytest.mark.parametrize(
    ("afters", "start", "end"),
    [
        ((1.1, 1.9, 2.0), 'Big. With size /8, "speedup" goes from 1x to 1.9x', "then holds."),
        ((1.4, 1.3, 1.9), "Slow, and big. With a.b=1, size /8,", "then holds."),
        ((1.4, 0.5, 1.2), "Slow. With a.b=1,", "closes 40% of the gap."),
        ((3.0, 1.5, 3.5), "Slow. With a.b=1,", "overshoots the paper."),
        ((1.02, 0.5, 0.9), "Cause not found", "is 1x (paper 2x)."),
    ],
)
def test_why_quotes_the_best_trial_and_admits_what_it_leaves(afters, start, end):
    why = explain(*afters)
    assert why.startswith(start)
    assert why.endswith(end)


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
            assert speeds[value] == max(speeds.values()) > min(speeds.values())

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
    ladder = read_csv(Path(__file__).parents[1] / "results/ssp/heap_size.csv")
    nearest = min(ladder, key=lambda row: abs(float(row["saved_percent"]) - float(row["paper"])))
    assert (float(nearest["heap_kib"]), nearest["chosen"]) == (scale.HEAP_KIB, "yes")


def job(design="ssp", settings=None, arguments=(), tx=20):
    options = {"arguments": arguments, "settings": settings, "tx": tx, "size": 600, "seed": 1}
    return jobs.plan("sps", [design], options)[0]


def simulated(stats):
    return {name: value for name, value in stats.items() if name != "host_seconds"}


def test_parallel_results_come_in_order_and_equal_plain_runs(tmp_path):
    designs = ["undo", "ssp", "undo", "redo"]
    results = runner.run_all(map(job, designs), run_store.Store(tmp_path), 3)
    assert len(records(tmp_path)) == 3
    for design, result in zip(designs, results, strict=True):
        plain = sspsim.run("sps", design, tx=20, size=600, seed=1, capture=True)
        assert simulated(result.stats) == simulated(plain.stats)
    assert runner.run_all(map(job, designs), run_store.Store(tmp_path), 1) == results


def test_no_result_is_served_for_another_binary_config_simulator_or_heap(tmp_path, monkeypatch):
    store = run_store.Store(tmp_path)
    binary, simulator = tmp_path / "sps", tmp_path / "simulator"
    shutil.copy(job().target.binary, binary)
    simulator.write_text("one")
    monkeypatch.setattr(run_store, "_LOADED_ENGINE", simulator)

    builder = store.builder(job("none", tx=0))
    runner.run_all([builder], store, 1)
    base = replace(
        job(),
        target=replace(job().target, binary=binary),
        image=builder.image,
        save_image=False,
    )
    runner.run_all([base], store, 1)
    assert store.find(replace(base, design="undo")) is None
    assert store.find(replace(base, config=job(settings={"tlb.entries": 8}).config)) is None
    assert store.find(replace(base, target=job(tx=21).target)) is None
    for file in (binary, simulator, builder.image):
        assert store.find(base) is not None
        original = file.read_bytes()
        file.write_bytes(original + b"\0")
        assert store.find(base) is None, file
        file.write_bytes(original)


def test_a_damaged_record_or_a_lost_heap_is_made_again(tmp_path):
    store = run_store.Store(tmp_path)
    builder = store.builder(job("none", tx=0))
    runner.run_all([builder], store, 1)
    heap = builder.image.read_bytes()
    (record,) = (tmp_path / "runs").iterdir()
    for damage in (builder.image.unlink, lambda: record.write_text('{"outcome"')):
        damage()
        assert store.find(builder) is None
        runner.run_all([builder], store, 1)
        assert store.find(builder) is not None
        assert builder.image.read_bytes() == heap


def test_a_failed_or_killed_run_fails_alone_and_is_not_kept(tmp_path):
    class Dying(EngineHost):
        def simulate(self, *_):
            os.kill(os.getpid(), signal.SIGKILL)

    batch = [job(arguments=["--nonsense", "1"]), replace(job("undo"), host=Dying()), job()]
    refused, killed, fine = runner.run_all(batch, run_store.Store(tmp_path), 2)
    assert "unknown option '--nonsense'" in refused.output
    assert "ended with signal SIGKILL" in killed.reason
    assert fine.stats["transactions"] == 20
    assert len(records(tmp_path)) == 1
