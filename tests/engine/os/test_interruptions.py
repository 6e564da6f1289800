"""Signals and pinned threads that meet sections and parked loops."""

import pytest

from locations import GUESTS
from sspsim import RunFailed


@pytest.fixture
def run(build, simulate):
    guest = build(GUESTS / "interruptions.c")
    return lambda case, settings=None: simulate(guest, arguments=[case], settings=settings)


@pytest.mark.parametrize("timer", ["real", "cpu"])
def test_a_signal_ends_a_loop_that_could_be_parked(run, timer):
    assert run(timer, {"sim.parking": "always"}).output == "400\n"


def test_a_handler_runs_outside_the_section_that_it_interrupts(run):
    committed, by_handler, ticks = map(int, run("abort").output.split())
    assert (committed, by_handler) == (1000, ticks)
    assert ticks > 50


def test_a_section_that_waits_for_a_thread_pinned_to_its_core_is_explained(run):
    with pytest.raises(RunFailed, match=r"deadlock.*do not pin other threads to that core"):
        run("pinned", {"cpu.cores": 4})
