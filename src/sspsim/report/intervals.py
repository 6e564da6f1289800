"""Means over seeds, and how far they can be trusted."""

import functools
import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

CONFIDENCE = 0.95


class Spread(NamedTuple):
    """A mean and its interval. One seed has none, so `low` and `high` are then the mean."""

    mean: float
    low: float
    high: float
    # Two seeds' interval would be 12.7 times as wide as they are apart, and would flatten its
    # plot. `low` and `high` are then the two values.
    pair: bool = False


def arithmetic(values: Sequence[float]) -> Spread:
    count, least, most = len(values), min(values), max(values)
    if least == most:
        return Spread(least, least, least)
    mean = fmean(values)
    if count == 2:
        return Spread(mean, least, most, pair=True)
    error = math.hypot(*(value - mean for value in values)) / math.sqrt(count * (count - 1))
    reach = t_quantile(count - 1) * error
    return Spread(mean, mean - reach, mean + reach)


def geometric(values: Sequence[float]) -> Spread:
    """For ratios, where a doubling and a halving must cancel whichever design is the baseline."""
    if min(values) <= 0 or min(values) == max(values):
        return arithmetic(values)
    mean, low, high, pair = arithmetic([math.log(value) for value in values])
    return Spread(math.exp(mean), math.exp(low), math.exp(high), pair)


@functools.cache
def t_quantile(freedom: int) -> float:
    """The t within which Student's distribution has CONFIDENCE of its mass, on both sides."""
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        low, high = (angle, high) if _mass(angle, freedom) < CONFIDENCE else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _mass(angle: float, freedom: int) -> float:
    """P(|T| < sqrt(freedom) tan(angle)). Whole degrees make it a finite sum, and spare SciPy."""
    odd, cosine = freedom % 2, math.cos(angle)
    term, total = cosine if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= cosine**2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return (angle + total) * 2 / math.pi if odd else total
