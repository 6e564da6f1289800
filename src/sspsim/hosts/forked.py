"""Runs a function in a child process, which frees its memory on exit and contains a crash."""

import ctypes
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Generic, NoReturn, TypeVar, cast

from sspsim.build import plugins
from sspsim.native import BadInput, RunFailed

T = TypeVar("T")

_GRACE_SECONDS = 5  # for a child to end a gem5 that it started
_PR_SET_PDEATHSIG = 1
_CRASHES = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT)


class Child(Generic[T]):
    """A child that dies with its parent. Ctrl-C reaches only the parent, which must `stop` it."""

    def __init__(self, work: Callable[[], T]) -> None:
        self.connection, sender = Pipe(duplex=False)
        parent = os.getpid()
        _flush()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            self.pid = os.fork()
            if self.pid == 0:
                self.connection.close()
                _run_child(work, sender, parent)
        finally:
            sender.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def result(self) -> T:
        """Waits for what the work returns or raises. If the process dies, it raises RunFailed."""
        value: Any = None
        error: Exception | None = None
        try:
            value, error = self.connection.recv()
        except (EOFError, OSError):
            status = self.reap()
            suspect = -status in _CRASHES and plugins.loaded()
            advice = "; if a plug-in crashed it, `run --debug` shows where" if suspect else ""
            raise RunFailed(
                f"the simulator's process ended with {describe_exit(status)}{advice}"
            ) from None
        self.reap()
        if error is not None:
            raise error
        return cast(T, value)

    def reap(self) -> int:
        self.connection.close()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def describe_exit(status: int) -> str:
    """A process's exit status in words. A negative one is a signal."""
    return f"signal {signal.Signals(-status).name}" if status < 0 else f"status {status}"


def call(work: Callable[[], T]) -> T:
    child = Child(work)
    try:
        return child.result()
    finally:
        stop([child])


def stop(children: Iterable[Child[Any]]) -> None:
    living = [child for child in children if not child.connection.closed]
    for child in living:
        os.kill(child.pid, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    for child in living:
        child.connection.poll(max(deadline - time.monotonic(), 0))
        os.kill(child.pid, signal.SIGKILL)
        child.reap()


def _run_child(work: Callable[[], object], sender: Connection, parent: int) -> NoReturn:
    def leave(*_: object) -> NoReturn:
        raise SystemExit  # unwinding lets the host end its own child

    status = 1
    try:
        signal.signal(signal.SIGTERM, leave)
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        if os.getppid() == parent:
            try:
                answer: tuple[object, Exception | None] = work(), None
            except (BadInput, RunFailed, OSError) as error:
                answer = None, error
            _flush()
            # A parent that Ctrl-C met just after the fork has already closed its end.
            with suppress(BrokenPipeError):
                sender.send(answer)
            status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError):
            stream.flush()
