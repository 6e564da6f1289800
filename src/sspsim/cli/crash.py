"""`sspsim crash`."""

import argparse
from pathlib import Path

from sspsim import spelling
from sspsim.api import crashes
from sspsim.cli import flags, summary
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


def _add_crash_flags(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--points", default="all", metavar="all|N", help="where to cut: N are seeded (default: all)"
    )
    add(
        "--subsets",
        type=int,
        default=crashes.SUBSETS,
        metavar="N",
        help="subsets of the writes in flight to try at each point (default: %(default)s)",
    )
    add(
        "--chains",
        type=int,
        default=crashes.CHAINS,
        metavar="N",
        help="chains of crash, run on and crash again (default: %(default)s)",
    )
    add("--fault", metavar="NAME", help="plant a mistake in the design: see 'sspsim list faults'")
    add("--replay", metavar="STATE", help="check only the state that a violation names")


def _crash(options: argparse.Namespace) -> int:
    if spelling.choose("host", options.host, jobs.HOSTS) != "engine" or options.gem5 is not None:
        raise BadInput("only the engine searches; to cut the power in gem5, use run --crash-at N")
    points = options.points.strip().lower()
    if points != "all" and not (points.isascii() and points.isdigit()):
        raise BadInput(f"--points must be 'all' or a whole number, not {options.points!r}")
    report = crashes.crash(
        options.target,
        options.design,
        stdin=True,
        points=None if points == "all" else int(points),
        **{name: getattr(options, name) for name in ("subsets", "chains", "fault", "replay")},
        **flags.simulation_options(options),
    )
    print(summary.of_crash(report), flush=True)
    say(f"wrote {Path(options.out, crashes.REPORT_FILE)}")
    return FAILED if report.violations else OK
