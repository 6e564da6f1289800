"""Runs many jobs in parallel, and keeps each result so that no finished job runs twice."""

from __future__ import annotations

import functools
import math
import multiprocessing
import os
import signal
import tempfile
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import NamedTuple, NoReturn, cast

from sspsim import jobs
from sspsim.host import Job, Streams
from sspsim.meter import meter
from sspsim.native import BadInput, RunFailed
from sspsim.results import Failure
from sspsim.run_store import Finished, Record, Store, finished, key

MOST_WORKERS = 1024

_GRACE_SECONDS = 5  # for a worker to end a gem5 that it started
_MOST_OUTPUT = 16 * 1024
Ended = Generator[tuple[str, Record | Failure], None, None]
# Simulates the jobs, given by key, and yields each as it ends. Closing it stops the rest.
Backend = Callable[[dict[str, Job]], Ended]


def default_workers() -> int:
    return len(os.sched_getaffinity(0))


def run_all(
    wanted: Iterable[Job],
    store: Store,
    workers: int | Backend,
    *,
    progress: str | None = None,
) -> list[Finished | Failure]:
    """A result for each job, in order. Only those that the store lacks are simulated.

    A failure is returned and not kept, so the next call tries it again. `progress` names the
    batch on stderr.
    """
    backend = functools.partial(locally, workers=workers) if isinstance(workers, int) else workers
    named = [(key(job), job) for job in wanted]
    distinct = dict(named)
    results: dict[str, Finished | Failure | None] = {
        name: store.find(job) for name, job in distinct.items()
    }
    missing = {name: job for name, job in distinct.items() if results[name] is None}
    with (
        meter(progress, len(distinct), len(distinct) - len(missing)) as advance,
        closing(backend(missing)) as ended,
    ):
        for name, record in ended:
            if isinstance(record, Failure):
                results[name] = record
            else:
                store.keep(name, record)
                results[name] = finished(record, missing[name])
            advance()
    return [cast(Finished | Failure, results[name]) for name, _ in named]


class _Running(NamedTuple):
    name: str
    process: BaseProcess
    deadline: float


def locally(missing: dict[str, Job], workers: int, timeout: float | None = None) -> Ended:
    """A process for each job: its memory goes back at once, and its death fails only that job."""
    context = multiprocessing.get_context("fork")
    waiting = deque(missing)
    running: dict[Connection, _Running] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                name = waiting.popleft()
                receiver, sender = context.Pipe(duplex=False)
                worker = context.Process(
                    target=_work, args=(name, missing[name], sender, os.getpid(), receiver)
                )
                with _interrupts_held(), sender:
                    worker.start()
                    deadline = time.monotonic() + (timeout or math.inf)
                    running[receiver] = _Running(name, worker, deadline)
            soonest = min(run.deadline for run in running.values())
            ready = wait(list(running), timeout and max(soonest - time.monotonic(), 0))
            for receiver, run in list(running.items()):
                job = missing[run.name]
                if receiver in ready:
                    result = _receive(receiver, run.process, job)
                elif time.monotonic() >= run.deadline and not receiver.poll():
                    _stop([run.process])
                    receiver.close()
                    result = failure(job, f"timed out after {timeout:g} s")
                else:
                    continue
                del running[receiver]
                yield run.name, result
    finally:
        _stop([run.process for run in running.values()])


def failure(job: Job, reason: str, output: str = "") -> Failure:
    return Failure(job.target.name, job.design, reason, output)


def _stop(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker inherits the mask, so Ctrl-C reaches only its parent, which then ends it."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _receive(receiver: Connection, process: BaseProcess, job: Job) -> Record | Failure:
    with receiver:
        try:
            result: Record | Failure | None = receiver.recv()
        except (EOFError, OSError):
            result = None
    process.join()
    return result or failure(job, f"the simulator's process ended with status {process.exitcode}")


def _work(name: str, job: Job, sender: Connection, parent: int, parents_end: Connection) -> None:
    def leave(*_: object) -> NoReturn:
        raise SystemExit(128 + signal.SIGTERM)  # unwinding lets the host end its own child

    def stop_if_orphaned(*_: object) -> None:
        if os.getppid() != parent:
            leave()

    parents_end.close()
    signal.signal(signal.SIGTERM, leave)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
    started = datetime.now(UTC).isoformat(timespec="seconds")
    result: Record | Failure
    with tempfile.TemporaryFile() as output:
        try:
            if job.image is not None and job.save_image:
                job.image.unlink(missing_ok=True)  # the run would go on from it
            streams = Streams(-1, output.fileno(), output.fileno())
            outcome = job.host.simulate(job, streams, stop_if_orphaned)
            # The path is bytes, which a record cannot hold.
            jobs.require_success(job, outcome["exit_status"], outcome.pop("refused_write", b""))
            if key(job) != name:
                raise RunFailed("the simulator, the binary or the heap changed during the run")
            seconds = time.process_time() + sum(os.times()[2:4])  # gem5 is a child
            result = {"outcome": outcome, "cpu_seconds": seconds, "started": started}
        except (BadInput, RunFailed, OSError) as error:
            output.seek(max(output.seek(0, os.SEEK_END) - _MOST_OUTPUT, 0))
            result = failure(job, str(error), output.read().decode(errors="replace"))
    stop_if_orphaned()
    sender.send(result)
