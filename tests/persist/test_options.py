"""The options that the SSP paper only names, the further baselines, and wear and latency stats."""

import pytest

import sspsim
from locations import GUESTS

PAGES = 10

# Each with a stat that shows the option at work in the same run.
OPTIONS = [
    ("undo-packed", {}, "undo.entries"),
    ("undo-packed", {"undo.log_size": "1KiB"}, "sections.fallbacks"),
    ("shadow", {}, "ssp.shadow_wins"),
    ("ssp", {"ssp.sub_page": "256B"}, "ssp.flips"),
    ("ssp", {"tlb.l2_entries": 8}, "tlb.l2_hits"),
    ("ssp", {"ssp.flip": "shootdown"}, "ssp.shootdowns"),
    ("ssp", {"ssp.rotation_frames": 5, "ssp.rotate_after": 2}, "ssp.rotations"),
    ("redo", {"redo.overlap": "gaps", "nvram.row_writes": "serial"}, "redo.entries"),
]

MEASURED = """
#include <ssp_isa.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  const long sections = atol(argv[1]), pages = atol(argv[2]);
  long* root = pm_root(4096 * 100);
  ROI_BEGIN();
  for (long i = 1; i <= sections; ++i) {
    ATOMIC_BEGIN();
    for (long page = 0; page < pages; ++page) ATOMIC_STORE(root + 512 * page, i);
    ATOMIC_END();
  }
  ROI_END();
}
"""


@pytest.fixture
def sections(build, simulate):
    """The stats of `count` sections that each write the first line of `pages` pages."""

    def sections(design, settings=None, count=1, pages=PAGES):
        return simulate(build(MEASURED), design, settings, [count, pages]).stats

    return sections


@pytest.mark.parametrize("domain", ["media", "adr", "eadr"])
@pytest.mark.parametrize(("design", "settings", "evidence"), OPTIONS)
def test_each_is_crash_safe(build, simulate, design, settings, evidence, domain):
    guest, arguments = build(GUESTS / "random_program.c"), ["5", "4", "40"]
    settings = settings | {"nvram.domain": domain}
    assert simulate(guest, design, settings, arguments, "tiny").stats[evidence] > 0
    effort = {"points": 3000, "chains": 1, "check": "none"}
    report = sspsim.crash(
        guest, design, arguments=arguments, config="tiny", settings=settings, **effort
    )
    assert (report.violations, report.examples, report.chain_failures) == (0, [], [])


def test_sections_that_want_each_others_pages_give_way_instead_of_deadlocking(simulate):
    options = {"threads": 4, "tx": 200, "size": 2000}
    stats = simulate("sps", "shadow", **options).stats
    assert stats["transactions"] == 200
    assert stats["sections.fallbacks"] > stats["aborts"] == 0
    assert (
        sspsim.crash(
            "sps", "shadow", config="tiny", points=2000, check="none", **options
        ).violations
        == 0
    )


@pytest.mark.parametrize(
    ("design", "settings", "lines"), [("ssp", {"ssp.sub_page": "256B"}, 4), ("shadow", {}, 64)]
)
def test_a_store_moves_its_whole_unit_with_one_flip(sections, design, settings, lines):
    stats = sections(design, settings)
    assert stats["nvram_writes.data"] == lines * PAGES
    assert stats["ssp.flips"] == PAGES
    assert stats["nvram_writes.journal"] == 3


def test_packed_undo_writes_a_header_for_seven_lines_and_never_stalls_a_store(sections):
    packed, separate = sections("undo-packed"), sections("undo")
    assert packed["nvram_writes.log"] == PAGES + 2 + 1
    assert packed["nvram_writes.data"] == PAGES
    assert packed["stall.stores"] < separate["stall.stores"] / 2


def test_a_second_level_tlb_keeps_pages_from_consolidation(sections):
    small = {"tlb.entries": 4}
    assert sections("ssp", small, count=5)["ssp.consolidations"] > 0
    stats = sections("ssp", small | {"tlb.l2_entries": 32}, count=5)
    assert stats["ssp.consolidations"] == 0
    assert stats["tlb.heap_misses"] == PAGES
    assert stats["tlb.l2_hits"] >= 4 * PAGES


def test_a_shootdown_costs_only_when_another_core_maps_the_page(sections, simulate):
    shootdown = {"ssp.flip": "shootdown"}
    assert sections("ssp", shootdown) | {"host_seconds": 0} == sections("ssp") | {"host_seconds": 0}
    options = {"threads": 4, "tx": 200, "size": 2000}
    slow, fast = simulate("sps", settings=shootdown, **options), simulate("sps", **options)
    assert slow.stats["cycles"] > 1.5 * fast.stats["cycles"]


def test_rotation_spreads_the_wear_of_shadows(simulate):
    options = {"tx": 2000, "size": 200000, "config": "tiny"}
    fixed = simulate("sps", **options).stats
    pool = {"ssp.rotation_frames": 512, "ssp.rotate_after": 8}
    rotated = simulate("sps", settings=pool, **options).stats
    assert rotated["wear.max_data_line"] < fixed["wear.max_data_line"] / 2


def test_redo_is_slower_the_less_its_write_back_overlaps(sections):
    outside, gaps, overlapped = (
        sections("redo", {"redo.overlap": overlap}, count=20)["cycles"]
        for overlap in ("outside", "gaps", "sections")
    )
    assert sections("redo", count=20)["cycles"] == outside > gaps > overlapped


def test_wear_is_counted_by_line_and_frame(sections):
    stats = sections("undo", {"nvram.endurance": 1000}, count=20, pages=3)
    # Three data lines, six log lines and the log's first line, each written by every section.
    assert stats["wear.lines"] == stats["wear.lines_16_255"] == 10
    assert stats["wear.max_line"] == stats["wear.max_data_line"] == 20
    assert (stats["wear.frames"], stats["wear.max_frame"]) == (4, 7 * 20)
    assert stats["lifetime_seconds"] == pytest.approx(stats["cycles"] / 3.7e9 * 1000 / 20)


def test_commit_latency_has_two_writes_in_it_and_accounts_for_the_stall(sections):
    stats = sections("ssp", count=200, pages=1)
    assert 2 * 740 < stats["commit_latency.p50"] < 2 * 740 + 200
    assert stats["commit_latency.p50"] <= stats["commit_latency.p99"]
    assert stats["commit_latency.p99"] <= stats["commit_latency.max"]
    assert stats["stall.commit"] == pytest.approx(stats["sections.commit_cycles"], rel=0.05)
    stalls = sum(cycles for name, cycles in stats.items() if name.startswith("stall."))
    assert 0.9 * stats["cycles"] < stalls <= stats["cycles"]


@pytest.mark.parametrize(
    "setting", ["ssp.sub_page=192B", "tlb.l2_entries=16", "ssp.rotation_frames=8000"]
)
def test_impossible_options_are_named(cli, setting):
    done = cli("run", "sps", "--set", setting)
    assert done.returncode == 2
    assert setting.partition("=")[0] in done.stderr
