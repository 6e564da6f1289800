"""Adds to a job what it is to record beside its stats. Only the built-in engine can."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sspsim import config, storage
from sspsim.config import units
from sspsim.execution.jobs import named_file
from sspsim.hosts import event_trace
from sspsim.hosts.interface import Job
from sspsim.native import BadInput
from sspsim.paths import PathOrName
from sspsim.results import breakdowns, timeline

_INTERVALS = (100, 10**15)  # in cycles


def with_trace(job: Job, trace: PathOrName | None) -> Job:
    if trace is None:
        return job
    if job.host.name != "engine":
        raise BadInput("only the built-in engine writes a timeline; drop --trace or --host")
    file = named_file("--trace", trace)
    if not _may_replace(file, timeline.START):
        raise BadInput(f"--trace {file} exists, and is no timeline; name another file")
    return replace(job, trace=file)


def with_memory_trace(job: Job, folder: PathOrName | None) -> Job:
    if folder is None:
        return job
    if job.host.name != "engine":
        raise BadInput("only the built-in engine traces memory; drop --memory-trace or --host")
    if not os.fspath(folder):
        raise BadInput("--memory-trace is empty; name a directory")
    return replace(job, memory_trace=Path(folder))


def with_event_trace(job: Job, trace: PathOrName | None, filters: str | Sequence[str]) -> Job:
    if trace is None:
        if filters:
            raise BadInput("--event-filter has nothing to filter; add --event-trace FILE")
        return job
    if job.host.name != "engine":
        raise BadInput("in gem5 the debug flag Ssp traces events; drop --event-trace or --host")
    file = named_file("--event-trace", trace)
    if not _may_replace(file, event_trace.HEADER):
        raise BadInput(f"--event-trace {file} exists, and is no event trace; name another file")
    events = event_trace.EventTrace(file)
    events.narrow(
        [filters] if isinstance(filters, str) else filters, job.config.values["cpu.cores"]
    )
    return replace(job, event_trace=events)


def with_breakdowns(job: Job, profile: bool, per_core: bool, interval: str | None) -> Job:
    asked = zip(breakdowns.NAMES, (profile, per_core, interval is not None), strict=True)
    names = tuple(name for name, wanted in asked if wanted)
    if names and job.host.name != "engine":
        raise BadInput(
            "--profile, --per-core and --interval need the built-in engine; in gem5, stats.txt "
            "has each core's own stats"
        )
    return replace(
        job, breakdowns=names, interval=0 if interval is None else _cycles(job, interval)
    )


def _cycles(job: Job, interval: str) -> int:
    length = config.parameters()["sim.quantum"].copy()
    length["minimum"], length["maximum"] = _INTERVALS
    try:
        return units.parse(length, interval, job.config.values["cpu.frequency"])
    except BadInput as error:
        raise BadInput(f"--interval: {error}") from None


def _may_replace(file: Path, start: bytes) -> bool:
    is_empty = file.is_file() and file.stat().st_size == 0
    return not os.path.lexists(file) or is_empty or storage.starts_with(file, start)
