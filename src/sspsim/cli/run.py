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
    run.add_argument("--event-trace", metavar="FILE", help="write the design's hooks as text")
    run.add_argument(
        "--event-filter",
        action="append",
        default=[],
        metavar="KEY=V,V",
        help="only these values of event, core, address or cycles; may be repeated",
    )
    run.add_argument("--debug", action="store_true", help="run a --plugin under gdb, with symbols")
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
        flag = command.add_argument
        flag("--profile", action="store_true", help="write the stats by function to profile.csv")
        flag("--per-core", action="store_true", help="write the stats by core to cores.csv")
        flag("--interval", metavar="TIME", help="write the stats over time to intervals.csv")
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
        event_trace=options.event_trace,
        event_filter=options.event_filter,
        profile=options.profile,
        per_core=options.per_core,
        interval=options.interval,
        host=options.host,
        gem5=options.gem5,
        allow_write=options.allow_write,
        **flags.simulation_options(options),
    )
    lines = [summary.of_run(result, time.perf_counter() - started)]
    if options.crash_at is not None and result.power_cut_at is None:
        lines.append(f"the run ended before write {options.crash_at}, so the power was not cut")
    written = [options.image, options.trace, options.memory_trace, options.event_trace]
    names = [*(outputs.BREAKDOWN_FILES[name] for name in result.breakdowns), outputs.RESULT_FILE]
    written += [Path(options.out, name) for name in names]
    lines += [f"wrote {file}" for file in written if file]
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
        profile=options.profile,
        per_core=options.per_core,
        interval=options.interval,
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
