"""--skip and --measure bound the measured region of a program that marks none."""

import pytest

import sspsim

# Its second phase makes a section for each 100 turns of its loop, and never ends.
PHASES = """
#include <pthread.h>
#include <ssp_isa.h>
static void* loop(void* heap) {
  for (volatile long i = 0;; i++) if (i % 100 == 0) ATOMIC_STORE((long*)heap, i);
}
int main(int argc, char** argv) {
  long* heap = pm_root(4096);
  for (volatile long i = 0; i < 200000; i++) heap[300] = i;
  for (int i = 1; i < argc; i++) pthread_create(&(pthread_t){0}, NULL, loop, heap + 8 * i);
  loop(heap);
}
"""


@pytest.mark.parametrize("others", [[], ["one", "two", "three", "four"]])
@pytest.mark.parametrize("warm_up", [100_000, 10_000_000])
def test_only_the_window_is_measured(build, simulate, others, warm_up):
    def window(skip):
        settings = {"sim.skip_warmup": warm_up}
        return simulate(build(PHASES), "ssp", settings, others, skip=skip, measure=200_000).stats

    early, late = window(300_000), window(2_000_000)
    for stats in (early, late):
        assert stats["instructions"] == pytest.approx(200_000, rel=0.005)
    assert early["transactions"] == 0
    assert 100 < late["transactions"] < 400


def test_the_programs_own_set_up_does_not_empty_the_window(build, simulate):
    guest = build(PHASES.replace("long* heap = pm_root", "SETUP_BEGIN();\n  long* heap = pm_root"))
    assert simulate(guest, measure=300_000).stats["instructions"] > 290_000


def test_a_window_that_does_not_fit_the_program_is_named(build, cli, tmp_path):
    guest = build("int main(void) { for (volatile int i = 0; i < 50000; i++) continue; }")
    whole = sspsim.run(guest, capture=True).stats["instructions"]
    rest = sspsim.run(guest, skip=whole - 10_000, capture=True).stats["instructions"]
    assert rest == pytest.approx(10_000, rel=0.05)
    done = cli("run", guest, "--skip", 10 * whole)
    assert (done.returncode, "lower --skip" in done.stderr) == (1, True)
    done = cli("run", guest, "--measure", 10 * whole, "--image", "heap.img")
    assert (done.returncode, "short of --measure" in done.stderr) == (0, True)
    assert "the image is only read" in done.stderr
    assert not (tmp_path / "heap.img").exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda own: sspsim.run("sps", skip=5), "marks its own measured region"),
        (lambda own: sspsim.run(own, measure=10**9), "marks its own measured region"),
        (lambda own: sspsim.run(own, measure=0), "--measure must be at least 1"),
        (lambda own: sspsim.run(own, skip=-1), "--skip must be at least 0"),
        (lambda own: sspsim.crash(own, skip=5), "whole of a run"),
        (lambda own: sspsim.run(own, skip=5, host="gem5", gem5="true"), "only the .* has --skip"),
    ],
)
def test_a_window_is_refused_where_it_means_nothing(build, call, message):
    with pytest.raises(sspsim.BadInput, match=message):
        call(build("#include <ssp_isa.h>\nint main(void) { ROI_BEGIN(); }"))
