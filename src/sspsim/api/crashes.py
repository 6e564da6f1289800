"""`crash`: cuts the power all through a run, and checks what recovery makes of each state."""

from __future__ import annotations

import json
import os
import re
import shlex
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Unpack

from sspsim import spelling
from sspsim.api.options import RunOptions, takes_run_options
from sspsim.build import plugins, software
from sspsim.config import dotted
from sspsim.config.units import Value
from sspsim.execution import jobs
from sspsim.execution.progress import search_progress
from sspsim.hosts import forked
from sspsim.hosts.capture import Capture
from sspsim.hosts.inputs import STDIN, Inputs, Read
from sspsim.hosts.interface import Job
from sspsim.native import BadInput, RunFailed, engine
from sspsim.paths import PathOrName
from sspsim.results import diagnostics, frames, provenance
from sspsim.results.folder import Folder

if TYPE_CHECKING:
    import pandas

    from sspsim._engine import Search

REPORT_FILE = "crash.json"
STDIN_FILE = "crash.stdin"
SUBSETS = 4
CHAINS = 3

# Incremented when a field of crash.json changes its meaning or goes away.
_SCHEMA = 1
_MOST_SUBSETS = 4096
_MOST_CHAINS = 1000


@dataclass(frozen=True)
class Violation:
    where: str
    what: str
    writes: list[str]
    replay: str  # a shell command


@dataclass(frozen=True)
class CrashReport:
    """The fields of crash.json. `violations` counts states; `examples` holds the first few."""

    target: str
    design: str
    fault: str | None
    points: int
    violations: int
    states: int
    points_in_run: int
    points_by_kind: dict[str, int]
    recovery_cuts: int
    chains: int
    chain_points: int
    chain_failures: list[str]
    recovery: dict[str, float]
    examples: list[Violation]
    host_seconds: float
    config: dict[str, Value]
    provenance: dict[str, object]

    def to_pandas(self) -> pandas.DataFrame:
        """One row: the counts, under their dotted names in crash.json."""
        nested = ("chain_failures", "examples", "config", "provenance")
        fields = {name: value for name, value in vars(self).items() if name not in nested}
        return frames.frame([dict(dotted.flatten(fields))])


@takes_run_options
def crash(
    target: PathOrName,
    design: str = "ssp",
    *,
    points: int | None = None,
    subsets: int = SUBSETS,
    chains: int = CHAINS,
    fault: str | None = None,
    replay: str | None = None,
    stdin: bool = False,
    **options: Unpack[RunOptions],
) -> CrashReport:
    """Record one run in checking mode, and cut its power at `points` seeded points, or at all.

    With `stdin`, the run and each restart get the whole of this process's. The other options are
    those of `run`. Violations are counted in the report, not raised.
    """
    out, progress = options.get("out"), options.get("progress", False)
    (job,) = jobs.plan(target, [design], options)
    job = replace(job, config=replace(job.config, values=job.config.values | {"sim.check": 1}))
    binary = job.target.binary
    if software.called_library(binary) is not None and software.linked_runtime(binary) is None:
        raise BadInput(
            f"crash search follows the calls of runtime.h, and {job.target.name} makes none; to "
            "cut its power, use run --image FILE --crash-at N"
        )
    if points is not None:
        jobs.require_count("--points", points, 1)
    jobs.require_count("--subsets", subsets, 1, _MOST_SUBSETS)
    jobs.require_count("--chains", chains, 0, _MOST_CHAINS)
    if fault is not None:
        fault = _fault_of(job.design, fault)
    only = [] if replay is None else _parse_state(replay)
    wanted = _SearchOptions(points or 0, subsets, chains, only, fault or "")
    with (
        nullcontext() if out is None else Folder(out) as folder,
        Inputs.of_process(stdin) as inputs,
    ):
        if folder is not None:
            folder.claim([REPORT_FILE])
        origin = provenance.describe(job)
        started = time.perf_counter()
        found, read = _search(job, wanted, inputs, progress)
        diagnostics.warn_of_remarks([found["remarks"]])
        diagnostics.warn_of_no_persistence([(job.target.name, job.design, found["stats"])])
        diagnostics.warn_of_unread_keys(job.config.chosen, [found["read"]])

        files: dict[str, str | bytes] = {}
        command = shlex.join(_command(job, fault, options))
        arguments = options.get("arguments", ())
        ending = (
            " " + shlex.join(["--", *job.target.arguments[-len(arguments) :]]) if arguments else ""
        )
        if folder and found["examples"] and STDIN in read and (copy := inputs.file(STDIN)):
            files[STDIN_FILE] = copy.read_bytes()
            ending += f" < {shlex.quote(str(folder.path / STDIN_FILE))}"
        replays = (f"{command} --replay ", ending)
        report = _report(job, fault, found, replays, time.perf_counter() - started, origin)
        if folder is not None:
            document = {"schema": _SCHEMA} | asdict(report) | {"config": dotted.nest(report.config)}
            folder.write(files | {REPORT_FILE: json.dumps(document, indent=2) + "\n"})
    return report


