"""The guest runtime and the workloads, without the simulator.

tests/native/mock_host.c supplies overflow, abort, crashes and a heap that outlives the process.
"""

import cmath
import math
import re
import runpy
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from heap_damage import HEAP_BASE, LOG_END, Image, corruptions
from locations import ROOT
from native_support import (
    CRASHED,
    PROGRAMS,
    SOURCES,
    TEXTBOOK,
    WITH_LAYOUTS,
    WORKLOADS,
    WRITING,
    Build,
    assert_ok,
    assert_stops,
    mock_count,
    mock_host_builder,
    run,
    sized,
    workload_sources,
)

KEYED = ["btree", "hash", "rbtree"]  # Their contents do not depend on the order of transactions.
SHARDED = ["btree", "intruder", "kvcache", "rbtree", "vacation"]
COMPILERS = ["gcc", "g++", "clang", "clang++"]


@pytest.fixture(scope="module")
def build(tmp_path_factory: pytest.TempPathFactory) -> Build:
    return mock_host_builder(tmp_path_factory.mktemp("native"))


@pytest.fixture
def heap(tmp_path: Path) -> Path:
    return tmp_path / "heap"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_intrinsics_agree_natively_and_on_reruns(build: Build, heap: Path, compiler: str) -> None:
    binary = build("tests/native/intrinsics.c", compiler=compiler)
    assert_ok(run(binary))
    rerun = run(binary, heap=heap, pages=0)
    assert_ok(rerun)
    assert mock_count(rerun, "fallbacks") >= 17


@pytest.mark.parametrize("case", ["abort-rerun", "handler"])
def test_fallback_path(build: Build, heap: Path, case: str) -> None:
    assert_ok(run(build("tests/native/intrinsics.c"), case, heap, pages=0))


def test_full_log_rolls_back_and_stops(build: Build, heap: Path) -> None:
    result = run(build("tests/native/intrinsics.c"), "full-log", heap)
    assert_stops(result, 1, "the fall-back log is full")
    assert Image(heap)[HEAP_BASE] == 0
    assert b"\1" * 64 not in heap.read_bytes()[LOG_END:]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("end", "ATOMIC_END with no open section"),
        ("abort", "cannot roll back natively"),
        ("free-small-twice", "freed already"),
        ("free-large-twice", "freed already"),
        ("free-inside", "not a block from pm_alloc"),
        ("free-root", "not a block from pm_alloc"),
        ("grow-root", "cannot grow"),
    ],
)
def test_misuse_is_named(build: Build, case: str, message: str) -> None:
    assert_stops(run(build("tests/native/intrinsics.c"), case), 1, message)


@pytest.mark.parametrize(
    ("guest", "arguments"),
    [("full", ""), ("handoff", "300"), ("restart", "4 20000"), ("restart", "256 200")],
)
def test_allocator_natively(build: Build, guest: str, arguments: str) -> None:
    assert_ok(run(build(f"tests/guests/alloc_{guest}.c"), arguments))


@pytest.mark.parametrize("pages", [0, 64])
@pytest.mark.parametrize("guest", ["abort", "full"])
def test_allocator_with_rollback(build: Build, heap: Path, guest: str, pages: int) -> None:
    assert_ok(run(build(f"tests/guests/alloc_{guest}.c"), heap=heap, pages=pages))


def test_root_from_an_aborted_section_is_durable(build: Build, heap: Path) -> None:
    assert_ok(run(build("tests/guests/alloc_abort.c"), heap=heap, pages=64))
    image = Image(heap)
    assert image[image.root] == 2


def test_allocator_survives_a_chain_of_crashes(build: Build, heap: Path) -> None:
    binary = build("tests/guests/alloc_restart.c")
    assert_ok(run(binary, "8 2000", heap))
    for bell in range(1, 80):
        result = run(binary, "1 200 5", heap, mib=64 + bell % 3, pages=bell % 5, crash_at=bell)
        assert result.returncode == CRASHED, result.stderr
    assert_ok(run(binary, "2 2000", heap))


