"""The journal paper's tables, in the rows that the study runs: 1, 8 and 24 threads."""

from sspsim.paper.common.metrics import mean
from sspsim.paper.spht.scale import READ, THREAD_COUNTS, WRITE

# Tables 2 and 3.
_SLOWDOWNS = {
    (READ, "openhash"): {100: (1.0, 1.2, 1.3), 80: (2.1, 3.0, 1.5), 50: (6.7, 15.3, 7.7)},
    (READ, "imphash"): {100: (1.0, 1.1, 1.1), 80: (2.1, 2.9, 1.5), 50: (6.3, 15.1, 8.1)},
    (READ, "swap"): {100: (1.0, 1.0, 1.0), 80: (6.8, 8.2, 2.3), 50: (42.7, 56.7, 12.5)},
    (WRITE, "openhash"): {100: (1.2, 1.3, 1.3), 50: (2.7, 3.1, 2.4)},
    (WRITE, "imphash"): {100: (1.1, 1.1, 1.2), 50: (2.6, 3.1, 2.3)},
    (WRITE, "swap"): {100: (1.0, 1.0, 1.0), 50: (11.4, 7.1, 3.1)},
}
# Table 1, in percent.
_WAITS = {
    (READ, "openhash"): {80: (1.2, 0.9, 0.7), 50: (0.5, 0.4, 0.3)},
    (READ, "imphash"): {80: (1.6, 1.1, 0.8), 50: (0.7, 0.5, 0.4)},
    (WRITE, "openhash"): {50: (0.7, 0.6, 0.5)},
    (WRITE, "imphash"): {50: (0.9, 0.7, 0.5)},
}


def slowdown(mix: str, scheme: str, level: int, threads: int) -> float:
    return _SLOWDOWNS[mix, scheme][level][THREAD_COUNTS.index(threads)]


def mean_slowdown(mix: str, scheme: str, level: int) -> float:
    return mean(_SLOWDOWNS[mix, scheme][level])


def wait(mix: str, scheme: str, level: int, threads: int) -> float:
    return _WAITS[mix, scheme][level][THREAD_COUNTS.index(threads)]


def mean_wait(mix: str, scheme: str, level: int) -> float:
    return mean(_WAITS[mix, scheme][level])
