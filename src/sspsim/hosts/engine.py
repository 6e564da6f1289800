"""Runs jobs on the built-in engine, in this process."""

from __future__ import annotations

import functools
import itertools
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sspsim.build import plugins
from sspsim.hosts import forked
from sspsim.hosts.interface import Job, Progress, Streams
from sspsim.native import RunFailed, engine

if TYPE_CHECKING:
    from sspsim._engine import Outcome


class EngineHost:
    name = "engine"

    def executable(self) -> Path:
        return Path(engine.__file__)

    def validate(self, job: Job) -> None:
        def build() -> None:
            engine.validate(job.design, job.config.values)

        if not plugins.loaded():
            build()
            return
        with suppress(RunFailed):  # a design that crashes here will fail its own run
            forked.call(build)

    def simulate(self, job: Job, streams: Streams, progress: Progress | None) -> Outcome:
        outcome = engine.run(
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
        )
        outcome["provenance"]["processor"] = processor()
        return outcome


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
