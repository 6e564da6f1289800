"""`sspsim paper spht`. Its several hundred runs are too many here, so a few stand for them all."""

from dataclasses import replace

import pytest

from commands import read_csv
from paper_support import assert_whole
from sspsim import paper
from sspsim.execution import run_store
from sspsim.paper.common.lab import Change, Lab
from sspsim.paper.spht import claims
from sspsim.paper.spht import lab as runs
from sspsim.paper.spht.lab import PagingLab
from sspsim.paper.spht.scale import READ, SCALES


def test_the_pipeline_on_a_few_runs_of_each_scheme(tmp_path, monkeypatch):
    def read_a_stand_in(lab, point):
        settings = dict(point.settings)
        small = {"spht.working_copy": "50%"} if "spht.working_copy" in settings else {}
        bench = lab.bench(Change(small, threads=2))
        return Lab.read(lab, bench.point(READ, settings["spht.paging"]))

    monkeypatch.setattr(PagingLab, "read", read_a_stand_in)
    out = tmp_path / "out"
    card = paper.reproduce("spht", out=out, scale="tiny", cache=tmp_path / "cache", workers=2)

    assert_whole(out, card, claims.CLAIMS, pictures=7)

    speed = {
        row["scheme"]: float(row["tx_per_second"])
        for row in read_csv(out / "fig4_throughput.csv")
        if row["working_copy_percent"] == "50"
    }
    claimed = [float(row["measured"]) for row in read_csv(out / "scorecard_parts.csv")[:2]]
    assert claimed == pytest.approx([speed[name] / speed["swap"] for name in runs.HASHES], rel=2e-3)
    assert min(claimed) > 1


def test_a_level_is_a_share_of_the_tables_that_the_mix_reaches(tmp_path):
    lab = PagingLab(
        replace(SCALES["tiny"], shrink=50, warmup=6000), run_store.Store(tmp_path), 1, False
    )

    def measure():
        bench = lab.bench()
        whole, half = (runs.paged(bench, READ, "swap", level, 1) for level in (100, 50))
        return runs.footprint(bench, READ), runs.unbounded(bench, READ, "swap", 1), whole, half

    tables, on_demand, whole, half = lab.gather("test", measure)
    assert on_demand["spht.peak_resident_bytes"] == pytest.approx(tables, rel=0.25)
    assert tables < 0.75 * whole["spht.peak_resident_bytes"]
    assert whole["spht.page_ins"] == 0 < half["spht.page_outs"]
    assert half["spht.peak_resident_bytes"] == pytest.approx(tables / 2, rel=0.01)
