"""The program judges each state, and a violation leads to the lines that caused it."""

import json
import os
import re
import shlex
import shutil

import pytest

import sspsim
from locations import GUESTS, ROOT
from sspsim.build import software
from sspsim.results.source_lines import own_frames
from workload_sample import NAMES, small, transactions

SOURCE = GUESTS / "survivors.c"
MISTAKES = {
    "early_eviction": "payload lost",
    "missing_flush": "payload lost",
    "not_a_fence": "payload lost",
    "split_transfer": "money lost",
    "wild_pointer": "segmentation fault",
    "stuck_lock": "deadlock",
    "endless_count": "it hangs",
    "hasty_recovery": "payload lost",
    "unsynced_file": "status 1",
    "malloc_list": "block lost",
}
OPTIONS = {
    "malloc_list": {"persistent_malloc": True},
    "endless_count": {"settings": {"sim.max_instructions": 12000000}, "chains": 0},
}
needs_pmdk = pytest.mark.skipif(
    software.missing_library("pmdk") is not None, reason=str(software.missing_library("pmdk"))
)


@pytest.fixture
def guest(build):
    return build(SOURCE, "-g", "-mclwb")


def marked(remark):
    lines = SOURCE.read_text(encoding="utf-8").splitlines()
    return next((n for n, line in enumerate(lines, 1) if f"/* {remark} */" in line), None)


def line_of(frames):
    return own_frames(frames)[0].line if frames else None


def report_in(folder):
    return json.loads((folder / "sspsim-out/crash.json").read_text())


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_is_traced_to_its_lines(guest, case):
    report = sspsim.crash(guest, arguments=[case], **OPTIONS.get(case, {}))
    assert (report.oracle.violations, report.violations) == (0, report.program.violations)
    (cause,) = report.examples
    assert (cause.kind, cause.states) == ("program", report.violations)
    assert MISTAKES[case] in cause.what
    assert line_of(cause.lost_store) == marked(f"{case} loses")
    if case != "unsynced_file":  # there it is the kernel's
        assert line_of(cause.early_store) == marked(f"{case} keeps")
    if MISTAKES[case] == "payload lost":
        assert line_of(cause.read) == marked("reads payload")
        assert (cause.read[0].function, cause.read[0].file) == ("payload_is_lost", str(SOURCE))


@pytest.mark.parametrize("case", MISTAKES)
def test_its_corrected_twin_passes(guest, case):
    report = sspsim.crash(guest, arguments=[case, "fixed"], **OPTIONS.get(case, {}))
    assert (report.program.checked, report.violations) == (True, 0)


@pytest.mark.parametrize("case", ["slow_recovery", "fills_up"])
def test_a_slow_recovery_or_a_refused_third_run_is_no_violation(guest, case):
    report = sspsim.crash(guest, arguments=[case], chains=1)
    assert (report.program.checked, report.violations) == (True, 0)


def test_a_short_run_has_more_states_tried(build):
    source = """
    #include <ssp_isa.h>
    int main(void) {
      volatile long* root = pm_root(64 * 6);
      for (int line = 0; line < 6; line++) root[8 * line] += 1;
    }"""
    few, usual = (
        sspsim.crash(build(source), subsets=most, chains=0).program for most in (32, None)
    )
    assert (few.states, few.unfinished_points) == (32, 1)
    assert (usual.states, usual.unfinished_points) == (2**6, 0)


@pytest.mark.parametrize(
    ("case", "why"),
    [
        ("missing_flush", "is never flushed"),
        ("not_a_fence", "no fence"),
        ("hasty_recovery", "never"),
    ],
)
def test_a_replay_fails_alike_and_leaves_the_image(cli, guest, tmp_path, case, why):
    first = cli("crash", guest, "--", case)
    (cause,) = report_in(tmp_path)["examples"]
    assert first.returncode == 1
    assert why in cause["why_lost"]
    for part in (cause["replay"], cause["why_lost"], f"survivors.c:{marked(f'{case} loses')}"):
        assert part in first.stdout

    again = cli(*shlex.split(cause["replay"])[1:])
    assert (again.returncode, cause["what"] in again.stdout) == (1, True)
    restart = cli("run", guest, "--image", "sspsim-out/crash.img", "--out", "other", "--", case)
    assert (restart.returncode, restart.stdout) == (1, "payload lost\n")


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["--", "root_in_dram"], "reads nothing that the run stored"),
        (["--persistent-malloc", "--", "root_in_dram"], "reads nothing that the run stored"),
        (["--", "needs_new_heap"], "from after the run, the restart exited with status 1"),
    ],
)
def test_a_check_that_was_not_made_is_not_called_clean(cli, guest, tmp_path, words, why):
    done = cli("crash", guest, *words)
    assert done.returncode == 0
    assert why in done.stdout
    assert "was not checked" in done.stdout
    assert "--check 'PROGRAM ARGUMENTS'" in done.stdout
    assert not re.search(r"violations +0", done.stdout)
    assert report_in(tmp_path)["program"]["checked"] is False


