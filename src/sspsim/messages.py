"""Prints sspsim's own messages. They go to stderr, since stdout belongs to the guest."""

import sys


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"sspsim: warning: {message}")
