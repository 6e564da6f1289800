"""`sspsim paper`."""

import argparse
from pathlib import Path

from sspsim import paper, spelling
from sspsim.cli import flags, summary
from sspsim.cli.parser import AddCommand, Parser
from sspsim.cli.status import OK
from sspsim.execution import jobs
from sspsim.messages import say
from sspsim.paper.common import scale, scorecard


def add_commands(add: AddCommand) -> None:
    reproduction = add("paper", "make a paper's results again", "sspsim paper [NAME] [options]")
    _add_paper_flags(reproduction)
    flags.add_machine_flags(reproduction)
    flags.add_host_flags(reproduction)
    reproduction.set_defaults(action=_paper)


def _add_paper_flags(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "name",
        nargs="?",
        default=paper.DEFAULT_PAPER,
        metavar="NAME",
        help=f"the paper: {', '.join(paper.names())} (default: %(default)s)",
    )
    add("--scale", default="quick", metavar="|".join(scale.NAMES), help="default: %(default)s")
    add(
        "--out", default=flags.DEFAULT_OUT, metavar="DIR", help="for results (default: %(default)s)"
    )
    add("--jobs", type=int, metavar="N", help="runs at one time (default: one for each CPU)")
    add("--tx", type=int, metavar="N", help="each run's transactions, in place of the scale's")
    add("--seed", type=int, metavar="N", help="the first seed")
    add(
        "--cache",
        default=paper.DEFAULT_CACHE,
        metavar="DIR",
        help="for heaps and finished runs, which a later command reuses (default: %(default)s)",
    )


def _paper(options: argparse.Namespace) -> int:
    card = paper.reproduce(
        options.name,
        out=options.out,
        scale=options.scale,
        cache=options.cache,
        tx=options.tx,
        seed=options.seed,
        **flags.machine_options(options),
        workers=options.jobs,
        host=options.host,
        gem5=options.gem5,
        progress=True,
    )
    in_gem5 = paper.load(options.name).in_gem5
    if in_gem5 is not None and spelling.choose("host", options.host, jobs.HOSTS) == "gem5":
        print(summary.table(in_gem5.summary(card), numeric=True), flush=True)
        say(f"wrote {in_gem5.contents} to {options.out}")
        return OK
    rows = [[str(row[column]) for column in ("verdict", "evidence", "claim")] for row in card]
    print(summary.table(rows), scorecard.headline(card), sep="\n", flush=True)
    say(f"wrote {Path(options.out, paper.SCORECARD_FILE)}, and the figures and tables beside it")
    return OK
