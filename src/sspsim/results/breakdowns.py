"""A run's stats by function, by core and by interval of time."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from sspsim.config import Config
from sspsim.config.units import Value
from sspsim.hosts import energy, stats
from sspsim.hosts.interface import Job
from sspsim.messages import warn
from sspsim.results.source_lines import symbols_at

if TYPE_CHECKING:
    from sspsim._engine import Backtrace, Breakdown

Table = list[dict[str, Value]]

NAMES = ("profile", "cores", "intervals")

_FIRST = ("cycles", "instructions", "transactions", "stall.", stats.TOTAL_WRITES, stats.WRITES)


def tables(job: Job, found: Breakdown) -> dict[str, Table]:
    """Those that the job asks for, by name."""
    makers = {"profile": _by_function, "cores": _by_core, "intervals": _by_interval}
    return {name: _table(list(makers[name](job, found)), job.config) for name in job.breakdowns}


_Row = tuple[dict[str, Value], Mapping[str, int]]  # its labels and its counts


def _by_function(_: Job, found: Breakdown) -> Iterable[_Row]:
    names = _function_names(place for _, place, _ in found["blocks"])
    sums: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for address, place, counts in found["blocks"]:
        unplaced = "(unloaded, or made at run time)" if address else "(the kernel's threads)"
        sums[names[place[0]] if place else (unplaced, "")].update(counts)
    for function, file in sorted(sums, key=lambda key: (-sums[key]["cycles"], key)):
        yield {"function": function, "file": file}, sums[function, file]


def _function_names(places: Iterable[Backtrace]) -> dict[tuple[str, int], tuple[str, str]]:
    addresses: dict[str, list[int]] = defaultdict(list)
    for place in places:
        for binary, address in place:
            addresses[binary].append(address)
    names = {}
    for binary, wanted in addresses.items():
        for address, symbol in zip(wanted, symbols_at(binary, wanted), strict=True):
            names[binary, address] = symbol or "(no symbol)", Path(binary).name
    return names


def _by_core(_: Job, found: Breakdown) -> Iterable[_Row]:
    return (({"core": core}, counts) for core, counts in enumerate(found["cores"]))


def _by_interval(job: Job, found: Breakdown) -> Iterable[_Row]:
    step, hertz = found["interval"], job.config.values["cpu.frequency"]
    if step != job.interval:
        warn(f"the intervals are {step // job.interval} times --interval, to keep under 10,000")
    for index, counts in enumerate(found["intervals"]):
        cycles = counts.get("cycles", 0)
        rate = counts.get("transactions", 0) * hertz / cycles if cycles else 0.0
        start, end = (round((index * step + done) * 1e9 / hertz, 3) for done in (0, cycles))
        yield {"start_ns": start, "end_ns": end, "tx_per_second": rate}, counts


def _table(rows: list[_Row], config: Config) -> Table:
    """It has a column for each leading stat, and for each other one that is not always zero."""
    counted = {name for _, counts in rows for name in counts}
    declared = [stat["name"] for stat in stats.declared()]
    columns = [name for start in _FIRST for name in declared if name.startswith(start)]
    columns += [name for name in declared if name in counted]
    table: Table = []
    for labels, counts in rows:
        row = labels | {name: counts.get(name, 0) for name in columns}
        row[stats.TOTAL_WRITES] = sum(
            count for name, count in counts.items() if name.startswith(stats.WRITES)
        )
        row[energy.TOTAL] = energy.joules(dict.fromkeys(declared, 0) | dict(counts), config)[
            energy.TOTAL
        ]
        table.append(row)
    return table
