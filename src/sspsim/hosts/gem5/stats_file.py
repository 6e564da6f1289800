"""Reads gem5's stats.txt, and picks from its dumps those that the result covers."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sspsim.native import RunFailed

if TYPE_CHECKING:
    from sspsim._engine import Outcome

_BEGIN, _END = "Begin Simulation Statistics", "End Simulation Statistics"
_OWN = "system.ssp."  # the controller's stats, which already add the regions up
_NOT_OURS = re.compile(r"messages|gem5_version|(dump|gate|link|power_state)\..*")
_CAUSE, _RESETS = _OWN + "dump.cause", _OWN + "dump.resets"
_ASKED_FOR, _REGION_END, _RUN_END = range(3)

_CORE = r"system\.cpu\d*\."
_CACHES = {"l1i": _CORE + "l1i", "l1d": _CORE + "l1d", "l2": _CORE + "l2", "l3": r"system\.l3"}
_MEMORY_COUNTS = {
    "reads": "(reads|readReqs)",  # from DRAMsim3, or from gem5's own controller
    "row_hits": "rowHits",
    "array_writes": "arrayWrites",
    "write_queue_full": "writeQueueFull",
}
# Each of our names, and those of gem5's whose sum it is.
_COUNTS = {
    "cpu.uops": _CORE + r"commitStats0\.numOps",
    "cpu.mispredicts": _CORE + r"commit\.branchMispredicts",
    "cpu.flushes": _CORE + r"ssp\.flushes",
    **{f"{name}.accesses": rf"{path}\.demandAccesses::total" for name, path in _CACHES.items()},
    **{f"{name}.misses": rf"{path}\.demandMisses::total" for name, path in _CACHES.items()},
    **{
        f"{memory}.{name}": rf"system\.{memory}\.{theirs}"
        for memory in ("dram", "nvram")
        for name, theirs in _MEMORY_COUNTS.items()
    },
}
_TICKS = {
    f"{memory}.{kind}_cycles": rf"system\.{memory}\.{kind}Ticks"
    for memory in ("dram", "nvram")
    for kind in ("read", "write")
}


def dumps(text: str) -> list[dict[str, float]]:
    """Each whole dump's values by name. Of a distribution's columns, only the first is kept."""
    found = []
    for block in text.split(_BEGIN)[1:]:
        body, end, _ = block.partition(_END)
        rows = (line.split() for line in body.splitlines())
        if end:
            found.append({row[0]: float(row[1]) for row in rows if row[1:] and row[1] != "|"})
    return found


def _measured(found: list[dict[str, float]]) -> tuple[list[dict[str, float]], str | None]:
    """The dumps that make the result, and a note if the guest's m5ops made it leave some out."""

    def made(cause: int) -> list[dict[str, float]]:
        return [dump for dump in found if dump.get(_CAUSE) == cause]

    if regions := made(_REGION_END):
        last = regions[-1]
        note = (
            "an m5op reset the stats after ROI_BEGIN(), so the result leaves out what came before"
        )
        kept = [dump for dump in regions if dump[_RESETS] == last[_RESETS]]
        return kept, note if last.get(_OWN + "dump.late_resets") else None
    spans = {dump[_RESETS]: dump for dump in made(_ASKED_FOR) if dump[_RESETS]}
    note = (
        f"the guest's m5ops mark {len(spans)} spans from a reset to a dump, and the result is "
        "the last; stats.txt has them all, and ROI_BEGIN() and ROI_END() would add them up"
    )
    return list(spans.values())[-1:] or made(_RUN_END), note if len(spans) > 1 else None


def outcome(text: str, exit_status: int) -> tuple[Outcome, str | None]:
    """A finished run's stats under the engine's names, and a note if they leave something out.

    They cover the regions of interest; without any, the last span from a reset to a dump; and
    without that, the run from its start or its last reset.
    """
    regions, note = _measured(dumps(text)[:-1])  # gem5 dumps once more as it exits
    if not regions:
        raise RunFailed("gem5's stats.txt is cut short, or lacks the persistence hardware's stats")
    last = regions[-1]
    own = {name.removeprefix(_OWN): value for name, value in last.items() if name.startswith(_OWN)}
    seconds = own.pop("host_seconds")
    stats = {name: int(value) for name, value in own.items() if not _NOT_OURS.fullmatch(name)}

    period = last["system.clk_domain.clock"]
    for patterns, unit in ((_COUNTS, 1.0), (_TICKS, period)):
        for name, pattern in patterns.items():
            theirs = re.compile(pattern)
            values = [
                value for dump in regions for key, value in dump.items() if theirs.fullmatch(key)
            ]
            # gem5 leaves out a cache's counts when they are zero.
            if values or name.partition(".")[0] in _CACHES:
                stats[name] = round(sum(values) / unit)
    return {"exit_status": exit_status, "stats": stats, "host_seconds": seconds}, note
