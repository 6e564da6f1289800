"""Writes files atomically, and waits for locks that another command holds."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sspsim.native import BadInput, RunFailed

_IMAGE_MAGIC = b"\0SSPHEAP"
_POLL_SECONDS = 0.05
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def starts_with(file: Path, start: bytes) -> bool:
    if not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        return stream.read(len(start)) == start


def is_heap_image(file: Path) -> bool:
    return starts_with(file, _IMAGE_MAGIC)


def encoded(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def write(file: Path, content: str | bytes, *, sync: bool = True, shared: bool = False) -> None:
    """Writes a temporary file and renames it. Pass `shared` if commands may write it at once."""
    partial = file.with_name(f".{file.name}{f'.{os.getpid()}' if shared else ''}.new")
    with reporting_write_errors(file):
        try:
            write_in_place(partial, encoded(content), sync=sync)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)


def write_in_place(file: Path, content: bytes, *, sync: bool) -> None:
    with file.open("wb") as stream:
        stream.write(content)
        stream.flush()
        if sync:
            os.fsync(stream.fileno())


@contextmanager
def reporting_write_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunFailed(f"cannot write {file}: {error.strerror}") from None


def wait_for(lock: Callable[[], bool], what: Path, flag: str | None) -> None:
    """Waits for a lock. In a pipeline that could deadlock, so it asks for another `flag`."""
    if lock():
        return
    if flag is not None and any(Path(f"/proc/self/fd/{end}").is_fifo() for end in (0, 1)):
        raise BadInput(f"another command is using {what}; wait for it, or choose another {flag}")
    print(f"sspsim: waiting for another command that uses {what}", file=sys.stderr, flush=True)
    while not lock():
        time.sleep(_POLL_SECONDS)


class DeferredSignals:
    """Delays SIGINT, SIGTERM and SIGHUP until the `with` block ends."""

    # The command line sets this. Its work is done once a block succeeds, so the signals then stay
    # ignored, and cannot turn a finished run into a failed one.
    final = False

    def __enter__(self) -> None:
        self._received: list[int] = []
        endings = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
        self._before = {
            number: signal.signal(number, lambda received, _: self._received.append(received))
            for number in endings
        }

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for_good = self.final and error is None
        for number, handler in self._before.items():
            signal.signal(number, signal.SIG_IGN if for_good else handler)
        if self._received and not for_good:
            signal.raise_signal(self._received[0])
