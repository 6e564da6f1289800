"""Shows on stderr the progress of a run, of a crash search, or of a batch of runs."""

from __future__ import annotations

import functools
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from sspsim.build import targets
from sspsim.hosts.interface import Job, Phase, Progress
from sspsim.messages import say

if TYPE_CHECKING:
    from tqdm import tqdm

_DELAY_SECONDS = 1.5  # a shorter run draws nothing
_LOG_SECONDS = 60
_FIRST_LOG_SECONDS = 5


class _Status(NamedTuple):
    phase: str
    done: int
    total: int | None
    unit: str


def run_progress(job: Job, wanted: bool) -> AbstractContextManager[Progress | None]:
    if wanted and not sys.stderr.isatty():
        return nullcontext(setup_progress(job))
    return _host_callback(wanted, functools.partial(_run_status, job))


def setup_progress(job: Job) -> Progress:
    """Lines for a long set-up, where no bar can be redrawn: in a log, or beside other runs."""
    log = _log_status(functools.partial(_run_status, job))

    def update(phase: int, instructions: int, done: int) -> None:
        if phase == Phase.SETTING_UP:
            log(phase, instructions, done)

    return update


def _run_status(job: Job, phase: int, instructions: int, done: int) -> _Status:
    """Only a workload's lengths are known, and that of its set-up only roughly."""
    options = job.target.options
    if phase == Phase.SETTING_UP:
        label, built = f"setting up {job.target.name}", done >> 20
        each = targets.workloads()[job.target.name].bytes_each if options else 0
        expected = int(each * options["size"]) >> 20 if options else 0
        return _Status(label, built, max(expected, built + 1) if expected else None, "MiB")
    if phase == Phase.MEASURING and options:
        return _Status(job.design, done, options["tx"], "tx")
    return _Status(job.design, instructions, None, "instructions")


def search_progress(
    wanted: bool,
) -> AbstractContextManager[Callable[[int, int, int], None] | None]:
    def status(phase: int, done: int, total: int) -> _Status:
        if phase == 0:
            return _Status("recording", done, None, "instructions")
        judge = "design" if phase == 1 else "program"
        return _Status(f"checking the {judge}", done, total, "points")

    if wanted and not sys.stderr.isatty():
        return nullcontext(_log_status(status))
    return _host_callback(wanted, status)


@contextmanager
def batch_progress(label: str | None, total: int, done: int) -> Iterator[Callable[[], object]]:
    """Gives the function to call after each run. Without a label, nothing is shown."""
    if label is None or total == 0:
        yield lambda: None
        return
    say(f"{label}: {total - done} to run, {done} already done")
    if not sys.stderr.isatty():
        yield _log_lines(label, total, done)
        return
    with _bar(desc=label, total=total, initial=done, unit=" runs") as bar:
        yield bar.update


@contextmanager
def _host_callback(
    wanted: bool, status: Callable[[int, int, int], _Status]
) -> Iterator[Callable[[int, int, int], None] | None]:
    """The callback for a host to report to, or None unless stderr is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    with _bar(delay=_DELAY_SECONDS, unit_scale=True, miniters=0) as bar:

        def update(phase: int, first: int, second: int) -> None:
            now = status(phase, first, second)
            bar.total, bar.unit = now.total, f" {now.unit}"
            bar.set_description_str(now.phase, refresh=False)
            bar.update(now.done - bar.n)

        yield update


def _bar(**options: Any) -> tqdm[NoReturn]:
    from tqdm import tqdm  # slow to import, and most commands draw nothing

    tqdm.monitor_interval = 0  # a process that forks must have no other thread
    return tqdm(leave=False, **options)


def _log_status(status: Callable[[int, int, int], _Status]) -> Callable[[int, int, int], None]:
    """For a log file: a line after a few seconds, and then more and more seldom."""
    last, wait = time.monotonic(), _FIRST_LOG_SECONDS

    def update(phase: int, first: int, second: int) -> None:
        nonlocal last, wait
        if time.monotonic() - last < wait:
            return
        last, wait = time.monotonic(), min(2 * wait, _LOG_SECONDS)
        now = status(phase, first, second)
        over_a_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        total = f" of {now.total:,}" if now.total else ""
        say(f"{over_a_bar}{now.phase}: {now.done:,}{total} {now.unit}")

    return update


def _log_lines(label: str, total: int, done: int) -> Callable[[], None]:
    """A log file cannot redraw a bar. It gets a line for each tenth, or each minute if slower."""
    cached = done
    started = logged = time.monotonic()

    def advance() -> None:
        nonlocal done, logged
        done += 1
        now = time.monotonic()
        if done * 10 // total > (done - 1) * 10 // total or now - logged > _LOG_SECONDS:
            logged = now
            left = timedelta(seconds=math.ceil((now - started) / (done - cached) * (total - done)))
            estimate = f", about {left} left" if done < total else ""
            say(f"{label}: {done} of {total}{estimate}")

    return advance
