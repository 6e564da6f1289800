"""`crash`: cuts the power all through a run, and asks if the design and the program survive."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, Unpack

from sspsim import spelling
from sspsim.api.options import RunOptions, takes_run_options
from sspsim.build import plugins, software, targets
from sspsim.build.targets import Target
from sspsim.config import runtimes
from sspsim.execution import runner, warmup
from sspsim.execution.jobs import plan, require_count, require_success, with_writable_folders
from sspsim.execution.progress import search_progress
from sspsim.hosts import forked
from sspsim.hosts.capture import Capture
from sspsim.hosts.inputs import STDIN, Inputs, Read
from sspsim.hosts.interface import Job
from sspsim.native import BadInput, RunFailed, engine
from sspsim.paths import PathOrName
from sspsim.results import crash_report, diagnostics, provenance
from sspsim.results.crash_report import CrashReport, Judge
from sspsim.results.folder import Folder

if TYPE_CHECKING:
    from sspsim._engine import Search

REPORT_FILE = "crash.json"
STDIN_FILE = "crash.stdin"
IMAGE_FILE = "crash.img"
CHAINS = 3
NO_CHECK = "none"

_ALL_POINTS = 2**64 - 1
_MOST_SUBSETS = 4096
_MOST_CHAINS = 1000
_LIMIT = "sim.max_instructions"
# A workload checks the heap that it finds, so it need run no transactions to judge one.
_ONLY_CHECK = ("--tx", "0", "--warmup", "0", "--threads", "1", "--check", "1", "--recover", "0")
_PROGRAMS_STATE = "p"  # starts a --replay of the checker's


class _SearchOptions(NamedTuple):
    points: int | None
    subsets: int | None
    chains: int
    jobs: int
    fault: str
    image: bytes
    only: list[tuple[int, int]]
    only_program: bool
    save_as: bytes = b""


@takes_run_options
def crash(
    target: PathOrName,
    design: str = "ssp",
    *,
    check: PathOrName | Sequence[PathOrName] | None = None,
    image: PathOrName | None = None,
    points: int | Literal["all"] | None = None,
    subsets: int | None = None,
    chains: int = CHAINS,
    jobs: int | None = None,
    allow_write: Sequence[PathOrName] = (),
    fault: str | None = None,
    replay: str | None = None,
    stdin: bool = False,
    **options: Unpack[RunOptions],
) -> CrashReport:
    """Record one run, cut its power at many points, and restart `check` on what each cut leaves.

    `check` is a command or its words; by default it is the target again, and "none" leaves only
    the design's oracle. With `stdin`, the run and each restart get the whole of this process's.
    The other options are those of `run`. Violations are counted in the report, not raised.
    """
    out, progress = options.get("out"), options.get("progress", False)
    (job,) = plan(target, [design], options)
    job = replace(job, config=replace(job.config, values=job.config.values | {"sim.check": 1}))
    job = with_writable_folders(job, allow_write)
    if warmup.is_auto(job):
        raise BadInput("a crash search needs no steady state; give --warmup a number")
    # Restarts that change the same files must not run at one time.
    usual_jobs = 1 if job.allow_write else runner.default_workers()
    words = _words_of(check)
    checker = _checker(job, words)
    if fault is not None:
        fault = _fault_of(job.design, fault)
    wanted = _SearchOptions(
        _ALL_POINTS if points == "all" else _count("--points", points, 1, 2**62),
        _count("--subsets", subsets, 1, _MOST_SUBSETS),
        _count("--chains", chains, 0, _MOST_CHAINS) or 0,
        _count("--jobs", jobs, 1, runner.MOST_WORKERS) or usual_jobs,
        fault or "",
        _image_path(image, out),
        *_parse_state(replay),
    )
    if wanted.only_program and checker is None:
        raise BadInput(f"--replay {replay} is a state for the checker, so drop --check none")
    command = _command(job, fault, options)
    command += [] if words is None else [f"--check={shlex.join(words)}"]
    command += [] if image is None else [f"--image={os.fspath(image)}"]

    with ExitStack() as stack:
        folder = None if out is None else stack.enter_context(Folder(out))
        inputs = stack.enter_context(Inputs.of_process(stdin))
        draft = None
        if folder is not None:
            folder.claim([REPORT_FILE])
        if folder is not None and wanted.only:
            draft = Path(stack.enter_context(tempfile.TemporaryDirectory()), IMAGE_FILE)
            wanted = wanted._replace(save_as=os.fsencode(draft))
        origin = provenance.describe(job)
        started = time.perf_counter()
        found, read = _search(job, checker, wanted, inputs, progress)
        diagnostics.warn_of_remarks([found["remarks"]])
        diagnostics.warn_of_no_persistence([(job.target.name, job.design, found["stats"])])
        diagnostics.warn_of_unread_keys(job.config.chosen, [found["read"]])

        files: dict[str, str | bytes] = (
            {IMAGE_FILE: draft.read_bytes()} if draft and draft.exists() else {}
        )
        own = len(options.get("arguments", ()))
        ending = f" {shlex.join(['--', *job.target.arguments[-own:]])}" if own else ""
        failed = any(
            each and (each["examples"] or each["chain_failures"])
            for each in (found["design"], found["program"])
        )
        if folder and failed and STDIN in read and (copy := inputs.file(STDIN)):
            files[STDIN_FILE] = copy.read_bytes()
            ending += f" < {shlex.quote(str(folder.path / STDIN_FILE))}"

        def replay_of(judge: Judge, cuts: Sequence[tuple[int, int]]) -> str:
            return f"{shlex.join(command)} --replay {_format_state(judge, cuts)}{ending}"

        _explain(found, job, checker, wanted)
        report = CrashReport(
            target=job.target.name,
            design=job.design,
            fault=fault,
            checker=None if checker is None else shlex.join([checker.name, *checker.arguments]),
            **crash_report.fields_of(
                found,
                replay_of,
                no_oracle=_why_no_oracle(job, wanted),
                chains_count=bool(wanted.only) or (words is None and found["runs_again"]),
            ),
            image=str(folder.path / IMAGE_FILE) if folder and IMAGE_FILE in files else None,
            host_seconds=time.perf_counter() - started,
            config=job.config.formatted(),
            provenance=origin,
        )
        if folder is not None:
            folder.write(files | {REPORT_FILE: report.to_json()})
    return report


def _search(
    job: Job, checker: Target | None, wanted: _SearchOptions, inputs: Inputs, progress: bool
) -> tuple[Search, Read]:
    def search() -> tuple[Search, Read]:
        read: Read = {}
        with (
            inputs.streams(output.descriptor, read) as streams,
            search_progress(progress) as update,
        ):
            found = engine.crash(
                job.target.command(),
                job.design,
                job.config.values,
                stdin=streams.stdin,
                output=streams.stdout,
                locate=streams.locate,
                checker=None if checker is None else checker.command(),
                allow_write=[os.fsencode(folder) for folder in job.allow_write],
                most_instructions=job.config.values[_LIMIT]
                if _LIMIT in job.config.chosen
                else None,
                progress=update,
                **wanted._asdict(),
            )
        require_success(job, found["exit_status"], found["refused_write"], found["remarks"])
        return found, read

    with Capture() as output:
        try:
            # The engine forks, which is safe only in a process that has no other threads.
            return forked.call(search)
        except (BadInput, RunFailed) as error:
            raise type(error)(f"{error}\n{output.text()}".rstrip()) from None


def _explain(found: Search, job: Job, checker: Target | None, wanted: _SearchOptions) -> None:
    """Adds what the engine does not know of the program's check."""
    if checker is None:
        found["unchecked"] = crash_report.NOT_ASKED
    elif wanted.only and not wanted.only_program:
        found["unchecked"] = "the state that is replayed is one of the design's"
    elif wanted.only and found["program"] is None:
        raise BadInput(f"that state cannot be replayed: {found['unchecked']}")
    if job.design in runtimes.declared() and (
        found["design"] is not None or software.linked_runtime(job.target.binary)
    ):
        found["advice"] = []  # it would be about the runtime's code


