"""The software designs. Each folder in runtimes/ declares one in its runtime.toml."""

from __future__ import annotations

import functools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sspsim import paths
from sspsim.config import units
from sspsim.native import BadInput, engine

if TYPE_CHECKING:
    from sspsim._engine import ParameterInfo

# The clock for parsing defaults. It matters only if, say, a time is given in cycles.
_ANY_HERTZ = 10**9
_MOST = 2**62


@dataclass(frozen=True)
class Library:
    """A system library behind a runtime, which a program may also call by itself."""

    names: Sequence[str]  # as -l takes them
    package: str
    sources: Sequence[str]  # what a program that calls the library directly is linked with
    signature: str  # bytes that its binary is sure to hold, if it is linked statically
    base_sources: Sequence[str] = ()  # those that the later of `names` need on their own


@dataclass(frozen=True)
class Runtime:
    name: str
    sources: tuple[Path, ...]
    library: Library | None
    isolates: bool
    objects: bool  # the kernel keeps its data, in persistent memory objects
    spare_cores: int
    shares: frozenset[str]  # its parameters that take a size or a percentage


@functools.cache
def declared() -> dict[str, Runtime]:
    """Reads every runtime.toml, and registers what it declares with the engine, once."""
    found = {}
    for file in sorted(paths.RUNTIMES.glob("*/runtime.toml")):
        try:
            found[file.parent.name] = _declare(file.parent, tomllib.loads(file.read_text("utf-8")))
        except KeyError as error:
            raise BadInput(f"{file} lacks the key {error}") from None
        except (BadInput, TypeError, ValueError) as error:
            raise BadInput(f"{file}: {error}") from None
    return found


def with_objects() -> list[str]:
    """These differ only in their kernel, so a binary for one of them runs under all."""
    return [name for name, runtime in declared().items() if runtime.objects]


def _declare(folder: Path, table: dict[str, Any]) -> Runtime:
    name = folder.name
    sections = ("library", "parameters", "stats", "faults")
    _allow_only(table, "meaning", "uses", "isolates", "objects", "module", "spare_cores", *sections)
    parameters = {f"{name}.{key}": entry for key, entry in table.get("parameters", {}).items()}
    for key, entry in parameters.items():
        _declare_parameter(key, entry)
    for key, stat in table.get("stats", {}).items():
        _allow_only(stat, "unit", "keeps", "meaning")
        keeps = stat.get("keeps", "sum")
        engine.declare_stat(f"{name}.{key}", stat["unit"], keeps, stat["meaning"])
    for key, meaning in table.get("faults", {}).items():
        engine.declare_fault(f"{name}_{key}", name, meaning)
    geometry = [key for key, entry in parameters.items() if entry.get("geometry")]
    engine.declare_runtime(name, table["meaning"], geometry, _kernel_module(table))
    sources = (*sorted(folder.glob("*.c")), *(folder.parent / use for use in table.get("uses", [])))
    return Runtime(
        name,
        sources,
        Library(**table["library"]) if "library" in table else None,
        bool(table.get("isolates")),
        "objects" in table,
        int(table.get("spare_cores", 0)),
        frozenset(key for key, entry in parameters.items() if entry.get("kind") == "share"),
    )


def _kernel_module(table: dict[str, Any]) -> str:
    """The name of the one that the design needs, or an empty one. `objects` names one too."""
    if "objects" in table and ("module" in table or table["objects"] not in ("gpmo", "lpmo")):
        raise BadInput('objects is "gpmo" or "lpmo"; for another kernel module, set only module')
    return str(table.get("objects", table.get("module", "")))


def _declare_parameter(key: str, entry: dict[str, Any]) -> None:
    _allow_only(entry, "kind", "choices", "default", "range", "geometry", "meaning")
    choices = entry.get("choices", [])
    info: ParameterInfo = {
        "name": key,
        "kind": "choice" if choices else entry["kind"],
        "default": 0,
        "minimum": 0,
        "maximum": 1 if entry.get("kind") == "flag" else _MOST,
        "choices": choices,
        "meaning": entry["meaning"],
    }
    if choices and entry.get("default", choices[0]) != choices[0]:
        raise BadInput(f"the default of {key} must be its first choice")
    if info["kind"] not in ("choice", "flag"):
        bounds = [units.parse(info, bound, _ANY_HERTZ) for bound in entry["range"]]
        info["minimum"], info["maximum"] = bounds
    default = 0 if choices else units.parse(info, entry["default"], _ANY_HERTZ)
    kind, least = ("bytes", 1) if info["kind"] == "share" else (info["kind"], info["minimum"])
    engine.declare_parameter(key, kind, default, least, info["maximum"], choices, info["meaning"])


def _allow_only(table: dict[str, Any], *keys: str) -> None:
    for key in table.keys() - set(keys):
        raise BadInput(f"unknown key {key!r}; use {', '.join(keys)}")
