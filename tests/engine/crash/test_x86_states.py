"""The states that a restart is given are those that x86 allows: no fewer, and no more."""

import pytest

import sspsim
from locations import GUESTS

EVERY_DOMAIN = {"stream_alone", "streams_in_one_line"}
WITHOUT_EADR = EVERY_DOMAIN | {
    *("nothing", "fence_alone", "middle_value", "clflush_of_other", "transaction"),
    *("clwb_alone", "clflushopt_alone", "clwb_lfence", "clwb_too_soon", "clwb_clflush_of_other"),
    *("clwb_system_call", "clwb_sleep", "clwb_signal", "fence_of_other_thread"),
}
# The litmus tests whose weak outcome is allowed. It is forbidden in each of the others.
ALLOWED = {
    "eadr": EVERY_DOMAIN,
    "adr": WITHOUT_EADR,
    "media": WITHOUT_EADR | {"same_line", "one_instruction"},
}
FLUSHES_AND_FENCES = range(11)


def search(guest, domain, arguments=()):
    options = {"settings": {"nvram.domain": domain}, "arguments": arguments, "chains": 0}
    report = sspsim.crash(guest, **options)
    assert (report.program.checked, report.oracle.violations) == (True, 0)
    return report


@pytest.mark.parametrize("domain", ALLOWED)
def test_each_litmus_test_has_the_outcomes_of_px86(build, domain):
    report = search(build(GUESTS / "litmus.c", "-march=native"), domain)
    assert report.program.unfinished_points == 0
    assert {example.output.strip() for example in report.examples} == ALLOWED[domain]


@pytest.fixture
def table(build):
    return build(GUESTS / "flushed_table.c", "-mclwb")


@pytest.mark.parametrize(
    ("domain", "omitted"), [("media", []), ("adr", []), ("eadr", FLUSHES_AND_FENCES)]
)
def test_a_table_with_the_flushes_that_it_needs_survives(table, domain, omitted):
    report = search(table, domain, omitted)
    assert (report.violations, report.program.unfinished_points, report.advice) == (0, 0, [])


@pytest.mark.parametrize("omitted", FLUSHES_AND_FENCES)
def test_a_table_without_any_one_of_them_does_not(table, omitted):
    assert search(table, "adr", [omitted]).program.violations > 0


def test_only_the_lines_that_a_restart_reads_are_varied(build):
    source = """
    #include <ssp_isa.h>
    int main(void) {
      volatile long* root = pm_root(64 * 1000);
      if (root[0]) return root[8] + root[16] > 2;
      for (int line = 0; line < 1000; line++) root[8 * line] = 1;
    }"""
    # The first line is lost, or it is there and the next two vary.
    assert search(build(source), "media").program.states == 1 + 2 * 2


def test_bytes_that_an_abort_brings_back_count_as_read(build):
    source = """
    #include <ssp_isa.h>
    int main(void) {
      volatile long* root = pm_root(8192);
      if (!root[0]) return root[512] = 42, root[0] = 1, 0;
      ATOMIC_BEGIN();
      root[512] = 7;
      ATOMIC_ABORT();
      return root[512] != 42;
    }"""
    assert search(build(source), "adr").violations == 1