def test_unknown_layout_is_refused(build: Build, heap: Path) -> None:
    binary = build("tests/guests/alloc_restart.c")
    assert_ok(run(binary, heap=heap))
    Image(heap)[HEAP_BASE + LOG_END] += 1 << 56
    assert_stops(run(binary, heap=heap), 1, "unknown layout")


def test_heap_smaller_than_its_contents_is_refused(build: Build, heap: Path) -> None:
    binary = build("tests/guests/alloc_full.c")
    assert_ok(run(binary, heap=heap, mib=128))
    assert_stops(run(binary, heap=heap, mib=64), 1, "it now has only")


@pytest.mark.parametrize(
    ("keys", "missing"),
    [('program = "flat"', "flat"), ('program = "own"\nuses = ["common/gone"]', "common/gone")],
)
def test_a_workloads_missing_folder_is_named(tmp_path: Path, keys: str, missing: str) -> None:
    (tmp_path / "workloads.toml").write_text(f"[mine]\n{keys}\n")
    (tmp_path / "flat.c").touch()
    (tmp_path / "own").mkdir()
    (tmp_path / "own/main.c").touch()
    sources = runpy.run_path(shutil.copy(ROOT / "workloads/sources.py", tmp_path))
    with pytest.raises(FileNotFoundError, match=rf"\[mine\] .* needs the folder .*/{missing}/ "):
        sources["programs"]()


def test_every_workload_source_is_in_a_program() -> None:
    linked = {source for program in SOURCES["programs"]() for source in workload_sources(program)}
    assert linked == set(ROOT.glob("workloads/**/*.c"))


@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_on_one_and_four_threads(build: Build, name: str) -> None:
    workload = WORKLOADS[name]
    binary = build(workload["program"])
    for size in (1, 16, workload["size"]):
        tx = min(workload["tx"], 20000) + 1
        arguments = f"{' '.join(workload['arguments'])} --size {size} --tx {tx}"
        one, four = (run(binary, f"{arguments} --threads {threads}") for threads in (1, 4))
        assert_ok(one)
        assert_ok(four)
        if workload["program"] in KEYED:
            assert one.stdout.split("items")[1] == four.stdout.split("items")[1]


@pytest.mark.parametrize("program", ["btree", "rbtree"])
@pytest.mark.parametrize("size", [3, 32, 330, 4000])
def test_one_tree_through_many_rebalancings(build: Build, program: str, size: int) -> None:
    lean, textbook = (
        run(build(program), f"--shards 1 --size {size} --tx 200000 {layout}")
        for layout in ("", TEXTBOOK)
    )
    assert_ok(lean)
    assert_ok(textbook)
    assert lean.stdout == textbook.stdout


@pytest.mark.parametrize(
    ("program", "arguments"),
    [
        ("btree", "--shards 1 --node-bytes 128"),
        ("btree", "--shards 1 --node-bytes 192"),
        ("btree", "--shards 1 --node-bytes 4096"),
        ("kvcache", "--threads 1 --max-value 2048 --memory 90"),
        ("kvcache", "--threads 2 --max-value 32 --memory 1 --sets 50 --keys zipf"),
        ("kvcache", "--threads 64 --tx 640"),
        ("vacation", "--threads 2 --size 400 --queries 16 --reservations 20"),
        ("vacation", "--threads 1 --size 4000 --range 1 --reservations 100"),  # Seats run out.
        ("vacation", "--threads 64 --tx 640 --shards 256"),
        ("ycsb", "--threads 2 --size 300 --tx 4000 --record-bytes 4096 --updates 50"),
        ("ycsb", "--size 300 --tx 4000 --record-bytes 512 --update-lines 3 --modifies 50"),
        ("ycsb", "--threads 2 --size 250 --tx 9000 --skew 0 --scans 40 --inserts 9 --updates 40"),
        ("kmeans", "--threads 2 --tx 4000 --clusters 256"),
        ("labyrinth", "--size 786432 --tx 20"),
        ("bayes", "--size 32 --tx 2000 --records 4096 --parents 6 --kicks 100 --threads 2"),
        ("bayes", "--size 64 --tx 4000 --records 64 --parents 1"),
        ("bayes", "--threads 64 --tx 640"),
        ("yada", "--size 64 --tx 2000 --angle 1 --threads 2"),
        ("yada", "--size 128 --tx 4000 --angle 35"),  # The meshes fill.
        ("yada", "--threads 64 --tx 640"),
    ],
)
def test_options_at_their_limits(build: Build, program: str, arguments: str) -> None:
    assert_ok(run(build(program), arguments))


