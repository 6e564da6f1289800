"""A gem5 that was built from other sources is noticed."""

import runpy

from sspsim import paths
from sspsim.hosts.gem5.host import _version_warnings


def test_only_another_stamp_is_stale(tmp_path):
    stamp = runpy.run_path(str(paths.ROOT / "src/gem5/sources.py"))["stamp"](paths.ROOT / "src")
    notes = []
    for name, text in (("same", stamp), ("older", stamp[:-8] + "0" * 8), ("script", "exec gem5")):
        (tmp_path / name).write_text(f"before\0{text}\0after")
        notes.append(len(_version_warnings(tmp_path / name)))
    assert notes == [0, 1, 0]
