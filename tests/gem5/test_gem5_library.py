"""The extension as a part of gem5: the standard library, debug flags and m5ops."""

import re

import pytest

import sspsim
from gem5_support import CONFORMANCE, RUN_SCRIPT, SMALL_HEAP, dumps, needs_gem5, run_script
from locations import GUESTS, TESTS

BOARD = RUN_SCRIPT.with_name("board.py")
BOARDS = TESTS / "gem5/scripts/boards.py"
M5OPS = GUESTS / "m5ops.c"

pytestmark = needs_gem5


@pytest.mark.parametrize("design", ["ssp", "undo"])
def test_the_shipped_board_leaves_the_engines_heap(build, simulate, tmp_path, design):
    guest, image, wanted = build(CONFORMANCE), tmp_path / "heap.image", tmp_path / "engine.image"
    done = run_script(tmp_path, BOARD, "--design", design, "--image", image, guest, "bank", "4")
    engine = simulate(guest, design, arguments=["bank", 4], image=wanted)
    assert (done.returncode, engine.output in done.stdout) == (0, True), done.stderr
    assert image.read_bytes() == wanted.read_bytes()
    assert dumps(tmp_path)[-1]["board.ssp.transactions"] == engine.stats["transactions"]


@pytest.fixture
def board(build, tmp_path):
    def board(case, guest, *arguments):
        return run_script(tmp_path, BOARDS, case, tmp_path / "heap.image", build(guest), *arguments)

    return board


@pytest.fixture
def counter(build, simulate, tmp_path):
    """What m5ops.c finds in the image."""
    settings = SMALL_HEAP | {"cpu.cores": 2}
    return lambda: (
        simulate(build(M5OPS), "ssp", settings, ["show"], image=tmp_path / "heap.image").output
    )


@pytest.mark.parametrize("case", ["private_l1", "private_l2"])
def test_the_stock_simulator_alone_ends_cleanly(board, tmp_path, case):
    done = board(case, GUESTS / "random_program.c", "1", "2", "9")
    assert "the heap matches its mirror" in done.stdout, done.stderr
    assert "stopped: 0 exiting with last active thread context" in done.stdout
    assert (done.returncode, (tmp_path / "heap.image").exists()) == (0, True)


def test_a_failed_guest_gives_the_simulator_its_status_and_no_image(board, tmp_path):
    done = board("private_l1", GUESTS / "gem5_failing.c", "status")
    assert "stopped: 7 exiting" in done.stdout
    assert not (tmp_path / "heap.image").exists()


def test_the_stock_simulator_stops_at_a_power_cut(board, counter):
    done = board("cut", M5OPS, "50")
    assert (done.returncode, "power_cut=True" in done.stdout) == (0, True), done.stderr
    assert int(counter()) in (9, 10)  # two writes each, and the last is in flight


def test_a_script_may_end_the_run_at_m5_exit(board, counter, tmp_path):
    assert "was not written" in board("private_l1", M5OPS, "3", "exit", "4").stderr
    assert not (tmp_path / "heap.image").exists()
    assert "was not written" not in board("finish", M5OPS, "3", "exit", "4").stderr
    assert counter() == "3\n"


def test_a_script_may_end_the_run_inside_a_section(board, counter):
    done = board("finish", M5OPS, "3", "begin", "4", "exit")
    assert (done.returncode, counter()) == (0, "3\n"), done.stderr


@pytest.mark.parametrize(("step", "message"), [("fail", ""), ("checkpoint", "gem5 checkpoint")])
def test_the_shipped_board_saves_nothing_of_a_failed_run(build, tmp_path, step, message):
    done = run_script(tmp_path, BOARD, "--image", tmp_path / "heap.image", build(M5OPS), "3", step)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr
    assert not (tmp_path / "heap.image").exists()


