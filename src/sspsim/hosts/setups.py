"""The user's cache of finished set-ups, which runs on the engine start from.

The engine names a set-up by the guest's state at SETUP_BEGIN, and checks all that the guest is told
from there on. So a file is never wrong for a run that accepts it, and any may be deleted.
"""

from __future__ import annotations

import fcntl
import hashlib
import itertools
import os
import shutil
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from sspsim import paths, storage
from sspsim.messages import say
from sspsim.native import BadInput, RunFailed

LIMIT_VARIABLE = "SSPSIM_SETUP_CACHE_GIB"

_DEFAULT_GIB = 16
_LEFT_FREE = 2 << 30  # of the disk
_NONE, _UNSHAREABLE = -1, -2  # as in setup_store.h
_DRAFT = ".new"
_POLL_SECONDS, _SILENT_SECONDS = 1 / 64, 30


class SetUpOnly(Exception):
    """Ends a run that was only to leave its set-up in the cache."""


def folder() -> Path:
    return paths.cache() / "setups"


def limit() -> int:
    """In bytes. Zero means that no set-up is kept or shared."""
    text = os.environ.get(LIMIT_VARIABLE, "").strip() or str(_DEFAULT_GIB)
    with suppress(ValueError, OverflowError):
        if (size := int(float(text) * (1 << 30))) >= 0:
            return size
    raise BadInput(f"{LIMIT_VARIABLE} is {text!r}; set it to a number of GiB, such as 40, or 0")


def make_room(size: int) -> bool:
    """Deletes the set-ups that were used longest ago, until there is room for one of this size."""
    kept = []
    for file in folder().iterdir():
        with suppress(OSError):
            state = file.stat()
            kept.append((state.st_mtime_ns, state.st_size, file))
    used = sum(length for _, length, _ in kept)
    most = min(limit(), shutil.disk_usage(folder()).free + used - _LEFT_FREE)
    for _, length, file in sorted(kept):
        if not size <= most < used + size:
            break
        with suppress(OSError), file.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)  # or it is being written
            file.unlink()
            used -= length
    return used + size <= most


def add(name: str, content: bytes) -> None:
    """Keeps a set-up that another machine has made, if there is room."""
    with suppress(OSError, BadInput, RunFailed):
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder() / name).exists() and make_room(len(content)):
            storage.write(folder() / name, content, sync=False, shared=True)


class Setups(ExitStack):
    """The engine's SetupStore, for one try at one run. A cache that cannot be used shares nothing.

    `identity` is what else decides the set-up. With `only`, the run ends once that is in the cache.
    """

    def __init__(self, identity: str, only: bool = False) -> None:
        super().__init__()
        self._identity, self._only = identity, only
        self._draft: BinaryIO | None = None
        self._file, self._reserved = Path(), 0
        self.files: list[Path] = []  # those that it has found or saved
        self.begun = False
        self.remarks: list[str] = []

    def find(self, start: int) -> int:
        self.begun = True
        name = hashlib.sha256(f"{self._identity} {start}".encode()).hexdigest()[:32]
        self._file = folder() / name
        try:
            folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            while (found := self._look()) == _NONE and self._draft is None:
                self._lock()
        except OSError as error:
            self.remarks.append(
                f"cannot keep set-ups in {folder()}: {error.strerror}; so each run makes its own. "
                "Set XDG_CACHE_HOME"
            )
            found = _UNSHAREABLE
        if found != _NONE:
            self._release()
        if found == _UNSHAREABLE and self._only:
            raise SetUpOnly
        return found

    def discard(self) -> None:
        with suppress(OSError):
            self.files.pop().unlink()

    def reserve(self, size: int) -> int:
        self._reserved = size
        with suppress(OSError):
            if self._draft is not None and make_room(size):
                return self._draft.fileno()
        return _NONE

    def finish(self, saved: bool, unshareable: bool) -> None:
        with suppress(OSError):
            if saved:
                self._file.with_suffix(_DRAFT).replace(self._file)
                self.files.append(self._file)
            elif self._reserved:
                self.remarks.append(
                    f"a set-up of {self._reserved / 2**30:.1f} GiB does not fit in {folder()}, so "
                    f"each run makes its own; raise {LIMIT_VARIABLE}, or set XDG_CACHE_HOME to a "
                    "larger disk"
                )
            elif unshareable:
                self._file.touch()  # empty, so that no other run waits for one
        self._release()
        if self._only:
            raise SetUpOnly

    def _look(self) -> int:
        try:
            stream = self.enter_context(self._file.open("rb"))
        except FileNotFoundError:
            return _NONE
        os.utime(stream.fileno())
        if os.fstat(stream.fileno()).st_size == 0:
            return _UNSHAREABLE
        self.files.append(self._file)
        return stream.fileno()

    def _lock(self) -> None:
        """Waits for any run that is building it. That one renames or deletes the draft."""
        path = self._file.with_suffix(_DRAFT)
        draft = self.enter_context(path.open("a+b"))
        self.callback(self._release)  # which then comes before the draft is closed
        for polls in itertools.count():
            with suppress(BlockingIOError):
                fcntl.flock(draft, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if polls * _POLL_SECONDS == _SILENT_SECONDS:
                say(f"sspsim: waiting for the run that is making this set-up, {path}")
            time.sleep(_POLL_SECONDS)
        with suppress(FileNotFoundError):
            if os.path.samestat(path.stat(), os.fstat(draft.fileno())):
                draft.truncate(0)
                self._draft = draft
                return
        draft.close()

    def _release(self) -> None:
        draft, self._draft = self._draft, None
        if draft is None:
            return
        path = self._file.with_suffix(_DRAFT)
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(draft.fileno())):
                path.unlink()
        # A mapping of the file would keep the lock after it is closed.
        fcntl.flock(draft, fcntl.LOCK_UN)
        draft.close()