def test_the_hardware_alone_sets_the_status_of_an_unchecked_program(cli, guest, tmp_path):
    assert cli("crash", guest, "--design", "none", "--", "root_in_dram").returncode == 1
    assert {example["kind"] for example in report_in(tmp_path)["examples"]} == {"design"}


def test_another_program_can_be_the_checker(cli, build, guest, tmp_path):
    writer = build(
        "#include <ssp_isa.h>\nint main(void) { long* r = pm_root(8192); r[512] = 42; *r = 1; }"
    )
    assert cli("crash", writer).returncode == 0
    assert cli("crash", writer, "--check", f"{guest} check").returncode == 1
    (cause,) = report_in(tmp_path)["examples"]
    assert cause["read"][0]["line"] == marked("reads payload")
    assert (cause["lost_store"][0]["function"], cause["lost_store"][0]["file"]) == ("main", None)
    assert cli(*shlex.split(cause["replay"])[1:]).returncode == 1


def test_a_search_can_start_from_an_image_and_leaves_it_alone(guest, tmp_path):
    options = {"arguments": ["hasty_recovery"], "image": tmp_path / "heap.img"}
    assert sspsim.crash(guest, chains=0, arguments=["hasty_recovery"]).violations == 0
    sspsim.run(guest, **options)
    before = options["image"].read_bytes()
    report = sspsim.crash(guest, chains=0, **options)
    assert report.violations > 0
    assert f"--image={options['image']}" in report.examples[0].replay
    assert options["image"].read_bytes() == before


@pytest.mark.parametrize(
    ("compiler", "debugging"),
    [("g++", "-gdwarf-4"), ("g++", "-gdwarf-5"), ("clang++", "-g")],
)
def test_code_in_a_header_is_named_with_its_callers(cli, tmp_path, compiler, debugging):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    (tmp_path / "cell.h").write_text(
        "namespace cells {\ninline void put(volatile long* at) { *at = 1; }\n"
        "__attribute__((noinline)) void fill(volatile long* at) { put(at); }\n}\n"
    )
    (tmp_path / "main.cc").write_text(
        '#include <ssp_isa.h>\n#include "cell.h"\nint main() {\n'
        "  auto* root = (volatile long*)pm_root(8192);\n"
        "  if (*root) return !root[512];\n  cells::fill(root + 512);\n  *root = 1;\n}\n"
    )
    assert cli("cc", "main.cc", debugging, env=os.environ | {"CXX": compiler}).returncode == 0
    (cause,) = sspsim.crash(tmp_path / "a.out", chains=0).examples
    assert [(each.function, each.file, each.line) for each in cause.lost_store] == [
        ("put", str(tmp_path / "cell.h"), 2),
        ("fill", str(tmp_path / "cell.h"), 3),
        ("main", str(tmp_path / "main.cc"), 6),
    ]


def test_advice_names_its_lines_and_is_no_violation(guest):
    report = sspsim.crash(guest, arguments=["wasteful"])
    kinds = ("never_durable", "needless_flush", "needless_fence", "dram_pointer")
    assert [(each.kind, line_of(each.site)) for each in report.advice] == [
        (kind, marked(kind)) for kind in kinds
    ]
    assert report.violations == 0


def test_a_number_or_a_text_that_equals_an_address_is_no_pointer(build):
    source = """
    #include <ssp_isa.h>
    #include <stdlib.h>
    #include <string.h>
    #define KEEP(value) for (long i = 0; i < 8; i++) ATOMIC_STORE(&root[i], (long)(value))
    static long cells[1 << 18], count;
    int main(void) {
      long *root = pm_root(64), local, text = 0;
      char* block = strdup("some letters");
      memset(cells, 0, 64);
      memcpy(&text, "HAZ", 3);
      if (text < (long)cells || 5600000 < (long)cells || text > (long)&cells[1 << 18]) return 1;
      ATOMIC_BEGIN();
      KEEP(text);
      KEEP(5600000);
      KEEP(5600000 - 100 * i);
      KEEP((long)cells + i);
      KEEP(&count);    /* pointer */
      KEEP(&cells[i]); /* pointer */
      KEEP(block);     /* pointer */
      KEEP(block + i); /* pointer */
      KEEP(&local);    /* pointer */
      ATOMIC_END();
    }"""
    lines = enumerate(source.splitlines(), 1)
    expected = [("dram_pointer", number) for number, line in lines if "pointer" in line]
    advice = sspsim.crash(build(source, "-g"), chains=0).advice
    assert sorted((each.kind, line_of(each.site)) for each in advice) == expected


def test_the_number_of_jobs_changes_nothing(build):
    def search(jobs):
        table = build(GUESTS / "flushed_table.c", "-mclwb")
        report = sspsim.crash(table, "none", arguments=["1"], jobs=jobs)
        return report.oracle, report.program, report.examples, report.recovery

    assert search(1) == search(3)


