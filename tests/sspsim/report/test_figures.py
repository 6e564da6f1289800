"""What the figures of a report hold: their numbers, intervals, words and looks."""

import itertools
import json
import math
import re
from xml.etree import ElementTree

import pytest

import sspsim
from locations import ROOT
from report_support import drawn, means, page_without_plots, planned, read_page, row, write_table
from sspsim.build import plugins
from sspsim.cli import listings, main
from sspsim.paper.common import charts
from sspsim.report import axis, drawing, intervals, style, words
from sspsim.results.folder import Folder

BOTH = "nvram.read_latency,nvram.write_latency"
MISSES = "tlb.misses"


def two_workloads(folder, *others):
    """ssp is 2 and 8 times as fast as undo, and misses half and an eighth as often."""
    rows = [
        row(design, target=target, tx_per_second=100 * gain, **{MISSES: 80 / gain})
        for target, own in (("a", 2), ("b", 8))
        for design, gain in (("undo", 1), ("ssp", own))
    ]
    return write_table(folder, [*rows, *others])


@pytest.mark.parametrize(
    ("freedom", "tabled"),
    [(1, 12.706), (2, 4.303), (3, 3.182), (4, 2.776), (9, 2.262), (30, 2.042), (1000, 1.962)],
)
def test_t_is_that_of_the_tables(freedom, tabled):
    assert intervals.t_quantile(freedom) == pytest.approx(tabled, abs=5e-4)


def test_an_interval_needs_three_seeds():
    assert intervals.arithmetic([7]) == (7, 7, 7, False)
    assert intervals.arithmetic([9, 5]) == (7, 5, 9, True)
    reach = 4.3027 * 2 / math.sqrt(3)
    assert intervals.arithmetic([5, 7, 9]) == pytest.approx((7, 7 - reach, 7 + reach, False), 1e-4)


def test_a_ratio_and_its_inverse_tell_the_same_story():
    ratio, inverse = intervals.geometric([1, 2, 4]), intervals.geometric([1, 1 / 2, 1 / 4])
    assert ratio.mean == pytest.approx(2)
    assert ratio.high == pytest.approx(2 * 2 ** (4.3027 / math.sqrt(3)), 1e-4)
    assert (1 / inverse.mean, 1 / inverse.high, 1 / inverse.low) == pytest.approx(ratio[:3])
    assert intervals.geometric([0, 1]).mean == 0.5


def test_the_page_leads_with_workloads_and_their_geometric_mean(tmp_path):
    lead = next(iter(planned(two_workloads(tmp_path)).values()))
    (panel,) = lead.panels
    assert (lead.name, panel.groups) == ("speed-up", ["a", "b", "geomean"])
    assert means(panel, "ssp") == pytest.approx([2, 8, 4])
    assert {"Speed-up over undo", "geomean", "4.00", "ssp"} <= set(drawn(lead))
    shown = page_without_plots(tmp_path)
    assert shown.values("id")[:3] == ["scope", "seeds", "speed-up"]
    assert [each["speed-up over undo"] for each in shown.table("means")] == ["1", "4"]
    assert "no confidence interval" in shown.texts["p"]


def test_the_interval_of_the_geometric_mean_is_over_seeds_not_workloads(tmp_path):
    gains = {"a": [1, 2, 4], "b": [100, 200, 400]}
    rows = [
        row(design, {"seed": seed}, target=target, tx_per_second=rate)
        for target, own in gains.items()
        for seed, gain in enumerate(own)
        for design, rate in (("undo", 1 + seed), ("ssp", (1 + seed) * gain))
    ]
    mean = planned(write_table(tmp_path, rows))["speed-up"].panels[0].series["ssp"][-1]
    assert mean == pytest.approx(intervals.geometric([10, 20, 40]))
    assert "95% confidence interval" in page_without_plots(tmp_path).texts["p"]