def _why_no_oracle(job: Job, wanted: _SearchOptions) -> str:
    if wanted.only_program:
        return "the state that is replayed is one of the checker's"
    if wanted.image:
        return "nothing tells what the image's pool should hold"
    return f"{job.target.name} makes no calls of runtime.h that tell what its pool should hold"


def _count(flag: str, value: int | None, least: int, most: int) -> int | None:
    if value is not None:
        if isinstance(value, str):
            raise BadInput(f"{flag} must be a whole number, not {value!r}")
        require_count(flag, value, least, most)
    return value


def _words_of(check: PathOrName | Sequence[PathOrName] | None) -> list[str] | None:
    if check is None:
        return None
    if isinstance(check, str):
        try:
            check = shlex.split(check)
        except ValueError as error:
            raise BadInput(f"--check {check!r} is not a command: {str(error).lower()}") from None
    words = [str(word) for word in ([check] if isinstance(check, os.PathLike) else check)]
    if not words:
        raise BadInput("--check is empty; name a program and its arguments, or say none")
    return words


def _checker(job: Job, words: list[str] | None) -> Target | None:
    if words is None:
        more = () if job.target.options is None else _ONLY_CHECK
        return replace(job.target, arguments=(*job.target.arguments, *more))
    if words == [NO_CHECK]:
        return None
    try:
        checker = targets.resolve(words[0], (), threads=None, tx=None, size=None, seed=1)
        if checker.options is not None or software.linked_runtime(checker.binary):
            checker = software.for_design(checker, job.design)
        targets.inspect(checker.binary)
    except BadInput as error:
        raise BadInput(f"--check: {error}") from None
    arguments = (*checker.arguments, *words[1:])
    return replace(checker, arguments=arguments, environment=job.target.environment)


