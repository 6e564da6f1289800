"""How much a study simulates. Each paper has a Scale for each of the NAMES."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

NAMES = ("full", "quick", "tiny")
SMALLEST_SIZE = 256  # of a data set, however much it is shrunk


@dataclass(frozen=True)
class Scale:
    tx: int  # measured transactions of a run, over all threads
    warmup: int  # unmeasured ones before them
    seeds: int  # of the scorecard; most other tables use only the first
    shrink: int  # divides the sizes of the data sets
    l3: str  # shrinks with the data, so that the data stays out of the caches
    long_run: int  # how many times longer the runs are that check for a steady state
    settling: int = 1  # how many times longer a warm-up may be made, if it has not settled
    sketch: bool = False  # only the ends of each sweep, and one cause for each difference

    def sample(self, points: Sequence[T]) -> Sequence[T]:
        """The points of a sweep that are simulated at this scale."""
        return (points[0], points[-1]) if self.sketch else points
