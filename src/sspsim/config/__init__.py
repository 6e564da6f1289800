"""Resolves defaults, a config file and overrides into one value for every parameter."""

from __future__ import annotations

import functools
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sspsim import paths, spelling
from sspsim.config import config_file, dotted, runtimes, units
from sspsim.config.config_file import Setting
from sspsim.native import BadInput, engine

if TYPE_CHECKING:
    from sspsim._engine import ParameterInfo

FREQUENCY = "cpu.frequency"
_NVRAM = "nvram."


@dataclass(frozen=True)
class Config:
    values: dict[str, int]  # every parameter, in its base unit
    explicit: frozenset[str]  # the keys that a file or an override set
    chosen: frozenset[str] = frozenset()  # those to warn about if no run reads them

    def formatted(self, only: Iterable[str] | None = None) -> dict[str, units.Value]:
        """Every value with its unit, in a form that `resolve` reads back exactly."""
        keys = self.values if only is None else filter(self.values.__contains__, only)
        return {key: units.format_value(parameters()[key], self.values[key]) for key in keys}

    def with_cores_for(self, threads: int) -> Config:
        """This machine, with a core for each thread."""
        cores, most = self.values["cpu.cores"], parameters()["cpu.cores"]["maximum"]
        if threads <= cores:
            return self
        if threads > most:
            raise BadInput(f"--threads {threads} is too many; a machine has at most {most} cores")
        if "cpu.cores" in self.explicit:
            raise BadInput(
                f"--threads {threads} needs {threads} cores, but cpu.cores is set to {cores}; "
                f"use fewer threads or --set cpu.cores={threads}"
            )
        return replace(self, values=self.values | {"cpu.cores": threads})

    def with_spare_cores(self, threads: int, spare: int) -> Config:
        """Adds cores for a runtime's background threads, unless the user has set cpu.cores."""
        if "cpu.cores" in self.explicit:
            return self
        return self.with_cores_for(min(threads + spare, parameters()["cpu.cores"]["maximum"]))


@functools.cache
def parameters() -> dict[str, ParameterInfo]:
    shares = [key for runtime in runtimes.declared().values() for key in runtime.shares]
    found = {parameter["name"]: parameter for parameter in engine.parameters()}
    for key in shares:
        found[key]["kind"] = "share"
    return found


def resolve(
    config: str | os.PathLike[str] | None = None, *overrides: Mapping[str, object]
) -> Config:
    """Later sources win. An override's names may be dotted or nested."""
    return from_settings(read(config) + as_settings(*overrides))


def read(config: str | os.PathLike[str] | None) -> list[Setting]:
    return [] if config is None else config_file.read(config_file.locate(config))


def as_settings(*layers: Mapping[str, object]) -> list[Setting]:
    return [Setting(*pair) for layer in layers for pair in dotted.flatten(layer)]


def from_settings(settings: Sequence[Setting]) -> Config:
    """Every setting is checked, and the last of each key wins."""
    known = [setting._replace(key=known_key(setting)) for setting in settings]
    values = {key: parameter["default"] for key, parameter in parameters().items()}
    # The clock goes first, as it converts cycles and time. NVRAM goes last: "4x" refers to DRAM.
    for setting in sorted(known, key=lambda s: (s.key != FREQUENCY, s.key.startswith(_NVRAM))):
        values[setting.key] = _parse(setting, values)
    chosen = frozenset(setting.key for setting in known if _is_user_choice(setting, values))
    return Config(values, frozenset(setting.key for setting in known), chosen)


def _is_user_choice(setting: Setting, values: Mapping[str, int]) -> bool:
    """False for a bundled file's keys, and for the defaults that a resolved config lists."""
    if not setting.place:
        return True
    bundled = setting.place.startswith(f"{paths.CONFIGS}{os.sep}")
    return not bundled and values[setting.key] != parameters()[setting.key]["default"]


def takes_multiples(key: str) -> bool:
    return key.startswith(_NVRAM) and key.endswith("_latency") and _dram_key(key) in parameters()


def _dram_key(key: str) -> str:
    return "dram." + key.removeprefix(_NVRAM)


def known_key(setting: Setting) -> str:
    try:
        return spelling.choose("key", setting.key, parameters(), "sspsim list params")
    except BadInput as error:
        raise BadInput(f"{setting.place}{error}") from None


def _parse(setting: Setting, values: Mapping[str, int]) -> int:
    try:
        if isinstance(setting.value, numbers.Real) and not isinstance(setting.value, units.Value):
            setting = setting._replace(value=str(setting.value))  # a NumPy scalar
        if not isinstance(setting.value, units.Value):
            raise BadInput(f"expected one value, not a {type(setting.value).__name__}")
        parameter, value = parameters()[setting.key], setting.value
        if (times := units.multiple(value)) is not None:
            if not takes_multiples(setting.key):
                raise BadInput(
                    f"{value!r} is a multiple of DRAM's, which only NVRAM latencies take"
                )
            number = round(times * values[_dram_key(setting.key)])
            if not parameter["minimum"] <= number <= parameter["maximum"]:
                raise BadInput(
                    f"{value!r} of DRAM's is out of range; use {units.allowed(parameter)}"
                )
            return number
        return units.parse(parameter, value, values[FREQUENCY])
    except BadInput as error:
        raise BadInput(f"{setting.place}{setting.key}: {error}") from None
