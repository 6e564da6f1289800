"""A paper is one folder, which the command line finds by itself."""

import sys

import pytest

from commands import read_csv
from sspsim import paper
from sspsim.cli import main
from sspsim.paper.common import scale

NEW_PAPER = """
from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Bench, Heap, Lab, Point
from sspsim.paper.common.scale import NAMES, Scale
from sspsim.paper.common.study import Paper
from sspsim.paper.common.verdicts import Claim, Part


class NewBench(Bench):
    def point(self, workload, design, check=False):
        heap = Heap(workload, 64, ())
        return Point(heap, workload, design, (), (), 1, self.lab.scale.tx, self.seed)


class NewLab(Lab):
    def make_bench(self, change, seed):
        return NewBench(self, change, seed)


def study(lab):
    part = Part("count", 20, "", lambda bench: bench.run("sps", "undo")["transactions"])
    return lab.gather("claims", lambda: scorecard.tables(lab, {1: Claim("All commit", [part])})), {}


PAPER = Paper(NewLab, dict.fromkeys(NAMES, Scale(20, 0, 1, 1, "1MiB", 1)), study)
"""


@pytest.fixture
def new_paper(tmp_path, monkeypatch):
    folder = tmp_path / "papers/newest"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text(NEW_PAPER)
    monkeypatch.setattr(paper, "__path__", [*paper.__path__, str(folder.parent)])
    monkeypatch.chdir(tmp_path)
    yield folder.name
    sys.modules.pop(f"{paper.__name__}.{folder.name}", None)


@pytest.mark.parametrize("name", paper.names())
def test_a_paper_has_every_scale(name):
    assert tuple(paper.load(name).scales) == scale.NAMES


def test_the_help_lists_a_new_folder(new_paper, capsys):
    with pytest.raises(SystemExit):
        main(["paper", "--help"])
    assert new_paper in capsys.readouterr().out


def test_a_new_folder_runs_as_a_paper(new_paper, tmp_path):
    assert main(["paper", new_paper.upper(), "--out", "out"]) == 0
    (claim,) = read_csv(tmp_path / "out/scorecard.csv")
    assert (claim["claim"], claim["verdict"]) == ("1. All commit", "holds")
