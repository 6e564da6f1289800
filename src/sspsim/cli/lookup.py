"""The commands that only print what sspsim knows: `gem5-config` and `list`."""

import argparse
import json

from sspsim import config, spelling
from sspsim.cli import flags, listings, summary
from sspsim.cli.parser import AddCommand
from sspsim.cli.status import OK
from sspsim.hosts.gem5 import machine


def add_commands(add: AddCommand) -> None:
    translation = add(
        "gem5-config", "print a machine in gem5's terms, as JSON", "sspsim gem5-config [options]"
    )
    flags.add_machine_flags(translation)
    translation.set_defaults(action=_gem5_config)

    topics = "|".join(listings.TOPICS)
    listing = add("list", "show the names that sspsim knows", f"sspsim list {topics}")
    listing.add_argument("topic", metavar=topics, help="what to list")
    flags.add_plugin_flag(listing)
    listing.set_defaults(action=_list)


def _gem5_config(options: argparse.Namespace) -> int:
    chosen = flags.machine_options(options)
    resolved = config.resolve(chosen["config"], chosen["settings"])
    print(json.dumps(machine.translate(resolved), indent=2))
    return OK


def _list(options: argparse.Namespace) -> int:
    topic = spelling.choose("topic", options.topic, listings.TOPICS)
    print(summary.table(listings.TOPICS[topic]()))
    return OK
