"""For tests that load a plug-in, which lasts as long as its process."""

import csv

from locations import ROOT

EXAMPLE = ROOT / "examples/one_trip"


def rows(tmp_path, name="results.csv"):
    with (tmp_path / "sspsim-out" / name).open() as file:
        return list(csv.DictReader(file))
