"""Pipes from a child process, each with a callback for its data."""

import contextlib
import os
import selectors
import socket
from collections.abc import Callable


class Pipes(contextlib.ExitStack):
    """Each `add` returns the child's end."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self.enter_context(selectors.DefaultSelector())
        self._childs_ends = self.enter_context(contextlib.ExitStack())

    def add(self, take: Callable[[bytes], None]) -> int:
        return self._register(*os.pipe(), take)

    def add_lines(self, take: Callable[[str], None]) -> int:
        return self.add(_split(b"\n", lambda line: take(line.decode(errors="replace"))))

    def add_requests(self, handle: Callable[[bytes], object]) -> int:
        """Each request ends with a zero byte, and the child waits for a zero byte in reply."""
        ours, childs = (end.detach() for end in socket.socketpair())

        def answer(request: bytes) -> None:
            handle(request)
            os.write(ours, b"\0")

        return self._register(ours, childs, _split(b"\0", answer))

    def pump(self) -> None:
        """Returns once the child has closed them all."""
        self._childs_ends.close()
        while self._selector.get_map():
            for key, _ in self._selector.select():
                if data := os.read(key.fd, 1 << 16):
                    key.data(data)
                else:
                    self._selector.unregister(key.fd)

    def _register(self, ours: int, childs: int, take: Callable[[bytes], None]) -> int:
        self.callback(os.close, ours)
        self._childs_ends.callback(os.close, childs)
        self._selector.register(ours, selectors.EVENT_READ, take)
        return childs


def _split(separator: bytes, take: Callable[[bytes], None]) -> Callable[[bytes], None]:
    rest = b""

    def feed(data: bytes) -> None:
        nonlocal rest
        *parts, rest = (rest + data).split(separator)
        for part in parts:
            take(part)

    return feed
