"""Runs many jobs in parallel, and keeps each result so that no finished job runs twice."""

from __future__ import annotations

import functools
import math
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from multiprocessing.connection import wait
from typing import cast

from sspsim.build import plugins
from sspsim.execution import images, jobs, warmup
from sspsim.execution.progress import batch_progress, setup_progress
from sspsim.execution.run_store import Finished, Record, Store, finished, key
from sspsim.hosts import forked
from sspsim.hosts.capture import Capture
from sspsim.hosts.inputs import Inputs, Read
from sspsim.hosts.interface import Job
from sspsim.native import BadInput, RunFailed
from sspsim.results import Failure

MOST_WORKERS = 1024

_MOST_OUTPUT = 16 * 1024
# The record of a failure has a `reason`, and any `output`.
Ended = Generator[tuple[str, Record], None, None]
# Simulates the jobs, given by key, and yields each as it ends. Closing it stops the rest.
Backend = Callable[[dict[str, Job], Inputs], Ended]


def default_workers() -> int:
    return len(os.sched_getaffinity(0))


def run_all(
    wanted: Iterable[Job],
    store: Store,
    workers: int | Backend,
    *,
    inputs: Inputs | None = None,
    progress: str | None = None,
) -> list[Finished | Failure]:
    """A result for each job, in order. Only those that the store lacks are simulated.

    A failure is returned and not kept, so the next call tries it again. `progress` names the
    batch on stderr.
    """
    backend = workers
    if isinstance(backend, int):
        backend = functools.partial(locally, workers=backend, progress=progress is not None)
    inputs = inputs or Inputs()
    named = [(key(job), job) for job in wanted]
    distinct = dict(named)
    results: dict[str, Finished | Failure | None] = {
        name: store.find(job, inputs) for name, job in distinct.items()
    }
    missing = {name: job for name, job in distinct.items() if results[name] is None}
    with (
        batch_progress(progress, len(distinct), len(distinct) - len(missing)) as advance,
        closing(backend(missing, inputs)) as ended,
    ):
        for name, record in ended:
            job = missing[name]
            if "reason" in record:
                output = record.get("output", "")
                results[name] = Failure(job.target.name, job.design, record["reason"], output)
            else:
                store.keep(name, record)
                results[name] = finished(record, job)
            advance()
    return [cast(Finished | Failure, results[name]) for name, _ in named]


def by_setup(missing: dict[str, Job]) -> list[list[str]]:
    """The jobs' keys, in groups that will probably share a set-up."""
    groups: dict[object, list[str]] = {}
    for name, job in missing.items():
        target = job.target
        shared = (target.binary, target.arguments, target.environment, job.image)
        groups.setdefault(shared if job.host.name == "engine" else name, []).append(name)
    return list(groups.values())


class _Queue:
    """Starts one job of a group, and the others once that has ended or nothing else is left.

    So few workers wait for a set-up, and few set-ups are needed in the cache at once.
    """

    def __init__(self, groups: Iterable[list[str]]) -> None:
        self._unstarted = deque(groups)
        self._following: dict[str, list[str]] = {}  # by the job that leads them
        self._ready: deque[str] = deque()

    def take(self) -> str | None:
        if not self._ready and self._unstarted:
            first, *self._following[first] = self._unstarted.popleft()
            return first
        while not self._ready and self._following:
            self.ended(next(iter(self._following)))
        return self._ready.popleft() if self._ready else None

    def ended(self, name: str) -> None:
        self._ready += self._following.pop(name, ())


def locally(
    missing: dict[str, Job],
    inputs: Inputs,
    workers: int,
    timeout: float | None = None,
    progress: bool = False,
) -> Ended:
    """Each job has a process of its own."""
    waiting = _Queue(by_setup(missing))
    running: dict[forked.Child[Record], tuple[str, float]] = {}
    try:
        while True:
            while len(running) < workers and (name := waiting.take()):
                deadline = time.monotonic() + (timeout or math.inf)
                work = functools.partial(_work, name, missing[name], inputs, progress)
                running[forked.Child(work)] = name, deadline
            if not running:
                return
            soonest = min(deadline for _, deadline in running.values())
            connections = [child.connection for child in running]
            wait(connections, timeout and max(soonest - time.monotonic(), 0))
            for child, (name, deadline) in list(running.items()):
                record: Record
                if child.connection.poll():
                    try:
                        record = child.result()
                    except (RunFailed, OSError) as error:
                        record = {"reason": str(error)}
                elif time.monotonic() >= deadline:
                    forked.stop([child])
                    record = {"reason": f"timed out after {timeout:g} s"}
                else:
                    continue
                del running[child]
                waiting.ended(name)
                yield name, record
    finally:
        forked.stop(running)


def _work(name: str, job: Job, inputs: Inputs, progress: bool) -> Record:
    started = datetime.now(UTC).isoformat(timespec="seconds")
    read: Read = {}
    with Capture() as output:
        try:
            with images.saving_to_draft(job) as (drafting, publish):
                if drafting.save_as is not None:
                    drafting = replace(drafting, image=None)  # build it from an empty heap
                else:
                    drafting = replace(drafting, shares_setup=True)
                update = setup_progress(job) if progress else None
                with inputs.streams(output.descriptor, read) as streams:
                    outcome = warmup.simulate(drafting, streams, update)
                # Paths are bytes, which a record cannot hold.
                outcome.pop("found", None)
                outcome.pop("breakdown", None)
                refused, remarks = outcome.pop("refused_write", b""), outcome.get("remarks", [])
                jobs.require_success(job, outcome["exit_status"], refused, remarks)
                if key(job) != name:
                    raise RunFailed("the simulator, the binary or the heap changed during the run")
                publish()
        except (BadInput, RunFailed, OSError) as error:
            return {"reason": str(error), "output": output.text(_MOST_OUTPUT), "inputs": read}
    seconds = time.process_time() + sum(os.times()[2:4])  # gem5 is a child
    return {
        "outcome": outcome,
        "inputs": read,
        "cpu_seconds": seconds,
        "started": started,
        "plugin_stats": sorted(plugins.declared("stats")),
    }
