"""Runs jobs on the built-in engine, in this process."""

from __future__ import annotations

import functools
import itertools
import os
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sspsim.build import plugins
from sspsim.hosts import forked, setups
from sspsim.hosts.inputs import digest
from sspsim.hosts.interface import Job, Phase, Progress, Streams
from sspsim.native import BadInput, RunFailed, engine

if TYPE_CHECKING:
    from sspsim._engine import Outcome

# A rebuild replaces the file, while this process goes on running the one that it loaded.
LOADED = Path(f"/proc/self/fd/{os.open(engine.__file__, os.O_RDONLY)}")

_MOST_VARIANTS = 8
_LATEST_SETUP = 100_000_000  # instructions before SETUP_BEGIN, beyond which `set_up` stops looking


class EngineHost:
    name = "engine"

    def executable(self) -> Path:
        return Path(engine.__file__)

    def validate(self, job: Job) -> None:
        setups.limit()

        def build() -> None:
            engine.validate(job.design, job.config.values)

        if not plugins.need_a_child():
            build()
            return
        with suppress(RunFailed):  # a design that crashes here will fail its own run
            forked.call(build)

    def simulate(self, job: Job, streams: Streams, progress: Progress | None) -> Outcome:
        outcome = None
        if job.shares_setup and not job.allow_write and setups.limit():
            outcome = _from_a_setup(job, streams, progress)
        outcome = outcome or _run(job, streams, progress, None)
        outcome["provenance"]["processor"] = processor()
        return outcome


def set_up(job: Job, streams: Streams) -> list[Path]:
    """Runs no more of the job than its set-up, and returns the cache's files that it needs."""
    tries: list[setups.Setups] = []

    def stop_after_setup(phase: int, instructions: int, _: int) -> None:
        if phase != Phase.SETTING_UP and (tries[-1].begun or instructions > _LATEST_SETUP):
            raise setups.SetUpOnly

    with suppress(setups.SetUpOnly, BadInput, RunFailed):  # each point will say what is wrong
        if setups.limit():
            _from_a_setup(job, streams, stop_after_setup, tries)
    return [file for store in tries for file in store.files]


def _from_a_setup(
    job: Job, streams: Streams, progress: Progress | None, tries: list[setups.Setups] | None = None
) -> Outcome | None:
    """None if every set-up that it has tried differs. With `tries`, it only sets up."""
    identity = f"{digest(LOADED)} {processor()} {job.image and digest(job.image)}"
    for _ in range(_MOST_VARIANTS):
        with setups.Setups(identity, only=tries is not None) as store:
            if tries is not None:
                tries.append(store)
            try:
                outcome = _run(job, streams, progress, store)
            except engine.SetupDiffers as differs:
                identity += f" {differs}"
                os.ftruncate(streams.stdout, 0)
                os.lseek(streams.stdout, 0, os.SEEK_SET)
                continue
        outcome["remarks"] += store.remarks
        return outcome
    return None


def _run(
    job: Job, streams: Streams, progress: Progress | None, store: setups.Setups | None
) -> Outcome:
    with job.event_trace.opened() if job.event_trace else nullcontext() as events:
        return engine.run(
            job.target.command(),
            job.design,
            job.config.values,
            stdin=streams.stdin,
            stdout=streams.stdout,
            stderr=streams.stderr,
            locate=streams.locate,
            progress=progress,
            image=os.fsencode(job.image or ""),
            save_as=os.fsencode(job.save_as or ""),
            crash_at=job.crash_at or 0,
            trace=job.trace is not None,
            memory_trace=job.memory_trace is not None,
            allow_write=list(map(os.fsencode, job.allow_write)),
            setups=store,
            events=events,
            breakdown=job.interval if job.breakdowns else None,
        )


@functools.cache
def processor() -> str:
    """The host's. It executes the guest's instructions, and decides what x86 leaves open."""
    with Path("/proc/cpuinfo").open(encoding="utf-8", errors="replace") as file:
        first = itertools.takewhile(str.strip, file)
        facts = {key.strip(): value.strip() for key, _, value in (x.partition(":") for x in first)}
    return (
        f"{facts.get('model name')} ({facts.get('vendor_id')}, family {facts.get('cpu family')}, "
        f"model {facts.get('model')}, stepping {facts.get('stepping')})"
    )
