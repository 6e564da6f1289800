"""Each key of the model's tuned constants reaches the mechanism that it describes."""

import pytest

import sspsim

# Calls, indirect calls, streaming stores, flushes, and then writes among random reads.
GUEST = """
#include <emmintrin.h>
#include <ssp_isa.h>
#define LINES 4096
#define TWO_ROWS(i) ((i) % 2 * 8192 + (i) / 2 * 8) /* Of one bank, in turn. */
static volatile long sink;
__attribute__((noinline)) static void descend(int depth) { if (depth) descend(depth - 1); sink++; }
static void one(void) { sink += 1; }
static void two(void) { sink += 2; }
static void (*volatile first)(void) = one, (*volatile second)(void) = two;
int main(void) {
  long long* heap = pm_root(LINES * 64 * 16);
  ROI_BEGIN();
  for (int i = 0; i < 20; i++) descend(8), first(), second();
  for (int word = 0; word < 8; word++)
    for (int line = 0; line < 4; line++) _mm_stream_si64(heap + line * 8 + word, 1);
  _mm_sfence();
  for (int i = 0; i < 32; i++) heap[TWO_ROWS(i)] = i;
  for (int i = 0; i < 32; i++) __builtin_ia32_clflushopt(heap + TWO_ROWS(i));
  _mm_sfence();
  for (unsigned i = 0; i < LINES; i++) heap[i * 8] += heap[i * 2654435761u % (LINES * 16) * 8];
  ROI_END();
}
"""
SMALL_CACHES = {"l1d.size": "4KiB", "l2.size": "8KiB", "l3.size": "32KiB"}


@pytest.mark.parametrize(
    ("config", "key", "value", "stat"),
    [
        (None, "cpu.return_stack", 2, "cpu.mispredicts"),
        (None, "cpu.target_entries", 1, "cpu.mispredicts"),
        (None, "cpu.combining_buffers", 2, "cpu.flushes"),
        (None, "cpu.write_back_interval", "200 cycles", "cycles"),
        (None, "nvram.busy_reads", 1, "nvram.write_cycles"),
        (None, "nvram.write_bus_wait", 0, "nvram.write_cycles"),
        (None, "nvram.write_watermark", 100, "nvram.write_cycles"),
        (None, "nvram.write_max_wait", 1, "nvram.write_cycles"),
        (None, "nvram.row_hit_streak", 1, "nvram.write_cycles"),
        ("optane", "optane.write_backs", 1, "nvram.write_cycles"),
    ],
)
def test_another_value_moves_a_stat(build, simulate, config, key, value, stat):
    guest = build(GUEST, "-O2", "-mclflushopt")
    default, changed = (
        simulate(guest, "none", SMALL_CACHES | settings, config=config).stats[stat]
        for settings in ({}, {key: value})
    )
    assert changed != default


@pytest.mark.parametrize(
    ("config", "key", "value", "message"),
    [
        (None, "cpu.return_stack", 3, "must be a power of two"),
        (None, "cpu.target_entries", 1000, "must be a power of two"),
        ("optane", "nvram.busy_reads", 5, "means nothing to nvram.device=optane"),
    ],
)
def test_a_value_that_cannot_work_is_refused(simulate, config, key, value, message):
    with pytest.raises(sspsim.BadInput, match=f"{key} {message}"):
        simulate("sps", "none", {key: value}, config=config, tx=1, size=10)
