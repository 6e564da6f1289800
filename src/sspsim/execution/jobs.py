"""Turns a command's options into checked jobs."""

import operator
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final, TypedDict

from sspsim import config, spelling, storage
from sspsim.build import software, targets
from sspsim.config import runtimes
from sspsim.hosts.engine import EngineHost
from sspsim.hosts.gem5.host import Gem5Host
from sspsim.hosts.interface import Host, Job
from sspsim.native import BadInput, RunFailed, engine
from sspsim.paths import PathOrName
from sspsim.results import timeline

DEFAULT_DESIGNS = ("ssp", "undo", "redo", "redo-async", "none")
COUNTS: Final = ("threads", "tx", "size", "seed")  # the options that are whole numbers
HOSTS = ("engine", "gem5")

_BAD_ARGUMENTS = 2  # a workload's exit status
_MOST_COUNT = 2**62


class JobOptions(TypedDict, total=False):
    """The keywords that choose a job's machine and its guest's arguments. Any may be left out."""

    arguments: Sequence[str]
    config: PathOrName | None
    settings: Mapping[str, object] | None
    threads: int | None
    tx: int | None
    size: int | None
    seed: int | None


def choose_host(name: str, gem5: PathOrName | None) -> Host:
    if spelling.choose("host", name, HOSTS) == "engine":
        if gem5 is not None:
            raise BadInput("--gem5 has no effect on the built-in engine; add --host gem5")
        return EngineHost()
    binary = os.environ.get("GEM5") if gem5 is None else gem5
    if not binary:
        raise BadInput("--host gem5 needs your gem5 binary: give --gem5 PATH, or set GEM5")
    return Gem5Host(binary)


def plan(
    target: PathOrName, designs: Sequence[str], options: JobOptions, host: Host | None = None
) -> list[Job]:
    """A checked job for each design, so that bad input stops a command before any run starts."""
    threads, tx, size, seed = (_whole(name, options.get(name)) for name in COUNTS)
    arguments = options.get("arguments", ())
    if isinstance(arguments, str):
        raise BadInput(f"arguments must be a list of words, as in {arguments.split()}")
    arguments = [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in arguments]
    designs = [designs] if isinstance(designs, str) else designs
    known = [design["name"] for design in engine.designs()]
    names = [spelling.choose("design", name, known, "sspsim list designs") for name in designs]
    if not names or len(set(names)) < len(names):
        raise BadInput("name at least one design, and each only once, as in --designs ssp,undo")

    machine = config.resolve(
        options.get("config"),
        options.get("settings") or {},
        {} if seed is None else {"sim.seed": seed},
    )
    program = targets.resolve(
        target, arguments, threads=threads, tx=tx, size=size, seed=machine.values["sim.seed"]
    )
    threads = program.options["threads"] if program.options else 1
    machine = machine.with_cores_for(threads)
    host = host or EngineHost()
    for name in names:
        if name in runtimes.declared() and host.name != "engine":
            raise BadInput(
                f"{name} is a software design, and gem5 lacks the DAX files and the system calls "
                "that those need; drop --host gem5"
            )
    jobs = []
    for name in names:
        spare = runtimes.declared()[name].spare_cores if name in runtimes.declared() else 0
        own = machine.with_spare_cores(threads, spare)
        jobs.append(Job(software.for_design(program, name), name, own, host))
    for job in jobs:
        job.host.validate(job)
    return jobs


def _whole(name: str, value: Any) -> int | None:
    """Converts any integer type, such as NumPy's, to a plain int."""
    try:
        return None if value is None else operator.index(value)
    except TypeError:
        raise BadInput(f"{name} must be a whole number, not {value!r}") from None


def with_image(job: Job, image: PathOrName | None, crash_at: int | None) -> Job:
    crash_at = _whole("crash_at", crash_at)
    if crash_at is not None:
        require_count("--crash-at", crash_at, 1)
    if image is None:
        return replace(job, crash_at=crash_at)
    return replace(job, image=_named("--image", image), crash_at=crash_at)


def with_writable_folders(job: Job, folders: PathOrName | Sequence[PathOrName]) -> Job:
    named = [folders] if isinstance(folders, str | os.PathLike) else folders
    if named and job.host.name != "engine":
        raise BadInput("gem5 lets a guest write wherever you can; drop --allow-write or --host")
    for folder in named:
        if not os.fspath(folder) or not Path(folder).is_dir():
            raise BadInput(f"--allow-write {os.fspath(folder)!r} is not a folder; make it first")
    return replace(job, allow_write=tuple(map(Path, named)))


def with_trace(job: Job, trace: PathOrName | None) -> Job:
    if trace is None:
        return job
    if job.host.name != "engine":
        raise BadInput("only the built-in engine writes a timeline; drop --trace or --host")
    file = _named("--trace", trace)
    is_empty = file.is_file() and file.stat().st_size == 0
    if os.path.lexists(file) and not is_empty and not storage.starts_with(file, timeline.START):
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


def _named(flag: str, file: PathOrName) -> Path:
    if not os.fspath(file):
        raise BadInput(f"{flag} is empty; name a file")
    return Path(file)


def require_writable(job: Job) -> None:
    for flag, file in {"--image": job.image, "--trace": job.trace}.items():
        if file is None:
            continue
        folder = file.resolve().parent
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            reason = error.strerror
            raise BadInput(f"cannot write the file of {flag} in {folder}: {reason}") from None


def require_count(flag: str, value: int, least: int, most: int = _MOST_COUNT) -> None:
    if not least <= value <= most:
        bound = f"at least {least}" if value < least else f"at most {most}"
        raise BadInput(f"{flag} must be {bound}, not {value}")


def require_success(job: Job, status: int, refused_write: bytes = b"") -> None:
    """Raise unless the guest's exit status is 0."""
    if status == _BAD_ARGUMENTS and job.target.options is not None:
        raise BadInput(f"{job.target.name} refused its arguments: {' '.join(job.target.arguments)}")
    if status != 0:
        advice = (
            f"; it was not allowed to write {refused_write.decode(errors='replace')!r}: keep "
            "persistent files in /pmem, or give the folder with --allow-write"
        )
        raise RunFailed(f"the guest exited with status {status}{advice if refused_write else ''}")
