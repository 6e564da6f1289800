"""`sspsim paper lpmo`. Its several hundred runs are too many here, so a few stand for them all."""

import math
from dataclasses import replace

import pytest

from commands import read_csv
from paper_support import assert_whole
from sspsim import paper
from sspsim.build import software
from sspsim.execution import run_store
from sspsim.paper.common.lab import Change, Lab
from sspsim.paper.lpmo import claims, metrics
from sspsim.paper.lpmo import lab as runs
from sspsim.paper.lpmo.lab import FULL_SIZE, ObjectLab
from sspsim.paper.lpmo.scale import SCALES


@pytest.fixture
def lab(tmp_path):
    return ObjectLab(SCALES["tiny"], run_store.Store(tmp_path), 1, False)


def test_the_pipeline_on_a_run_of_each_design(tmp_path, monkeypatch):
    def read_a_stand_in(lab, point):
        predicts = dict(point.settings).get("lpmo.depth")
        label = "O" if point.design == "gpmo" else "D4" if predicts else "D"
        return Lab.read(lab, lab.bench(Change(threads=2)).point("gauss", label))

    monkeypatch.setattr(ObjectLab, "read", read_a_stand_in)
    monkeypatch.setattr(software, "missing_workload_library", lambda name: None)
    monkeypatch.setattr(runs, "store", runs.store.__wrapped__)
    out = tmp_path / "out"
    card = paper.reproduce("lpmo", out=out, scale="tiny", cache=tmp_path / "cache", workers=1)

    assert_whole(out, card, claims.CLAIMS, pictures=9)

    def time(design):
        rows = read_csv(out / "fig7_breakdown.csv")
        return sum(float(r["time"]) for r in rows if (r["workload"], r["design"]) == ("lu", design))

    saved = float(read_csv(out / "scorecard_parts.csv")[0]["measured"])
    assert (time("O"), time("D")) == pytest.approx((1, 1 - saved / 100), rel=2e-3)


@pytest.mark.parametrize(
    ("label", "design", "wanted"),
    [
        ("O+I", "gpmo", {"pmo.integrity": True, "lpmo.depth": None, "cxl.memory": None}),
        ("D", "lpmo", {"pmo.integrity": False, "lpmo.depth": 0, "cxl.memory": None}),
        ("C", "lpmo", {"lpmo.shadows": "nvram", "cxl.encryption": True, "cxl.directory": True}),
        ("L8+I", "lpmo", {"lpmo.shadows": "dram", "lpmo.depth": 8, "cxl.memory": "nvram"}),
        ("F4", "lpmo", {"lpmo.shadows": "cxl_dram", "lpmo.depth": 4}),
    ],
)
def test_a_label_names_the_papers_design(lab, label, design, wanted):
    point = lab.bench().point("lu", label)
    assert (point.design, {key: dict(point.settings).get(key) for key in wanted}) == (
        design,
        wanted,
    )


def test_a_users_setting_reaches_the_runs_that_it_bears_on(tmp_path):
    asked = {"cxl.latency": "500ns", "l3.size": "1MiB"}
    bench = ObjectLab(SCALES["tiny"], run_store.Store(tmp_path), 1, False, asked).bench()
    far, local = (dict(bench.point("lu", label).settings) for label in "FD")
    assert (far["cxl.latency"], far["l3.size"], local["l3.size"]) == ("500ns", "1MiB", "1MiB")
    assert "cxl.latency" not in local


def test_a_key_that_the_study_varies_is_refused_with_no_false_warning(cli):
    done = cli("paper", "lpmo", "--set", "lpmo.depth=2", "--set", "optane.dimms=4")
    said = "sspsim: error: paper lpmo varies lpmo.depth itself; leave that out\n"
    assert (done.returncode, done.stderr) == (2, said)


@pytest.mark.parametrize(("workload", "label"), [("varmail", "C+I"), ("ycsb-f", "F4")])
def test_the_servers_run_and_pass_their_checks(lab, workload, label):
    stats = lab.gather("test", lambda: lab.bench(Change(threads=2)).checked_run(workload, label))
    assert stats["pmo.pages_synced"] > 0


def test_more_psyncs_divide_the_same_session(lab):
    def measure():
        bench = lab.bench(Change(threads=2))
        return [metrics.with_psyncs(bench, count).run("lu", "D") for count in (1, 8)]

    few, many = lab.gather("test", measure)
    assert (few["pmo.psyncs"], many["pmo.psyncs"]) == (1, 8)
    assert few["pmo.attaches"] == many["pmo.attaches"] == 1
    assert math.isclose(few["transactions"], many["transactions"], abs_tol=4)


@pytest.mark.parametrize("workload", ["gauss", "ycsb-b"])
def test_a_region_is_one_cycle_of_attaches_after_a_warm_up(lab, workload):
    bench = lab.bench(FULL_SIZE + Change(threads=2))
    stats = lab.gather("test", lambda: bench.run(workload, "D"))
    point = bench.point(workload, "D")
    assert int(point.arguments[point.arguments.index("--warmup") + 1]) > 0
    cycle = dict(point.settings)["pmo.reattach_every"]
    assert (stats["pmo.attaches"], stats["pmo.psyncs"]) == (1, cycle)


def test_headline_runs_have_the_papers_caches_and_data_past_them(tmp_path):
    bench = ObjectLab(SCALES["full"], run_store.Store(tmp_path), 1, False).bench(FULL_SIZE)
    for workload, bytes_each in (("gauss", 4), ("tmm", 4), ("ycsb-a", 1024)):
        point = bench.point(workload, "O")
        caches = [dict(point.settings)[f"{level}.size"] for level in ("l1d", "l2", "l3")]
        assert (caches, point.threads) == (["32KiB", "1024KiB", "28160KiB"], 8)
        assert point.heap.size * bytes_each > (28160 + 8 * 1024) * 1024


def test_only_a_device_that_encrypts_adds_the_papers_one_percent(lab):
    def measure():
        bench = lab.bench(Change(threads=2))
        kernels = metrics.shares(bench.but(metrics.SOFTWARE_ENCRYPTION), "lu", "L")
        return metrics.shares(bench, "lu", "L"), kernels

    device, kernel = lab.gather("test", measure)
    calls = sum(device[part] for part in ("P Data", "P Other", "A Stall", "A Other"))
    assert device["TEE"] == pytest.approx(calls / 100)
    assert kernel["TEE"] == 0 < calls


def test_without_lmdb_ycsb_runs_on_the_hash_table_and_says_so(lab, monkeypatch, capsys):
    monkeypatch.setattr(software, "missing_workload_library", lambda name: "no liblmdb-dev")
    monkeypatch.setattr(runs, "store", runs.store.__wrapped__)
    assert lab.bench().point("ycsb-c", "D").workload == "ycsb-c"
    assert "no liblmdb-dev. Meanwhile YCSB runs on a hash table" in capsys.readouterr().err


def test_seeds_move_a_kernels_time_although_its_accesses_are_the_same(tmp_path):
    lab = ObjectLab(replace(SCALES["tiny"], seeds=2), run_store.Store(tmp_path), 1, False)
    first, second = lab.gather("test", lambda: [b.run("tmm", "O")["cycles"] for b in lab.benches()])
    assert first != second == pytest.approx(first, rel=0.05)
