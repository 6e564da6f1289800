"""Builds pandas frames. pandas is optional, and is imported only here, when it is asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sspsim import config, extras
from sspsim.config import units

if TYPE_CHECKING:
    import pandas

# For each kind of parameter: its numeric column's unit, and that unit's size in base units.
_UNITS = {
    "time": ("ns", 1000),
    "cycles": ("cycles", 1),
    "bytes": ("B", 1),
    "frequency": ("Hz", 1),
    "energy": ("pJ", 1000),
}


def frame(
    rows: Sequence[Mapping[str, object]], columns: Sequence[str] | None = None
) -> pandas.DataFrame:
    made: pandas.DataFrame = extras.require("pandas", "pandas").DataFrame(rows, columns=columns)
    return made


def numeric_columns(points: Sequence[Mapping[str, units.Value]]) -> list[dict[str, units.Value]]:
    """Each point's values that carry a unit, as numbers that sort and plot."""
    return [dict(filter(None, map(_numeric, point.items()))) for point in points]


def _numeric(entry: tuple[str, units.Value]) -> tuple[str, units.Value] | None:
    key, value = entry
    parameter = config.parameters().get(key)
    if parameter is not None and parameter["kind"] == "share":
        if (percent := units.percentage(value)) is not None:
            return f"{key} [%]", float(percent)
        parameter = units.as_size(parameter)
    if parameter is None or parameter["kind"] not in _UNITS:
        return None
    unit, size = _UNITS[parameter["kind"]]
    # A resolved value needs no conversion between cycles and time, so any clock will do.
    number = units.parse(parameter, value, hertz=1)
    return f"{key} [{unit}]", number if size == 1 else number / size
