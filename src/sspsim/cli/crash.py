"""`sspsim crash`."""

import argparse
from pathlib import Path

from sspsim import spelling
from sspsim.api import crashes
from sspsim.cli import crash_summary, flags
from sspsim.cli.parser import AddCommand, Parser
from sspsim.cli.status import FAILED, OK
from sspsim.execution import jobs
from sspsim.messages import say
from sspsim.native import BadInput


def add_commands(add: AddCommand) -> None:
    crash = add(
        "crash", "cut the power everywhere", "sspsim crash TARGET [options] [-- ARGUMENT...]"
    )
    flags.add_design_flag(crash)
    _add_crash_flags(crash)
    crash.set_defaults(action=_crash)
    flags.add_simulation_flags(crash)
    flags.add_host_flags(crash)
    flags.add_allow_write_flag(crash)


def _add_crash_flags(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--check",
        metavar="'PROGRAM ARGUMENTS'|none",
        help="what must exit 0 on each recovered heap (default: the target again)",
    )
    add("--image", metavar="FILE", help="the heap to start from; it is only read")
    add(
        "--points",
        metavar="all|N",
        help="where to cut: N are spread over the run and its code "
        "(default: all, but a sample of those if the restarts would take minutes)",
    )
    add(
        "--subsets",
        type=int,
        metavar="N",
        help="most states to try at each point (default: 32 restarts or more; 4 in hardware)",
    )
    add("--jobs", type=int, metavar="N", help="processes at one time (default: CPUs)")
    add(
        "--chains",
        type=int,
        default=crashes.CHAINS,
        metavar="N",
        help="chains of crash, run on and crash again (default: %(default)s)",
    )
    add("--fault", metavar="NAME", help="plant a mistake in the design: see 'sspsim list faults'")
    add("--replay", metavar="STATE", help="check one violation's state, and leave its image")


def _crash(options: argparse.Namespace) -> int:
    if spelling.choose("host", options.host, jobs.HOSTS) != "engine" or options.gem5 is not None:
        raise BadInput("only the engine searches; to cut the power in gem5, use run --crash-at N")
    points = options.points and options.points.strip().lower()
    if points not in (None, "all") and not (points.isascii() and points.isdigit()):
        raise BadInput(f"--points must be 'all' or a whole number, not {options.points!r}")
    own = ("check", "image", "subsets", "chains", "jobs", "allow_write", "fault", "replay")
    report = crashes.crash(
        options.target,
        options.design,
        stdin=True,
        points=points if points in (None, "all") else int(points),
        **{name: getattr(options, name) for name in own},
        **flags.simulation_options(options),
    )
    print(crash_summary.of_crash(report), flush=True)
    say(f"wrote {Path(options.out, crashes.REPORT_FILE)}")
    if report.image is not None:
        say(f"wrote {report.image}, the heap of that state; run on a copy of it with --image")
    return FAILED if report.violations else OK
