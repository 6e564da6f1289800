"""The headline figures of the README and of the studies' pages are those in results/."""

import math
import re
import statistics
from collections import Counter

import pytest

from commands import read_csv
from locations import ROOT

RESULTS = ROOT / "results"
BASELINES = ("undo", "redo", "redo-async")


def text_of(page):
    return " ".join((ROOT / page).read_text(encoding="utf-8").split())


def cell(file, column, **wanted):
    rows = read_csv(RESULTS / file)
    (row,) = (row for row in rows if all(row[key] == str(wanted[key]) for key in wanted))
    return float(row[column].rstrip("x%"))


def part(paper, claim, label):
    """Our figure, and the paper's."""
    file = f"{paper}/scorecard_parts.csv"
    return [cell(file, column, claim=claim, part=label) for column in ("measured", "paper")]


def ssp_lead(baseline, threads, setup="paper"):
    bar = {"setup": setup, "threads": threads, "workload": "mean"}
    ssp, other = (
        cell("ssp/fig5_throughput.csv", "tx_per_second", design=design, **bar)
        for design in ("ssp", baseline)
    )
    return ssp / other


def worst_speed_up_error():
    runs = {
        (r["workload"], r["threads"], r["design"]): r for r in read_csv(RESULTS / "hosts/hosts.csv")
    }

    def speed_up(workload, threads, design, host):
        own, ssp = (runs[workload, threads, name][f"cycles.{host}"] for name in (design, "ssp"))
        return int(own) / int(ssp)

    logs = [key for key in runs if key[2] in BASELINES]
    return max(abs(speed_up(*key, "engine") / speed_up(*key, "gem5") - 1) for key in logs)


def optane_errors(use):
    rows = read_csv(RESULTS / "optane/errors.csv")
    return [abs(float(row["error"])) for row in rows if row["use"] == use]


def findings():
    """Every passage of the README's findings that has a figure."""
    one, four = (
        (ssp_lead("redo", threads), part("ssp", claim, "vs redo")[1])
        for claim, threads in ((1, 1), (2, 4))
    )
    adr = {"setup": "paper", "domain": "adr", "workload": "micro mean", "baseline": "redo"}
    speed, writes = (
        cell("ssp/domains.csv", f"ssp_{name}", **adr) for name in ("speedup", "writes")
    )
    recow = part("recow", 1, "vs pmdk")
    reads, updates = (part("spht", claim, "imphash") for claim in (1, 2))
    files, lmdb = part("lpmo", 25, "D4 over O"), part("lpmo", 28, "D over O")
    blind = optane_errors("blind")
    hardware, software = (
        cell(f"crashes/{name}.csv", "states", design="all", violations=0)
        for name in ("hardware", "software")
    )
    return [
        f"is {one[0]:.2f} times as fast as its paper's redo log on one thread and {four[0]:.2f} "
        f"times on four, where the paper has {one[1]} and {four[1]}",
        f"the figures are {ssp_lead('redo-async', 1):.2f} and {ssp_lead('redo-async', 4):.2f}",
        f"at {speed:.2f} times the speed of redo logging, but still writes {1 - writes:.0%} less",
        f"averages {recow[0]:.2f} times PMDK's throughput on YCSB, where its paper has {recow[1]}",
        f"{reads[0]:.1f} and {updates[0]:.1f} times as fast by dropping pages as by swapping them, "
        f"where its paper has {reads[1]:.1f} and {updates[1]:.1f}",
        f"servers {files[0]:.2f} times as fast as its baseline, where its paper has {files[1]}",
        f"LMDB up by {lmdb[0]:.0f}%, where the paper has {lmdb[1]}%",
        f"within {math.ceil(100 * worst_speed_up_error())}% of gem5's",
        f"predicts {len(blind)} measurements",
        f"a median error of {statistics.median(blind):.0%}; {sum(error > 0.3 for error in blind)} "
        "of them are off by more than 30%",
        f"no violation in {hardware:,.0f} crashed states of the hardware",
        f"nor in {software:,.0f} of the software",
    ]


