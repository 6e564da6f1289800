"""The seam between the package and a simulator: one job goes in, and its counts come out."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sspsim.build import plugins
from sspsim.build.targets import Target
from sspsim.config import Config
from sspsim.hosts import forked
from sspsim.native import RunFailed, engine

if TYPE_CHECKING:
    from sspsim._engine import Outcome

# Called with whether the measured region has begun, and the instructions and transactions so far.
Progress = Callable[[bool, int, int], None]


class Streams(NamedTuple):
    """The guest's file descriptors; -1 is an empty input."""

    stdin: int = 0
    stdout: int = 1
    stderr: int = 2
    # Hears of each path, and b"" for stdin, before the guest reads it. It gives the path to use.
    locate: Callable[[bytes], bytes] | None = None


class Host(Protocol):
    name: str

    def executable(self) -> Path:
        """The file whose digest identifies this simulator in a result."""

    def validate(self, job: Job) -> None:
        """Raise BadInput if the job's machine cannot be built."""

    def simulate(self, job: Job, streams: Streams, progress: Progress | None) -> Outcome:
        """Run the job to its end, or raise BadInput or RunFailed."""


@dataclass(frozen=True)
class Job:
    """One run, with nothing left to look up."""

    target: Target
    design: str
    config: Config
    host: Host
    image: Path | None = None
    save_image: bool = True  # without it, many runs can start from one heap
    save_as: Path | None = None  # where the host writes it: see images.drafted
    crash_at: int | None = None
    trace: Path | None = None
    memory_trace: Path | None = None  # a folder
    folder: Path | None = None  # where the host may leave files of its own
    allow_write: tuple[Path, ...] = ()  # where the guest may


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
        return engine.run(
            os.fsencode(job.target.binary),
            list(map(os.fsencode, job.target.arguments)),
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
