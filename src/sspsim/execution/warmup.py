"""`--warmup auto` for a bundled workload: a pilot run finds how long it takes to settle.

A workload draws all its transactions beforehand, so it must be told their number. The run that
counts is then an ordinary one, which `--warmup N` repeats, on either host.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from sspsim.hosts.capture import Capture
from sspsim.hosts.engine import EngineHost
from sspsim.hosts.interface import Job, Progress, Streams
from sspsim.native import RunFailed

if TYPE_CHECKING:
    from sspsim._engine import Outcome

AUTO = "auto"
FLAG = "--warmup"
LEAST, MOST = 1024, 2**18  # transactions

_FIND = 2  # among the choices of sim.warmup_mode


def asked_of(arguments: tuple[str, ...]) -> str | None:
    """The value of a workload's last --warmup."""
    pairs = dict(zip(arguments[::2], arguments[1::2], strict=False))
    return pairs.get(FLAG)


def is_auto(job: Job) -> bool:
    return job.target.options is not None and asked_of(job.target.arguments) == AUTO


def lasting(job: Job, transactions: int) -> Job:
    """The workload's job, with this warm-up in place of its own."""
    words = job.target.arguments
    changed = (
        str(transactions) if index and words[index - 1] == FLAG else word
        for index, word in enumerate(words)
    )
    return replace(job, target=replace(job.target, arguments=tuple(changed)))


def pilot(job: Job, least: int = LEAST, most: int = MOST) -> Job:
    """A job that stops once it has settled. It changes no file."""
    target = lasting(job, 0).target
    options = (target.options or {}) | {"tx": 2 * most + least}
    arguments = (*target.arguments, "--tx", str(options["tx"]), "--check", "0")
    finding = job.config.values | {"sim.warmup": least, "sim.warmup_mode": _FIND, "sim.check": 0}
    return Job(
        replace(target, arguments=arguments, options=options),
        job.design,
        replace(job.config, values=finding),
        EngineHost(),
        image=job.image if job.image and job.image.exists() else None,
        save_image=False,
        shares_setup=job.shares_setup,
    )


def found_by(provenance: Mapping[str, object]) -> int | None:
    """What a pilot has found, or None if it never settled."""
    return cast(int, provenance.get("warmup")) or None


def simulate(job: Job, streams: Streams, progress: Progress | None) -> Outcome:
    """Runs the job on its host, after a pilot if it needs one."""
    if not is_auto(job):
        return job.host.simulate(job, streams, progress)
    with Capture() as output:
        quiet = Streams(-1, output.descriptor, output.descriptor)
        try:
            first = EngineHost().simulate(pilot(job), quiet, progress)
            if first["exit_status"] != 0:
                raise RunFailed(output.text().strip())
        except RunFailed as error:
            raise RunFailed(
                f"the pilot of --warmup auto, which may run {2 * MOST:,} transactions, has failed; "
                f"give --warmup a number if this run needs fewer. It said: {error}"
            ) from None
    found = found_by(first["provenance"])
    job = lasting(job, found or MOST)
    outcome = job.host.simulate(job, streams, progress)
    own = {"arguments": list(job.target.arguments), "warmup": found or MOST}
    outcome["provenance"] = outcome.get("provenance", {}) | own
    if found is None:
        remark = (
            f"{job.target.name} under {job.design} has not settled after {2 * MOST:,} "
            f"transactions, so its warm-up is {MOST:,}"
        )
        outcome["remarks"] = [*outcome.get("remarks", []), remark]
    return outcome
