"""On PYTHONPATH, this keeps every Python that a cluster test starts to 127.0.0.1."""

import sys


def _refuse_other_hosts(event, arguments):
    if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event == "socket.getaddrinfo":
        host = arguments[0]
    else:
        return
    if host != "127.0.0.1":
        raise RuntimeError(f"a test tried {event} on {host!r}")


sys.addaudithook(_refuse_other_hosts)
