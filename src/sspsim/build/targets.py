"""Turns a target, a workload's name or a binary's path, into a program and its arguments."""

from __future__ import annotations

import functools
import os
import shutil
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from sspsim import paths, spelling
from sspsim.native import BadInput, engine

if TYPE_CHECKING:
    from sspsim._engine import BinaryInfo, Command


@dataclass(frozen=True)
class Workload:
    program: str
    meaning: str
    size: int
    tx: int
    threads: int = 1
    bytes_each: float = 0  # of the heap, for each of `size`; only the progress bar reads it
    arguments: Sequence[str] = field(default_factory=list)
    uses: Sequence[str] = field(default_factory=list)  # see workloads/sources.py
    library: str | None = None  # the system's, as -l takes it


@dataclass(frozen=True)
class Target:
    name: str
    binary: Path
    arguments: tuple[str, ...]
    # A workload's threads, tx, size and seed. None for a user's binary.
    options: dict[str, int] | None = None
    environment: tuple[str, ...] = ()  # each is KEY=VALUE
    installed_as: str = ""  # the absolute path of a dynamically linked binary

    def command(self) -> Command:
        arguments = [os.fsencode(word) for word in self.arguments]
        environment = [os.fsencode(entry) for entry in self.environment]
        return engine.Command(
            os.fsencode(self.binary), arguments, environment, os.fsencode(self.installed_as)
        )


@functools.cache
def workloads() -> dict[str, Workload]:
    catalogue = tomllib.loads(paths.WORKLOAD_CATALOGUE.read_text(encoding="utf-8"))
    return {name: Workload(**table) for name, table in catalogue.items()}


def resolve(
    target: str | os.PathLike[str],
    arguments: Sequence[str],
    *,
    threads: int | None,
    tx: int | None,
    size: int | None,
    seed: int,
) -> Target:
    """A workload's name wins over a file of that name, which ./NAME still reaches."""
    typed = os.fspath(target)
    given = {
        option: value
        for option, value in {"threads": threads, "tx": tx, "size": size}.items()
        if value is not None
    }
    if is_workload(target):
        return _workload(typed.lower(), arguments, given | {"seed": seed})

    _check_binary(typed)
    if given:
        option, value = next(iter(given.items()))
        raise BadInput(
            f"--{option} is for the bundled workloads; give your program its own arguments "
            f"after --, as in: -- --{option} {value}"
        )
    binary = Path(typed)
    installed_as = str(binary.absolute()) if inspect(binary)["dynamic"] else ""
    return Target(typed, binary, tuple(arguments), installed_as=installed_as)


def is_workload(target: str | os.PathLike[str]) -> bool:
    return isinstance(target, str) and target.lower() in workloads()


def inspect(binary: Path) -> BinaryInfo:
    """Raises BadInput unless it is an x86-64 executable."""
    state = binary.stat()
    return _inspect_version(binary, state.st_size, state.st_ino, state.st_ctime_ns)


@functools.cache
def _inspect_version(binary: Path, *_: int) -> BinaryInfo:
    return engine.inspect(os.fsencode(binary))


def _workload(name: str, arguments: Sequence[str], given: dict[str, int]) -> Target:
    workload = workloads()[name]
    options = {"threads": workload.threads, "tx": workload.tx, "size": workload.size} | given
    for option, least in {"threads": 1, "tx": 0, "size": 1}.items():
        if options[option] < least:
            raise BadInput(f"--{option} must be at least {least}, not {options[option]}")
    for option in (word[2:] for word in arguments if word.startswith("--")):
        if option == "keys" and "--keys" in workload.arguments:
            raise BadInput(f"the name {name} fixes --keys; choose its twin, -rand or -zipf")
        if option in options:
            raise BadInput(
                f"--{option} is sspsim's own flag, and a result is labelled with it; "
                "give it before the --"
            )
    flags = [word for option, value in options.items() for word in (f"--{option}", str(value))]
    binary = paths.WORKLOAD_BINARIES / workload.program
    return Target(name, binary, (*workload.arguments, *flags, *arguments), options)


def _check_binary(typed: str) -> None:
    """Requires a readable regular file."""
    if not os.access(typed, os.F_OK):
        if os.sep in typed:
            raise BadInput(f"there is no file {typed!r}; build a binary with 'sspsim cc'")
        if installed := shutil.which(typed):
            raise BadInput(f"{typed!r} is neither a workload nor a file; did you mean {installed}?")
        raise BadInput(
            f"{typed!r} is neither a workload nor a file; "
            + spelling.advice(typed.lower(), workloads(), "sspsim list workloads")
        )
    if not Path(typed).is_file() or not os.access(typed, os.R_OK):
        raise BadInput(f"{typed!r} is not a readable file; name an x86-64 binary")
