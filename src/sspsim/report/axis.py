"""Places the values of a varied key, which carry units, along an axis."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from sspsim import config
from sspsim.config import units
from sspsim.native import BadInput
from sspsim.report import words
from sspsim.report.study import JOINT

_QUANTITY = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?) ?([A-Za-z]*|%)")
# A range this wide would crowd its small values together on a linear axis.
_LOG_RANGE = 16


class Axis(NamedTuple):
    places: dict[str, float]  # in ascending order
    log: bool

    def ticks(self, labels: Sequence[str], room: int) -> list[int]:
        """The indices of the places whose labels fit in `room` characters, without overlap."""
        spots = [math.log(place) if self.log else place for place in self.places.values()]
        gap = (spots[-1] - spots[0]) * (max(map(len, labels)) + 1) / room
        kept: list[int] = []
        for index in reversed(range(len(spots))):
            if not kept or spots[kept[-1]] - spots[index] >= gap:
                kept.append(index)
        return kept[::-1]


def numeric(key: str, values: Sequence[str]) -> Axis | None:
    """None if the values are choices, which have no order and nothing between them.

    Keys that move together are placed by the first of them.
    """
    firsts = [value.partition(JOINT)[0] for value in values]
    numbers = _in_one_unit(firsts) or _as_parameter(key.partition(",")[0], firsts)
    if not numbers:
        return None
    places = dict(sorted(zip(values, numbers, strict=True), key=lambda pair: pair[1]))
    return Axis(places, log=_suits_log(list(places.values())))


def labels(key: str, values: Sequence[str]) -> tuple[list[str], str]:
    """A tick for each value, and the unit that the axis then names for them all."""
    if _are_multiples(key, values):
        return [words.of_value(value) for value in values], "multiples of DRAM's"
    if _in_one_unit(values):
        found = [match for match in map(_QUANTITY.fullmatch, values) if match]
        return [match[1] for match in found], words.of_value(f"1{found[0][2]}")[1:].strip()
    return [words.of_value(value) for value in values], ""


def in_words(key: str, value: str) -> str:
    return words.of_value(value) + (" DRAM's" if _are_multiples(key, [value]) else "")


def _are_multiples(key: str, values: Sequence[str]) -> bool:
    takes = config.takes_multiples(key.partition(",")[0])
    return takes and all(value.endswith("x") for value in values)


def _suits_log(places: Sequence[float]) -> bool:
    """Equal steps stay linear, however far they go."""
    steps = [after - before for before, after in itertools.pairwise(places)]
    even = len(steps) > 1 and math.isclose(min(steps), max(steps))
    return not even and 0 < places[0] <= places[-1] / _LOG_RANGE


def _in_one_unit(values: Sequence[str]) -> list[float]:
    found = [match for match in map(_QUANTITY.fullmatch, values) if match]
    if len(found) < len(values) or len({match[2] for match in found}) > 1:
        return []
    return [float(match[1]) for match in found]


def _as_parameter(key: str, values: Sequence[str]) -> list[float]:
    parameter = config.parameters().get(key)
    if parameter is None or parameter["kind"] in ("choice", "flag"):
        return []
    if parameter["kind"] == "share":
        parameter = units.as_size(parameter)  # percentages have no place among sizes
    # Results spell a key in cycles or in time, never in both, so the clock cancels out.
    hertz = config.parameters()["cpu.frequency"]["default"]
    try:
        return [units.parse(parameter, value, hertz) for value in values]
    except BadInput:
        return []
