"""Reads a binary's debug information. binutils' addr2line names wrong files for DWARF 5."""

from __future__ import annotations

import itertools
import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError
from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

Place = tuple[str | None, str | None, int | None]  # a function, a file and a line

_FUNCTIONS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")
_WITHOUT_CODE = ("DW_TAG_namespace", "DW_TAG_module")


def look_up(binary: str, addresses: Sequence[int]) -> dict[int, list[Place]]:
    """For those of the sorted addresses that it knows: the place, and where that was inlined."""
    places: dict[int, list[Place]] = {}
    try:
        with Path(binary).open("rb") as file:
            elf: Any = ELFFile(file)
            if elf.has_dwarf_info(strict=True):
                for unit in elf.get_dwarf_info().iter_CUs():
                    places |= _Unit(unit).look_up(addresses)
    except (OSError, ELFError, DWARFError):
        pass  # the report is whole without lines
    return places


class _Unit:
    def __init__(self, unit: Any) -> None:
        self._unit, self._top = unit, unit.get_top_DIE()
        self._lines = unit.dwarfinfo.line_program_for_CU(unit)

    def look_up(self, addresses: Sequence[int]) -> dict[int, list[Place]]:
        own = self._within(self._top, addresses)
        if not own or self._lines is None:
            return {}
        functions: dict[int, list[Any]] = defaultdict(list)  # outermost first
        self._descend(self._top, own, functions)
        places: dict[int, list[Place]] = {}
        for address, file, line in self._rows(own):
            places[address] = []
            for function in reversed(functions[address]):
                places[address].append((_name(function), self._path(file), line))
                file, line = _value(function, "call_file"), _value(function, "call_line")
            places[address] = places[address] or [(None, self._path(file), line)]
        return places

    def _descend(self, entry: Any, addresses: list[int], functions: dict[int, list[Any]]) -> None:
        for child in entry.iter_children():
            inside = addresses if child.tag in _WITHOUT_CODE else self._within(child, addresses)
            for address in inside if child.tag in _FUNCTIONS else ():
                functions[address].append(child)
            if inside:
                self._descend(child, inside, functions)

    def _within(self, entry: Any, addresses: Sequence[int]) -> list[int]:
        return sorted(each for span in self._ranges(entry) for each in _between(addresses, *span))

    def _ranges(self, entry: Any) -> Iterator[tuple[int, int]]:
        if (offset := _value(entry, "ranges")) is not None:
            base = _value(self._top, "low_pc") or 0
            for each in self._unit.dwarfinfo.range_lists().get_range_list_at_offset(
                offset, self._unit
            ):
                if isinstance(each, BaseAddressEntry):
                    base = each.base_address
                else:
                    start = 0 if each.is_absolute else base
                    yield start + each.begin_offset, start + each.end_offset
        elif (high := entry.attributes.get("DW_AT_high_pc")) is not None:
            low = _value(entry, "low_pc")
            yield low, high.value + (0 if high.form.startswith("DW_FORM_addr") else low)

    def _rows(self, addresses: list[int]) -> Iterator[tuple[int, int, int]]:
        states = (entry.state for entry in self._lines.get_entries() if entry.state is not None)
        for row, following in itertools.pairwise(states):
            if not row.end_sequence:
                for address in _between(addresses, row.address, following.address):
                    yield address, row.file, row.line

    def _path(self, number: int | None) -> str | None:
        header = self._lines.header
        # Before DWARF 5, files and folders count from 1.
        skipped = [] if header.version >= 5 else [None]
        file = None if number is None else [*skipped, *header.file_entry][number]
        if file is None:
            return None
        folder = [*skipped, *header.include_directory][file.dir_index]
        parts = (_value(self._top, "comp_dir"), folder, file.name)
        return os.path.normpath(Path(*(os.fsdecode(part) for part in parts if part)))


def _between(addresses: Sequence[int], start: int, end: int) -> Sequence[int]:
    return addresses[bisect_left(addresses, start) : bisect_left(addresses, end)]


def _value(entry: Any, name: str) -> Any:
    attribute = entry.attributes.get(f"DW_AT_{name}")
    return None if attribute is None else attribute.value


def _name(function: Any) -> str | None:
    if (name := _value(function, "name")) is not None:
        return os.fsdecode(name)
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if link in function.attributes:
            return _name(function.get_DIE_from_attribute(link))
    return None
