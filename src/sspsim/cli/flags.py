"""The flags that several commands share, and the keywords that they become."""

import argparse
from typing import Any

from sspsim.api.options import RunOptions
from sspsim.cli.parser import Parser
from sspsim.execution import jobs
from sspsim.native import BadInput

DEFAULT_OUT = "sspsim-out"


def add_design_flag(parser: Parser) -> None:
    parser.add_argument("--design", default="ssp", metavar="D", help="the design (default: ssp)")


def add_plugin_flag(parser: Parser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="PATH",
        help="a design of your own: a C++ file or a folder; may be repeated",
    )


def add_machine_flags(parser: Parser) -> None:
    add_plugin_flag(parser)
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


def add_host_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--host", default="engine", metavar="|".join(jobs.HOSTS), help="(default: engine)")
    add("--gem5", metavar="PATH", help="a gem5 binary with the extension (default: $GEM5)")


def add_simulation_flags(parser: Parser) -> None:
    parser.add_argument(
        "target", metavar="TARGET", help="a workload's name, or an x86-64 Linux binary"
    )
    add_shared_flags(parser)


def add_shared_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--out", default=DEFAULT_OUT, metavar="DIR", help="for results (default: %(default)s)")
    add_machine_flags(parser)
    add("--threads", type=int, metavar="N", help="a workload's threads (default: its own)")
    add("--tx", type=int, metavar="N", help="a workload's transactions, over all threads")
    add("--size", type=int, metavar="N", help="a workload's keys or records")
    add("--warmup", metavar="N|auto", help="unmeasured transactions, or until the run has settled")
    add("--seed", type=int, metavar="N", help="seeds the simulator and a workload")
    add(
        "--env",
        action="append",
        metavar="KEY=VALUE",
        help="a variable of the guest's, which has none of yours; may be repeated",
    )
    add("--persistent-malloc", action="store_true", help="put what malloc and new give in NVRAM")
    add("--skip", type=int, metavar="N", help="instructions before the measured region")
    add("--measure", type=int, metavar="M", help="instructions in it; the run then stops")


def add_allow_write_flag(parser: Parser) -> None:
    parser.add_argument(
        "--allow-write",
        action="append",
        default=[],
        metavar="DIR",
        help="let the guest change this computer's files below this folder; may be repeated",
    )


def add_starting_image_flag(parser: Parser) -> None:
    parser.add_argument("--image", metavar="FILE", help="start from this heap, and only read it")


def add_no_report_flag(parser: Parser) -> None:
    parser.add_argument("--no-report", action="store_true", help="make no page and no plots")


def machine_options(options: argparse.Namespace) -> dict[str, Any]:
    if len(options.config) > 1:
        raise BadInput("--config is given twice; use one, and --set for the differences")
    settings: dict[str, str] = {}
    for setting in options.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise BadInput(f"--set {setting!r} has no value; write --set KEY=VALUE")
        settings[key.strip().lower()] = value
    return {"config": options.config[0] if options.config else None, "settings": settings}


def simulation_options(options: argparse.Namespace) -> dict[str, Any]:
    """A value for each of RunOptions. Most are the flag of the same name."""
    given = vars(options) | machine_options(options) | {"progress": True}
    return {name: given[name] for name in RunOptions.__annotations__}
