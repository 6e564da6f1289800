"""Builds guests for the software designs when they are first needed, and keeps them.

There is a binary for each pair of workload and runtime, and most are never asked for. A library
that is installed after sspsim is found too.
"""

import fcntl
import functools
import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sspsim import cautions, paths, runtimes, targets, toolchain
from sspsim.native import BadInput
from sspsim.runtimes import Library, Runtime
from sspsim.targets import Target

_COMMON = paths.RUNTIMES / "common"
_PROGRAM_FLAGS = ["-DSSPSIM_SOFTWARE", f"-I{paths.RUNTIMES}"]
# The flags that make a variant of every object file, and the folders that those go to.
_ISOLATED, _DIRECT = "-DSSPSIM_ISOLATED", "-DSSPSIM_DIRECT"
_VARIANTS = {_ISOLATED: "isolated", _DIRECT: "direct"}
_RUNTIME_FLAGS = ["-DSSPSIM_RUNTIME", f"-I{paths.RUNTIMES}", f"-I{_COMMON}"]

# A symbol of the linker's making says which runtime a binary holds.
_MARK = "sspsim_linked_with_"
_USES_OBJECTS = b"sspsim_uses_objects"  # from pmo.h
_HEADER_FOLDERS = (paths.RUNTIME, paths.RUNTIMES, paths.WORKLOAD_CATALOGUE.parent)


def for_design(target: Target, design: str) -> Target:
    """The binary that runs this target under this design. Raises BadInput if there is none."""
    runtime = runtimes.declared().get(design)
    if target.options is None:
        _check_own_binary(target, design, runtime)
        return target
    workload = targets.workloads()[target.name]
    if workload.library is not None:
        _require_objects(f"{target.name} runs its library inside an object", design)
        if message := workload_obstacle(target.name):
            raise BadInput(message)
    if runtime is None:
        return target
    return replace(target, binary=_workload(workload.program, workload.library, design))


def workload_obstacle(name: str) -> str | None:
    """A message if this machine lacks the workload's library."""
    library = targets.workloads()[name].library
    if library is None or _archive(library):
        return None
    return _lacks(f"the workload {name}", library, f"lib{library}-dev")


def obstacle(design: str) -> str | None:
    """A message if this machine lacks what the software design needs."""
    library = runtimes.declared()[design].library
    if library is None or all(map(_archive, library.names)):
        return None
    return _lacks(f"the design {design}", library.names[0], library.package)


def _lacks(subject: str, library: str, package: str) -> str:
    return (
        f"{subject} needs the static library lib{library}.a; on Debian and Ubuntu, run: "
        f"apt-get install {package}"
    )


def linked_runtime(binary: Path) -> str | None:
    """The runtime that `sspsim cc --design` put into this binary, if any."""
    found = re.search(rb"%s(\w+)\0" % _MARK.encode(), _contents(binary))
    return found[1].decode() if found else None


def called_library(binary: Path) -> str | None:
    """The design whose library this binary holds, if any."""
    for name, runtime in runtimes.declared().items():
        if runtime.library is not None and runtime.library.signature.encode() in _contents(binary):
            return name
    return None


def program_flags(design: str) -> list[str]:
    """What a program for this design is compiled with."""
    return [*_PROGRAM_FLAGS, *_variant(design)]


def _variant(design: str) -> list[str]:
    runtime = runtimes.declared()[design]
    return [flag for flag, on in ((_ISOLATED, runtime.isolates), (_DIRECT, runtime.objects)) if on]


def runtime_inputs(design: str) -> list[str]:
    """What the linker needs in order to give a program runtime.h, apart from ssp_isa."""
    runtime = runtimes.declared()[design]
    _require(design)
    calls = _objects([_COMMON / "calls.c"], program_flags(design))
    own = _inputs(runtime.sources, runtime.library, _variant(design))
    return [*calls, *own, f"-Wl,--defsym={_MARK}{design}=0"]


def library_inputs(flags: Sequence[str]) -> list[str]:
    """Likewise for a program that names a runtime's library with -l."""
    words = " ".join(flags).replace("-l ", "-l").split()
    for runtime in runtimes.declared().values():
        if runtime.library is not None and f"-l{runtime.library.names[0]}" in words:
            _require(runtime.name)
            sources = [paths.RUNTIMES / source for source in runtime.library.sources]
            return _inputs(sources, runtime.library)
    return []


