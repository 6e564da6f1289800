"""Builds runtimes and the software designs' workloads when they are first needed, and keeps them.

There is a binary for each pair of workload and runtime, and most are never asked for.
"""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from sspsim import paths
from sspsim.build import toolchain
from sspsim.native import BadInput

# The flags that make a variant of every object file.
ISOLATED, DIRECT = "-DSSPSIM_ISOLATED", "-DSSPSIM_DIRECT"
_HEADER_FOLDERS = (paths.RUNTIME, paths.RUNTIMES, paths.WORKLOAD_CATALOGUE.parent)


def program(name: Path, words: Sequence[str]) -> Path:
    """Links a program, unless it is up to date. Each word is a linker flag or an input file."""
    binary = _cache() / "bin" / name
    with _lock():
        _make(binary, words, _digest([Path(word) for word in words if not word.startswith("-")]))
    return binary


def objects(sources: Sequence[Path], flags: Sequence[str]) -> list[str]:
    words = [*toolchain.GUEST_COMPILE_FLAGS, "-Wall", "-Wextra", *flags, f"-I{paths.RUNTIME}", "-c"]
    # Another command, with another compiler or flags, must not replace what this one is to link.
    folder = _cache() / hashlib.sha256(os.fsencode(f"{_compiler()} {words}")).hexdigest()[:16]

    def make(source: Path) -> str:
        product = folder / source.relative_to(paths.ROOT).with_suffix(".o")
        _make(product, [*words, str(source)], _headers() + _digest([source]))
        return str(product)

    with _lock(), ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(make, sources))


def _make(product: Path, words: Sequence[str], inputs: str) -> None:
    command = [*toolchain.compiler("c"), *words]
    stamp, wanted = product.with_name(f"{product.name}.from"), f"{command} {inputs}"
    if product.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return
    product.parent.mkdir(parents=True, exist_ok=True)
    draft = product.with_name(f"{product.name}.partial")
    # Stdin and stdout belong to the guest.
    done = subprocess.run([*command, "-o", draft], stdin=subprocess.DEVNULL, stdout=2)
    if done.returncode != 0 or not draft.exists():
        raise BadInput(
            toolchain.guest_build_problem("c")
            or f"cannot build {product.name}; see the compiler's message"
        )
    stamp.unlink(missing_ok=True)
    draft.replace(product)
    stamp.write_text(wanted, encoding="utf-8")


def _compiler() -> str:
    """Its command, and a time that changes when it is upgraded."""
    command = toolchain.compiler("c")
    program = shutil.which(command[0])
    return f"{command} {program and Path(program).stat().st_mtime_ns}"


@functools.cache
def _headers() -> str:
    return _digest(sorted(file for folder in _HEADER_FOLDERS for file in folder.rglob("*.h")))


def _digest(files: Sequence[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def _cache() -> Path:
    if not paths.INSTALLED:
        return paths.ROOT / "build/software"
    return paths.cache() / "software" / hashlib.sha256(bytes(paths.ROOT)).hexdigest()[:16]


@contextmanager
def _lock() -> Iterator[None]:
    try:
        _cache().mkdir(parents=True, exist_ok=True)
        file = (_cache() / "lock").open("w")
    except OSError as error:
        advice = "; set XDG_CACHE_HOME" if paths.INSTALLED else ""
        raise BadInput(f"cannot write to {_cache()}: {error.strerror}{advice}") from None
    with file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
