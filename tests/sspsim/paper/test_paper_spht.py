"""`sspsim paper spht`. Its several hundred runs are too many here, so a few stand for them all."""

import pytest

from commands import read_csv
from paper_support import assert_whole
from sspsim import paper
from sspsim.execution import run_store
from sspsim.paper.common.lab import Change, Lab
from sspsim.paper.spht import claims, metrics
from sspsim.paper.spht import lab as runs
from sspsim.paper.spht.lab import PagingLab
from sspsim.paper.spht.scale import SCALES


def test_the_pipeline_on_a_few_runs_of_each_scheme(tmp_path, monkeypatch):
    def read_a_stand_in(lab, point):
        settings = dict(point.settings)
        small = {"spht.working_copy": "50%"} if "spht.working_copy" in settings else {}
        bench = lab.bench(Change(small, threads=2))
        return Lab.read(lab, bench.point(metrics.READ, settings["spht.paging"]))

    monkeypatch.setattr(PagingLab, "read", read_a_stand_in)
    out = tmp_path / "out"
    card = paper.reproduce("spht", out=out, scale="tiny", cache=tmp_path / "cache", workers=2)

    assert_whole(out, card, claims.CLAIMS, pictures=8)

    speed = {
        row["scheme"]: float(row["tx_per_second"])
        for row in read_csv(out / "fig4_throughput.csv")
        if row["working_copy_percent"] == "50"
    }
    claimed = [float(row["measured"]) for row in read_csv(out / "scorecard_parts.csv")[:2]]
    assert claimed == pytest.approx([speed[name] / speed["swap"] for name in runs.HASHES], rel=2e-3)
    assert min(claimed) > 1


def test_a_level_is_a_share_of_what_the_run_touches(tmp_path):
    lab = PagingLab(SCALES["tiny"], run_store.Store(tmp_path), 1, False)

    def measure():
        bench = lab.bench()
        whole, half = (runs.paged(bench, metrics.READ, "imphash", level, 1) for level in (100, 50))
        return runs.footprint(bench, metrics.READ, 1), whole, half

    touched, whole, half = lab.gather("test", measure)
    assert whole["spht.page_ins"] == 0 < half["spht.page_ins"]
    assert half["spht.peak_resident_bytes"] == pytest.approx(touched / 2, rel=0.05)
