"""Heaps outlive runs, through any chain of crashes, and an unusable file is left alone."""

import json
import random
import shutil

import pytest

import sspsim
from locations import GUESTS, TESTS

# Written by the first release, by `ledger 9` with --config tiny, and --crash-at 60 where crashed.
STORED = TESTS / "images"
DESIGNS = ["ssp", "undo", "redo"]


@pytest.fixture
def image(tmp_path):
    return tmp_path / "my heap.img"


@pytest.fixture
def ledger(build):
    return build(GUESTS / "ledger.c")


def counts(result, word):
    return [int(line.split()[1]) for line in result.output.splitlines() if line.startswith(word)]


@pytest.mark.parametrize("domain", ["media", "adr", "eadr"])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_chain_of_crashes_keeps_each_acknowledged_section(
    simulate, ledger, image, design, domain
):
    choose = random.Random(f"{design} {domain}")
    least = most = 0
    for crash_at in [*(choose.choice([1, 2, choose.randrange(3, 150)]) for _ in range(14)), None]:
        result = simulate(
            ledger,
            design,
            {"nvram.domain": domain},
            [40],
            "tiny",
            image=image,
            crash_at=crash_at,
        )
        assert result.power_cut_at == crash_at
        for found in counts(result, "found"):
            assert least <= found <= most
            least = max([found, *counts(result, "committed")])
            most = least + 1
    assert least > 40


@pytest.mark.parametrize("design", DESIGNS)
def test_recovery_reports_its_cost_and_can_itself_be_cut(simulate, ledger, image, design):
    simulate(ledger, design, arguments=[9], image=image, crash_at=50)
    cut = simulate(ledger, design, arguments=[9], image=image, crash_at=1)
    assert (cut.power_cut_at, cut.output, cut.stats["recovery.writes"]) == (1, "", 1)

    recovered = simulate(ledger, design, arguments=[0], image=image)
    assert counts(recovered, "found")[0] > 0
    assert recovered.stats["recovery.cycles"] > 0
    assert simulate(ledger, design, arguments=[0], image=image).stats["recovery.cycles"] == 0


def test_none_is_torn_by_a_crash(cli, ledger, image):
    flags = ["--design", "none", "--image", image]
    assert cli("run", ledger, *flags, "--crash-at", 20, "--", 3, 50).returncode == 0
    crashed = image.read_bytes()
    done = cli("run", ledger, *flags, "--", 0, 50)
    assert (done.returncode, done.stdout[:4]) == (1, "torn")
    assert image.read_bytes() == crashed


def test_a_section_of_a_thousand_pages_is_whole_or_absent(simulate, ledger, image):
    found = []
    for crash_at in (30, 2500, 7000, None):
        result = simulate(ledger, arguments=[2, 1000], image=image, crash_at=crash_at)
        found += counts(result, "found")
    assert found == sorted(found)
    assert found[:3] == [0, 0, 0]
    assert found[3] > 0
    assert result.stats["sections.fallbacks"] == 2


@pytest.mark.parametrize("design", DESIGNS)
def test_the_allocator_loses_nothing_across_crashes(simulate, build, image, design):
    guest = build(GUESTS / "alloc_restart.c")
    for threads, crash_at in ((4, 300), (2, 77), (3, 500), (1, None)):
        result = simulate(guest, design, arguments=[threads, 60, 5], image=image, crash_at=crash_at)
        assert result.power_cut_at == crash_at
    assert result.output.endswith("ok\n")


@pytest.mark.parametrize("workload", ["sps", "hash-rand", "btree-zipf", "rbtree-rand"])
def test_a_workload_goes_on_after_a_crash(simulate, image, workload):
    options = {"tx": 200, "size": 500, "threads": 4, "config": "tiny", "image": image}
    assert simulate(workload, crash_at=700, **options).power_cut_at == 700
    assert simulate(workload, **options).output.endswith("ok\n")
    assert simulate(workload, "redo", **options).output.endswith("ok\n")


