"""`sweep`: every combination of targets, designs and values, in parallel, and resumable."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from sspsim import results
from sspsim.api.options import RunOptions, takes_run_options
from sspsim.config import config_file, runtimes
from sspsim.config.units import Value
from sspsim.execution import run_store, runner
from sspsim.execution.jobs import COUNTS, environment, require_count, settings_of_flags
from sspsim.execution.sweeps import clusters, points
from sspsim.execution.sweeps import experiment as experiments
from sspsim.execution.sweeps.clusters import Cluster
from sspsim.execution.sweeps.points import Point
from sspsim.hosts.inputs import Inputs, digest
from sspsim.native import BadInput
from sspsim.paths import PathOrName
from sspsim.results import Failure, Result, Runs, diagnostics, outputs, provenance
from sspsim.results.folder import Folder
from sspsim.results.outputs import CONFIG_FILE, RECORD_FILE, TABLE_FILE

CACHE_FOLDER = "cache"

_LONGEST_TIMEOUT = 20 * 24 * 3600  # poll() counts its milliseconds in 32 bits


@takes_run_options
def sweep(
    targets: PathOrName | Sequence[PathOrName] = (),
    vary: experiments.Vary | None = None,
    designs: Sequence[str] | None = None,
    *,
    experiment: PathOrName | None = None,
    host: str | None = None,
    gem5: PathOrName | None = None,
    image: PathOrName | None = None,
    cache: PathOrName | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    cluster: Cluster | str | None = None,
    stdin: bool = False,
    **options: Unpack[RunOptions],
) -> Runs:
    """Simulate each target under each design, at every combination of the values in `vary`.

    `vary` maps a parameter, or "threads", "tx", "size", "seed", "host" or "arg.NAME", to a list
    or to a string such as "100ns,0.3us" or "1x..9x:2x". Keys in a tuple, or joined by commas, move
    together: all take each value at once. `experiment` is a file or a bundled name that gives what
    the keywords leave open. With `stdin`, every point gets the whole of this process's. All start
    from `image`, which is only read. The other shared options are those of `run`.

    Finished points are kept in `cache`, by default a folder in `out`, and run again only if
    something that they read has changed. With neither, nothing is kept. `jobs` run at one time,
    here or on `cluster`, which is a Cluster or a Dask scheduler's address. A point that fails, or
    takes over `timeout` seconds, is a Failure.

    Raises BadInput, before any point runs, if any point cannot be used.
    """
    out, progress = options.get("out"), options.get("progress", False)
    if jobs is not None:
        require_count("--jobs", jobs, 1, runner.MOST_WORKERS)
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise BadInput(f"--timeout must be above 0 and at most {_LONGEST_TIMEOUT:,} seconds")
    backend: runner.Backend
    if cluster is None:
        workers = jobs or runner.default_workers()
        backend = functools.partial(
            runner.locally, workers=workers, timeout=timeout, progress=progress
        )
    else:
        backend = clusters.backend(cluster, jobs, timeout, progress)

    fixed = {name: options.get(name) for name in COUNTS} | {"host": host}
    wanted = experiments.from_keywords(
        experiments.Experiment(
            [targets] if isinstance(targets, str | os.PathLike) else list(targets),
            [designs] if isinstance(designs, str) else designs,
            options.get("arguments", ()),
            options.get("config"),
            environment(options.get("env")),
            image,
            options.get("warmup"),
        ),
        {
            **(options.get("settings") or {}),
            **settings_of_flags(options),
            **{key: value for key, value in fixed.items() if value is not None},
        },
        vary or {},
    )
    if experiment is not None:
        wanted = wanted.over(experiments.read(experiment))
    planned = points.plan(wanted, gem5)
    origins = _origins(planned)

    with contextlib.ExitStack() as stack:
        store = None if cache is None else run_store.Store(Path(cache))
        folder = None if out is None else stack.enter_context(Folder(out))
        if folder is not None:
            folder.claim([TABLE_FILE, RECORD_FILE], replacing=[CONFIG_FILE])
            outputs.retire_table(folder)
            store = store or run_store.Store(folder.path / CACHE_FOLDER)
        store = store or run_store.Store(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        ended = runner.run_all(
            (point.job for point in planned),
            store,
            backend,
            inputs=stack.enter_context(Inputs.of_process(stdin)),
            progress="sweep" if progress else None,
        )
        chosen = points.chosen_keys(wanted)
        runs = _runs(planned, ended, origins, chosen)
        done = [run for run in runs if isinstance(run, Result)]
        diagnostics.warn_of_no_persistence((run.target, run.design, run.stats) for run in done)
        finished = [run for run in ended if isinstance(run, run_store.Finished)]
        diagnostics.warn_of_remarks(run.remarks for run in finished)
        diagnostics.warn_of_unread_keys(chosen, [run.read for run in finished])
        if folder is not None:
            folder.write(_files(planned, wanted.varied, runs, origins))
    return runs


_Origins = dict[tuple[str, str], dict[str, object]]


def _origins(planned: Sequence[Point]) -> _Origins:
    """The provenance of the first point of each target and host: each costs a digest."""
    firsts = {(job.target.name, job.host.name): job for job, *_ in reversed(planned)}
    return {pair: provenance.describe(job) for pair, job in sorted(firsts.items())}


def _runs(
    planned: Sequence[Point],
    ended: Sequence[run_store.Finished | Failure],
    origins: _Origins,
    chosen: frozenset[str],
) -> Runs:
    runs = Runs()
    formatted: dict[int, dict[str, Value]] = {}  # the designs of one point share their config
    for (job, varied, _), result in zip(planned, ended, strict=True):
        if isinstance(result, Failure):
            runs.append(replace(result, target=job.target.name, varied=varied))
            continue
        if id(job.config) not in formatted:
            formatted[id(job.config)] = job.config.formatted()
        own: dict[str, object] = {
            "arguments": list(job.target.arguments),
            "environment": list(job.target.environment),
            "workload": job.target.options,
            "unread": diagnostics.unread_keys(chosen, result.read),
        }
        if job.design in runtimes.declared():
            own["binary_sha256"] = digest(job.target.binary)
        runs.append(
            Result(
                target=job.target.name,
                design=job.design,
                host=job.host.name,
                config=formatted[id(job.config)],
                provenance=origins[job.target.name, job.host.name] | own | result.provenance,
                stats=result.stats,
                varied=varied,
                setup=result.setup,
            )
        )
    return runs


def _axis(keys: Sequence[str], planned: Sequence[Point]) -> dict[str, object]:
    """What the table cannot show: which columns move together, and that 150ns was given as 3x."""
    steps = dict.fromkeys(
        (str(point.given[keys[0]]), *(point.varied[key] for key in keys)) for point in planned
    )
    return {"keys": keys, "steps": [{"given": given, "values": own} for given, *own in steps]}


def _files(
    planned: Sequence[Point], axes: Iterable[Sequence[str]], runs: Runs, origins: _Origins
) -> dict[str, str]:
    keys = list(planned[0].varied)
    first = planned[0].job.config
    # A value such as "4x" follows a varied key, and no column shows that.
    following = {
        key: list(dict.fromkeys(job.config.formatted([key])[key] for job, *_ in planned))
        for key, value in first.values.items()
        if key not in keys and any(job.config.values[key] != value for job, *_ in planned)
    }
    note = f"# The first row of {TABLE_FILE}, which varies {', '.join(keys)}.\n" if keys else ""
    for key, values in following.items():
        note += f"# {key} follows, and takes {', '.join(map(str, values))}.\n"
    resolved = note + config_file.render(first.formatted())
    gem5s = [run.provenance for run in runs if isinstance(run, Result) and run.host == "gem5"]
    which_gem5 = {"gem5": gem5s[0]["gem5"]} if gem5s else {}
    record = {
        "schema": results.SCHEMA,
        "designs": list(dict.fromkeys(run.design for run in runs)),
        "varied": {key: list(dict.fromkeys(run.varied[key] for run in runs)) for key in keys},
        "axes": [_axis(together, planned) for together in axes],
        "config": resolved,
        "targets": [
            {
                "target": target,
                "host": host,
                "provenance": origin | (which_gem5 if host == "gem5" else {}),
            }
            for (target, host), origin in origins.items()
        ],
    }
    return {
        CONFIG_FILE: resolved,
        RECORD_FILE: json.dumps(record, indent=2) + "\n",
        TABLE_FILE: results.to_csv(runs),
    }
