"""The text trace of the persistence hardware's events, and the filter on it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sspsim import spelling, storage
from sspsim.native import BadInput, engine

HEADER = b"#      cycle  core        event          detail\n"
EVENTS = (
    *("enterTlb", "leaveTlb", "beginSection", "mayClaim", "firstStore", "plainStore", "storing"),
    *("commit", "abort", "chargeFill", "evicted"),
    *("section", "flip", "journal", "consolidation", "write"),
)

_NEVER = 2**64 - 1
_CYCLES = re.compile(r"([0-9]{0,19})\s*\.\.\s*([0-9]{0,19})")


@dataclass
class EventTrace:
    """An event is written if it passes each of the filters. An empty one passes all."""

    file: Path
    events: set[str] = field(default_factory=set)
    cores: set[int] = field(default_factory=set)
    addresses: set[int] = field(default_factory=set)
    first: int = 0
    last: int = _NEVER

    def narrow(self, filters: Sequence[str], cores: int) -> None:
        """Each filter is KEY=VALUE,VALUE."""
        for typed in filters:
            key, _, text = typed.partition("=")
            key = spelling.choose("filter", key.strip(), ("event", "core", "address", "cycles"))
            values = text.replace(",", " ").split()
            if not values:
                raise BadInput(f"--event-filter {typed!r} has no value; write {key}=VALUE")
            if key == "event":
                self.events |= {spelling.choose("event", name, EVENTS) for name in values}
            elif key == "core":
                self.cores |= {_core(value, cores) for value in values}
            elif key == "address":
                self.addresses |= set(map(_address, values))
            else:
                self.first, self.last = _cycles(text.strip())

    @contextmanager
    def opened(self) -> Iterator[engine.EventTrace]:
        with storage.reporting_write_errors(self.file):
            stream = self.file.open("wb", buffering=0)
        with stream:
            stream.write(HEADER)
            yield engine.EventTrace(
                stream.fileno(), self.events, self.cores, self.addresses, self.first, self.last
            )


def _core(text: str, cores: int) -> int:
    names = {str(core): core for core in range(cores)} | {"controller": engine.CONTROLLER}
    if text.lower() not in names:
        raise BadInput(
            f"--event-filter core={text} is no core; use 0 to {cores - 1}, or controller"
        )
    return names[text.lower()]


def _address(text: str) -> int:
    if not re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", text) or int(text, 16) < engine.HEAP_BASE:
        raise BadInput(
            f"--event-filter address={text} is not in the heap, which starts at "
            f"{engine.HEAP_BASE:#x}; write it in hexadecimal, as the trace does"
        )
    return int(text, 16)


def _cycles(text: str) -> tuple[int, int]:
    found = _CYCLES.fullmatch(text)
    if found and (first := int(found[1] or 0)) <= (last := int(found[2] or _NEVER)):
        return first, last
    raise BadInput(f"--event-filter cycles={text} is no range; write it like 1000..5000, or 1000..")
