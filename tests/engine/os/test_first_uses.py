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
