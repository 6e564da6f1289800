"""Finds in gem5's own output why a run failed."""

import re

from sspsim.hosts import forked
from sspsim.native import BadInput, RunFailed

_OURS = re.compile(r"sspsim: (bad input|run failed): (.*)")
_THEIRS = re.compile(r"\b(?:fatal|panic): (.*)|(^\w*(?:Error|Exception): .*|Assertion `.*)", re.M)


def remarks(log: str) -> list[str]:
    """What the extension has warned of."""
    return re.findall(r"warn: sspsim: (.*)", log)


def failure(log: str, status: int) -> BadInput | RunFailed:
    """For a gem5 that exited, with `status`, before the run's end."""
    if ours := _OURS.search(log):
        return BadInput(ours[2]) if ours[1] == "bad input" else RunFailed(ours[2])
    if theirs := _THEIRS.search(log):
        reason = (theirs[1] or theirs[2]).strip()
        if "invalid instruction" in reason:
            reason = (
                "it does not implement an instruction of the guest, such as those of x86-64-v3; "
                "use the engine, or -march=x86-64"
            )
        return RunFailed(f"gem5 stopped: {reason}")
    last = "".join(f": {line}" for line in log.strip().splitlines()[-1:])
    return RunFailed(f"gem5 ended with {forked.describe_exit(status)} before the guest did{last}")
