"""The command line: parses arguments, calls the package, prints, and picks the exit status."""

import argparse
import io
import json
import os
import signal
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, TextIO

from sspsim import api, config, paper, spelling, storage
from sspsim.api import crashes
from sspsim.api.runs import compare as compare_designs
from sspsim.api.runs import run as run_one
from sspsim.build import cc, plugins, toolchain
from sspsim.cli import listings, summary
from sspsim.cli import sweep as sweeping
from sspsim.execution import jobs
from sspsim.hosts.gem5 import machine
from sspsim.native import BadInput, RunFailed
from sspsim.paper.ssp import in_gem5
from sspsim.report import report as write_report
from sspsim.results import Failure, outputs
from sspsim.version import __version__

_OK, _FAILED, _BAD_INPUT = 0, 1, 2
_DEFAULT_OUT = "sspsim-out"


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # An abbreviation that works today would break when a later flag shares it.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}; see '{self.prog} --help'")

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        flags = [flag for action in self._actions for flag in action.option_strings]
        options, extra = self.parse_known_args(words)
        if extra and extra[0].startswith("-"):
            flag = extra[0].partition("=")[0]
            raise BadInput(
                f"unknown flag {flag!r}; {spelling.advice(flag, flags, f'{self.prog} --help')}"
            )
        if extra:
            self.error(f"unexpected argument {extra[0]!r} (a guest's arguments follow --)")
        return options


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        storage.Uninterrupted.final = True
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="surrogateescape")  # a name need not be UTF-8
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        _drop(sys.stdout)
        return 128 + signal.SIGPIPE
    except BadInput as error:
        _say(f"sspsim: error: {error}")
        return _BAD_INPUT
    except (RunFailed, OSError) as error:
        _say(f"sspsim: failed: {error}")
        if argv is None:
            _drop(sys.stdout)
        return _FAILED
    except KeyboardInterrupt:
        _say("sspsim: interrupted")
        return 128 + signal.SIGINT


