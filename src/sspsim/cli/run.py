"""`sspsim run` and `sspsim compare`."""

import argparse
import sys
import time
from pathlib import Path

from sspsim.api import runs
from sspsim.cli import flags, summary
from sspsim.cli.parser import AddCommand
from sspsim.cli.report import report_after
from sspsim.cli.status import FAILED, OK, discard
from sspsim.execution import jobs
from sspsim.messages import say
from sspsim.results import Failure, outputs


def add_commands(add: AddCommand) -> None:
    run = add("run", "simulate one design", "sspsim run TARGET [options] [-- ARGUMENT...]")
    flags.add_design_flag(run)
    run.add_argument(
        "--image",
        metavar="FILE",
        help="load and recover this heap if it exists; save it at the end",
    )
    run.add_argument("--crash-at", type=int, metavar="N", help="cut power at the Nth NVRAM write")
    run.add_argument("--trace", metavar="FILE", help="write a timeline that Perfetto opens")
    run.add_argument(
        "--memory-trace",
        metavar="DIR",
        help="write the memory requests to dram.trace and nvram.trace, in DRAMsim3's format",
    )
    run.set_defaults(action=_run)
    flags.add_simulation_flags(run)
    flags.add_host_flags(run)

    compare = add(
        "compare", "compare several designs", "sspsim compare TARGET [options] [-- ARGUMENT...]"
    )
    compare.add_argument(
        "--designs",
        default=",".join(jobs.DEFAULT_DESIGNS),
        metavar="D,D",
        help="the designs (default: %(default)s)",
    )
    compare.set_defaults(action=_compare)
    flags.add_simulation_flags(compare)
    flags.add_host_flags(compare)
    flags.add_starting_image_flag(compare)

    for command in (run, compare):
        flags.add_allow_write_flag(command)
    flags.add_no_report_flag(compare)


def _run(options: argparse.Namespace) -> int:
    started = time.perf_counter()
    result = runs.run(
        options.target,
        options.design,
        image=options.image,
        crash_at=options.crash_at,
        trace=options.trace,
        memory_trace=options.memory_trace,
        host=options.host,
        gem5=options.gem5,
        allow_write=options.allow_write,
        **flags.simulation_options(options),
    )
    lines = [summary.of_run(result, time.perf_counter() - started)]
    if options.crash_at is not None and result.power_cut_at is None:
        lines.append(f"the run ended before write {options.crash_at}, so the power was not cut")
    written = (options.image, options.trace, options.memory_trace)
    lines += [
        f"wrote {file}" for file in (*written, Path(options.out, outputs.RESULT_FILE)) if file
    ]
    try:
        say("\n".join(lines))
    except OSError:
        discard(sys.stderr)  # the image is already saved, so the exit status must stay 0
    return OK


def _compare(options: argparse.Namespace) -> int:
    started = time.perf_counter()
    designs = options.designs.replace(",", " ").split()
    results = runs.compare(
        options.target,
        designs,
        host=options.host,
        gem5=options.gem5,
        image=options.image,
        allow_write=options.allow_write,
        stdin=True,
        **flags.simulation_options(options),
    )
    print(summary.of_comparison(results), flush=True)
    say(summary.of_batch(results, time.perf_counter() - started))
    failures = [run for run in results if isinstance(run, Failure)]
    for failure in failures:
        say(summary.of_failure(failure, f"under {failure.design}"))
    say(f"wrote {Path(options.out, outputs.TABLE_FILE)}")
    report_after(options)
    return FAILED if failures else OK
