"""The command line: parses arguments, calls the package, prints, and picks the exit status.

The modules that have `add_commands` each hold the flags and the printing of one or two commands.
"""

import io
import os
import signal
import sys
from collections.abc import Sequence

from sspsim import spelling, storage
from sspsim.api.plugins import load_plugin
from sspsim.build import cc, toolchain
from sspsim.cli import crash, debug, lookup, paper, report, run, sweep
from sspsim.cli.parser import Parser
from sspsim.cli.status import BAD_INPUT, FAILED, OK, discard
from sspsim.messages import say
from sspsim.native import BadInput, RunFailed
from sspsim.version import __version__


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        storage.DeferredSignals.final = True
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="surrogateescape")  # a name need not be UTF-8
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        discard(sys.stdout)
        return 128 + signal.SIGPIPE
    except BadInput as error:
        say(f"sspsim: error: {error}")
        return BAD_INPUT
    except (RunFailed, OSError) as error:
        say(f"sspsim: failed: {error}")
        if argv is None:
            discard(sys.stdout)
        return FAILED
    except KeyboardInterrupt:
        say("sspsim: interrupted")
        return 128 + signal.SIGINT


def _dispatch(words: list[str]) -> int:
    if toolchain.PROBE in os.environ:
        print(toolchain.PROBE)
        return OK
    parser, commands = _parsers()
    if not words or words[0].startswith("-"):
        parser.parse(words[:1])  # --help and --version exit here
        parser.error(f"name a command: {', '.join(commands)}")
    name, words = spelling.choose("command", words[0], commands), words[1:]
    if name == "cc" and words not in (["-h"], ["--help"]):
        cc.build(words)  # its flags are the compiler's, which argparse cannot know
        return OK

    split = words.index("--") if "--" in words else len(words)
    options = commands[name].parse(words[:split])
    options.arguments = words[split + 1 :]
    if getattr(options, "debug", False):
        debug.enter_gdb(options, [name, *words])
    for plugin in getattr(options, "plugin", []):
        load_plugin(plugin)
    status: int = options.action(options)
    return status


def _parsers() -> tuple[Parser, dict[str, Parser]]:
    parser = Parser(
        prog="sspsim",
        description="A cycle-level simulator for failure-atomic persistent memory.",
        epilog="Start with: sspsim compare btree-rand",
    )
    parser.add_argument("--version", action="version", version=f"sspsim {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(name: str, purpose: str, usage: str) -> Parser:
        return commands.add_parser(name, help=purpose, description=purpose, usage=usage)

    for module in (run, sweep, crash, paper, report):
        module.add_commands(add)
    add("cc", "build a static guest binary from C or C++", cc.USAGE)
    lookup.add_commands(add)

    for name, command in commands.choices.items():
        command.prog = f"sspsim {name}"
    return parser, commands.choices
