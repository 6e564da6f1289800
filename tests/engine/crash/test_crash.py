"""Crash search finds nothing in the designs, and finds each mistake that is planted in them."""

import functools
import json
import shlex

import pytest

import sspsim
from locations import GUESTS
from sspsim.native import engine
from workload_sample import NAMES, small, transactions

DESIGNS = ["ssp", "undo", "redo", "redo-async"]
DOMAINS = ["media", "adr", "eadr"]
FAULTS = {fault["name"]: fault["design"] for fault in engine.faults() if fault["design"] in DESIGNS}
# These break an invariant or a load first. Every other must be caught in a recovered heap.
CAUGHT_WHILE_RUNNING = {
    "copy_leaves_cached",
    "no_line_owner",
    "record_holds_current",
    "redo_begin_before_home",
    "redo_fill_from_home",
    "redo_store_before_write_back",
    "refcount_cleared",
    "retag_dirty",
    "retag_l1_only",
}
DIRECTED = {
    "copy_leaves_cached": "reused_shadow.c",
    "no_line_owner": "false_sharing.c",
    "redo_begin_before_home": "change_after_commit.c",
    "redo_store_before_write_back": "change_after_commit.c",
    "retag_dirty": "abort_after_plain.c",
}
SMALL_LOGS = {"ssp.write_set_entries": 3, "undo.log_size": "1KiB", "redo.log_size": "1KiB"}
# test_restarts.py has the program as the judge.
search_hardware = functools.partial(sspsim.crash, check="none")


@pytest.fixture
def random_program(build):
    def search(design, seed=1, threads=4, sections=60, rerun=(), **options):
        return search_hardware(
            build(GUESTS / "random_program.c"),
            design,
            arguments=[str(seed), str(threads), str(sections), *rerun],
            config="tiny",
            seed=seed,
            **options,
        )

    return search


def assert_sound(report):
    assert report.examples == []
    assert report.violations == 0
    assert report.chain_failures == []
    assert report.states > report.points > 0


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("number", "workload"), list(enumerate(NAMES)))
def test_workloads_survive(number, workload, design):
    report = search_hardware(
        workload,
        design,
        config="tiny" if number % 4 else None,
        settings={"nvram.domain": DOMAINS[(number + DESIGNS.index(design)) % 3]},
        threads=1 if number % 2 else 4,
        tx=transactions(workload, 100),
        chains=1,
        **small(workload, 600),
    )
    assert_sound(report)


@pytest.mark.parametrize(
    ("workload", "design", "domain"),
    [("btree-rand", "redo", "media"), ("rbtree-zipf", "ssp", "eadr"), ("kvcache", "ssp", "adr")],
)
def test_the_textbook_layouts_survive(workload, design, domain):
    report = search_hardware(
        workload,
        design,
        arguments=["--layout", "textbook"],
        settings={"nvram.domain": domain, "nvram.mapping": "line", "tlb.entries": 4},
        threads=2,
        tx=40,
        size=600,
    )
    assert_sound(report)


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("seed", "settings"), [(2, {}), (3, SMALL_LOGS)])
def test_random_programs_survive(random_program, design, domain, seed, settings):
    assert_sound(random_program(design, seed, settings=settings | {"nvram.domain": domain}))


@pytest.mark.parametrize(("design", "domain"), list(zip(DESIGNS, [*DOMAINS, "media"], strict=True)))
def test_reruns_survive(random_program, design, domain):
    settings = SMALL_LOGS | {"nvram.domain": domain}
    assert_sound(random_program(design, 3, sections=30, rerun=["rerun"], settings=settings))


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize(
    ("design", "settings"), [("shadow", {}), ("ssp", {"ssp.sub_page": "256B"})]
)
def test_sections_that_give_way_survive(build, simulate, design, settings, domain):
    guest, settings = build(GUESTS / "once.cc"), settings | {"nvram.domain": domain}
    assert simulate(guest, design, settings, ["gives_way"]).stats["sections.fallbacks"] > 0
    assert_sound(
        search_hardware(guest, design, arguments=["gives_way"], settings=settings, chains=1)
    )


@pytest.mark.parametrize(
    "settings", [{"ssp.consolidation": "lazy"}, {"ssp.journal_packing": "packed"}]
)
def test_ssp_options_survive(random_program, settings):
    assert_sound(random_program("ssp", 4, settings=settings))


def test_every_kind_of_write_and_recovery_itself_is_cut(random_program):
    report = random_program("ssp")
    assert_sound(report)
    assert set(report.points_by_kind) == {
        *("data", "journal", "release", "consolidation", "page_table", "checkpoint"),
        *("acknowledgement", "exit"),
    }
    assert report.points == report.points_in_run == sum(report.points_by_kind.values())
    assert report.recovery_cuts > 0
    assert report.chains == 3
    assert report.recovery["max_cycles"] >= report.recovery["mean_cycles"] > 0
    assert report.recovery["mean_writes"] > 0


def test_there_is_a_point_for_each_write_and_section_and_the_exit(build, simulate):
    ledger = build(GUESTS / "ledger.c")
    stats = simulate(ledger, arguments=[7]).stats
    report = search_hardware(ledger, arguments=["7"])
    assert report.points == stats["nvram_writes.total"] + 7 + 1


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_caught(build, random_program, fault):
    if fault in DIRECTED:
        guest = build(GUESTS / DIRECTED[fault])
        assert_sound(search_hardware(guest, FAULTS[fault]))
        report = search_hardware(guest, FAULTS[fault], fault=fault)
    else:
        settings = SMALL_LOGS if fault.startswith("overflow") else {}
        report = random_program(FAULTS[fault], fault=fault, settings=settings)
    assert report.violations > 0
    if fault not in CAUGHT_WHILE_RUNNING:
        assert report.examples[0].writes


