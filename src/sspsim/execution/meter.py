"""The progress of a batch of runs, on stderr."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

_LOG_SECONDS = 60


@contextmanager
def meter(label: str | None, total: int, done: int) -> Iterator[Callable[[], object]]:
    """A bar on a terminal, and in a log a line for each tenth, or each minute if slower."""
    if label is None or total == 0:
        yield lambda: None
        return
    print(f"{label}: {total - done} to run, {done} already done", file=sys.stderr, flush=True)
    if sys.stderr.isatty():
        from tqdm import tqdm  # slow to import, and most commands draw nothing

        tqdm.monitor_interval = 0  # a process that forks must have no other thread
        with tqdm(desc=label, total=total, initial=done, unit=" runs", leave=False) as bar:
            yield bar.update
        return

    found = done
    started = logged = time.monotonic()

    def advance() -> None:
        nonlocal done, logged
        done += 1
        now = time.monotonic()
        if done * 10 // total > (done - 1) * 10 // total or now - logged > _LOG_SECONDS:
            logged = now
            left = timedelta(seconds=math.ceil((now - started) / (done - found) * (total - done)))
            estimate = f", about {left} left" if done < total else ""
            print(f"{label}: {done} of {total}{estimate}", file=sys.stderr, flush=True)

    yield advance