@pytest.mark.parametrize("exponent", [0, 0.5, 0.99])
def test_zipf_follows_its_law(build: Build, exponent: float) -> None:
    ranks, draws = 100, 2_000_000
    result = run(build("tests/native/zipf_counts.c"), f"{ranks} {exponent} {draws}")
    weights = [rank**-exponent for rank in range(1, ranks + 1)]
    expected = [draws * weight / sum(weights) for weight in weights]
    pairs = zip(map(int, result.stdout.split()), expected, strict=True)
    # Chance exceeds this chi-square once in a thousand seeds.
    assert sum((count - mean) ** 2 / mean for count, mean in pairs) < 148


def test_ycsb_inserts_its_share(build: Build) -> None:
    arguments = f"{' '.join(WORKLOADS['ycsb-d']['arguments'])} --size 1000 --tx 20000 --warmup 0"
    result = run(build("ycsb"), arguments)
    assert 1900 < int(re.findall(r"items (\d+)", result.stdout)[0]) < 2100


@pytest.mark.parametrize(
    ("program", "arguments"),
    [
        ("ycsb", "--record-bytes 100"),
        ("ycsb", "--scans 60 --updates 60"),
        ("labyrinth", "--size 786433"),
        ("bayes", "--records 100"),
        ("bayes", "--parents 7"),
        ("bayes", "--kicks 101"),
        ("yada", "--angle 0"),
        ("yada", "--angle 36"),
    ],
)
def test_impossible_shapes_exit_2(build: Build, program: str, arguments: str) -> None:
    assert_stops(run(build(program), arguments), 2, arguments.split()[0])


def test_kvcache_evicts(build: Build) -> None:
    result = run(build("kvcache"), "--threads 1 --size 20000 --tx 200000")
    assert_ok(result)
    assert 8000 < int(re.findall(r"items (\d+)", result.stdout)[0]) < 12000  # About half fit.


def test_vacation_does_not_repeat_itself_on_one_heap(build: Build, heap: Path) -> None:
    binary = build("vacation")
    arguments = "--threads 1 --size 4000 --tx 100 --reservations 100"
    first, second = (run(binary, arguments, heap) for _ in range(2))
    assert_ok(second)
    assert first.stdout != second.stdout


def test_bayes_picks_the_move_that_gains_most(build: Build) -> None:
    assert_ok(run(build("tests/native/bayes_moves.c", "workloads/bayes/learner.c")))


def test_bayes_climbs_to_a_peak_and_only_a_kick_moves_it(build: Build, heap: Path) -> None:
    def score_after(arguments: str) -> int:
        assert_ok(run(build("bayes"), f"--size 32 {arguments}", heap))
        image = Image(heap)
        return image[image.data + 64] - (1 << 64)

    start = score_after("--tx 0")
    peak = score_after("--tx 1000 --kicks 0 --seed 2")
    assert peak > start
    assert score_after("--tx 1000 --kicks 0 --seed 3") == peak
    assert score_after("--tx 1 --warmup 0 --kicks 100") < peak