def test_work_items_reset_and_dump_under_the_stock_simulator(board, tmp_path):
    board("private_l1", M5OPS, "3", "work_begin", "4", "work_end", "5")
    assert [dump["board.ssp.transactions"] for dump in dumps(tmp_path)] == [4, 9, 9]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("ruby", "Ruby cannot clean a cache line"),
        ("full_system", "a full-system run is not supported"),
        ("atomic", "not X86AtomicSimpleCPU"),
        ("switchable", "cannot follow a switch of CPUs"),
        ("no_cache", "must lead straight to a classic Cache"),
    ],
)
def test_a_board_that_cannot_work_is_refused_by_name(board, case, message):
    done = board(case, M5OPS, "1")
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


@pytest.fixture
def with_m5ops(build, simulate):
    def with_m5ops(steps, **options):
        settings = SMALL_HEAP | {"cpu.cores": 1}
        return simulate(build(M5OPS), "ssp", settings, steps.split(), host="gem5", **options)

    return with_m5ops


@pytest.mark.parametrize(
    ("steps", "sections"),
    [
        ("1 work_begin 2 work_end 4", 2),
        ("1 reset 2 dump 4", 2),
        ("1 reset 2", 2),
        ("1 dump_reset 2 dump_reset 4", 2),
        ("1 dump 2", 3),
        ("1 reset roi_begin 2 dump roi_end 4 roi_begin 8 roi_end dump_reset 16", 10),
    ],
)
def test_m5ops_choose_what_is_measured(with_m5ops, steps, sections):
    stats = with_m5ops(steps).stats
    assert stats["transactions"] == stats["nvram_writes.journal"] == sections
    # Two writes in a row for each section, and gem5's own counts cover the same span.
    assert stats["cycles"] > sections * 400 * 3.7
    assert stats["nvram.array_writes"] == 2 * sections


def test_of_several_spans_the_last_is_the_result_and_it_says_so(with_m5ops):
    result = with_m5ops("work_begin 1 work_end work_begin 2 work_end")
    assert result.stats["transactions"] == 2
    assert "mark 2 spans" in result.provenance["gem5"]["notes"][-1]


def test_a_reset_inside_a_region_is_named(with_m5ops):
    result = with_m5ops("roi_begin 1 reset 2 roi_end")
    assert result.stats["transactions"] == 2
    assert "reset the stats after ROI_BEGIN()" in result.provenance["gem5"]["notes"][-1]


def test_m5_exit_is_a_clean_exit(with_m5ops, counter, tmp_path):
    assert with_m5ops("3 exit 4", image=tmp_path / "heap.image").stats["transactions"] == 3
    assert counter() == "3\n"


@pytest.mark.parametrize(
    ("step", "message"), [("fail", "m5_fail with code 9"), ("checkpoint", "m5_checkpoint")]
)
def test_other_m5ops_stop_the_run_by_name(with_m5ops, step, message):
    with pytest.raises(sspsim.RunFailed, match=message):
        with_m5ops(step)


def test_debug_flags_show_what_the_stats_count(build, tmp_path):
    words = ["--config=tiny", "--set=nvram.size=512MiB", build(CONFORMANCE), "commits"]
    flags = ["--debug-flags=Ssp,FmtFlag", "--debug-file=trace"]
    done = run_script(tmp_path, *flags, RUN_SCRIPT, *words)
    if "TRACING_ON" in done.stderr:
        pytest.skip("gem5.fast has no debug flags")
    trace, stats = (tmp_path / "trace").read_text(), dumps(tmp_path)[-1]
    lines = {
        "transactions": r"SspSection: system\.cpu0\.ssp: committed after \d+ cycles",
        "ssp.flips": r"SspFlip: system\.cpu0\.ssp: flip 0x2000\w+ to 0x\w+",
        "ssp.journal_records": r"SspJournal: system\.ssp: record \d+: (UPDATE|RELEASE)",
        "ssp.consolidations": r"SspConsolidation: system\.ssp: consolidate page 0x2000\w+",
        "nvram_writes.data": r"SspWrite: system\.ssp: data write to 0x\w+",
    }
    for stat, line in lines.items():
        assert len(re.findall(line, trace)) == stats[f"system.ssp.{stat}"] > 0