class _SearchOptions(NamedTuple):
    points: int
    subsets: int
    chains: int
    only: list[tuple[int, int]]
    fault: str


def _search(
    job: Job, wanted: _SearchOptions, inputs: Inputs, progress: bool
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
                progress=update,
                **wanted._asdict(),
            )
        jobs.require_success(job, found["exit_status"], remarks=found["remarks"])
        return found, read

    with Capture() as output:
        try:
            return forked.call(search) if plugins.loaded() else search()
        except (BadInput, RunFailed) as error:
            raise type(error)(f"{error}\n{output.text()}".rstrip()) from None


def _report(
    job: Job,
    fault: str | None,
    found: Search,
    replays: tuple[str, str],
    seconds: float,
    origin: dict[str, object],
) -> CrashReport:
    """`replays` is what comes before and after the state in a replay command."""
    return CrashReport(
        target=job.target.name,
        design=job.design,
        fault=fault,
        points=found["points"],
        violations=found["violations"],
        states=found["states"],
        points_in_run=found["points_in_run"],
        points_by_kind=found["points_by_kind"],
        recovery_cuts=found["recovery_cuts"],
        chains=found["chains"],
        chain_points=found["chain_points"],
        chain_failures=found["chain_failures"],
        recovery=_recovery(found),
        examples=[
            Violation(
                example["where"],
                example["what"],
                example["writes"],
                _format_state(example["cuts"]).join(replays),
            )
            for example in found["examples"]
        ],
        host_seconds=seconds,
        config=job.config.formatted(),
        provenance=origin,
    )


def _fault_of(design: str, typed: str) -> str:
    designs = {fault["name"]: fault["design"] for fault in engine.faults()}
    name = spelling.choose("fault", typed, designs, "sspsim list faults")
    if designs[name] != design:
        raise BadInput(f"{name} is a fault of {designs[name]}; add --design {designs[name]}")
    return name


def _format_state(cuts: Sequence[tuple[int, int]]) -> str:
    return ",".join(f"{point}:{subset}" for point, subset in cuts)


def _parse_state(state: str) -> list[tuple[int, int]]:
    cuts = [re.fullmatch(r"([0-9]{1,15}):([0-9]{1,15})", cut.strip()) for cut in state.split(",")]
    if not all(cuts):
        raise BadInput(f"--replay {state!r} is not POINT:SUBSET, or several joined by commas")
    return [(int(cut[1]), int(cut[2])) for cut in cuts if cut]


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
    words += [f"--env={entry}" for entry in job.target.environment]
    for option, value in (job.target.options or {"seed": job.config.values["sim.seed"]}).items():
        words += [f"--{option}", str(value)]
    return words


def _recovery(found: Search) -> dict[str, float]:
    timed = max(found["recoveries"], 1)
    return {
        "timed": found["recoveries"],
        "mean_cycles": found["recovery_cycles"] / timed,
        "max_cycles": found["longest_recovery"],
        "mean_writes": found["recovery_writes"] / timed,
    }
