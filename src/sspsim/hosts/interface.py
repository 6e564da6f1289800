"""The interface to a simulator: it takes one job, and returns that run's stats."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from sspsim.build.targets import Target
from sspsim.config import Config
from sspsim.hosts.event_trace import EventTrace

if TYPE_CHECKING:
    from sspsim._engine import Outcome


class Phase(IntEnum):
    STARTING = 0
    SETTING_UP = 1
    MEASURING = 2
    ENDING = 3


# Called with the Phase, the instructions, and the transactions or in set-up the heap's bytes.
Progress = Callable[[int, int, int], None]


class Streams(NamedTuple):
    """The guest's file descriptors; -1 is an empty input."""

    stdin: int = 0
    stdout: int = 1
    stderr: int = 2
    # Called with each path, or b"" for stdin, before the guest reads it. Returns the path to open.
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
    """One run, with every name and setting resolved."""

    target: Target
    design: str
    config: Config
    host: Host
    image: Path | None = None
    save_image: bool = True  # without it, many runs can start from one heap
    save_as: Path | None = None  # where the host writes it: see images.saving_to_draft
    crash_at: int | None = None
    trace: Path | None = None
    memory_trace: Path | None = None  # a folder
    event_trace: EventTrace | None = None
    breakdowns: tuple[str, ...] = ()  # of "profile", "cores" and "intervals"
    interval: int = 0  # in cycles
    folder: Path | None = None  # where the host may leave files of its own
    allow_write: tuple[Path, ...] = ()  # folders in which the guest may change files
    # With other runs, through the cache. Its output must go to one file, which may be emptied.
    shares_setup: bool = False

    def memory_traces(self) -> dict[str, Path]:
        """Each memory's trace file, if traces were asked for."""
        folder = self.memory_trace
        return {name: folder / f"{name}.trace" for name in ("dram", "nvram")} if folder else {}
