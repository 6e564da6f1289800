"""`run --debug`: the same command again, under gdb."""

import argparse
import os
import shutil
import sys
from collections.abc import Sequence

from sspsim.build import plugins
from sspsim.messages import say
from sspsim.native import BadInput


def enter_gdb(options: argparse.Namespace, words: Sequence[str]) -> None:
    """Returns only in the process that gdb has started."""
    if plugins.DEBUGGING in os.environ:
        return
    if not options.plugin:
        raise BadInput("--debug is for a design of your own; add --plugin PATH")
    if options.host != "engine":
        raise BadInput("--debug runs the built-in engine; drop --host")
    if (gdb := shutil.which("gdb")) is None:
        raise BadInput("--debug needs gdb, which is not on the PATH")
    os.environ[plugins.DEBUGGING] = "1"
    for plugin in options.plugin:
        plugins.load(plugin)  # so that a compiler's error comes before gdb does
    say("sspsim: set breakpoints, as in 'break MyDesign::commit', and then type 'run'")
    command = [sys.executable, "-P", "-m", "sspsim", *words]
    os.execv(gdb, [gdb, "-q", "-ex", "set breakpoint pending on", "--args", *command])