def _check_own_binary(target: Target, design: str, runtime: Runtime | None) -> None:
    linked = linked_runtime(target.binary)
    if linked in runtimes.with_objects() or (
        not linked and _USES_OBJECTS in _contents(target.binary)
    ):
        _require_objects(f"{target.name} uses persistent memory objects", design)
        return
    if linked not in (None, design):
        raise BadInput(
            f"{target.name} is linked with {linked}: run it with --design {linked}, or build it "
            + (f"with 'sspsim cc --design {design}'" if runtime else "with ssp_isa.h's sections")
        )
    caller_of = called_library(target.binary)
    if runtime is None and caller_of is not None:
        cautions.about_library(target.name, caller_of)
    if runtime is not None and design not in (linked, caller_of):
        library = runtime.library
        raise BadInput(
            f"{target.name} is not linked with {design}, which is software: write it against "
            f"runtime.h, and build it with 'sspsim cc --design {design}'"
            + (f", or link it with -l{library.names[0]}" if library else "")
            + (", or write it against pmo.h" if runtime.objects else "")
        )


def _require_objects(reason: str, design: str) -> None:
    if design not in (able := runtimes.with_objects()):
        raise BadInput(
            f"{reason}, which {design} does not have; use --design {able[-1]}, or "
            f"--designs {','.join(able)}"
        )


def _contents(binary: Path) -> bytes:
    state = binary.stat()
    return _contents_of_version(binary, state.st_ino, state.st_ctime_ns, state.st_size)


@functools.lru_cache(maxsize=1)
def _contents_of_version(binary: Path, *_: int) -> bytes:
    with binary.open("rb") as file:
        return file.read(2**28)


def _require(design: str) -> None:
    if message := toolchain.missing_compiler("c") or obstacle(design):
        raise BadInput(message)


@functools.cache
def _archive(name: str) -> Path | None:
    if toolchain.missing_compiler("c"):
        return None
    command = [*toolchain.compiler("c"), f"-print-file-name=lib{name}.a"]
    found = Path(subprocess.run(command, capture_output=True, text=True).stdout.strip())
    return found if found.is_absolute() and found.is_file() else None


def _inputs(
    sources: Sequence[Path], library: Library | None, flags: Sequence[str] = ()
) -> list[str]:
    archives = [str(_archive(name)) for name in library.names] if library else []
    objects = _objects([*sources, _COMMON / "host.c"], [*_RUNTIME_FLAGS, *flags])
    return [*objects, *_wraps(sources), *archives]


def _wraps(sources: Iterable[Path]) -> list[str]:
    """A source that defines __wrap_NAME stands in for NAME."""
    text = "".join(source.read_text(encoding="utf-8") for source in sources)
    return [f"-Wl,--wrap={name}" for name in sorted(set(re.findall(r"__wrap_(\w+)", text)))]


@functools.cache
def _workload(program: str, library: str | None, design: str) -> Path:
    folder = paths.WORKLOAD_CATALOGUE.parent
    runtime = runtime_inputs(design)
    sources = [folder / f"{program}.c", *sorted(folder.glob("common/*.c"))]
    own = _objects([*sources, *sorted(paths.RUNTIME.glob("*.c"))], program_flags(design))
    if library is not None:
        own += [*_wraps(folder.glob(f"{program}/*.h")), str(_archive(library))]
    words = [*toolchain.GUEST_LINK_FLAGS, *own, *runtime, "-lm"]
    binary = _cache() / "bin" / design / program
    with _lock():
        _make(binary, words, _digest([Path(word) for word in words if not word.startswith("-")]))
    return binary


def _objects(sources: Sequence[Path], flags: Sequence[str]) -> list[str]:
    words = [*toolchain.GUEST_COMPILE_FLAGS, "-Wall", "-Wextra", *flags, f"-I{paths.RUNTIME}", "-c"]
    folder = _cache().joinpath(*(_VARIANTS[flag] for flag in flags if flag in _VARIANTS))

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
    if done.returncode != 0:
        raise BadInput(
            toolchain.guest_obstacle("c")
            or f"cannot build {product.name}; see the compiler's message"
        )
    stamp.unlink(missing_ok=True)
    draft.replace(product)
    stamp.write_text(wanted, encoding="utf-8")


@functools.cache
def _headers() -> str:
    return _digest(sorted(file for folder in _HEADER_FOLDERS for file in folder.rglob("*.h")))


def _digest(files: Sequence[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


def _cache() -> Path:
    if not paths.INSTALLED:
        return paths.ROOT / "build/software"
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return home / "sspsim/software" / hashlib.sha256(bytes(paths.ROOT)).hexdigest()[:16]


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
