"""`sspsim paper ssp`: Ni et al.'s evaluation of Shadow Sub-Paging, and what it leaves open."""

from collections.abc import Callable, Sequence

from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Bench
from sspsim.paper.common.study import Gem5Study, Paper, Pictures, Tables
from sspsim.paper.ssp import claims, further, heap_size, in_gem5, published, tuning
from sspsim.paper.ssp.lab import SET_UPS, SspLab
from sspsim.paper.ssp.scale import LAYOUTS, MAPPING, SCALES, SKEW


def study(lab: SspLab) -> tuple[Tables, Pictures]:
    tables = {"redo_tuning": tuning.tune(lab)}
    tables["heap_size"] = lab.gather("the heap's size", lambda: heap_size.table(lab))
    tables["hardware_cost"] = published.hardware(lab)
    tables |= lab.gather("the paper's figures", lambda: _in_each_set_up(lab, published.tables))
    tables |= lab.gather("further studies", lambda: _in_each_set_up(lab, further.tables))
    tables |= lab.gather("causes of differences", lambda: scorecard.tables(lab, claims.CLAIMS))

    # Imported late: matplotlib starts threads, and the runs above need a process that can fork.
    from sspsim.paper.ssp import figures

    return tables, figures.draw(tables)


def _in_each_set_up(lab: SspLab, analysis: Callable[[Sequence[Bench]], Tables]) -> Tables:
    tables: Tables = {}
    for setup, change in SET_UPS.items():
        for name, table in analysis(lab.benches(change)).items():
            tables.setdefault(name, []).extend({"setup": setup, **row} for row in table)
    return tables


PAPER = Paper(
    SspLab,
    SCALES,
    study,
    in_gem5=Gem5Study(in_gem5.study, in_gem5.summary, "Figures 5 to 8 and their tables"),
    provenance={"papers_set_up": {"settings": MAPPING, "layouts": LAYOUTS, "skew": SKEW}},
)
