"""The stats that are derived from a host's counts, and the list of all stats."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from sspsim.config import Config
from sspsim.hosts import energy
from sspsim.native import engine

if TYPE_CHECKING:
    from sspsim._engine import Outcome, StatInfo

WRITES = "nvram_writes."
TOTAL_WRITES = WRITES + "total"
FALLBACKS = "sections.fallbacks"
KEYS_READ = ("cpu.frequency", "nvram.endurance", *energy.KEYS)  # by every run's derived stats
_LINE = 64
_HALVES = ("first", "second")


class _Derived(NamedTuple):
    unit: str
    meaning: str
    compute: Callable[[Outcome, Config], float]


def _tx_per_second(outcome: Outcome, config: Config) -> float:
    cycles, transactions = outcome["stats"]["cycles"], outcome["stats"]["transactions"]
    return transactions * config.values["cpu.frequency"] / cycles if cycles else 0.0


def _total_writes(outcome: Outcome, _: Config) -> int:
    return sum(count for name, count in outcome["stats"].items() if name.startswith(WRITES))


def _lifetime(outcome: Outcome, config: Config) -> float:
    seconds = outcome["stats"]["cycles"] / config.values["cpu.frequency"]
    writes = outcome["stats"].get("wear.max_line", 0)
    return seconds * config.values["nvram.endurance"] / writes if writes else 0.0


def _write_amplification(outcome: Outcome, config: Config) -> float:
    counts, accepted = outcome["stats"], _total_writes(outcome, config)
    if config.formatted(["nvram.device"])["nvram.device"] == "optane":
        written = counts["optane.media_writes"] * config.values["nvram.row_size"] / _LINE
    else:
        written = counts.get("nvram.array_writes", accepted)
    return written / accepted if accepted else 0.0


def _share(part: str, whole: str) -> Callable[[Outcome, Config], float]:
    def compute(outcome: Outcome, _: Config) -> float:
        counts = outcome["stats"]
        return counts[part] / counts[whole] if counts.get(whole) else 0.0

    return compute


def _drift_of_throughput(outcome: Outcome, _: Config) -> float:
    first, second = (outcome["stats"].get(f"halves.{half}_cycles") for half in _HALVES)
    return first / second - 1 if first and second else 0.0


def _drift_of_writes(outcome: Outcome, _: Config) -> float:
    first, second = (outcome["stats"].get(f"halves.{half}_writes", 0) for half in _HALVES)
    return (second - first) / max(first, second, 1)


_DERIVED = {
    "drift.throughput": _Derived(
        "ratio",
        "By how much the second half of the region was faster than the first; 0 is steady.",
        _drift_of_throughput,
    ),
    "drift.writes": _Derived(
        "ratio",
        "By how much its second half wrote more than its first, as a share of the larger.",
        _drift_of_writes,
    ),
    "lpmo.accuracy": _Derived(
        "ratio",
        "Of the predicted pages, those that the program then reached.",
        _share("lpmo.predictions_used", "lpmo.predictions"),
    ),
    "lpmo.coverage": _Derived(
        "ratio",
        "Of the pages that the program reached, those that were predicted.",
        _share("lpmo.predictions_used", "pmo.faults"),
    ),
    "lpmo.timeliness": _Derived(
        "ratio",
        "Of the predicted pages that were reached, those that were ready.",
        _share("lpmo.predictions_timely", "lpmo.predictions_used"),
    ),
    "nvram.write_amplification": _Derived(
        "ratio", "Bytes written to the media for each byte accepted.", _write_amplification
    ),
    "lifetime_seconds": _Derived(
        "s", "Until the most written line wears out at this rate; 0 if none was written.", _lifetime
    ),
    "tx_per_second": _Derived("1/s", "Transactions per simulated second.", _tx_per_second),
    "host_seconds": _Derived(
        "s", "Real time spent simulating.", lambda outcome, _: outcome["host_seconds"]
    ),
    TOTAL_WRITES: _Derived("lines", "NVRAM writes of every cause.", _total_writes),
}


def declared() -> list[StatInfo]:
    """Every stat: the plain names first, then each group together."""
    stats = engine.stats()
    for name, stat in _DERIVED.items():
        stats.append({"name": name, "unit": stat.unit, "meaning": stat.meaning})
    for name, meaning in energy.MEANINGS.items():
        stats.append({"name": name, "unit": "J", "meaning": meaning})
    return sorted(stats, key=lambda stat: stat["name"].split(".")[:-1])


def complete(outcome: Outcome, config: Config) -> dict[str, float]:
    """A run's stats in declared order. Every cause of writes is there, whatever the design."""
    order = [stat["name"] for stat in declared()]
    values: dict[str, float] = {name: 0 for name in order if name.startswith(WRITES)}
    values.update(outcome["stats"])
    values.update({name: stat.compute(outcome, config) for name, stat in _DERIVED.items()})
    values.update(energy.joules(values, config))
    return {name: values[name] for name in order if name in values} | values