@pytest.mark.parametrize("angle", [15, 25])
def test_yada_refines_a_mesh_to_its_angle_and_clears_it(
    build: Build, heap: Path, angle: int
) -> None:
    def step() -> None:
        assert_ok(run(build("yada"), f"--size 64 --angle {angle} --tx 1 --warmup 0", heap))

    step()
    image = Image(heap)
    first, _, anchor, triangles, inputs = range(image.data + 64, image.data + 104, 8)
    assert image[first] and image[inputs] == 64
    for _ in range(400):
        step()
        if not image[first]:
            break
    found, angles = [image[anchor]], []
    for at in found:
        found += {image[at + 8 * side] for side in range(3)} - {0, *found}
        words = image[at + 40] | image[at + 48] << 64
        a, b, c = (complex(words >> k & 0xFFFF, words >> k + 16 & 0xFFFF) for k in (0, 32, 64))
        angles += [cmath.phase((r - p) / (q - p)) for p, q, r in ((a, b, c), (b, c, a), (c, a, b))]
    assert angle - 0.01 < math.degrees(min(angles)) < angle + 2
    step()
    assert (image[anchor], image[triangles]) == (0, len(found) - 16)


@pytest.fixture
def toggled(build: Build, heap: Path) -> Callable[[str], set[int]]:
    """The keys, of 1,000, that a run of the hash table leaves changed."""
    binary = build("hash")

    def keys_after(arguments: str) -> set[int]:
        assert_ok(run(binary, f"--size 1000 {arguments}", heap))
        image, keys = Image(heap), set()
        for bucket in range(image.data, image.data + 8192, 8):
            node = image[bucket]
            while node:
                keys.add(image[node])
                node = image[node + 16]
        return keys

    return lambda arguments: keys_after("--tx 0") ^ keys_after(arguments)


