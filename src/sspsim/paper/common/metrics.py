"""Arithmetic on stats. NaN, which stands for a run that is still to come, passes through it all."""

import math
from collections.abc import Iterable

from sspsim.paper.common.lab import Stats


def mean(values: Iterable[float]) -> float:
    listed = list(values)
    return sum(listed) / len(listed)


def geometric_mean(values: Iterable[float]) -> float:
    listed = list(values)
    return float(math.prod(listed) ** (1 / len(listed)))


def highest(values: Iterable[float]) -> float:
    listed = list(values)
    return math.nan if any(map(math.isnan, listed)) else max(listed)


def ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom else math.inf if top else 0


def per_tx(run: Stats, stat: str) -> float:
    return run[stat] / run["transactions"]
