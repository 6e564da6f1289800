"""The progress bar of a long run or crash search."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from sspsim.hosts.interface import Job, Progress

_QUIET_SECONDS = 1.5


class _Shown(NamedTuple):
    phase: str
    done: int
    total: int | None
    unit: str


@contextmanager
def _meter(wanted: bool, show: Callable[[bool, int, int], _Shown]) -> Iterator[Progress | None]:
    """A callback that draws on stderr, or None unless that is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    from tqdm import tqdm  # slow to import, and most commands draw nothing

    with tqdm(delay=_QUIET_SECONDS, leave=False, unit_scale=True, miniters=0) as meter:

        def update(phase: bool, first: int, second: int) -> None:
            shown = show(phase, first, second)
            meter.total, meter.unit = shown.total, f" {shown.unit}"
            meter.set_description_str(shown.phase, refresh=False)
            meter.update(shown.done - meter.n)

        yield update


def bar(job: Job, wanted: bool) -> AbstractContextManager[Progress | None]:
    total = job.target.options["tx"] if job.target.options else None

    def show(measuring: bool, instructions: int, transactions: int) -> _Shown:
        # Only a workload's measured region has a known length.
        if measuring and total:
            return _Shown(job.design, transactions, total, "tx")
        phase = ", setting up" if total else ""
        return _Shown(job.design + phase, instructions, None, "instructions")

    return _meter(wanted, show)


def search_bar(wanted: bool) -> AbstractContextManager[Progress | None]:
    def show(searching: bool, done: int, total: int) -> _Shown:
        if searching:
            return _Shown("cutting", done, total, "points")
        return _Shown("recording", done, None, "instructions")

    return _meter(wanted, show)