def test_no_design_gets_a_mean_over_fewer_workloads_than_another(tmp_path):
    others = [
        row("redo", target="a", tx_per_second=900),
        row("redo", target="b", status="failed: no luck"),
        row("undo", target="c", status="failed: for every design"),
    ]
    lead = planned(two_workloads(tmp_path, *others))["speed-up"]
    assert means(lead.panels[0], "redo") == [9, None, None, None]
    assert means(lead.panels[0], "ssp")[2:] == [None, pytest.approx(4)]
    assert "n/a marks a run that failed" in lead.caption


def test_a_sweep_has_a_summary_above_the_curves_of_each_workload(tmp_path):
    rows = [
        row(design, {"threads": threads}, target=target, tx_per_second=rate)
        for target, gain in (("a", 1), ("b", 4))
        for threads in (4, 1)
        for design, rate in (("undo", 10), ("ssp", 10 * gain * threads))
    ]
    made = planned(write_table(tmp_path, rows))
    assert list(made)[:3] == ["speed-up", "summary-by-threads", "speed-up-by-threads"]
    assert [panel.title for panel in made["speed-up"].panels] == ["Threads: 4"]
    (summary,) = made["summary-by-threads"].panels
    assert (summary.groups, means(summary, "ssp")) == (["1", "4"], pytest.approx([2, 8]))
    each = made["speed-up-by-threads"].panels
    assert {panel.title: means(panel, "ssp") for panel in each} == {"a": [1, 4], "b": [4, 16]}
    assert [means(panel, "ssp")[1] for panel in made["speed-up-at-each"].panels] == [16, 4]


def test_keys_that_move_together_are_one_axis(tmp_path):
    small = {"tx": 5, "size": 64, "out": tmp_path, "settings": {"dram.read_latency": "80ns"}}
    sspsim.sweep("sps", {BOTH: "1x,3x", "seed,arg.n": [1]}, ["ssp"], env=["N={n}"], **small)
    plot = planned(tmp_path)["throughput-by-nvram-read_latency-and-nvram-write_latency"]
    assert plot.x_label == "NVRAM read and write latency (multiples of DRAM's)"
    assert list(plot.axis.places.values()) == [1, 3]
    last = page_without_plots(tmp_path).table("results")[-1]
    assert list(last.values())[:3] == ["sps", "3x (240ns / 150ns)", "ssp"]

    # An earlier release's record has no axes, and each column is then its own.
    record = json.loads((tmp_path / "sweep.json").read_text())
    del record["axes"]
    (tmp_path / "sweep.json").write_text(json.dumps(record))
    assert planned(tmp_path)["throughput-by-nvram-write_latency"].x_label.endswith("latency (ns)")


def test_the_baseline_and_the_stats_are_chosen(tmp_path):
    two_workloads(tmp_path)
    made = planned(tmp_path, baseline="SSP", stats=[MISSES, f"{MISSES} / transactions"])
    relative, whole, _, each, speed_up = (plot.panels[0] for plot in made.values())
    assert list(made)[:2] == ["stat-tlb-misses-relative", "stat-tlb-misses"]
    assert means(relative, "undo") == pytest.approx([2, 8, 4])
    assert means(whole, "ssp") == pytest.approx([40, 10, 20])
    assert means(each, "ssp") == pytest.approx([4, 1, 2])
    assert means(speed_up, "undo") == pytest.approx([1 / 2, 1 / 8, 1 / 4])
    assert [plot.y_label for plot in made.values()][:2] == [
        "TLB misses, relative to ssp",
        "TLB misses (fills)",
    ]


def test_a_signed_stat_has_no_ratio(tmp_path):
    rows = [row("undo", **{"drift.writes": -0.1}), row("ssp", **{"drift.writes": -0.2})]
    made = planned(write_table(tmp_path, rows), stats=["drift.writes"])
    assert list(made) == ["stat-drift-writes", "speed-up"]


def test_every_stack_of_a_sweep_has_its_design_beneath_it(tmp_path):
    designs = ["ssp", "undo", "none"]
    cases = itertools.product((1, 2), designs)
    rows = [row(design, {"threads": n}, **{"stall.commit": 5}) for n, design in cases]
    (picture,) = drawing.draw([planned(write_table(tmp_path, rows))["stalls"]])
    assert re.findall(r'rotate\(-90\)">(\w+)<', picture.svg.decode()) == designs * 2


