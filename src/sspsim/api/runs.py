"""`run` and `compare`: one target, under one design or under several in turn."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from sspsim import results, storage
from sspsim.api.options import RunOptions, takes_run_options
from sspsim.build import plugins
from sspsim.execution import images, jobs, observing, warmup
from sspsim.execution.jobs import DEFAULT_DESIGNS
from sspsim.execution.progress import run_progress
from sspsim.hosts import forked, stats
from sspsim.hosts.capture import Capture
from sspsim.hosts.inputs import Inputs
from sspsim.hosts.interface import Job, Streams
from sspsim.native import BadInput, RunFailed
from sspsim.paths import PathOrName
from sspsim.results import (
    Failure,
    Result,
    Runs,
    breakdowns,
    diagnostics,
    outputs,
    provenance,
    timeline,
)
from sspsim.results.folder import Folder
from sspsim.results.outputs import CONFIG_FILE, RESULT_FILE, TABLE_FILE

if TYPE_CHECKING:
    from sspsim._engine import Outcome

_OWN_FILES = (RESULT_FILE, CONFIG_FILE)  # of each design in a comparison


@takes_run_options
def run(
    target: PathOrName,
    design: str = "ssp",
    *,
    host: str = "engine",
    gem5: PathOrName | None = None,
    image: PathOrName | None = None,
    crash_at: int | None = None,
    trace: PathOrName | None = None,
    memory_trace: PathOrName | None = None,
    event_trace: PathOrName | None = None,
    event_filter: str | Sequence[str] = (),
    profile: bool = False,
    per_core: bool = False,
    interval: str | None = None,
    allow_write: Sequence[PathOrName] = (),
    capture: bool = False,
    **options: Unpack[RunOptions],
) -> Result:
    """Simulate a workload or a binary under one design.

    `settings` override `config`, as in {"nvram.write_latency": "400ns"}. Nothing is written unless
    `out` names a directory. The guest shares this process's streams; with `capture` it reads
    nothing, and its output goes to `Result.output` or to a note on the exception.

    `host` is "engine" or "gem5"; `gem5` is the latter's binary, by default $GEM5.

    `image` is loaded, and recovered if need be, before the run, and saved unless the run fails.
    `crash_at` cuts the power at that NVRAM write, counted from 1. `trace` names a timeline,
    and `memory_trace` a directory for each memory's requests in DRAMsim3's format.
    `event_trace` names a text file of the design's hooks, and `event_filter` narrows it, as in
    ["event=commit,abort", "core=0"]. `profile`, `per_core` and `interval`, as in "10us", fill
    `Result.breakdowns`.
    The guest may change the host's files only below the folders in `allow_write`.

    `env` is all of the guest's environment. `persistent_malloc` puts what malloc and new give in
    NVRAM. `skip` and `measure`, in instructions, bound the region of a program that marks none.
    `warmup` is the number of transactions that come before the measured ones, or "auto".

    Raises BadInput for input that cannot be used, and RunFailed if the guest or a check fails.
    """
    out, progress = options.get("out"), options.get("progress", False)
    (job,) = jobs.plan(target, [design], options, jobs.choose_host(host, gem5))
    job = jobs.with_image(jobs.with_writable_folders(job, allow_write), image, crash_at)
    job = observing.with_memory_trace(observing.with_trace(job, trace), memory_trace)
    job = observing.with_event_trace(job, event_trace, event_filter)
    job = observing.with_breakdowns(job, profile, per_core, interval)
    outputs.require_distinct_paths(job, out)
    with ExitStack() as stack:
        folder, traces = outputs.open_folders(stack, out, memory_trace)
        jobs.require_writable(job)
        job, publish_image = stack.enter_context(images.saving_to_draft(job, "--image"))
        trace_files = {memory: file.name for memory, file in job.memory_traces().items()}
        if traces is not None:
            traces.claim(trace_files.values())
        if folder is not None:
            folder.claim([RESULT_FILE], replacing=[CONFIG_FILE, *_breakdown_files(job)])
            folder.retire(outputs.BREAKDOWN_FILES.values())

        in_child = plugins.need_a_child()
        with outputs.collecting_gem5_files(job, folder) as job:
            ran = _captured(job, Inputs(), progress, in_child) if capture else None
            if isinstance(ran, Failure):
                error = RunFailed(ran.reason)
                error.add_note(f"The guest's output:\n{ran.output}")
                raise error
            result, outcome = ran or _run(job, Streams(), progress, in_child)

        diagnostics.warn_of_other_designs_data(job.design, outcome.get("found", []))
        diagnostics.warn_of_unchecked_pages(result.stats)
        _warn_about([job], [result], [outcome])
        if job.trace is not None:
            hertz = job.config.values["cpu.frequency"]
            storage.write(job.trace, timeline.to_json(outcome["spans"], hertz))
        if traces is not None:
            traces.write({name: outcome["requests"][part] for part, name in trace_files.items()})
        if folder is not None:
            folder.write(outputs.files_of(result), along_with=publish_image)
        else:
            publish_image()
    return result


@takes_run_options
def compare(
    target: PathOrName,
    designs: Sequence[str] = DEFAULT_DESIGNS,
    *,
    host: str = "engine",
    gem5: PathOrName | None = None,
    image: PathOrName | None = None,
    profile: bool = False,
    per_core: bool = False,
    interval: str | None = None,
    allow_write: Sequence[PathOrName] = (),
    stdin: bool = False,
    **options: Unpack[RunOptions],
) -> Runs:
    """Simulate one target under each design in turn, capturing its output.

    Every run starts from `image`, which is only read. With `stdin`, each gets the whole of this
    process's, and otherwise none. The other options are those of `run`. A run that fails gives a
    Failure, and the others still run. They share their set-up where they can.
    """
    out, progress = options.get("out"), options.get("progress", False)
    planned = jobs.plan(target, designs, options, jobs.choose_host(host, gem5))
    planned = [
        replace(jobs.with_writable_folders(job, allow_write), shares_setup=True)
        for job in jobs.starting_from(planned, image)
    ]
    planned = [observing.with_breakdowns(job, profile, per_core, interval) for job in planned]
    runs, outcomes = Runs(), []
    with (
        nullcontext() if out is None else Folder(out) as folder,
        Inputs.of_process(stdin) as inputs,
    ):
        if folder is not None:
            own = {name: [f"{job.design}/{name}" for job in planned] for name in _OWN_FILES}
            tables = [f"{job.design}/{name}" for job in planned for name in _breakdown_files(job)]
            folder.claim([TABLE_FILE, *own[RESULT_FILE]], replacing=[*own[CONFIG_FILE], *tables])
            outputs.retire_table(folder)
            if not (folder.path / RESULT_FILE).exists():
                folder.retire([CONFIG_FILE])  # left by an earlier sweep
        for job in planned:
            with outputs.collecting_gem5_files(job, folder, f"{job.design}/") as placed:
                ran = _captured(placed, inputs, progress, in_child=True)
            if isinstance(ran, Failure):
                runs.append(ran)
                continue
            result, outcome = ran
            runs.append(result)
            outcomes.append(outcome)
            if folder is not None:
                folder.write(outputs.files_of(result, f"{job.design}/"))
        _warn_about(planned, [run for run in runs if isinstance(run, Result)], outcomes)
        if folder is not None:
            folder.write({TABLE_FILE: results.to_csv(runs)})
    return runs


def _breakdown_files(job: Job) -> list[str]:
    return [outputs.BREAKDOWN_FILES[name] for name in job.breakdowns]


def _warn_about(
    planned: Sequence[Job], done: Sequence[Result], outcomes: Sequence[Outcome]
) -> None:
    diagnostics.warn_of_remarks(outcome.get("remarks", []) for outcome in outcomes)
    whole = [result for result in done if result.power_cut_at is None]
    diagnostics.warn_of_no_persistence(
        (result.target, result.design, result.stats) for result in whole
    )
    diagnostics.warn_of_unread_keys(
        planned[0].config.chosen, (outcome["read"] for outcome in outcomes)
    )


def _run(job: Job, streams: Streams, progress: bool, in_child: bool) -> tuple[Result, Outcome]:
    def simulate() -> Outcome:
        with run_progress(job, progress) as update:
            return warmup.simulate(job, streams, update)

    origin = provenance.describe(job)
    sys.stdout.flush()  # the guest writes to the descriptor, behind Python's buffer
    outcome = forked.call(simulate) if in_child else simulate()
    jobs.require_success(
        job, outcome["exit_status"], outcome.get("refused_write", b""), outcome.get("remarks", [])
    )
    unread = diagnostics.unread_keys(job.config.chosen, outcome["read"])
    result = Result(
        target=job.target.name,
        design=job.design,
        host=job.host.name,
        config=job.config.formatted(),
        provenance=origin | outcome.get("provenance", {}) | {"unread": unread},
        stats=stats.complete(outcome, job.config),
        power_cut_at=job.crash_at if outcome.get("power_cut") else None,
        setup=outcome.get("setup", {}),
        breakdowns=breakdowns.tables(job, outcome["breakdown"]) if job.breakdowns else {},
    )
    return result, outcome


def _captured(
    job: Job, inputs: Inputs, progress: bool, in_child: bool
) -> tuple[Result, Outcome] | Failure:
    with Capture() as output, inputs.streams(output.descriptor) as streams:
        try:
            result, outcome = _run(job, streams, progress, in_child)
        except RunFailed as error:
            return Failure(job.target.name, job.design, str(error), output.text())
        except BadInput as error:
            # The workload's output says which argument it refused.
            raise BadInput(f"{error}\n{output.text()}".rstrip()) from None
        return replace(result, output=output.text()), outcome
