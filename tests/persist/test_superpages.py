"""2 MiB pages, and how SSP demotes and promotes them."""

import pytest

import sspsim
from locations import GUESTS
from script_guest import SCRIPT, section

SUPERPAGES = {"tlb.superpage_entries": 4, "tlb.entries": 4}
EAGER = SUPERPAGES | {"ssp.promote_after": "5us", "ssp.spare_slots": 4, "ssp.write_set_entries": 2}
PAGE, SUPERPAGE = 64, 512 * 64  # in lines
OPTIONS = [
    {},
    {"ssp.consolidation": "lazy"},
    {"ssp.rotation_frames": 3, "ssp.rotate_after": 1},
    {"ssp.flip": "shootdown", "tlb.l2_entries": 8},
    {"ssp.journal_size": "256B"},
]


@pytest.mark.parametrize("design", ["ssp", "undo", "redo", "none"])
def test_one_walk_serves_a_whole_superpage(build, simulate, design):
    steps = ["measure", *(f"load:{SUPERPAGE + PAGE * page}" for page in range(100))]
    small, large = (
        simulate(build(SCRIPT), design, {"tlb.superpage_entries": entries}, steps).stats
        for entries in (0, 32)
    )
    assert (small["tlb.heap_misses"], small["tlb.superpage_misses"]) == (100, 0)
    assert (large["tlb.heap_misses"], large["tlb.superpage_misses"]) == (1, 1)
    assert large["cycles"] < small["cycles"]
    assert large.get("ssp.cache_accesses", 0) == 0


def test_only_an_atomic_store_demotes_and_only_its_own_superpage(build, simulate):
    def run(*steps, **settings):
        return simulate(build(SCRIPT), "ssp", SUPERPAGES | settings, ["measure", *steps]).stats

    assert run(f"store:{SUPERPAGE}", f"persist:{SUPERPAGE}")["ssp.demotions"] == 0
    stores = [*section([SUPERPAGE]), *section([SUPERPAGE + PAGE])]
    reads = [f"load:{first * SUPERPAGE + PAGE * page}" for first in (1, 3) for page in range(2, 12)]
    stats = run(*stores, *reads)
    assert (stats["ssp.demotions"], stats["tlb.superpage_misses"]) == (1, 2)
    assert stats["tlb.heap_misses"] == 2 + 2 + 10
    slow = run(*stores, *reads, **{"ssp.demotion_latency": "12us"})
    assert slow["cycles"] - stats["cycles"] == pytest.approx(10 * 3700, rel=0.05)


@pytest.mark.parametrize("settings", OPTIONS)
@pytest.mark.parametrize(("design", "threads"), [("ssp", 1), ("ssp", 3), ("shadow", 2)])
def test_an_idle_superpage_is_put_together_again(build, simulate, design, threads, settings):
    guest = build(GUESTS / "superpages.c")
    stats = simulate(guest, design, EAGER | settings, [8, threads]).stats
    assert stats["ssp.promotions"] >= 2
    assert stats["ssp.demotions"] > stats["ssp.promotions"] - 1
    assert stats["ssp.moved_pages"] >= 4


def test_promotion_can_be_turned_off(build, simulate):
    guest = build(GUESTS / "superpages.c")
    stats = simulate(guest, "ssp", EAGER | {"ssp.promote_after": "0ns"}, [4, 1]).stats
    assert (stats["ssp.promotions"], stats["ssp.moved_pages"]) == (0, 0)
    assert stats["ssp.shadow_wins"] > 0


@pytest.mark.parametrize(
    ("domain", "settings"), [("media", OPTIONS[0]), ("adr", OPTIONS[2]), ("eadr", OPTIONS[1])]
)
def test_no_power_cut_in_a_promotion_loses_a_line(build, simulate, domain, settings):
    guest, settings = build(GUESTS / "superpages.c"), EAGER | settings | {"nvram.domain": domain}
    assert simulate(guest, "ssp", settings, [3, 1], config="tiny").stats["ssp.moved_pages"] > 0
    report = sspsim.crash(
        guest,
        "ssp",
        arguments=["3", "1"],
        config="tiny",
        settings=settings,
        check="none",
        points=400,
    )
    assert (report.examples, report.violations, report.chain_failures) == ([], 0, [])
    assert report.points >= 400


def test_pages_that_a_cut_left_in_other_frames_are_in_no_superpage(build, simulate, tmp_path):
    guest, image = build(GUESTS / "superpages.c"), tmp_path / "heap.img"
    kept = EAGER | {"ssp.promote_after": "0ns"}
    assert simulate(guest, "ssp", kept, [2, 1], image=image, crash_at=450).stats["ssp.shadow_wins"]
    stats = simulate(guest, "ssp", EAGER, [4, 1], image=image).stats
    assert stats["ssp.promotions"] > 0


def test_a_record_can_name_the_slots_of_many_large_tlbs(simulate, tmp_path):
    machine = {"config": "optane", "threads": 8, "size": 5000, "image": tmp_path / "heap.img"}
    simulate("sps", "ssp", {"cpu.cores": 64}, tx=400, crash_at=500, **machine)
    assert simulate("sps", "ssp", {"cpu.cores": 64}, tx=8, **machine).stats["recovery.writes"] > 0
    with pytest.raises(sspsim.BadInput, match=r"at this nvram\.size"):
        simulate("sps", "ssp", {"cpu.cores": 64, "nvram.size": "32GiB"}, config="optane")
