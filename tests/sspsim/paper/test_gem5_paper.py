"""`sspsim paper ssp --host gem5`, at the scale that only shows that it works."""

import json

from commands import read_csv
from gem5_support import needs_gem5

WORDS = ["paper", "ssp", "--host", "gem5", "--scale", "tiny", "--set=nvram.size=512MiB"]


@needs_gem5
def test_it_makes_the_figures_from_the_engines_heaps_and_resumes(cli, tmp_path):
    def files(folder):
        return {file: file.stat().st_mtime_ns for file in (tmp_path / "cache" / folder).iterdir()}

    done = cli(*WORDS, "--cache", "cache", "--out", "first", timeout=None)
    assert done.returncode == 0, done.stderr
    figures = sorted(file.name.partition("_")[0] for file in (tmp_path / "first").glob("*.svg"))
    assert figures == ["fig5", "fig6", "fig7a", "fig7b", "fig8"]
    version = json.loads((tmp_path / "first/provenance.json").read_text())["gem5"]["version"]
    assert f"gem5 {version}" in (tmp_path / "first/fig5_throughput.svg").read_text()
    rows = read_csv(tmp_path / "first/speed_ups.csv")
    assert any(row["gem5"] != row["engine"] for row in rows)
    means = [row for row in rows if row["workload"] == "mean"]
    assert [abs(float(row["error_percent"])) < 15 for row in means] == [True] * 6

    heaps, runs = files("heaps"), files("runs")
    lost = max(runs, key=runs.get)
    assert "gem5" in json.loads(lost.read_text())["outcome"]["provenance"]
    lost.unlink()
    assert cli(*WORDS, "--cache", "cache", "--out", "second").stdout == done.stdout
    assert files("heaps") == heaps
    assert [file for file, made in files("runs").items() if made != runs[file]] == [lost]


def test_it_leaves_the_engines_study_alone(cli, tmp_path):
    (tmp_path / "scorecard.csv").write_text("")
    done = cli(*WORDS, "--gem5", "true", "--out", ".")
    assert (done.returncode, "give gem5's another --out" in done.stderr) == (2, True)