def _drop(stream: TextIO) -> None:
    """Python would report a failed write again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _dispatch(words: list[str]) -> int:
    if toolchain.PROBE in os.environ:
        print(toolchain.PROBE)
        return _OK
    parser, commands = _parsers()
    if not words or words[0].startswith("-"):
        parser.parse(words[:1])  # --help and --version exit here
        parser.error(f"name a command: {', '.join(commands)}")
    name, words = spelling.choose("command", words[0], commands), words[1:]
    if name == "cc" and words not in (["-h"], ["--help"]):
        cc.build(words)  # its flags are the compiler's, which argparse cannot know
        return _OK

    split = words.index("--") if "--" in words else len(words)
    options = commands[name].parse(words[:split])
    options.arguments = words[split + 1 :]
    for plugin in getattr(options, "plugin", []):
        plugins.load(plugin)
    status: int = options.action(options)
    return status


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(
        prog="sspsim",
        description="A cycle-level simulator for failure-atomic persistent memory.",
        epilog="Start with: sspsim compare btree-rand",
    )
    parser.add_argument("--version", action="version", version=f"sspsim {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(name: str, purpose: str, usage: str) -> _Parser:
        return commands.add_parser(name, help=purpose, description=purpose, usage=usage)

    run = add("run", "simulate one design", "sspsim run TARGET [options] [-- ARGUMENT...]")
    _add_design_flag(run)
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
    _add_simulation_flags(run)
    _add_host_flags(run)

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
    _add_simulation_flags(compare)
    _add_host_flags(compare)

    for command in (run, compare):
        command.add_argument(
            "--allow-write",
            action="append",
            default=[],
            metavar="DIR",
            help="let the guest change the host's files below this folder; may be repeated",
        )

    sweep = add("sweep", sweeping.PURPOSE, sweeping.USAGE)
    sweeping.add_flags(sweep)
    _add_shared_flags(sweep)
    _add_host_flags(sweep)
    sweep.set_defaults(action=_sweep, host=None)  # an experiment may name the host

    for reported in (compare, sweep):
        reported.add_argument("--no-report", action="store_true", help="make no page and no plots")

    crash = add(
        "crash", "cut the power everywhere", "sspsim crash TARGET [options] [-- ARGUMENT...]"
    )
    _add_design_flag(crash)
    _add_crash_flags(crash)
    crash.set_defaults(action=_crash)
    _add_simulation_flags(crash)
    _add_host_flags(crash)

    reproduction = add("paper", "make a paper's results again", "sspsim paper [NAME] [options]")
    _add_paper_flags(reproduction)
    _add_machine_flags(reproduction)
    _add_host_flags(reproduction)
    reproduction.set_defaults(action=_paper)

    reporting = add("report", "make a page and plots from results", "sspsim report DIR")
    reporting.add_argument("folder", metavar="DIR", help="the --out of a run, compare or sweep")
    reporting.set_defaults(action=_report)

    add("cc", "build a static guest binary from C or C++", cc.USAGE)

    translation = add(
        "gem5-config", "print a machine in gem5's terms, as JSON", "sspsim gem5-config [options]"
    )
    _add_machine_flags(translation)
    translation.set_defaults(action=_gem5_config)

    topics = "|".join(listings.TOPICS)
    listing = add("list", "show the names that sspsim knows", f"sspsim list {topics}")
    listing.add_argument("topic", metavar=topics, help="what to list")
    _add_plugin_flag(listing)
    listing.set_defaults(action=_list)

    for name, command in commands.choices.items():
        command.prog = f"sspsim {name}"
    return parser, commands.choices


def _add_design_flag(parser: _Parser) -> None:
    parser.add_argument("--design", default="ssp", metavar="D", help="the design (default: ssp)")


def _add_paper_flags(parser: _Parser) -> None:
    add = parser.add_argument
    add("name", nargs="?", default="ssp", metavar="NAME", help="the paper (default: %(default)s)")
    add("--scale", default="quick", metavar="|".join(paper.SCALES), help="default: %(default)s")
    add("--out", default=_DEFAULT_OUT, metavar="DIR", help="for results (default: %(default)s)")
    add("--jobs", type=int, metavar="N", help="runs at one time (default: one for each CPU)")
    add("--tx", type=int, metavar="N", help="each run's transactions, in place of the scale's")
    add("--seed", type=int, metavar="N", help="the first seed")
    add(
        "--cache",
        default=paper.DEFAULT_CACHE,
        metavar="DIR",
        help="for heaps and finished runs, which a later command reuses (default: %(default)s)",
    )


def _add_crash_flags(parser: _Parser) -> None:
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


def _add_plugin_flag(parser: _Parser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="PATH",
        help="a design of your own: a C++ file or a folder; may be repeated",
    )


def _add_machine_flags(parser: _Parser) -> None:
    _add_plugin_flag(parser)
    add = parser.add_argument
    add(
        "--config",
        action="append",
        default=[],
        metavar="FILE|NAME",
        help="a TOML file, a result.json, or a bundled config such as tiny",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override a parameter, as in nvram.write_latency=400ns; may be repeated",
    )


def _add_host_flags(parser: _Parser) -> None:
    add = parser.add_argument
    add("--host", default="engine", metavar="|".join(jobs.HOSTS), help="(default: engine)")
    add("--gem5", metavar="PATH", help="a gem5 binary with the extension (default: $GEM5)")


def _add_simulation_flags(parser: _Parser) -> None:
    parser.add_argument(
        "target", metavar="TARGET", help="a workload's name, or a static x86-64 binary"
    )
    _add_shared_flags(parser)


def _add_shared_flags(parser: _Parser) -> None:
    add = parser.add_argument
    add("--out", default=_DEFAULT_OUT, metavar="DIR", help="for results (default: %(default)s)")
    _add_machine_flags(parser)
    add("--threads", type=int, metavar="N", help="a workload's threads (default: its own)")
    add("--tx", type=int, metavar="N", help="a workload's transactions, over all threads")
    add("--size", type=int, metavar="N", help="a workload's keys or records")
    add("--seed", type=int, metavar="N", help="seeds the simulator and a workload")


def _machine_options(options: argparse.Namespace) -> dict[str, Any]:
    if len(options.config) > 1:
        raise BadInput("--config is given twice; use one, and --set for the differences")
    settings: dict[str, str] = {}
    for setting in options.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise BadInput(f"--set {setting!r} has no value; write --set KEY=VALUE")
        settings[key.strip().lower()] = value
    return {"config": options.config[0] if options.config else None, "settings": settings}


def _simulation_options(options: argparse.Namespace) -> dict[str, Any]:
    shared = ("arguments", "threads", "tx", "size", "seed", "out")
    chosen = {name: getattr(options, name) for name in shared}
    return chosen | _machine_options(options) | {"progress": True}


def _run(options: argparse.Namespace) -> int:
    started = time.perf_counter()
    result = run_one(
        options.target,
        options.design,
        image=options.image,
        crash_at=options.crash_at,
        trace=options.trace,
        memory_trace=options.memory_trace,
        host=options.host,
        gem5=options.gem5,
        allow_write=options.allow_write,
        **_simulation_options(options),
    )
    lines = [summary.of_run(result, time.perf_counter() - started)]
    if options.crash_at is not None and result.power_cut_at is None:
        lines.append(f"the run ended before write {options.crash_at}, so the power was not cut")
    written = (options.image, options.trace, options.memory_trace)
    lines += [
        f"wrote {file}" for file in (*written, Path(options.out, outputs.RESULT_FILE)) if file
    ]
    try:
        _say("\n".join(lines))
    except OSError:
        _drop(sys.stderr)  # the image has moved on, so the run must not seem to have failed
    return _OK


def _compare(options: argparse.Namespace) -> int:
    designs = options.designs.replace(",", " ").split()
    runs = compare_designs(
        options.target,
        designs,
        host=options.host,
        gem5=options.gem5,
        allow_write=options.allow_write,
        stdin=True,
        **_simulation_options(options),
    )
    print(summary.of_comparison(runs), flush=True)
    failures = [run for run in runs if isinstance(run, Failure)]
    for failure in failures:
        _say(f"sspsim: failed under {failure.design}: {failure.reason}")
        if failure.output:
            _say(f"The guest's output:\n{failure.output.rstrip()}")
    _say(f"wrote {Path(options.out, outputs.TABLE_FILE)}")
    _report_on(options)
    return _FAILED if failures else _OK


def _report(options: argparse.Namespace) -> int:
    _say(f"wrote {write_report(options.folder)}, and the plots beside it")
    return _OK


def _report_on(options: argparse.Namespace) -> None:
    """The results are already saved, so nothing that goes wrong here changes the exit status."""
    if options.no_report:
        return
    try:
        page = write_report(options.out)
    except Exception as error:
        _say(f"sspsim: warning: the results are saved, but there is no report: {error}")
        return
    if sys.stderr.isatty():
        _say(f"open {page} for the plots")


def _sweep(options: argparse.Namespace) -> int:
    finished = sweeping.run(options, _simulation_options(options))
    if not options.job_script:
        _report_on(options)
    return _OK if finished else _FAILED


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
        **_simulation_options(options),
    )
    print(summary.of_crash(report), flush=True)
    _say(f"wrote {Path(options.out, crashes.REPORT_FILE)}")
    return _FAILED if report.violations else _OK


def _gem5_config(options: argparse.Namespace) -> int:
    chosen = _machine_options(options)
    resolved = config.resolve(chosen["config"], chosen["settings"])
    print(json.dumps(machine.translate(resolved), indent=2))
    return _OK


def _paper(options: argparse.Namespace) -> int:
    card = paper.reproduce(
        options.name,
        out=options.out,
        scale=options.scale,
        cache=options.cache,
        tx=options.tx,
        seed=options.seed,
        **_machine_options(options),
        workers=options.jobs,
        host=options.host,
        gem5=options.gem5,
        progress=True,
    )
    if spelling.choose("host", options.host, jobs.HOSTS) == "gem5":
        print(summary.table(in_gem5.summary(card), numeric=True), flush=True)
        _say(f"wrote Figures 5 to 8 and their tables to {options.out}")
        return _OK
    rows = [[str(row[column]) for column in ("verdict", "evidence", "claim")] for row in card]
    print(summary.table(rows), paper.headline(card), sep="\n", flush=True)
    _say(f"wrote {Path(options.out, paper.SCORECARD_FILE)}, and the figures and tables beside it")
    return _OK


def _list(options: argparse.Namespace) -> int:
    topic = spelling.choose("topic", options.topic, listings.TOPICS)
    print(summary.table(listings.TOPICS[topic]()))
    return _OK


def _say(message: str) -> None:
    print(message, file=sys.stderr)
