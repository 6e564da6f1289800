"""Whether a run's measured region was at steady state."""

from collections.abc import Mapping

FEWEST = 1000  # transactions, in which caches and queues have hardly moved
MOST_DRIFT = 0.03

_ERRORS = 2  # standard errors that a drift must exceed
_LEAST_WRITES = 0.02  # for each transaction, in the difference of the halves


def drifts(stats: Mapping[str, float]) -> list[str]:
    """What has drifted too far, in words."""
    found = []
    for name, unit in (("throughput", "cycles"), ("writes", "writes")):
        drift = stats.get(f"drift.{name}", 0)
        # A report's table may have lost columns in a spreadsheet.
        first, second, noise = (
            stats.get(f"halves.{part}", 0)
            for part in (f"first_{unit}", f"second_{unit}", f"{unit}_noise")
        )
        least = max(_ERRORS * noise, _LEAST_WRITES * stats.get("transactions", 0))
        if abs(drift) > MOST_DRIFT and abs(second - first) > least:
            found.append(f"{name} {drift:+.0%}")
    return found


def is_too_short(stats: Mapping[str, float]) -> bool:
    return 0 < stats["transactions"] < FEWEST
