"""`sspsim paper recow`: Wei et al.'s evaluation of ReCoW, on its Optane server."""

from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Lab
from sspsim.paper.common.study import Paper, Pictures, Tables
from sspsim.paper.recow import claims, studies
from sspsim.paper.recow.lab import OptaneLab
from sspsim.paper.recow.scale import SCALES


def study(lab: Lab) -> tuple[Tables, Pictures]:
    tables = lab.gather("the paper's figures", lambda: studies.tables(lab))
    tables |= lab.gather("causes of differences", lambda: scorecard.tables(lab, claims.CLAIMS))

    # Imported late: matplotlib starts threads, and the runs above need a process that can fork.
    from sspsim.paper.recow import figures

    return tables, figures.draw(tables)


PAPER = Paper(OptaneLab, SCALES, study)
