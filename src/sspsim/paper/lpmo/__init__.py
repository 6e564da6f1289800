"""`sspsim paper lpmo`: Greenspan et al.'s study of encrypted objects."""

from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Lab
from sspsim.paper.common.study import Paper, Pictures, Tables
from sspsim.paper.lpmo import claims, studies
from sspsim.paper.lpmo.lab import ObjectLab
from sspsim.paper.lpmo.scale import SCALES


def study(lab: Lab) -> tuple[Tables, Pictures]:
    tables = lab.gather("the paper's figures", lambda: studies.tables(lab))
    tables |= lab.gather("causes of differences", lambda: scorecard.tables(lab, claims.CLAIMS))

    # Imported late: matplotlib starts threads, and the runs above need a process that can fork.
    from sspsim.paper.lpmo import figures

    return tables, figures.draw(tables)


PAPER = Paper(ObjectLab, SCALES, study)