def test_a_plugins_stat_is_drawn_without_the_plugin(tmp_path):
    """Its column comes first, where a varied key's would, and the baseline never counts it."""
    rows = [row("undo", {"Aa": 0}), row("mine", {"Aa": -7})]
    own = {"plugin_stats": [{"name": "Aa", "unit": "<b>J</b>", "meaning": "<i>Mine.</i>"}]}
    record = {"config": "", "targets": [{"target": "sps", "host": "engine", "provenance": own}]}
    (tmp_path / "sweep.json").write_text(json.dumps(record))
    assert main(["report", str(write_table(tmp_path, rows)), "--stat=Aa", "--baseline=undo"]) == 0
    assert {file.stem for file in tmp_path.glob("plots/*")} == {"stat-Aa", "speed-up"}
    picture = (tmp_path / "plots/stat-Aa.svg").read_text()
    assert "Aa (&lt;b&gt;J&lt;/b&gt;)" in picture
    assert "\N{MINUS SIGN}6" in picture  # the axis goes below zero
    shown = read_page(tmp_path)
    assert "<i>Mine.</i>" in shown.texts["figcaption"]
    assert [each["Aa"] for each in shown.table("results")] == ["0", "-7"]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--baseline=spp", "no design 'spp'; did you mean 'ssp'"),
        ("--baseline=redo", "every run of redo failed"),
        ("--stat=tlb.mises", "no stat 'tlb.mises'; did you mean 'tlb.misses'"),
        ("--stat=cycles/", "no stat ''"),
        ("--stat=l3.misses", "no run in results.csv recorded l3.misses"),
        ("--stat=cycles/aborts", "aborts is 0 or missing in every run"),
    ],
)
def test_a_bad_choice_is_named_and_keeps_the_last_report(tmp_path, capsys, flag, message):
    two_workloads(tmp_path, row("redo", status="failed: no luck"), row("none", aborts=0))
    with Folder(tmp_path) as folder:
        folder.write({"report.html": "the last"})
    assert main(["report", str(tmp_path), flag]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "report.html").read_text() == "the last"


def test_every_flag_is_documented(capsys):
    with pytest.raises(SystemExit):
        main(["report", "--help"])
    flags = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    page = (ROOT / "docs/guides/reports.md").read_text(encoding="utf-8")
    assert flags - set(re.findall(r"--[a-z-]+", page)) == {"--help"}


def test_panels_are_paginated_or_refused_and_never_sampled(tmp_path):
    points = itertools.product(range(1, 101), range(1, 15))
    rows = [row("ssp", {"size": size, "threads": n}, tx_per_second=size * n) for size, n in points]
    made = planned(write_table(tmp_path, rows))
    assert list(made) == ["throughput-by-size", "throughput-by-size-page-2"]
    panels = [panel for plot in made.values() for panel in plot.panels]
    assert [means(panel, "ssp")[6] for panel in panels] == [7 * n for n in range(1, 15)]
    shown = page_without_plots(tmp_path)
    refusal = "throughput-by-threads is not drawn, as its 100 panels are over the limit of 96"
    assert refusal in shown.texts["p"]
    assert len(shown.table("results")) == 1000
    assert "400 more rows" in shown.texts["p"]


def test_workloads_that_do_not_fit_across_a_page_go_on_beneath(tmp_path):
    targets = [f"w{number}" for number in range(40)]
    rows = [row(design, target=target) for target in targets for design in ("undo", "ssp")]
    panels = planned(write_table(tmp_path, rows))["speed-up"].panels
    assert [group for panel in panels for group in panel.groups] == [*targets, "geomean"]
    assert [panel.mean for panel in panels] == [False, True]