def test_the_readmes_findings_have_no_other_figures():
    rest = text_of("README.md").partition("## Findings")[2].partition("## Limits")[0]
    for passage in findings():
        assert passage in rest
        rest = rest.replace(passage, "")
    assert re.findall(r"\b\d\S*", rest) == []


def test_the_readmes_first_result():
    rows = read_csv(RESULTS / "first/results.csv")
    (undo,) = (float(row["tx_per_second"]) for row in rows if row["design"] == "undo")
    causes = ("total", "data", "log", "journal", "consolidation", "checkpoint", "release")
    for row in rows:
        speed = float(row["tx_per_second"])
        writes = " ".join(f"{int(row[f'nvram_writes.{cause}']):,}" for cause in causes)
        assert f"{row['design']} {speed:,.0f} {speed / undo:.2f}x {writes}" in text_of("README.md")


@pytest.mark.parametrize("paper", ["ssp", "recow", "spht", "lpmo"])
def test_a_page_counts_its_papers_claims(paper):
    rows = read_csv(RESULTS / paper / "scorecard.csv")
    held = Counter(row["evidence"] for row in rows if row["verdict"] == "holds")
    predictions = sum(row["evidence"] == "predicted" for row in rows)
    page = text_of(f"docs/results/{paper}.md")
    assert re.search(rf"{len(rows)} claims,? {held.total()} hold", page)
    assert f" {held['predicted']} of the {predictions} predictions" in page


def test_the_opening_of_recows_page():
    ours, papers = zip(
        *(part("recow", 1, f"vs {name}") for name in ("pmdk", "specpmt", "archtm")), strict=True
    )
    page = text_of("docs/results/recow.md")
    assert "averages {:.2f}, {:.2f} and {:.2f} times".format(*ours) in page
    assert "where the paper has {}, {} and {}.".format(*papers) in page


def test_the_opening_of_sphts_page():
    reads, updates = (part("spht", claim, "imphash") for claim in (1, 2))
    page = text_of("docs/results/spht.md")
    assert (
        f"{reads[0]:.1f} times as fast as Swap on the read-dominant mix, and {updates[0]:.1f}"
        in page
    )
    assert f"tables give {reads[1]:.1f} and {updates[1]:.1f}" in page


def test_the_opening_of_lpmos_page():
    kernels, lmdb = part("lpmo", 1, "time saved"), part("lpmo", 28, "D over O")
    plain, predicted = part("lpmo", 24, "D over O"), part("lpmo", 25, "D4 over O")
    page = text_of("docs/results/lpmo.md")
    assert "kernels {:.0f}% of their time, where the paper has {:.0f}%".format(*kernels) in page
    assert f"run {plain[0]:.2f} times as fast, or {predicted[0]:.2f} times with" in page
    assert f"where the paper has {plain[1]} and {predicted[1]}" in page
    assert "gains {:.0f}%, where the paper's gains {}%".format(*lmdb) in page


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("setup", ["paper", "large"])
def test_ssps_first_table(setup, threads):
    leads = " | ".join(f"{ssp_lead(baseline, threads, setup):.2f}" for baseline in BASELINES)
    label = "1 thread" if threads == 1 else "4 threads"
    assert f"| Microbenchmarks, {label} | {leads} |" in text_of("docs/results/ssp.md")


@pytest.mark.parametrize("use", ["fit", "check", "further", "blind"])
def test_the_errors_against_optane(use):
    errors = optane_errors(use)
    figures = (
        f"{statistics.median(errors):.1%} | {max(errors):.1%} | {sum(e > 0.3 for e in errors)}"
    )
    assert f"| `{use}` | {len(errors)} | {figures} |" in text_of("docs/results/accuracy.md")
