"""What the output of any paper's study must be like."""

import re
from xml.etree import ElementTree

from commands import read_csv

KINDS_OF_EVIDENCE = {"predicted", "fitted", "by construction", "within noise"}


def assert_whole(out, card, claims, pictures):
    """Every claim is scored, each difference has a reason, and every run and picture is there."""
    assert len(card) == len(claims)
    outcomes = {(row["verdict"], bool(row["why"])) for row in card}
    assert outcomes == {("holds", False), ("differs", True)}
    assert max(len(re.findall(r"\.( |$)", row["why"])) for row in card) == 2, "sentences"
    evidence = {row["evidence"] for row in card}
    assert {"predicted", "by construction"} <= evidence <= KINDS_OF_EVIDENCE
    for table in out.glob("*.csv"):
        assert "nan" not in {cell for row in read_csv(table) for cell in row.values()}, table.name
    tags = [ElementTree.parse(picture).getroot().tag for picture in out.glob("*.svg")]
    assert [tag.endswith("svg") for tag in tags] == [True] * pictures
