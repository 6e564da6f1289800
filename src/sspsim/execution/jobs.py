"""Turns a command's options into checked jobs."""

import operator
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final, TypedDict

from sspsim import config, spelling, storage
from sspsim.build import software, targets
from sspsim.config import runtimes
from sspsim.execution import warmup
from sspsim.hosts.engine import EngineHost
from sspsim.hosts.gem5.host import Gem5Host
from sspsim.hosts.interface import Host, Job
from sspsim.messages import warn
from sspsim.native import BadInput, RunFailed, engine
from sspsim.paths import PathOrName

DEFAULT_DESIGNS = ("ssp", "undo", "redo", "redo-async", "none")
COUNTS: Final = ("threads", "tx", "size", "seed")  # the options that are whole numbers
HOSTS = ("engine", "gem5")

_BAD_ARGUMENTS = 2  # a workload's exit status
_MOST_COUNT = 2**62
_HEAP_VARIABLE = "SSPSIM_HEAP_BYTES"


class JobOptions(TypedDict, total=False):
    """The keywords that choose a job's machine and its guest's arguments. Any may be left out."""

    arguments: Sequence[str]
    config: PathOrName | None
    settings: Mapping[str, object] | None
    threads: int | None
    tx: int | None
    size: int | None
    seed: int | None
    env: Mapping[str, object] | Sequence[str] | None  # in a sequence, each is KEY=VALUE
    persistent_malloc: bool
    skip: int | None
    measure: int | None
    warmup: int | str | None  # a count, or "auto"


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

    warming: dict[str, object] = {}
    if (warm := _warmup(options.get("warmup"))) is not None:
        if not targets.is_workload(target):
            auto = {"sim.warmup": warmup.LEAST, "sim.warmup_mode": warmup.AUTO}
            warming = auto if warm == warmup.AUTO else {"sim.warmup": warm}
        elif warmup.FLAG in arguments:
            raise BadInput("--warmup is given twice; drop the one after the --")
        else:
            arguments += [warmup.FLAG, str(warm)]

    machine = config.resolve(
        options.get("config"),
        options.get("settings") or {},
        {} if seed is None else {"sim.seed": seed},
        settings_of_flags(options) | warming,
    )
    program = targets.resolve(
        target, arguments, threads=threads, tx=tx, size=size, seed=machine.values["sim.seed"]
    )
    program = replace(program, environment=environment(options.get("env")))
    if program.options and (machine.values["sim.skip"] or machine.values["sim.measure"]):
        raise BadInput(
            f"{program.name} marks its own measured region, so drop --skip and --measure; "
            "--tx sets its length"
        )
    threads = program.options["threads"] if program.options else 1
    machine = machine.with_cores_for(threads)
    host = host or EngineHost()
    warms_up = machine.values["sim.warmup"] or machine.values["sim.warmup_mode"]
    if warms_up and (machine.values["sim.skip"] or machine.values["sim.measure"]):
        raise BadInput("--skip and --measure bound the region by themselves, so drop --warmup")
    if warms_up and host.name != "engine":
        raise BadInput("in gem5, --warmup is for the bundled workloads; move ROI_BEGIN instead")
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


def _warmup(given: int | str | None) -> int | str | None:
    if isinstance(given, str):
        word = given.strip().lower()
        if word == warmup.AUTO:
            return word
        if not (word.isascii() and word.isdigit()):
            raise BadInput(f"--warmup takes a number of transactions, or auto, not {given!r}")
        given = int(word)
    if (count := _whole("warmup", given)) is not None:
        require_count("--warmup", count, 0)
    return count


def settings_of_flags(options: JobOptions) -> dict[str, object]:
    """The parameters that --persistent-malloc, --skip and --measure stand for."""
    settings: dict[str, object] = {}
    if options.get("persistent_malloc"):
        settings["os.persistent_malloc"] = True
    for name, least in (("skip", 0), ("measure", 1)):
        if (count := _whole(name, options.get(name))) is not None:
            require_count(f"--{name}", count, least)
            settings[f"sim.{name}"] = count
    return settings


def environment(given: Mapping[str, object] | Sequence[str] | None) -> tuple[str, ...]:
    """As the guest gets it. The last value of a key wins."""
    if isinstance(given, Mapping):
        entries = [(str(key), "=", str(value)) for key, value in given.items()]
    else:
        words = [given] if isinstance(given, str) else given or ()
        entries = [str(word).partition("=") for word in words]
    for key, equals, value in entries:
        if not key or not equals or "=" in key or "\0" in key + value:
            raise BadInput(f"--env {key + equals + value!r} is no variable; write --env KEY=VALUE")
        if key == _HEAP_VARIABLE:
            raise BadInput(f"--env cannot set {key}, which is the simulator's; set nvram.size")
    return tuple({key: f"{key}={value}" for key, _, value in entries}.values())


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
    if job.config.values["sim.measure"]:
        # It stops the program wherever that is, so the heap may be in the middle of a change.
        warn("--measure stops the program, so the image is only read")
        job = replace(job, save_image=False)
    return replace(job, image=named_file("--image", image), crash_at=crash_at)


def starting_from(planned: Iterable[Job], image: PathOrName | None) -> list[Job]:
    """The jobs, each of which reads the image and leaves it as it is."""
    if image is None:
        return list(planned)
    file = named_file("--image", image)
    if not storage.is_heap_image(file):
        fault = "is no heap image that you can read" if file.exists() else "does not exist"
        raise BadInput(
            f"--image {file} {fault}; this command only reads it, so make it with "
            "'sspsim run --image' first"
        )
    return [replace(job, image=file, save_image=False) for job in planned]


def with_writable_folders(job: Job, folders: PathOrName | Sequence[PathOrName]) -> Job:
    named = [folders] if isinstance(folders, str | os.PathLike) else folders
    if named and job.host.name != "engine":
        raise BadInput("gem5 lets a guest write wherever you can; drop --allow-write or --host")
    for folder in named:
        if not os.fspath(folder) or not Path(folder).is_dir():
            raise BadInput(f"--allow-write {os.fspath(folder)!r} is not a folder; make it first")
    return replace(job, allow_write=tuple(map(Path, named)))


def named_file(flag: str, file: PathOrName) -> Path:
    if not os.fspath(file):
        raise BadInput(f"{flag} is empty; name a file")
    return Path(file)


def require_writable(job: Job) -> None:
    events = job.event_trace.file if job.event_trace else None
    for flag, file in {"--image": job.image, "--trace": job.trace, "--event-trace": events}.items():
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


def require_success(
    job: Job, status: int, refused_write: bytes = b"", remarks: Sequence[str] = ()
) -> None:
    """Raise unless the guest's exit status is 0."""
    if status == _BAD_ARGUMENTS and job.target.options is not None:
        raise BadInput(f"{job.target.name} refused its arguments: {' '.join(job.target.arguments)}")
    if status != 0:
        advice = (
            f"; it was not allowed to write {refused_write.decode(errors='replace')!r}: keep "
            "persistent files in /pmem, or give the folder with --allow-write"
        )
        causes = [advice if refused_write else "", *(f"; before that, {text}" for text in remarks)]
        raise RunFailed(f"the guest exited with status {status}{''.join(causes)}")
