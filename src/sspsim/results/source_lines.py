"""Turns a guest's code addresses into functions, files and lines."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from sspsim import paths
from sspsim.native import BadInput, engine

if TYPE_CHECKING:
    from sspsim._engine import Backtrace

_OUTERMOST = re.compile(r"__libc_start_|_start$|start_thread$|_*clone3?$")
_LIBRARY_FUNCTION = re.compile(
    r"__|_mm|_IO_|(mem|str)(set|cpy|ncpy|move|cmp|len)|mem(set|move)_|flush_cl|pmem\w*_|ssp_"
    r"|pm_(persist|alloc|free|root)|std::"
)
_LIBRARY_FOLDERS = ("/usr/include/", "/usr/lib", "/lib", f"{paths.RUNTIME}/", f"{paths.RUNTIMES}/")
_MOST_SHOWN = 3


@dataclass(frozen=True)
class Frame:
    """An instruction. It has a function if there are symbols, and a file with debug information."""

    binary: str
    address: int
    function: str | None = None
    file: str | None = None
    line: int | None = None

    def is_library(self) -> bool:
        if self.file is not None and not self.file.startswith("."):
            return self.file.startswith(_LIBRARY_FOLDERS)
        is_systems = ".so" in self.binary and self.binary.startswith(_LIBRARY_FOLDERS)
        return is_systems or _LIBRARY_FUNCTION.match(self.function or "") is not None

    def __str__(self) -> str:
        if self.file is None:
            return f"{self.function or Path(self.binary).name} at {self.address:#x}"
        file = Path(self.file)
        shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
        return f"{self.function} at {shown}:{self.line}"


def own_frames(frames: Sequence[Frame]) -> Sequence[Frame]:
    """From the innermost that is the program's own; all of them if none is."""
    own = [index for index, frame in enumerate(frames) if not frame.is_library()]
    # Where some code has debug information, the rest is likely to be a library's.
    first = next((index for index in own if frames[index].file), own[0] if own else 0)
    return frames[first:]


def identity(frames: Sequence[Frame]) -> object:
    """The same for two sites on one line of the program's own source, whoever called it."""
    for frame in own_frames(frames):
        return (frame.file, frame.line) if frame.file else (frame.binary, frame.address)
    return None


def describe(frames: Sequence[Frame]) -> str:
    own = own_frames(frames)
    called = frames[: len(frames) - len(own)]
    inside = f" (in {called[-1].function or Path(called[-1].binary).name})" if called else ""
    callers = [
        replace(each, file=each.file and Path(each.file).name) for each in own[1:_MOST_SHOWN]
    ]
    return ", from ".join([f"{own[0]}{inside}" if own else "the kernel", *map(str, callers)])


class SourceLines:
    """Looks all the addresses up at once, since each look-up reads a file's debug information."""

    def __init__(self, backtraces: Iterable[Backtrace]) -> None:
        wanted: dict[str, set[int]] = defaultdict(set)
        for backtrace in backtraces:
            for binary, address in backtrace:
                wanted[binary].add(address)
        self._frames: dict[tuple[str, int], list[Frame]] = defaultdict(list)
        for binary, addresses in wanted.items():
            for frame in _look_up(binary, sorted(addresses)):
                self._frames[binary, frame.address].append(frame)

    def frames(self, backtrace: Backtrace) -> list[Frame]:
        """Innermost first, with inlined functions, and without the C library's start."""
        frames: list[Frame] = []
        for frame in (each for place in backtrace for each in self._frames[place]):
            if frames and (_OUTERMOST.match(frame.function or "") or frames[-1].function == "main"):
                break
            frames.append(frame)
        return frames


def symbols_at(binary: str, addresses: list[int]) -> list[str]:
    """The function that holds each address, or an empty name."""
    with suppress(BadInput):  # a library
        return engine.functions(os.fsencode(binary), addresses)
    return [""] * len(addresses)


def _look_up(binary: str, addresses: list[int]) -> Iterable[Frame]:
    from sspsim.results import dwarf  # slow to import

    places = dwarf.look_up(binary, addresses)
    for address, symbol in zip(addresses, symbols_at(binary, addresses), strict=True):
        for function, file, line in places.get(address, [(None, None, None)]):
            yield Frame(binary, address, function or symbol or None, file, line)
