"""The guest that takes its steps from its arguments."""

from locations import GUESTS

SCRIPT = GUESTS / "script.c"


def section(lines, close="end"):
    return ["begin", *(f"store:{line}" for line in lines), close]
