"""`run` and `compare`: all that the command line does, apart from printing."""

import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sspsim import config_file, jobs, provenance, results, stats, storage, timeline
from sspsim.host import Job, Streams
from sspsim.jobs import PathOrName
from sspsim.native import BadInput, RunFailed
from sspsim.progress import bar
from sspsim.results import Failure, Result, Runs

DEFAULT_DESIGNS = ("ssp", "undo", "redo", "redo-async", "none")
RESULT_FILE = "result.json"
TABLE_FILE = "results.csv"
CONFIG_FILE = "resolved.toml"


def run(
    target: PathOrName,
    design: str = "ssp",
    *,
    arguments: Sequence[str] = (),
    config: PathOrName | None = None,
    settings: Mapping[str, object] | None = None,
    threads: int | None = None,
    tx: int | None = None,
    size: int | None = None,
    seed: int | None = None,
    out: PathOrName | None = None,
    host: str = "engine",
    gem5: PathOrName | None = None,
    image: PathOrName | None = None,
    crash_at: int | None = None,
    trace: PathOrName | None = None,
    memory_trace: PathOrName | None = None,
    allow_write: Sequence[PathOrName] = (),
    capture: bool = False,
    progress: bool = False,
) -> Result:
    """Simulate a workload or a static binary under one design.

    `settings` override `config`, as in {"nvram.write_latency": "400ns"}. Nothing is written unless
    `out` names a directory. The guest shares this process's streams; with `capture` it reads
    nothing, and its output goes to `Result.output` or to a note on the exception.

    `host` is "engine" or "gem5"; `gem5` is the latter's binary, by default $GEM5.

    `image` is loaded, and recovered if need be, before the run, and saved unless the run fails.
    `crash_at` cuts the power at that NVRAM write, counted from 1. `trace` names a timeline,
    and `memory_trace` a directory for each memory's requests in DRAMsim3's format.
    The guest may change the host's files only below the folders in `allow_write`.

    Raises BadInput for input that cannot be used, and RunFailed if the guest or a check fails.
    """
    chosen = jobs.choose_host(host, gem5)
    (job,) = jobs.plan(
        target, [design], arguments, config, settings, threads, tx, size, seed, chosen
    )
    job = jobs.with_folders(job, allow_write)
    if out is not None and (image is not None or trace is not None):
        storage.claim([Path(out, f".{RESULT_FILE}")])  # makes the folder, which may be theirs too
    job = jobs.with_trace(jobs.with_image(job, image, crash_at), trace)
    job = jobs.with_memory_trace(job, memory_trace)
    if out is not None:
        storage.claim([Path(out, RESULT_FILE)])
        job = replace(job, folder=Path(out))
    result = _run_captured(job, progress) if capture else _run(job, Streams(), progress)
    if isinstance(result, Failure):
        error = RunFailed(result.reason)
        error.add_note(f"The guest's output:\n{result.output}")
        raise error
    if out is not None:
        _save(result, Path(out))
    return result


def compare(
    target: PathOrName,
    designs: Sequence[str] = DEFAULT_DESIGNS,
    *,
    arguments: Sequence[str] = (),
    config: PathOrName | None = None,
    settings: Mapping[str, object] | None = None,
    threads: int | None = None,
    tx: int | None = None,
    size: int | None = None,
    seed: int | None = None,
    out: PathOrName | None = None,
    host: str = "engine",
    gem5: PathOrName | None = None,
    allow_write: Sequence[PathOrName] = (),
    progress: bool = False,
) -> Runs:
    """Simulate one target under each design in turn, capturing its output.

    The options are those of `run`. A run that fails gives a Failure, and the others still run.
    """
    chosen = jobs.choose_host(host, gem5)
    planned = jobs.plan(
        target, designs, arguments, config, settings, threads, tx, size, seed, chosen
    )
    planned = [jobs.with_folders(job, allow_write) for job in planned]
    if out is not None:
        storage.claim(
            [Path(out, TABLE_FILE), *(Path(out, job.design, RESULT_FILE) for job in planned)]
        )
        planned = [replace(job, folder=Path(out, job.design)) for job in planned]
    runs = Runs()
    for job in planned:
        result = _run_captured(job, progress)
        runs.append(result)
        if out is not None and isinstance(result, Result):
            _save(result, Path(out, job.design))
    if out is not None:
        storage.write(Path(out, TABLE_FILE), results.to_csv(runs))
    return runs


def _run(job: Job, streams: Streams, progress: bool) -> Result:
    origin = provenance.describe(job)
    sys.stdout.flush()  # the guest writes to the descriptor, behind Python's buffer
    with bar(job, progress) as update:
        outcome = job.host.simulate(job, streams, update)
    jobs.require_success(job, outcome["exit_status"], outcome.get("refused_write", b""))
    if job.trace is not None:
        hertz = job.config.values["cpu.frequency"]
        storage.write(job.trace, timeline.to_json(outcome["spans"], hertz))
    for memory, file in jobs.memory_traces(job).items():
        storage.write(file, outcome["requests"][memory])
    return Result(
        target=job.target.name,
        design=job.design,
        host=job.host.name,
        config=job.config.spelt(),
        provenance=origin | outcome.get("provenance", {}),
        stats=stats.complete(outcome, job.config),
        power_cut_at=job.crash_at if outcome.get("power_cut") else None,
    )


def _run_captured(job: Job, progress: bool) -> Result | Failure:
    with tempfile.TemporaryFile() as file:

        def output() -> str:
            file.seek(0)
            return file.read().decode(errors="replace")

        try:
            result = _run(job, Streams(-1, file.fileno(), file.fileno()), progress)
        except RunFailed as error:
            return Failure(job.target.name, job.design, str(error), output())
        except BadInput as error:
            # A workload's own words say which argument it refused.
            raise BadInput(f"{error}\n{output()}".rstrip()) from None
        return replace(result, output=output())


def _save(result: Result, folder: Path) -> None:
    storage.write(folder / CONFIG_FILE, config_file.render(result.config))
    storage.write(folder / RESULT_FILE, results.to_json(result))
