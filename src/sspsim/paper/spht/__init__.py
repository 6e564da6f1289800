"""`sspsim paper spht`: Libório et al.'s two studies of paging under SPHT, on scaled-down data."""

from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Lab
from sspsim.paper.common.rows import Row
from sspsim.paper.spht import claims, studies
from sspsim.paper.spht.lab import PagingLab
from sspsim.paper.spht.scale import SCALES

__all__ = ["SCALES", "PagingLab", "study"]


def study(lab: Lab) -> tuple[dict[str, list[Row]], dict[str, str]]:
    """The tables, and the pictures of those that have one."""
    tables = lab.gather("the papers' figures", lambda: studies.tables(lab))
    tables |= lab.gather("causes of differences", lambda: scorecard.tables(lab, claims.CLAIMS))

    from sspsim.paper.spht import figures  # it starts threads, which fork dislikes

    return tables, figures.draw(tables)
