"""What guests read from the host: its files, and one stdin that every run gets from its start."""

from __future__ import annotations

import fcntl
import functools
import hashlib
import os
import select
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sspsim.hosts.interface import Streams
from sspsim.native import BadInput

STDIN = ""  # the path that stands for stdin
ABSENT, FOLDER = "absent", "folder"  # in place of a digest
MOST_STDIN = 1 << 30

# Each path that a guest read, as the guest wrote it, with a digest of its contents.
Read = dict[str, str]

_CHANGED = "changed during the run"
_EVER_CHANGING = ("/proc/", "/sys/")
_LISTED = "//"  # a host appends this to the path of a folder that the guest lists
_CHUNK = 1 << 20


class Inputs:
    """Serves and records what guests read. Stdin is not read until a guest first asks for it.

    `stand_ins` maps a path to the file to open in its place. Forked processes can share an Inputs.
    """

    def __init__(self, stand_ins: Mapping[str, Path] | None = None) -> None:
        self._stand_ins = dict(stand_ins or {})
        self._source: int | None = None

    @classmethod
    @contextmanager
    def of_process(cls, stdin: bool) -> Iterator[Inputs]:
        """Without `stdin`, the guests' is empty."""
        inputs = cls()
        with ExitStack() as stack:
            if stdin and sys.__stdin__ is not None:
                copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "stdin")
                copy.touch()
                inputs._stand_ins[STDIN], inputs._source = copy, 0
            yield inputs

    def file(self, name: str) -> Path | None:
        """The file that holds this input, or None for an empty stdin."""
        if name == STDIN and self._source is not None:
            _copy_once(self._source, self._stand_ins[STDIN])
        return self._stand_ins.get(name, Path(name) if name else None)

    def digest(self, name: str) -> str:
        file = self.file(name)
        if file is None:
            return hashlib.sha256().hexdigest()
        try:
            if name.endswith(_LISTED) and file.is_dir():
                names = b"/".join(sorted(os.fsencode(entry.name) for entry in file.iterdir()))
                return f"{FOLDER} of {hashlib.sha256(names).hexdigest()}"
            if not file.is_file():
                return FOLDER if file.is_dir() else ABSENT
            return digest(file)
        except OSError:
            return ABSENT

    def differing(self, read: Read) -> Iterator[str]:
        """The names that now hold something else, in the order in which the guest read them."""
        return (name for name, seen in read.items() if self.digest(name) != seen)

    @contextmanager
    def streams(self, output: int, read: Read | None = None) -> Iterator[Streams]:
        """For one guest at a time. What it reads is added to `read`."""
        copy = self._stand_ins.get(STDIN)
        stdin = -1 if copy is None else os.open(copy, os.O_RDONLY)

        def locate(path: bytes) -> bytes:
            name = os.fsdecode(path)
            if name.startswith(_EVER_CHANGING):
                return path
            self.file(name)
            if read is not None:
                read.setdefault(name, self.digest(name))
            if name == STDIN and copy is not None:
                os.lseek(stdin, 0, os.SEEK_SET)
            return os.fsencode(self._stand_ins.get(name, name))

        try:
            yield Streams(stdin, output, output, locate)
        finally:
            if copy is not None:
                os.close(stdin)
        if read is not None:
            read.update(dict.fromkeys(list(self.differing(read)), _CHANGED))


def attributes(names: Iterable[str]) -> dict[str, list[int]]:
    """What a guest can see of these files here, beyond their contents: the mode and the time."""
    found = {}
    for name in names:
        with suppress(OSError):
            state = Path(name).stat()
            if name != STDIN and stat.S_ISREG(state.st_mode):
                found[name] = [state.st_mode, state.st_mtime_ns]
    return found


def digest(path: Path) -> str:
    state = path.stat()
    version = state.st_dev, state.st_ino, state.st_size, state.st_ctime_ns
    return _digest_of_version(path, *version)


@functools.cache
def _digest_of_version(path: Path, *_: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _copy_once(source: int, copy: Path) -> None:
    """Copies stdin to a file. If a process is killed midway, the next one continues the copy."""
    whole = copy.with_suffix(".whole")
    with copy.open("ab", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if whole.exists():
            return
        if os.isatty(source):
            print("sspsim: type the input for every run, and end it with Ctrl-D", file=sys.stderr)
        while file.seek(0, os.SEEK_END) <= MOST_STDIN:
            select.select([source], [], [])
            with suppress(BlockingIOError):
                if not (chunk := os.read(source, _CHUNK)):
                    whole.touch()
                    return
                while chunk:
                    chunk = chunk[file.write(chunk) :]
    raise BadInput(f"stdin is over the limit of {MOST_STDIN >> 30} GiB; have the guest open a file")
