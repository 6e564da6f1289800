"""`sspsim paper lpmo`: Greenspan et al.'s study of encrypted objects, on scaled-down data."""

from sspsim.paper.common import scorecard
from sspsim.paper.common.lab import Lab
from sspsim.paper.common.rows import Row
from sspsim.paper.lpmo import claims, studies
from sspsim.paper.lpmo.lab import ObjectLab
from sspsim.paper.lpmo.scale import SCALES

__all__ = ["SCALES", "ObjectLab", "study"]


def study(lab: Lab) -> tuple[dict[str, list[Row]], dict[str, str]]:
    """The tables, and the pictures of those that have one."""
    tables = lab.gather("the paper's figures", lambda: studies.tables(lab))
    tables |= lab.gather("causes of differences", lambda: scorecard.tables(lab, claims.CLAIMS))

    from sspsim.paper.lpmo import figures  # it starts threads, which fork dislikes

    return tables, figures.draw(tables)
