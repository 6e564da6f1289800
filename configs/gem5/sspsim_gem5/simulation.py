"""Runs an instantiated System to the guest's exit or to the power cut."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import m5
import m5.params
import m5.stats

GUEST_EXITED = "exiting with last active thread context"

_SLICE_TICKS = 20_000_000  # between two reports of progress
_SLICE_OVER = "simulate() limit reached"
_SETUP = "sspsim: set-up"
_M5_FAIL = "m5_fail instruction encountered"
_FAILURES = {_M5_FAIL: 1, "user interrupt received": 130}
_REFUSED = {
    _M5_FAIL: "the guest called m5_fail with code {code}",
    "checkpoint": "the guest called m5_checkpoint, which cannot hold the heap: use an image",
    "switchcpu": "the guest called m5_switch_cpu: mark untimed code with SETUP_BEGIN() instead",
}


class Outcome(NamedTuple):
    exit_status: int
    power_cut: bool


def simulate(system: Any, progress: Callable[[list[int]], None] | None = None) -> Outcome:
    """Like m5.simulate(), but it answers a guest's m5ops as the standard library's defaults do."""
    while not system.ssp.ended():
        event = m5.simulate(_SLICE_TICKS)
        cause = event.getCause()
        if cause == _SETUP:
            _switch_cpus(system)
        elif cause == "workbegin":
            m5.stats.reset()
        elif cause == "workend":
            m5.stats.dump()
        elif cause == "m5_exit instruction encountered":
            system.ssp.finish(0)
        elif cause in _REFUSED:
            fail(_REFUSED[cause].format(code=event.getCode()))
        elif cause != _SLICE_OVER and not system.ssp.ended():
            fail(f"gem5 stopped early: {cause}")
        if progress is not None:
            progress(system.ssp.progress())
    return Outcome(system.ssp.exitStatus(), not system.ssp.powered())


def finish(system: Any, cause: str) -> Outcome:
    """Ends the run where it stands, unless it has ended already.

    `cause` is why gem5 stopped. After m5_fail or Ctrl-C the run has failed, and saves no image.
    """
    system.ssp.finish(_FAILURES.get(cause, 0))
    return simulate(system)


def fail(reason: str) -> NoReturn:
    print(f"sspsim: run failed: {reason}", file=sys.stderr)
    sys.exit(1)  # gem5 aborts on an exit status that is text


def _switch_cpus(system: Any) -> None:
    """A CPU runs on a little as it drains, so a short set-up may be over before the switch is."""
    while system.ssp.formatting() == system.setup_cpu[0].switchedOut():
        if system.ssp.formatting():
            _enter_setup(system)
        else:
            m5.switchCpus(system, list(zip(system.setup_cpu, system.cpu)), verbose=False)


def _enter_setup(system: Any) -> None:
    """m5.switchCpus would wait for ever: an O3 that has never had a thread cannot drain."""
    first, *unused = system.cpu
    for cpu in unused:
        cpu.switchOut()
    m5.drain()
    first.switchOut()
    system.setMemoryMode(m5.params.allEnums["MemoryMode"]("atomic").getValue())
    for timed, atomic in zip(system.cpu, system.setup_cpu):
        atomic.takeOverFrom(timed)
