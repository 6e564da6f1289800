"""The exit statuses, and a guard that keeps Python from changing one at exit."""

import os
from typing import TextIO

OK, FAILED, BAD_INPUT = 0, 1, 2


def discard(stream: TextIO) -> None:
    """Sends a broken stream to /dev/null, or Python would fail again on flushing it at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