def _image_path(image: PathOrName | None, out: PathOrName | None) -> bytes:
    if image is None:
        return b""
    if not os.fspath(image) or not Path(image).exists():
        raise BadInput(f"there is no image {os.fspath(image)!r}; make one with run --image FILE")
    written = (
        [] if out is None else [Path(out, name) for name in (REPORT_FILE, STDIN_FILE, IMAGE_FILE)]
    )
    if Path(image).resolve() in [file.resolve() for file in written]:
        raise BadInput(
            f"--image {image} is a file that crash writes; copy it, or choose another --out"
        )
    return os.fsencode(image)


def _fault_of(design: str, typed: str) -> str:
    designs: dict[str, list[str]] = {}
    for fault in engine.faults():
        designs.setdefault(fault["name"], []).append(fault["design"])
    name = spelling.choose("fault", typed, designs, "sspsim list faults")
    if design not in designs[name]:
        owners = " and ".join(designs[name])
        raise BadInput(f"{name} is a fault of {owners}; add --design {designs[name][0]}")
    return name


def _format_state(judge: Judge, cuts: Sequence[tuple[int, int]]) -> str:
    chain = ",".join(f"{point}:{subset}" for point, subset in cuts)
    return _PROGRAMS_STATE + chain if judge == "program" else chain


def _parse_state(state: str | None) -> tuple[list[tuple[int, int]], bool]:
    """The cuts, and whether they are the checker's."""
    if state is None:
        return [], False
    chain = state.strip().removeprefix(_PROGRAMS_STATE)
    cuts = [re.fullmatch(r"([0-9]{1,15}):([0-9]{1,15})", cut.strip()) for cut in chain.split(",")]
    if not all(cuts):
        raise BadInput(f"--replay {state!r} is not POINT:SUBSET, or several joined by commas")
    numbers, programs = [(int(cut[1]), int(cut[2])) for cut in cuts if cut], chain != state.strip()
    # 0:0 stands for a run that fails by itself, so it comes last.
    for index, (point, subset) in enumerate(numbers):
        if point == 0 and (subset or index + 1 < len(numbers) or (programs and index == 0)):
            raise BadInput(f"--replay {state!r} names point 0, and points count from 1")
    return numbers, programs


def _command(job: Job, fault: str | None, options: RunOptions) -> list[str]:
    words = [os.environ.get("SSPSIM_COMMAND", "sspsim"), "crash", job.target.name]
    words += ["--design", job.design, *(["--fault", fault] if fault else [])]
    for plugin in plugins.named():
        words += ["--plugin", os.fspath(plugin)]
    if (config := options.get("config")) is not None:
        words += ["--config", os.fspath(config)]
    formatted = job.config.formatted()
    for name in (key.strip().lower() for key in options.get("settings") or {}):
        words += ["--set", f"{name}={formatted[name]}"]
    words += ["--persistent-malloc"] if options.get("persistent_malloc") else []
    words += [f"--allow-write={folder}" for folder in job.allow_write]
    words += [f"--env={entry}" for entry in job.target.environment]
    for option, value in (job.target.options or {"seed": job.config.values["sim.seed"]}).items():
        words += [f"--{option}", str(value)]
    return words