@pytest.mark.parametrize("layout", ["contiguous", "scattered"])
def test_hot_keys_take_their_share(toggled: Callable[[str], set[int]], layout: str) -> None:
    keys = toggled(f"--tx 5000 --keys zipf --hot-keys 10 --hot-share 100 --hot-layout {layout}")
    assert 30 < len(keys) < 70  # Of 100 hot keys, half are toggled an odd number of times.
    assert len({key // 100 for key in keys}) == (1 if layout == "contiguous" else 10)


def test_a_skew_replaces_the_hot_set(toggled: Callable[[str], set[int]]) -> None:
    keys = toggled("--tx 500 --warmup 0 --keys zipf --skew 99 --hot-share 100")
    # The law draws a key of the second hundred four times as often as one of the last five.
    second, last = (
        sum(key in span for key in keys) for span in (range(100, 200), range(500, 1000))
    )
    assert second / 100 > 2 * last / 500 > 0


@pytest.mark.parametrize("program", PROGRAMS)
def test_unchecked_runs_share_a_heap(build: Build, heap: Path, program: str) -> None:
    binary = build(program)
    skew = "--keys zipf" if program in KEYED else ""
    for arguments in ("--tx 0", "--tx 500 --seed 2 --threads 3", f"--tx 500 --seed 3 {skew}"):
        result = run(binary, f"{sized(program, 1000)} --check 0 {arguments}", heap)
        assert (result.returncode, result.stdout.split(", ")[-1]) == (0, "not checked\n")
    assert_ok(run(binary, f"{sized(program, 1000)} --tx 500", heap))


@pytest.mark.parametrize("program", PROGRAMS)
def test_workload_resumes_after_crashes(build: Build, heap: Path, program: str) -> None:
    binary = build(program)
    arguments = f"--threads 1 {sized(program, 600)}"
    for bell in [*range(1, 12), *range(12, 900, 67)]:
        result = run(binary, f"{arguments} --tx 2000", heap, pages=bell % 4, crash_at=bell)
        assert result.returncode == CRASHED, result.stderr
    result = run(binary, f"{arguments} --tx 101", heap, pages=1)
    assert_ok(result)
    assert mock_count(result, "measured") == 101


@pytest.mark.parametrize("program", WITH_LAYOUTS)
def test_a_textbook_layout_resumes_after_crashes(build: Build, heap: Path, program: str) -> None:
    """Consecutive bells cut a SET of kvcache between each two of its sections."""
    binary = build(program)
    arguments = f"--threads 1 --size 600 {TEXTBOOK}"
    assert_ok(run(binary, f"{arguments} --tx 0", heap))
    for bell in range(1, 30):
        result = run(binary, f"{arguments} --seed {bell}", heap, pages=bell % 4, crash_at=bell)
        assert result.returncode == CRASHED, result.stderr
    assert_ok(run(binary, f"{arguments} --tx 1000 --threads 4", heap))
    assert_stops(run(binary, "--size 600", heap), 2, "layout textbook")


def test_kvcache_answers_alike_in_one_section_or_three(build: Build) -> None:
    lean, textbook = (
        run(build("kvcache"), f"--threads 1 --size 5000 {layout}") for layout in ("", TEXTBOOK)
    )
    assert_ok(textbook)
    assert lean.stdout == textbook.stdout


@pytest.mark.parametrize("program", ["btree", "rbtree"])
def test_a_textbook_trees_cells_are_checked(build: Build, heap: Path, program: str) -> None:
    binary = build(program)
    arguments = f"--size 1000 --shards 1 {TEXTBOOK}"
    assert_ok(run(binary, f"{arguments} --tx 3000", heap))
    image = Image(heap)
    count, free = image.data + (8 if program == "btree" else 16), image.data + 64
    for message, (address, value) in {
        "cells counts": (count, image[count] + 1),
        "cell is lost": (free, 0),
        "linked twice": (image[free], image[free]),
        "not a cell": (free, image[free] + 4),
    }.items():
        original, image[address] = image[address], value
        assert_stops(run(binary, f"{arguments} --tx 0", heap), 1, message)
        image[address] = original


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_lost_transaction_fails_the_check(build: Build, heap: Path, program: str) -> None:
    binary = build(program)
    arguments = f"--threads 1 {sized(program, 600)} --tx 20 {WRITING.get(program, '')}"
    result = run(binary, arguments, heap, pages=64, lose=7)
    assert_stops(result, 1, "should be")


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_corrupt_structure_fails_the_check(build: Build, heap: Path, program: str) -> None:
    binary = build(program)
    arguments = f"{sized(program, 1000)} --tx 0" + (" --shards 1" if program in SHARDED else "")
    assert_ok(run(binary, f"{arguments} --tx 100 --threads 1", heap))
    image = Image(heap)
    for message, words in corruptions(program, image).items():
        original = {address: image[address] for address in words}
        for address, value in words.items():
            image[address] = value
        assert_stops(run(binary, arguments, heap), 1, message)
        assert run(binary, f"{arguments} --check 0", heap).returncode == 0  # It does not look.
        for address, value in original.items():
            image[address] = value
    assert_ok(run(binary, arguments, heap))


def test_a_heap_of_something_else_is_refused(build: Build, heap: Path) -> None:
    btree = build("btree")
    assert_ok(run(btree, "--size 100 --tx 10", heap))
    assert_stops(run(btree, "--size 101", heap), 2, "holds btree with size 100")
    assert_stops(run(btree, "--size 100 --node-bytes 512", heap), 2, "node-bytes 256")
    assert_stops(run(build("hash"), "", heap), 2, "holds btree with size 100")
    heap.unlink()
    assert_ok(run(build("tests/guests/alloc_restart.c"), heap=heap))
    assert_stops(run(btree, "", heap), 2, "another program's data")


@pytest.mark.parametrize(
    "arguments",
    [
        "--threads 0",
        "--threads 65",
        "--size 0",
        "--tx -1",
        "--tx 1k",
        "--seed",
        "--keys x",
        "--check 2",
        "--hot-keys 0",
        "--hot-share 101",
        "--hot-layout x",
        "--node-bytes 200",
        "--skew 99",
        "--layout x",
        "--x 1",
    ],
)
def test_bad_arguments_exit_2(build: Build, arguments: str) -> None:
    assert_stops(run(build("btree"), arguments), 2, arguments.split()[0])