def test_a_clean_image_is_small_and_suits_any_design_and_machine(simulate, ledger, image):
    machines = [{}, {"cpu.cores": 2}, {"nvram.size": "1GiB"}, {"tlb.entries": 2}]
    for runs, (design, settings) in enumerate(zip([*DESIGNS, "none"], machines, strict=True)):
        result = simulate(ledger, design, settings, [3], image=image)
        assert counts(result, "found") == [3 * runs]
    assert image.stat().st_size < 8 * 4096


@pytest.mark.parametrize(("name", "count"), [("clean", 9), ("ssp", 3), ("undo", 3), ("redo", 5)])
def test_images_of_format_1_still_open(simulate, ledger, image, name, count):
    shutil.copy(STORED / f"v1-{name}.img", image)
    design = "ssp" if name == "clean" else name
    result = simulate(ledger, design, arguments=[0], config="tiny", image=image)
    assert counts(result, "found") == [count]


@pytest.mark.parametrize(("name", "count"), [("clean", 9), ("overflow", 4)])
def test_images_of_format_2_still_open(simulate, ledger, image, name, count):
    """The second was cut at write 100, with an overflow log open."""
    shutil.copy(STORED / f"v2-{name}.img", image)
    result = simulate(ledger, "ssp", {"ssp.write_set_entries": 3}, [0], "tiny", image=image)
    assert counts(result, "found") == [count]


@pytest.mark.parametrize(("name", "count"), [("clean", 9), ("ssp", 2)])
def test_images_of_format_3_still_open(simulate, ledger, image, name, count):
    shutil.copy(STORED / f"v3-{name}.img", image)
    assert counts(simulate(ledger, "ssp", {}, [0], "tiny", image=image), "found") == [count]


def test_no_damage_to_one_of_format_3_goes_unseen(ledger, image):
    data = (STORED / "v3-clean.img").read_bytes()
    places = [*range(16, 160, 5), *range(160, len(data), 1021), len(data) - 1]
    for damaged in [*(flip(data, at) for at in places), *(data[:at] for at in places), data + b"x"]:
        image.write_bytes(damaged)
        with pytest.raises(sspsim.BadInput, match=r"truncated|corrupt"):
            sspsim.run(ledger, arguments=[0], config="tiny", image=image, capture=True)
        assert image.read_bytes() == damaged


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("damage", "flags", "cause"),
    [
        (lambda data: data[:-1], [], "truncated"),
        (lambda data: data[: len(data) // 2], [], "truncated"),
        (lambda data: data + b"x", [], "corrupt"),
        (lambda data: flip(data, len(data) - 30), [], "corrupt"),
        (lambda data: flip(data, 8), [], "version 5"),
        (lambda data: b"", [], "empty"),
        (lambda data: b"my thesis\n" * 50, [], "not a heap image"),
        (lambda data: data, ["--design", "undo"], "--design ssp"),
        (lambda data: data, ["--set", "ssp.journal_size=4KiB"], "ssp.journal_size=2048B"),
    ],
)
def test_an_unusable_image_is_refused_and_untouched(cli, ledger, image, damage, flags, cause):
    data = damage((STORED / "v1-ssp.img").read_bytes())
    image.write_bytes(data)
    done = cli("run", ledger, "--config", "tiny", "--image", image, *flags)
    assert done.returncode == 2
    assert cause in done.stderr
    assert image.name in done.stderr
    assert image.read_bytes() == data


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--image", "missing/heap"], "cannot write"),
        (["--image", "."], "not a file"),
        (["--crash-at", "0"], "at least 1"),
    ],
)
def test_bad_flags_are_named(cli, ledger, flags, cause):
    done = cli("run", ledger, *flags)
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_result_says_whether_the_power_was_cut(cli, ledger, tmp_path):
    for crash_at, cut in ((10, 10), (10**6, None)):
        done = cli("run", ledger, "--crash-at", crash_at, "--", 5)
        assert done.returncode == 0
        result = json.loads((tmp_path / "sspsim-out/result.json").read_text())
        assert result["power_cut_at"] == cut
        assert ("was not cut" in done.stderr) == (cut is None)
        assert (result["stats"]["nvram_writes"]["total"] == 10) == (cut is not None)
