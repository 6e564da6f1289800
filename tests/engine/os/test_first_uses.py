"""Page faults that take time."""

import pytest
from pytest import approx

from script_guest import SCRIPT

FAULTS = {"os.fault_latency": "1us"}
TOUCHES = r"""
#include <immintrin.h>
#include <ssp_isa.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  volatile char* pages = mmap(0, 64 << 12, PROT_READ | PROT_WRITE, flags, -1, 0);
  pages[63 << 12] = 1;
  ROI_BEGIN();
  for (int round = 0; round < 2; round++)
    for (int page = 0; page < 20; page++) pages[page << 12] += 1;
  if (_xbegin() == _XBEGIN_STARTED) {
    pages[30 << 12] = 1;
    _xend();
  }
  ROI_END();
  return pages[0] != 2 || getcwd((char*)pages + (40 << 12), 4096) == 0;
}
"""
BRINGS_IN = r"""
#include <fcntl.h>
#include <immintrin.h>
#include <ssp_isa.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 100, BYTES = PAGES << 12, POPULATE_WRITE = 23 };

int main(int count, char** words) {
  const char how = words[count - 1][0];
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (how == 'p' ? MAP_POPULATE : 0);
  const int zeros = open("/dev/zero", O_RDONLY);
  char* pages = mmap(0, BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (how == 'l') mlock(pages, BYTES);
  if (how == 'e') mlockall(MCL_CURRENT);
  if (how == 'a') madvise(pages, BYTES, POPULATE_WRITE);
  ROI_BEGIN();
  if (how == 'L') mlock(pages, BYTES);
  if (how == 'r' && read(zeros, pages, BYTES) != BYTES) return 1;
  for (int page = 0; page < PAGES; page++) {
    if (how == 'f') _mm_clflush(pages + (page << 12));
    ((volatile char*)pages)[page << 12] = 1;
  }
  ROI_END();
  return 0;
}
"""
STEPS = r"""
#include <sys/mman.h>

int main(void) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  volatile char* pages = mmap(0, 1 << 24, PROT_READ | PROT_WRITE, flags, -1, 0);
  for (int page = 0; page < 4096; page++) {
    pages[page << 12] = 1;
    __asm__ volatile(".rept 20; add $1, %%eax; .endr" ::: "eax");
  }
  return 0;
}
"""


def test_an_anonymous_page_faults_once_and_aborts_a_hardware_transaction(build, simulate):
    guest = build(TOUCHES, "-mrtm")
    free, timed = (simulate(guest, "none", settings).stats for settings in ({}, FAULTS))
    assert (free["os.page_faults"], free["htm.commits"]) == (0, 1)
    assert (timed["os.page_faults"], timed["htm.aborts.fault"]) == (20, 1)
    slower = simulate(guest, "none", {"os.fault_latency": "3us"}).stats
    assert slower["cycles"] - timed["cycles"] == approx(20 * 2 * 3700, rel=0.05)


@pytest.mark.parametrize(("superpages", "faults"), [(0, 10), (32, 1)])
@pytest.mark.parametrize("design", ["ssp", "undo"])
def test_a_superpage_faults_once_even_inside_a_section(build, simulate, design, superpages, faults):
    lines = [64 * (1024 + page) for page in range(10)]
    steps = ["load:0", "measure", "begin", *(f"store:{line}" for line in lines), "end"]
    settings = FAULTS | {"tlb.superpage_entries": superpages}
    stats = simulate(build(SCRIPT), design, settings, [*steps, f"is:{lines[0]}=4"]).stats
    assert (stats["os.page_faults"], stats["transactions"]) == (faults, 1)


@pytest.mark.parametrize(
    ("how", "faults"),
    [
        *((ahead, 0) for ahead in ("populate", "lock", "everything", "advise")),
        *((within, 100) for within in ("store", "Lock", "read", "flush")),
    ],
)
def test_whatever_first_uses_a_page_pays_for_it_once(build, simulate, how, faults):
    assert simulate(build(BRINGS_IN), "none", FAULTS, [how]).stats["os.page_faults"] == faults


def test_faults_do_not_shorten_a_window_of_instructions(build, simulate):
    window = {"sim.skip": 40_000, "sim.measure": 50_000}
    stats = simulate(build(STEPS), "none", FAULTS | window).stats
    assert stats["os.page_faults"] > 1000
    assert stats["instructions"] == approx(50_000, abs=100)
