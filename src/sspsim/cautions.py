"""Warnings about input that is valid, but seldom what was meant."""

import contextlib
import functools
import io
import sys
from collections.abc import Iterator, Sequence

from sspsim import runtimes
from sspsim.config import Config, parameters

# A section of keys, the key that switches it on, and how to do that.
_SWITCHES = (
    ("cxl.", "cxl.memory", "set cxl.memory to dram, nvram or both"),
    ("optane.", "nvram.device", "use --config optane"),
)
_HARDWARE = "the hardware designs"


def about_settings(config: Config) -> None:
    for section, switch, advice in _SWITCHES:
        if config.values[switch] != 0:
            continue
        for key in sorted(key for key in config.explicit if key.startswith(section)):
            if config.values[key] != parameters()[key]["default"]:
                _warn_once(f"{key} has no effect on this machine; {advice}")


def about_image(design: str, found: Sequence[bytes]) -> None:
    """Each runtime keeps a pool of its own, apart from the hardware designs' heap."""
    sharers = " and ".join(runtimes.with_objects())
    owners = {f"{name}.pool".encode(): name for name in runtimes.declared()} | {b"": _HARDWARE}
    present = [owner for name, owner in owners.items() if name in found]
    present += [sharers] if any(name.endswith(b".pmo") for name in found) else []
    own = sharers if design in runtimes.with_objects() else design
    if present and (own if design in runtimes.declared() else _HARDWARE) not in present:
        warn(
            f"the image holds data of {' and of '.join(present)}, which {design} does not read; "
            "that data is kept, and this run began without it"
        )


def about_library(program: str, design: str) -> None:
    _warn_once(
        f"{program} makes its transactions in software, and a hardware design takes no part in "
        f"them; use --design {design}"
    )


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Warnings are dropped inside, and given if they come up again."""
    with contextlib.redirect_stderr(io.StringIO()):
        yield
    _warn_once.cache_clear()


def warn(message: str) -> None:
    print(f"sspsim: warning: {message}", file=sys.stderr)


_warn_once = functools.cache(warn)
