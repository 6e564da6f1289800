"""`sspsim sweep`."""

import argparse
import time
import tomllib
from collections.abc import Sequence
from pathlib import Path

from sspsim.api import sweeps
from sspsim.cli import flags, summary
from sspsim.cli.parser import AddCommand, Parser
from sspsim.cli.report import report_after
from sspsim.cli.status import FAILED, OK
from sspsim.execution import jobs
from sspsim.execution.sweeps import clusters
from sspsim.execution.sweeps.clusters import Cluster
from sspsim.hosts import stats
from sspsim.messages import say
from sspsim.native import BadInput
from sspsim.results import Failure, Result, Runs, outputs

_MOST_ROWS = 40
_MOST_FAILURES = 3


def add_commands(add: AddCommand) -> None:
    sweep = add(
        "sweep",
        "simulate every combination of targets, designs and values",
        "sspsim sweep TARGET... --vary KEY=V,V [options] [-- ARGUMENT...]",
    )
    _add_sweep_flags(sweep)
    flags.add_shared_flags(sweep)
    flags.add_host_flags(sweep)
    flags.add_starting_image_flag(sweep)
    flags.add_no_report_flag(sweep)
    sweep.set_defaults(action=_sweep, host=None)  # an experiment may name the host


def _add_sweep_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="workloads' names, or x86-64 Linux binaries")
    add(
        "--vary",
        action="append",
        default=[],
        metavar="KEY=V,V",
        help="a parameter, or threads, tx, size, seed, host or arg.NAME, with a list or range: "
        "100ns,0.3us or 1x..9x:2x (of DRAM's) or 16..256:x2; may be repeated. "
        "KEY,KEY=V,V moves the keys together",
    )
    add("--designs", metavar="D,D", help=f"the designs (default: {','.join(jobs.DEFAULT_DESIGNS)})")
    add("--experiment", metavar="FILE|NAME", help="a TOML file, or a bundled one such as figure8")
    add("--jobs", type=int, metavar="N", help="runs, or batch jobs, at one time (default: CPUs)")
    add("--timeout", type=float, metavar="SECONDS", help="wall time after which a point fails")
    add("--cache", metavar="DIR", help="for finished points (default: cache, in --out)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
    add("--cluster", metavar="|".join(clusters.SYSTEMS), help="run on this batch system")
    add(
        "--cluster-option",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="for dask-jobqueue, as in queue=short or memory=8GiB; may be repeated",
    )
    add("--job-script", action="store_true", help="print the --cluster's job script, and stop")


def _sweep(options: argparse.Namespace) -> int:
    shared = flags.simulation_options(options)
    cluster = _cluster(options)
    if options.job_script:
        if not isinstance(cluster, Cluster):
            raise BadInput("--job-script needs a batch system, as in --cluster slurm")
        print(cluster.job_script(), end="")
        return OK
    for target in options.targets:
        if target.lower().endswith(".toml"):
            raise BadInput(f"{target!r} is no target; give it to --experiment or --config")
    started = time.perf_counter()
    runs = sweeps.sweep(
        options.targets,
        _pairs("--vary", options.vary, "KEY=VALUE,VALUE"),
        None if options.designs is None else options.designs.replace(",", " ").split(),
        experiment=options.experiment,
        host=options.host,
        gem5=options.gem5,
        image=options.image,
        cache=options.cache,
        jobs=options.jobs,
        timeout=options.timeout,
        cluster=cluster,
        stdin=True,
        **shared,
    )
    print(_table(runs), flush=True)
    say(summary.of_batch(runs, time.perf_counter() - started))
    failures = [run for run in runs if isinstance(run, Failure)]
    for failure in failures[:_MOST_FAILURES]:
        point = " ".join([failure.target, *(f"{k}={v}" for k, v in failure.varied.items())])
        say(summary.of_failure(failure, f"at {point} under {failure.design}"))
    if failures:
        say(f"{len(failures):,} of {len(runs):,} points failed; the same command tries them again")
    say(f"wrote {Path(options.out, outputs.TABLE_FILE)}")
    report_after(options)
    return FAILED if failures else OK


def _cluster(options: argparse.Namespace) -> Cluster | str | None:
    if options.cluster is None:
        if options.cluster_option:
            raise BadInput("--cluster-option needs a batch system, as in --cluster slurm")
        address: str | None = options.scheduler
        return address
    if options.scheduler is not None:
        raise BadInput("--cluster starts a scheduler of its own; leave out it or --scheduler")
    typed = _pairs("--cluster-option", options.cluster_option, "KEY=VALUE")
    return Cluster(options.cluster, {key: _option(value) for key, value in typed.items()})


def _option(text: str) -> object:
    """Numbers, flags, lists and tables are written as in TOML. The rest, 01:00:00 too, is text."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError as error:
        if text.lstrip().startswith(("[", "{")):
            raise BadInput(f"--cluster-option: {text!r} is not valid TOML: {error}") from None
        return text
    return value if isinstance(value, int | str | list | dict) else text


def _pairs(flag: str, words: Sequence[str], form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not equals:
            raise BadInput(f"{flag} {word!r} has no value; write {flag} {form}")
        if (key := key.strip().lower()) in pairs:
            raise BadInput(f"{flag} names {key} twice; give it once")
        pairs[key] = value
    return pairs


def _table(runs: Runs) -> str:
    shown = ["tx_per_second", stats.TOTAL_WRITES]
    rows = [["target", *runs[0].varied, "design", "tx/s", "NVRAM writes"]]
    if summary.any_fell_back(runs):
        shown.append(stats.FALLBACKS)
        rows[0].append("fell back")
    for run in runs[:_MOST_ROWS]:
        figures = ["failed"] + ["-"] * (len(shown) - 1)
        if isinstance(run, Result):
            figures = [f"{run.stats[name]:,.0f}" for name in shown]
        rows.append([run.target, *map(str, run.varied.values()), run.design, *figures])
    more = f"\nand {len(runs) - _MOST_ROWS:,} more rows" if len(runs) > _MOST_ROWS else ""
    return summary.table(rows, numeric=True) + more
