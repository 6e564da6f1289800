"""`sspsim paper recow`. Its several hundred runs are too many here, so a few stand for them all."""

import math
from dataclasses import replace

import pytest

from commands import read_csv
from paper_support import assert_whole
from sspsim import config, paper
from sspsim.build import software
from sspsim.execution import run_store
from sspsim.native import BadInput
from sspsim.paper.common import verdicts
from sspsim.paper.common.lab import Change, Lab
from sspsim.paper.common.metrics import ratio
from sspsim.paper.common.verdicts import Cause, Part
from sspsim.paper.recow import claims
from sspsim.paper.recow.lab import BITMAP, DESIGNS, OptaneLab, cxl, record_bytes
from sspsim.paper.recow.scale import SCALES

needs_pmdk = pytest.mark.skipif(
    bool(software.missing_library("pmdk")), reason="libpmemobj is missing"
)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """lab(scale): one that is only asked which runs it would make."""
    monkeypatch.setattr(software, "missing_library", lambda design: None)
    return lambda scale, **machine: OptaneLab(
        SCALES[scale], run_store.Store(tmp_path), 1, False, machine
    )


@needs_pmdk
def test_the_pipeline_on_one_run_of_each_design(tmp_path, monkeypatch):
    def read_a_stand_in(lab, point):
        usual = lab.bench(Change(threads=2)).point("ycsb-a", point.design)
        if point.heap.crash_at:
            heap = usual.heap._replace(settings=usual.settings, crash_at=40)
            usual = usual._replace(heap=heap, arguments=point.arguments)
        return Lab.read(lab, usual)

    monkeypatch.setattr(OptaneLab, "read", read_a_stand_in)
    out = tmp_path / "out"
    card = paper.reproduce("recow", out=out, scale="tiny", cache=tmp_path / "cache", workers=2)

    assert_whole(out, card, claims.CLAIMS, pictures=9)
    assert all(float(row["milliseconds"]) > 0 for row in read_csv(out / "fig19_recovery.csv"))

    speed = {row["design"]: float(row["tx_per_second"]) for row in read_csv(out / "beside_ssp.csv")}
    claimed = [float(row["measured"]) for row in read_csv(out / "scorecard_parts.csv")[:3]]
    expected = [speed["recow"] / speed[name] for name in ("pmdk", "specpmt", "archtm")]
    assert claimed == pytest.approx(expected, rel=2e-3)


def test_the_full_scale_is_the_papers_machine_with_data_beyond_its_l3(lab):
    bench = lab("full").bench()
    point = bench.point("ycsb-a", "recow")
    machine = config.resolve(None, dict(point.settings)).values
    assert (point.threads, point.heap.size, machine["optane.dimms"]) == (32, 10**6, 4)
    assert round(machine["l3.size"] / 2**20) == 36
    assert machine["recow.threshold"] / point.heap.size == 8e6 / 1e8
    assert bench.but(record_bytes(4096)).size("ycsb-a") * 4096 > 3 * machine["l3.size"]


def test_compared_runs_get_the_same_aging_and_keep_all_threads_at_work(lab):
    points = [lab("full").bench().point("ycsb-a", design) for design in DESIGNS]
    assert len({point.heap.arguments for point in points}) == 1
    assert all("--steal 1" in " ".join(point.arguments) for point in points)
    assert "--age" in points[0].heap.arguments


def test_runs_share_only_the_heaps_that_they_can(lab):
    bench = lab("full").bench()

    def heap(workload, design, change=None):
        return bench.but(change or Change()).point(workload, design).heap

    usual = heap("ycsb-a", "recow")
    assert usual == heap("ycsb-c", BITMAP) == heap("ycsb-b", "recow", cxl(bench.lab))
    assert usual != heap("ycsb-a", "archtm")
    assert usual.arguments != heap("ycsb-a", "recow", record_bytes(512)).arguments
    lower = Change({"recow.threshold": "40B"})
    assert usual == heap("ycsb-a", "recow", lower)
    assert bench.but(lower).point("ycsb-a", "pmdk") == bench.point("ycsb-a", "pmdk")


def test_a_users_setting_wins_over_the_scaling(lab):
    point = lab("full", **{"optane.dimms": 2}).bench().point("ssca2", "ssp")
    assert dict(point.settings)["optane.dimms"] == 2


def test_stats_explain_only_what_no_trial_does(lab):
    def measure(bench):
        return 4 if bench.change.long else 1

    part = Part("speedup", 4, "x", measure, account=lambda bench: "The stats say so.")
    idle, telling = Cause("idle", Change(size=2)), Cause("runs are short", Change(long=True))

    def why(*causes):
        return verdicts.why([verdicts.examine(lab("full"), replace(part, causes=causes))])

    assert why() == why(idle) == 'The stats say so. "speedup" is 1x (paper 4x).'
    assert why(idle, telling).startswith("Runs are short")
    assert "stats" not in why(idle, telling)


def test_a_run_to_come_passes_through_a_ratio():
    assert math.isnan(ratio(math.nan, math.nan))
    assert ratio(0, 0) == 0


def test_without_libpmemobj_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(software, "archive", lambda name: None)
    with pytest.raises(BadInput, match="libpmemobj-dev"):
        paper.reproduce("recow", out=tmp_path / "out", cache=tmp_path / "cache")
