"""`sspsim paper spht`: Libório et al.'s two studies of paging under SPHT."""

from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Lab
from sspsim.paper.common.study import Paper, Pictures, Tables
from sspsim.paper.spht import claims, studies
from sspsim.paper.spht.lab import PagingLab
from sspsim.paper.spht.scale import SCALES


def study(lab: Lab) -> tuple[Tables, Pictures]:
    tables = lab.gather("the papers' figures", lambda: studies.tables(lab))
    tables |= lab.gather("causes of differences", lambda: scorecard.tables(lab, claims.CLAIMS))

    # Imported late: matplotlib starts threads, and the runs above need a process that can fork.
    from sspsim.paper.spht import figures

    return tables, figures.draw(tables)


PAPER = Paper(PagingLab, SCALES, study)
