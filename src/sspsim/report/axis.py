"""Places the values of a varied key, which carry units, along an axis."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from sspsim import config
from sspsim.config import units
from sspsim.native import BadInput

_QUANTITY = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?) ?([A-Za-z]*|%)")
# A range this wide would crowd its small values together on a linear axis.
_LOG_RANGE = 16


class Axis(NamedTuple):
    places: dict[str, float]  # in ascending order
    log: bool

    def ticks(self, room: int) -> list[str]:
        """The values that can be labelled in a width of `room` characters, without overlap."""
        scale = math.log if self.log else float
        spots = {value: scale(place) for value, place in self.places.items()}
        span = max(spots.values()) - min(spots.values())
        gap = span * (max(map(len, spots)) + 1) / room
        kept: list[str] = []
        for value, spot in reversed(spots.items()):
            if not kept or spots[kept[-1]] - spot >= gap:
                kept.append(value)
        return kept[::-1]


def numeric(key: str, values: Sequence[str]) -> Axis | None:
    """None if the values are choices, which have no order and nothing between them."""
    numbers = _in_one_unit(values) or _as_parameter(key, values)
    if not numbers:
        return None
    places = dict(sorted(zip(values, numbers, strict=True), key=lambda pair: pair[1]))
    return Axis(places, log=0 < min(numbers) <= max(numbers) / _LOG_RANGE)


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
