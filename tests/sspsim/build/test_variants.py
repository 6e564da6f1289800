"""Plug-ins that derive from the built-in designs, and the tools for debugging one."""

import json
import re
import shutil

import pytest

from locations import GUESTS, ROOT
from plugin_support import rows
from script_guest import SCRIPT, section

VARIANTS = ROOT / "tests/plugins/variants.cc"
WORD_LOG, DEFERRED = ROOT / "examples/word_log", ROOT / "examples/deferred_ssp"
SMALL = ["--tx", 100, "--size", 200]
# With a pool of a few pages, so that it runs out.
EXAMPLES = {
    "word-log": (WORD_LOG, ["--set", "redo.buffer_entries=2"]),
    "deferred-ssp": (DEFERRED, ["--set", "deferred.pool=16KiB", "--set", "deferred.reserve=1"]),
}


def stats_of(done, tmp_path):
    assert done.returncode == 0, done.stderr
    return json.loads((tmp_path / "sspsim-out/result.json").read_text())["stats"]


def search(plugged, build, design, *flags):
    plugin, own = EXAMPLES[design]
    guest = build(GUESTS / "random_program.c")
    flags = ["--design", design, "--config", "tiny", "--check=none", *own, *flags]
    return plugged("crash", guest, *flags, "--", 1, 4, 60, plugin=plugin)


@pytest.mark.parametrize("domain", ["media", "adr", "eadr"])
@pytest.mark.parametrize("design", EXAMPLES)
def test_the_examples_survive_crash_search(plugged, build, design, domain):
    done = search(plugged, build, design, "--set", f"nvram.domain={domain}")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("design", "fault"),
    [
        ("word-log", "redo_async_commit_before_entries"),
        ("deferred-ssp", "journal_before_data"),
        ("deferred-ssp", "record_holds_current"),
        ("deferred-ssp", "no_end_mark"),
    ],
)
def test_an_inherited_fault_is_caught(plugged, build, design, fault):
    done = search(plugged, build, design, "--fault", fault)
    assert done.returncode == 1
    assert f"--fault {fault}" in done.stdout


def test_the_word_log_packs_a_swap_into_one_line(plugged, tmp_path):
    done = plugged("compare", "sps", *SMALL, "--designs", "redo-async,word-log", plugin=WORD_LOG)
    lines, words = rows(tmp_path)
    assert "word_log" in done.stdout
    assert (words["nvram_writes.word_log"], lines["nvram_writes.word_log"]) == ("100", "0")
    assert int(words["nvram_writes.total"]) < 0.75 * int(lines["nvram_writes.total"])


def test_deferred_ssp_copies_only_once_its_pool_is_used_up(plugged, tmp_path):
    def consolidations(pool):
        flags = ["--design", "deferred-ssp", "--set", f"deferred.pool={pool}", "--tx", 2000]
        done = plugged("run", "sps", *flags, "--size", 500_000, plugin=DEFERRED)
        return stats_of(done, tmp_path)["ssp"]["consolidations"]

    assert consolidations("0B") > consolidations("256KiB") > consolidations("8MiB") == 0


def test_a_design_sees_each_store_and_names_its_writes(plugged, build, tmp_path):
    guest = build(
        """
        #include <ssp_isa.h>
        int main(void) {
          volatile char* heap = (char*)(((unsigned long)pm_root(8192) + 4095) & -4096);
          ROI_BEGIN();
          ATOMIC_BEGIN();
          heap[3] = heap[5] = 1;
          *(volatile long*)(heap + 60) = 1;
          ATOMIC_END();
          ROI_END();
        }"""
    )
    stats = stats_of(plugged("run", guest, "--design", "watched", plugin=VARIANTS), tmp_path)
    assert stats["watched"] == {"bytes": 1 + 1 + 4 + 4, "offsets": 3 + 5 + 60 + 0}
    writes = stats["nvram_writes"]
    assert (writes["entries"], writes["log"], writes["total"]) == (5, 0, 7)


