"""`sspsim paper recow`: Wei et al.'s evaluation of ReCoW, on a scaled-down Optane machine."""

from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Lab
from sspsim.paper.common.rows import Row
from sspsim.paper.recow import claims, studies
from sspsim.paper.recow.lab import OptaneLab
from sspsim.paper.recow.scale import SCALES

__all__ = ["SCALES", "OptaneLab", "study"]


def study(lab: Lab) -> tuple[dict[str, list[Row]], dict[str, str]]:
    """The tables, and the pictures of those that have one."""
    tables = lab.gather("the paper's figures", lambda: studies.tables(lab))
    tables |= lab.gather("causes of differences", lambda: scorecard.tables(lab, claims.CLAIMS))

    from sspsim.paper.recow import figures  # it starts threads, which fork dislikes

    return tables, figures.draw(tables)
