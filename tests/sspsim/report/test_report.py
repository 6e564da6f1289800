"""Reports show the numbers of their folder, whatever it holds, and open in a real browser."""

import base64
import csv
import os
import re
import shlex
import shutil
import subprocess

import matplotlib
import pytest
from PIL import Image, ImageColor

import sspsim
from commands import HANG_SECONDS, run_cli
from report_support import (
    Page,
    drawn,
    means,
    page_without_plots,
    planned,
    read_page,
    row,
    words_of,
    write_table,
)
from sspsim.cli import main
from sspsim.report.study import load
from sspsim.results.folder import Folder

SMALL = ["--tx", "50", "--size", "64"]
ODD_NAME = "=<img src=x onerror=a()>$x^$&"
COMPARISON_PLOTS = {"speed-up", "writes", "commit-latency", "stalls", "wear", "hottest-line"}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    """What the command line leaves, for a binary whose name is a formula, markup and TeX."""
    folder = tmp_path_factory.mktemp("compared")
    shutil.copy(sspsim.paths.WORKLOAD_BINARIES / "sps", folder / ODD_NAME)
    setting = "--set=nvram.write_latency=0.3us"
    done = run_cli("compare", ODD_NAME, setting, "--", *SMALL, cwd=folder)
    said = [line.split()[0] for line in done.stderr.splitlines()]
    assert (done.returncode, said) == (0, ["steady", "wall", "wrote"])
    return folder / "sspsim-out"


def test_compare_leaves_a_page_with_its_numbers_and_config(compared):
    with (compared / "results.csv").open() as file:
        saved = {each["design"]: each for each in csv.DictReader(file)}
    shown = read_page(compared)
    assert [each["design"] for each in shown.table("results")] == list(saved)
    ssp = shown.table("results")[0]
    speed_up = int(saved["undo"]["cycles"]) / int(saved["ssp"]["cycles"])
    assert float(ssp["speed-up over undo"]) == pytest.approx(speed_up, abs=0.005)
    assert float(ssp["NVRAM writes per transaction"]) == pytest.approx(
        int(saved["ssp"]["nvram_writes.total"]) / 50
    )
    assert shown.texts["pre"] == (compared / "ssp/resolved.toml").read_text()
    assert 'write_latency = "300ns"' in shown.texts["pre"]

    (writes,) = planned(compared)["writes"].panels
    for design, each in saved.items():
        height = sum(layer[design][0].mean for layer in writes.layers.values())
        assert height * 50 == pytest.approx(int(each["nvram_writes.total"]))


def test_the_page_embeds_each_plot_and_needs_nothing_else(compared):
    shown = read_page(compared)
    files = {f"plots/{name}.{kind}" for name in COMPARISON_PLOTS for kind in ("svg", "pdf")}
    assert {f"plots/{file.name}" for file in (compared / "plots").iterdir()} == files
    assert set(shown.values("href")) == files
    embedded = {base64.b64decode(source.partition("base64,")[2]) for source in shown.values("src")}
    assert embedded == {file.read_bytes() for file in compared.glob("plots/*.svg")}
    assert not {"script", "link", "iframe"} & {tag for tag, _ in shown.tags}
    pdf = (compared / "plots/writes.pdf").read_bytes()
    assert pdf.startswith(b"%PDF")
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_an_odd_label_stays_text(compared):
    assert f"\n'{ODD_NAME}," in (compared / "results.csv").read_text()
    shown = read_page(compared)
    assert shown.texts["h1"] == shown.table("results")[0]["target"] == ODD_NAME
    assert shown.values("onerror") == []
    assert ODD_NAME in words_of((compared / "plots/speed-up.svg").read_bytes())


def test_the_same_results_give_the_same_bytes(compared, tmp_path):
    copy = shutil.copytree(compared, tmp_path / "copy", ignore=shutil.ignore_patterns("plots"))
    (copy / "plots").mkdir()
    (copy / "plots/mine.svg").touch()
    with Folder(copy) as folder:
        folder.write({"plots/writes-by-threads.svg": "an earlier report's"})
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):
        assert sspsim.report(copy) == copy / "report.html"
        assert matplotlib.rcParams["font.size"] == 30
    (copy / "plots/mine.svg").unlink()  # the user's is kept, and the stale plot is not

    def contents(folder):
        return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("[!.]*.*")}

    assert contents(copy) == contents(compared)


