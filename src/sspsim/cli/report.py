"""`sspsim report`, and the report that `compare` and `sweep` end with."""

import argparse
import sys

from sspsim.cli.parser import AddCommand
from sspsim.cli.status import OK
from sspsim.messages import say, warn
from sspsim.report import report as write_report


def add_commands(add: AddCommand) -> None:
    usage = "sspsim report DIR [--baseline DESIGN] [--stat NAME]"
    reporting = add("report", "make a page and plots from results", usage)
    reporting.add_argument("folder", metavar="DIR", help="the --out of a run, compare or sweep")
    reporting.add_argument(
        "--baseline",
        metavar="DESIGN",
        help="the design that ratios are to (default: undo, or else the first that finished)",
    )
    reporting.add_argument(
        "--stat",
        action="append",
        default=[],
        metavar="NAME",
        help="lead with this stat, or with a quotient such as tlb.misses/transactions; "
        "may be repeated",
    )
    reporting.set_defaults(action=_report)


def _report(options: argparse.Namespace) -> int:
    page = write_report(options.folder, baseline=options.baseline, stat=options.stat)
    say(f"wrote {page}, and the plots beside it")
    return OK


def report_after(options: argparse.Namespace) -> None:
    """The results are already saved, so nothing that goes wrong here changes the exit status."""
    if options.no_report:
        return
    try:
        page = write_report(options.out)
    except Exception as error:
        warn(f"the results are saved, but there is no report: {error}")
        return
    if sys.stderr.isatty():
        say(f"open {page} for the plots")