@pytest.mark.parametrize(
    ("key", "values", "order", "log"),
    [
        ("l3.size", ["12MiB", "512KiB", "1GiB"], ["512KiB", "12MiB", "1GiB"], True),
        ("ssp.cache_latency", ["9 cycles", "1 cycle"], ["1 cycle", "9 cycles"], False),
        ("tx", ["1000", "0", "20"], ["0", "20", "1000"], False),
        ("tx", ["1", "11", "21"], ["1", "11", "21"], False),
        (BOTH, ["1us / 2us", "500ns / 1us"], ["500ns / 1us", "1us / 2us"], False),
    ],
)
def test_values_are_placed_by_their_size(key, values, order, log):
    placed = axis.numeric(key, values)
    assert (list(placed.places), placed.log) == (order, log)


@pytest.mark.parametrize(
    ("key", "said"),
    [
        ("l1d.size,l2.size,l3.size", "L1D, L2 and L3 size"),
        ("threads,cpu.cores", "threads and CPU cores"),
        ("arg.node_bytes", "node bytes"),
    ],
)
def test_keys_are_put_in_words(key, said):
    assert words.of_key(key) == said


def test_a_legend_of_curves_fits_its_figure(tmp_path):
    designs = ["undo", "redo", "ssp", "my-undo", "my-ssp"]
    rows = [row(design, {"threads": threads}) for design in designs for threads in (1, 2, 4)]
    plot = next(
        each for each in planned(write_table(tmp_path, rows)).values() if each.kind == "curves"
    )
    texts = ElementTree.fromstring(drawing.draw([plot])[0].svg).iterfind(".//{*}text")
    assert len({text.get("y") for text in texts if text.text in designs}) == 2


def test_small_figures_get_a_prefix(tmp_path):
    rows = [row("undo", **{"energy.total": 1.25e-4}), row("ssp", **{"energy.total": 7.09e-5})]
    plots = planned(write_table(tmp_path, rows), stats=["energy.total"]).values()
    shown = drawn(next(plot for plot in plots if plot.y_label == "Memory energy (J)"))
    assert {"70.9\N{MICRO SIGN}", "100\N{MICRO SIGN}"} <= set(shown)


@pytest.mark.parametrize("second", [500, 600])
def test_the_page_says_when_runs_had_not_settled(tmp_path, second):
    halves = {"halves.first_cycles": 500, "halves.second_cycles": second}
    rows = [row("ssp", **halves, **{"drift.throughput": 500 / second - 1})]
    said = page_without_plots(write_table(tmp_path, rows)).texts["p"]
    assert ("did not reach a steady state" in said) == (second == 600)


def test_a_colour_has_one_meaning_and_designs_differ_in_greyscale():
    built_in = [name for name, *_ in listings.TOPICS["designs"]()]
    own = [f"mine{number}" for number in range(12)]
    designs, parts = style.looks([*style.DESIGNS, *own], [*style.PARTS, "nvram_writes.mine"])
    colours = [look.colour for look in (*designs.values(), *parts.values())]
    colours += [look.colour for look in style.paper_looks(own[:7]).values()]
    assert len(set(colours)) == len(colours)
    assert set(built_in) - plugins.declared("designs") <= set(style.DESIGNS)
    durable = [look for name, look in style.DESIGNS.items() if name != "none"]
    assert len({look.hatch for look in durable}) == len({look.marker for look in durable}) == 14
    mixed, _ = style.looks(["mine", "yours", "ssp", "undo", "redo"])
    assert len({look.hatch for look in mixed.values()}) == 5


def test_a_design_looks_the_same_in_a_report_and_in_a_paper(tmp_path):
    def fills(svg):
        return set(re.findall(r'fill(?:: |=")(#\w{6})', svg)) - {"#ffffff", "#000000"}

    figure, (panel,) = style.panels("", 1)
    table = [{"workload": "a", "design": design, "y": 1.0} for design in ("ssp", "undo")]
    charts.bars(panel, table, "workload", "design", "y")
    (picture,) = drawing.draw([planned(two_workloads(tmp_path))["speed-up"]])
    for svg in (charts.svg(figure), picture.svg.decode()):
        assert fills(svg) == {style.DESIGNS[name].colour.lower() for name in ("ssp", "undo")}
        assert svg.count("<pattern ") == 1  # undo's hatch