def test_a_design_charges_a_fill(plugged, build, tmp_path):
    def cycles(fill):
        flags = ["--design", "watched", "--set", f"watched.fill={fill} cycles"]
        steps = ["load:0", "measure", "load:9"]
        done = plugged("run", build(SCRIPT), *flags, "--", *steps, plugin=VARIANTS)
        return stats_of(done, tmp_path)["cycles"]

    assert cycles(9000) - cycles(4000) == 5000


def test_no_policy_of_ssps_can_starve_a_core(plugged, tmp_path):
    flags = ["--design", "at-hand", "--config", "tiny", "--tx", 300, "--size", 200_000]
    stats = stats_of(plugged("run", "sps", *flags, plugin=VARIANTS), tmp_path)
    assert (stats["transactions"], stats["ssp"]["cache_accesses"]) == (300, 0)
    assert stats["ssp"]["consolidations"] > 0


def test_a_fault_of_undo_reaches_a_cause_of_its_kind(plugged):
    flags = ["--design", "watched", "--check=none", "--fault", "undo_store_before_log"]
    assert plugged("crash", "sps", *SMALL, *flags, plugin=VARIANTS).returncode == 1


@pytest.mark.parametrize(
    ("design", "says"),
    [
        (
            "never-done",
            r"core 0 is waiting for the design, whose commit of 0x\w+40 in cycle \d+ nev",
        ),
        ("never-wakes", r"whose firstStore of 0x\w+40 in cycle \d+ said to wait"),
        ("done-twice", "has called `done` twice"),
    ],
)
def test_a_hook_that_is_answered_wrongly_is_named(plugged, build, tmp_path, design, says):
    flags = ["--design", design, "--event-trace", "events.txt"]
    done = plugged("run", build(SCRIPT), *flags, "--", *section([1]), plugin=VARIANTS)
    assert done.returncode == 1
    assert re.search(says, done.stderr), done.stderr
    assert "firstStore" in (tmp_path / "events.txt").read_text()


@pytest.mark.parametrize(
    ("design", "says"),
    [
        ("throws", "threw an exception: no such entry"),
        ("too-early", "beginSection gave a negative delay, of -5 cycles"),
    ],
)
def test_a_mistake_in_a_hook_fails_the_run_with_its_cause(plugged, design, says):
    done = plugged("run", "sps", *SMALL, "--design", design, plugin=VARIANTS)
    assert (done.returncode, says in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_a_deadlock_starts_with_the_hook_and_names_every_core(plugged, build):
    source = """
    #include <pthread.h>
    #include <ssp_isa.h>
    static volatile int over;
    static void* work(void* root) {
      ATOMIC_STORE((long*)root, 1);
      over = 1;
      return 0;
    }
    int main(void) {
      pthread_t thread;
      void* root = pm_root(8);
      ROI_BEGIN();
      pthread_create(&thread, 0, work, root);
      while (!over) continue;
    }"""
    done = plugged("run", build(source), "--design", "never-done", plugin=VARIANTS)
    assert re.search(r"deadlock: core 1 .* never called .*; spinning .*, on core 0", done.stderr)


def test_a_crashed_image_needs_the_pool_that_it_had(plugged):
    def run(pool, *flags):
        own = ["--design", "at-hand", "--set", f"at_hand.pool={pool}", "--image", "heap.img"]
        return plugged("run", "sps", *SMALL, *own, *flags, plugin=VARIANTS)

    run(64, "--crash-at", 50)
    refused = run(0)
    assert (refused.returncode, "--set at_hand.pool=64" in refused.stderr) == (2, True)
    assert run(64).returncode == 0


@pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
def test_gdb_stops_in_a_hook_and_sees_its_arguments(plugged, build):
    commands = "break Watched::storing\nrun\nprint size\nkill\nquit\n"
    words = [build(SCRIPT), "--design", "watched", "--debug", "--", *section([1])]
    done = plugged("run", *words, plugin=VARIANTS, input=commands)
    assert re.search(r"variants\.cc:\d+", done.stdout), done.stdout + done.stderr
    assert "$1 = 8" in done.stdout


def test_debug_needs_a_plug_in(cli):
    done = cli("run", "sps", "--debug")
    assert done.returncode == 2
    assert "add --plugin" in done.stderr