def test_the_fourteen_mutations_and_two_for_each_log_exist():
    counts = {design: list(FAULTS.values()).count(design) for design in DESIGNS}
    assert counts["ssp"] >= 14
    assert min(counts.values()) >= 2


@pytest.mark.parametrize(
    ("fault", "symptom"),
    [
        ("pte_not_replayed", "owner"),
        ("no_end_mark", "neither whole nor absent"),
        ("ack_before_durable", "last acknowledged"),
        ("recovery_tail_first", "of recovery"),
    ],
)
def test_each_rule_of_the_oracle_can_fail(random_program, fault, symptom):
    report = random_program("ssp", fault=fault)
    assert any(symptom in example.what for example in report.examples)


def test_chains_start_all_over_the_run(build):
    source = """
    #include <ssp_isa.h>
    int main(void) {
      long* count = pm_root(8);
      if (*count) return 10 + (*count - 1) / 100;
      while (*count < 300) ATOMIC_STORE(count, *count + 1);
    }"""
    failures = search_hardware(build(source)).chain_failures
    assert {failure.rpartition(" ")[2] for failure in failures} == {"10", "11", "12"}


def test_orphans_show_only_after_a_second_crash(random_program):
    assert random_program("ssp", fault="no_scrub", chains=0).violations == 0


@pytest.mark.parametrize("domain", DOMAINS)
def test_none_is_caught(build, domain):
    report = search_hardware(
        build(GUESTS / "ledger.c"), "none", arguments=["3"], settings={"nvram.domain": domain}
    )
    assert report.violations > 0


def test_a_missing_wait_shows_although_the_timing_hides_it(random_program):
    # With one bank, writes complete in the order they were made, bar those that share a row.
    settings = {"nvram.banks": 1, "nvram.row_size": "64B"}
    assert random_program("ssp", fault="journal_before_data", settings=settings).violations > 0


@pytest.mark.parametrize("design", DESIGNS)
def test_a_section_of_a_thousand_pages_survives(build, design):
    report = search_hardware(
        build(GUESTS / "ledger.c"),
        design,
        arguments=["2", "1000"],
        settings={"undo.log_size": "16KiB", "redo.log_size": "16KiB"},
        points=300,
        chains=1,
    )
    assert_sound(report)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_allocator_audits_itself_after_each_crash_of_a_chain(build, design):
    report = search_hardware(
        build(GUESTS / "alloc_restart.c"),
        design,
        arguments=["3", "12", "4"],
        config="tiny",
        chains=6,
    )
    assert_sound(report)


@pytest.mark.parametrize("fault", ["journal_before_data", "no_scrub", "retag_l1_only"])
def test_a_violation_prints_a_command_that_replays_it(cli, build, tmp_path, fault):
    guest = build(GUESTS / "random_program.c")
    first = cli(
        "crash", guest, "--fault", fault, "--config", "tiny", "--check=none", "--", 1, 4, 60
    )
    assert first.returncode == 1
    example = json.loads((tmp_path / "sspsim-out/crash.json").read_text())["examples"][0]
    for part in (example["what"], example["replay"], *example["writes"]):
        assert part in first.stdout

    again = cli(*shlex.split(example["replay"])[1:])
    assert again.returncode == 1
    assert example["what"] in again.stdout


def test_seeded_points_are_counted_and_repeat(cli, tmp_path):
    def search(seed):
        done = cli(
            "crash", "sps", "--tx", 50, "--size", 64, "--points", 40, "--seed", seed, "--chains=0"
        )
        assert done.returncode == 0, done.stderr
        report = json.loads((tmp_path / "sspsim-out/crash.json").read_text())
        assert (report["schema"], report["points"], report["violations"]) == (1, 40, 0)
        return report["points_by_kind"], report["states"]

    assert search(1) == search(1) != search(2)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--points", "some"], "--points"),
        (["--points", "0"], "at least 1"),
        (["--subsets", "99999"], "at most"),
        (["--fault", "no_scrubb"], "no_scrub"),
        (["--fault", "no_scrub", "--design", "undo"], "--design ssp"),
        (["--replay", "12"], "POINT:SUBSET"),
        (["--replay", "999999:0"], "no point 999999"),
        (["--", "--nonsense"], "--nonsense"),
    ],
)
def test_bad_input_is_named(cli, tmp_path, words, cause):
    done = cli("crash", "sps", "--tx", 5, "--size", 64, *words)
    assert done.returncode == 2
    assert cause in done.stderr
    assert not (tmp_path / "sspsim-out/crash.json").exists()


def test_a_failing_guest_gives_no_report(cli, build, tmp_path):
    done = cli("crash", build("int main(void) { return 3; }"))
    assert done.returncode == 1
    assert "status 3" in done.stderr
    assert not (tmp_path / "sspsim-out/crash.json").exists()


def test_the_recorded_run_reads_stdin(cli, build):
    guest = build("#include <stdio.h>\nint main(void) { return getchar() != 'y'; }")
    assert cli("crash", guest, "--chains", 0, input="y").returncode == 0