def test_a_sample_reaches_code_that_runs_once(build):
    source = """
    #include <ssp_isa.h>
    int main(void) {
      volatile long* root = pm_root(8192);
      if (root[8]) return root[0] != root[512];
      for (int i = 1; i <= 2000; i++) {
        root[8] = i, pm_persist((void*)&root[8], 8);
        if (i == 1234) root[0] = root[512] = 1, pm_persist((void*)root, 8192);
      }
    }"""
    report = sspsim.crash(build(source), points=6, chains=0)
    assert (report.program.points, report.program.violations > 0) == (6, True)


def test_each_restart_gets_the_input_and_the_files_of_the_run(cli, build, tmp_path):
    source = """
    #include <ssp_isa.h>
    #include <stdio.h>
    int main(void) {
      FILE* file = fopen("steps", "r");
      for (volatile int wait = 0; wait < 50000; wait++) {}
      volatile long* root = pm_root(8);
      int one, other;
      if (scanf("%d", &one) != 1 || fscanf(file, "%d", &other) != 1 || one != other) return 1;
      while (*root < one) ATOMIC_STORE(root, *root + 1);
    }"""
    (tmp_path / "steps").write_text("40")
    assert cli("crash", build(source), "--jobs", 3, input="40").returncode == 0
    assert report_in(tmp_path)["program"]["states"] >= 40


def test_a_program_that_writes_a_log_is_told_how_and_then_searched(cli, build, tmp_path):
    source = """
    #include <ssp_isa.h>
    #include <stdio.h>
    int main(void) {
      long* root = pm_root(8);
      ATOMIC_STORE(root, *root + 1);
      return fopen("log", "w") == NULL;
    }"""
    refused = cli("crash", build(source))
    assert (refused.returncode, "--allow-write" in refused.stderr) == (1, True)
    assert cli("crash", build(source), "--allow-write", ".").returncode == 0
    assert report_in(tmp_path)["program"]["chains"] > 0


@pytest.mark.parametrize(("number", "workload"), list(enumerate(NAMES)))
def test_no_workload_raises_a_false_alarm(number, workload):
    options = {"threads": 1 + number % 2 * 3, "tx": transactions(workload, 20), "points": 8}
    report = sspsim.crash(workload, config="tiny", chains=0, **options, **small(workload, 200))
    assert (report.program.checked, report.violations, report.advice) == (True, 0, [])


@needs_pmdk
@pytest.mark.parametrize("logs_both", [True, False])
def test_libpmemobj_is_judged_by_its_program(build, logs_both):
    source = (ROOT / "examples/bank_pmemobj.c").read_text(encoding="utf-8").replace("< 100", "< 1")
    if not logs_both:
        source = re.sub(r".*add_range_direct\(&account\[512\].*", "", source)
    report = sspsim.crash(build(source, "-lpmemobj"), "pmdk", subsets=2, chains=0)
    assert (report.oracle.checked, report.program.checked) == (False, True)
    assert (report.violations == 0) == logs_both
    assert [each.kind for each in report.advice] == ([] if logs_both else ["never_durable"])
    blamed = [each.lost_store or each.early_store for each in report.examples]
    assert all(frames[0].function == "main" for frames in blamed)


@needs_pmdk
def test_what_libpmemobj_reads_for_itself_checks_nothing(build):
    source = """
    #include <libpmemobj.h>
    #include <ssp_isa.h>
    int main(void) {
      SETUP_BEGIN();
      PMEMobjpool* pool = pmemobj_open("/pmem/pool", "");
      if (!pool) pool = pmemobj_create("/pmem/pool", "", PMEMOBJ_MIN_POOL, 0600);
      SETUP_END();
      PMEMoid block;
      pmemobj_zalloc(pool, &block, 64, 1);
      ++*(long*)pmemobj_direct(block);
    }"""
    assert "reads nothing" in sspsim.crash(build(source, "-lpmemobj"), "pmdk").program.why_not


def test_nor_does_what_a_runtime_reads(build):
    source = (
        "#include <runtime.h>\nint main(void) { rt_open(); rt_begin(); rt_alloc(64); rt_commit(); }"
    )
    options = {"settings": {"runtime.pool_size": "8MiB"}, "subsets": 1, "chains": 0}
    report = sspsim.crash(build(source, "--design", "specpmt"), "specpmt", **options)
    assert (report.oracle.checked, "reads nothing" in report.program.why_not) == (True, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--check", "./absent"], "--check: there is no file './absent'"),
        (["--check", "'open"], "no closing quotation"),
        (["--check", " "], "--check is empty"),
        (["--image", "absent.img"], "there is no image"),
        (["--jobs", "0"], "--jobs must be at least 1"),
        (["--replay", "p1:3001"], "has no state 3001"),
        (["--replay", "p0:0"], "count from 1"),
        (["--replay", "p1:0", "--check", "none"], "drop --check none"),
    ],
)
def test_bad_input_is_named(cli, guest, tmp_path, words, cause):
    done = cli("crash", guest, *words, "--", "early_eviction")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "sspsim-out/crash.json").exists()