def test_chromium_shows_the_page(compared, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    alone = tmp_path / "alone.html"  # away from plots/, as when it is mailed
    shutil.copy(compared / "report.html", alone)
    flags = shlex.split(
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --window-size=1200,1000 --dump-dom "
        "--enable-logging=stderr"
    )
    flags += [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'shot.png'}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # it will not start as root otherwise
    done = subprocess.run(
        [chromium, *flags, alone.as_uri()],
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        check=True,
    )
    assert "CONSOLE" not in done.stderr  # where a blocked or failed load would show
    shown = Page(done.stdout)
    assert shown.texts["h1"] == ODD_NAME
    assert len(shown.values("src")) == len(COMPARISON_PLOTS)
    with Image.open(tmp_path / "shot.png") as shot:
        areas = {colour: area for area, colour in shot.convert("RGB").getcolors(2**24)}
    bars = set(re.findall(r'fill(?:: |=")(#\w{6})', (compared / "plots/speed-up.svg").read_text()))
    bars -= {"#ffffff", "#000000"}
    assert len(bars) == 4
    assert all(areas.get(ImageColor.getrgb(colour), 0) > 1000 for colour in bars)


def test_a_run_is_reported_when_it_is_the_newer(compared, tmp_path, capsys):
    shutil.copy(compared / "results.csv", tmp_path)
    os.utime(tmp_path / "results.csv", (0, 0))
    sspsim.run("sps", "redo", tx=50, size=64, out=tmp_path, capture=True)
    assert main(["report", str(tmp_path)]) == 0
    assert "report.html" in capsys.readouterr().err
    shown = read_page(tmp_path)
    assert [each["design"] for each in shown.table("results")] == ["redo"]
    assert shown.texts["pre"] == (tmp_path / "resolved.toml").read_text()
    assert {file.stem for file in tmp_path.glob("plots/*")} == COMPARISON_PLOTS - {"speed-up"}


def test_a_sweep_is_not_given_an_older_comparisons_config(compared, tmp_path):
    out = shutil.copytree(compared, tmp_path / "out")
    varied = {"nvram.write_latency": "1.6us,100ns,400ns", "seed": "1,2"}
    runs = sspsim.sweep(["sps"], varied, ["ssp", "undo"], tx=50, size=64, jobs=1, out=out)
    shown = page_without_plots(out)
    assert shown.texts["pre"] == (out / "resolved.toml").read_text()
    assert runs[0].provenance["binary_sha256"] in shown.texts["dd"]

    plot = planned(out)["throughput-by-nvram-write_latency"]
    rates = [
        run.stats["tx_per_second"]
        for run in runs
        if (run.design, run.varied["nvram.write_latency"]) == ("ssp", "400ns")
    ]
    assert plot.panels[0].series["ssp"][1] == (sum(rates) / 2, min(rates), max(rates), True)
    ticks = ["100 ns", "400 ns", "1.6 \N{MICRO SIGN}s"]
    assert [word for word in drawn(plot) if word in ticks] == ticks


def test_speed_ups_pair_seeds_and_leave_failures_out(tmp_path):
    write_table(
        tmp_path,
        [
            row("undo", {"seed": 1}, tx_per_second=100),
            row("undo", {"seed": 2}, tx_per_second=10),
            row("undo", {"seed": 3}, status="failed: <b>timed out</b>"),
            row("ssp", {"seed": 1}, tx_per_second=200),
            row("ssp", {"seed": 2}, tx_per_second=80),
            row("ssp", {"seed": 3}, tx_per_second=60),
        ],
    )
    assert planned(tmp_path)["speed-up"].panels[0].series["ssp"] == [pytest.approx((4, 2, 8, True))]
    shown = page_without_plots(tmp_path)
    undo, ssp = shown.table("results")
    assert (undo["seeds"], ssp["seeds"], ssp["speed-up over undo"]) == ("2", "3", "4\n2 and 8")
    assert shown.table("failures") == [
        {"target": "sps", "design": "undo", "seed": "3", "status": "failed: <b>timed out</b>"}
    ]


def test_a_stat_that_a_host_lacks_is_not_a_zero(tmp_path):
    stalls = {"stall.commit": 50, "commit_latency.p50": 7}
    write_table(tmp_path, [row("ssp", {"host": "engine"}, **stalls), row("ssp", {"host": "gem5"})])
    made = planned(tmp_path)
    assert set(made) == {"throughput-by-host", "commit-latency", "stalls"}
    assert made["throughput-by-host"].kind == "bars"
    assert means(made["stalls"].panels[0], "ssp") == [5, None]
    assert drawn(made["stalls"]).count("n/a") == 1
    results = page_without_plots(tmp_path).table("results")
    assert [each["median commit, cycles"] for each in results] == ["7", "\N{EN DASH}"]


def test_a_program_without_sections_is_compared_by_run_time(tmp_path):
    idle = {"transactions": 0, "tx_per_second": 0, "nvram_writes.data": 9}
    write_table(tmp_path, [row("redo", cycles=300, **idle), row("ssp", cycles=100, **idle)])
    made = planned(tmp_path)
    assert made["speed-up"].y_label == "Speed-up over redo"
    assert means(made["speed-up"].panels[0], "ssp") == [3]
    assert made["writes"].y_label == "NVRAM writes per run (64 B lines)"


def test_only_failures_still_give_a_page(tmp_path):
    sspsim.report(write_table(tmp_path, [row("ssp", status="failed: no luck")]))
    shown = read_page(tmp_path)
    assert list(shown.tables) == ["failures"]
    assert shown.values("src") == []


def test_many_designs_with_awkward_names_are_all_drawn(tmp_path):
    designs = ["_first", "ssp", "$a_b^$", "\N{CJK UNIFIED IDEOGRAPH-4E2D}", *"uvwxyz", "bell\a"]
    rows = [row(design, {"../$k$": value}) for design in designs for value in (1, 2)]
    plot = planned(write_table(tmp_path, rows))["throughput-by--k-"]
    assert {*designs[:-1], "bell?", "/$k$"} <= set(drawn(plot))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "", "has neither results.csv nor result.json"),
        ("results.csv", "", "results.csv:1: the columns must start with target,design,status"),
        ("results.csv", "target,design,status\n", "has no rows"),
        ("results.csv", "target,design,status,cycles\na,b,ok\n", ":2: 3 cells under 4 columns"),
        ("results.csv", "target,design,status,cycles\na,b,ok,nan\n", ":2: the stat 'nan' is not"),
        ("results.csv", "target,design,status,schema\na,b,ok,99\n", "has schema 99"),
        ("result.json", "{", "result.json is damaged"),
        ("result.json", "[]", "result.json is damaged"),
        ("result.json", '{"schema": 1}', "lacks the field 'stats'"),
    ],
)
def test_an_unusable_folder_is_bad_input(tmp_path, capsys, name, content, message):
    (tmp_path / name).write_text(content)
    assert main(["report", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_a_missing_folder_is_bad_input(tmp_path, capsys):
    assert main(["report", str(tmp_path / "absent")]) == 2
    assert "absent does not exist" in capsys.readouterr().err


def test_a_failure_to_report_keeps_the_results_and_no_stale_page(tmp_path, capsys):
    (tmp_path / "plots").touch()
    with Folder(tmp_path) as folder:
        folder.write({"report.html": "of an earlier command"})
    assert main(["compare", "sps", *SMALL, "--designs=ssp", f"--out={tmp_path}"]) == 0
    assert "there is no report: cannot write" in capsys.readouterr().err
    assert len(load(tmp_path).finished) == 1
    assert not (tmp_path / "report.html").exists()
    assert main(["report", str(tmp_path)]) == 2


def test_no_report_draws_nothing_and_leaves_no_stale_page(tmp_path):
    with Folder(tmp_path) as folder:
        folder.write({"report.html": "of an earlier command"})
    assert (
        main(["compare", "sps", *SMALL, "--designs=ssp", f"--out={tmp_path}", "--no-report"]) == 0
    )
    assert {file.name for file in tmp_path.glob("[!.]*")} == {"results.csv", "ssp"}


def test_a_report_keeps_the_users_files_and_its_own_config(cli, tmp_path):
    small = ["sps", "--tx", 10, "--size", 64, "--out", "o"]
    varied = ["--set", "nvram.write_latency=4x", "--vary", "dram.write_latency=50ns,100ns"]
    assert cli("sweep", *small, "--designs", "ssp", *varied, "--no-report").returncode == 0
    (tmp_path / "o/resolved.toml").write_text('[nvram]\nwrite_latency = "900ns"\n')
    own = tmp_path / "o/plots/writes-by-hand.svg"
    own.parent.mkdir()
    own.write_text("mine")
    assert cli("report", "o").returncode == 0
    page = (tmp_path / "o/report.html").read_text()
    assert "900ns" not in page
    assert "nvram.write_latency follows, and takes 200ns, 400ns" in page
    assert own.read_text() == "mine"
