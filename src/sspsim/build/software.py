"""Which binary runs a target under a design, and what a software design's guests are linked from.

A library that is installed after sspsim is found too.
"""

import functools
import re
import runpy
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from sspsim import paths
from sspsim.build import guest_cache, targets, toolchain
from sspsim.build.targets import Target
from sspsim.config import runtimes
from sspsim.config.runtimes import Library, Runtime
from sspsim.messages import warn
from sspsim.native import BadInput

_COMMON = paths.RUNTIMES / "common"
_PROGRAM_FLAGS = ["-DSSPSIM_SOFTWARE", f"-I{paths.RUNTIMES}"]
_RUNTIME_FLAGS = ["-DSSPSIM_RUNTIME", f"-I{paths.RUNTIMES}", f"-I{_COMMON}"]

# The linker defines a symbol with this prefix, which names the runtime in a binary.
_MARK = "sspsim_linked_with_"
_USES_OBJECTS = b"sspsim_uses_objects"  # from pmo.h

_warn_once = functools.cache(warn)


def for_design(target: Target, design: str) -> Target:
    """The binary that runs this target under this design. Raises BadInput if there is none."""
    runtime = runtimes.declared().get(design)
    if target.options is None:
        _check_own_binary(target, design, runtime)
        return target
    workload = targets.workloads()[target.name]
    if workload.library is not None:
        _require_objects(f"{target.name} runs its library inside an object", design)
        if message := missing_workload_library(target.name):
            raise BadInput(message)
    if runtime is None:
        return target
    return replace(target, binary=_workload(workload.program, workload.library, design))


def missing_workload_library(name: str) -> str | None:
    """A message if this machine lacks the workload's library."""
    library = targets.workloads()[name].library
    if library is None or archive(library):
        return None
    return _lacks(f"the workload {name}", library, f"lib{library}-dev")


def missing_library(design: str) -> str | None:
    """A message if this machine lacks what the software design needs."""
    library = runtimes.declared()[design].library
    if library is None or all(map(archive, library.names)):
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
    """The design whose library this binary holds or loads, if any."""
    for name, runtime in runtimes.declared().items():
        if library := runtime.library:
            marks = library.signature, f"lib{library.names[0]}.so"
            if any(mark.encode() in _contents(binary) for mark in marks):
                return name
    return None


def program_flags(design: str) -> list[str]:
    """What a program for this design is compiled with."""
    return [*_PROGRAM_FLAGS, *_variant(design)]


def _variant(design: str) -> list[str]:
    runtime = runtimes.declared()[design]
    return [
        flag
        for flag, on in (
            (guest_cache.ISOLATED, runtime.isolates),
            (guest_cache.DIRECT, runtime.objects),
        )
        if on
    ]


def runtime_inputs(design: str) -> list[str]:
    """What the linker needs in order to give a program runtime.h, apart from ssp_isa."""
    runtime = runtimes.declared()[design]
    _require(design)
    calls = guest_cache.objects([_COMMON / "calls.c"], program_flags(design))
    own = _inputs(runtime.sources, runtime.library, _variant(design))
    return [*calls, *own, f"-Wl,--defsym={_MARK}{design}=0"]


def library_inputs(flags: Sequence[str]) -> list[str]:
    """What the linker needs for a program that names a runtime's library with -l."""
    words = " ".join(flags).replace("-l ", "-l").split()
    for runtime in runtimes.declared().values():
        library = runtime.library
        if library is None or not any(f"-l{name}" in words for name in library.names):
            continue
        if f"-l{library.names[0]}" in words:
            _require(runtime.name)
            sources = [*library.base_sources, *library.sources]
        else:
            library, sources = replace(library, names=library.names[1:]), [*library.base_sources]
            if not all(map(archive, library.names)):
                raise BadInput(_lacks("this program", library.names[0], library.package))
        return _inputs([paths.RUNTIMES / source for source in sources], library)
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
        _warn_once(
            f"{target.name} makes its transactions in software, and a hardware design takes no "
            f"part in them; use --design {caller_of}"
        )
    if design == caller_of and target.installed_as:
        _warn_once(
            f"{target.name} is linked dynamically, so its transactions are not counted, and its "
            "logs count as data; to have both, build it with 'sspsim cc'"
        )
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
    return _contents_of_version(binary, state.st_size, state.st_ino, state.st_ctime_ns)


@functools.lru_cache(maxsize=1)
def _contents_of_version(binary: Path, size: int, *_: int) -> bytes:
    with binary.open("rb") as file:
        return file.read(min(size, 2**28))


def _require(design: str) -> None:
    if message := toolchain.missing_compiler("c") or missing_library(design):
        raise BadInput(message)


@functools.cache
def archive(name: str) -> Path | None:
    if toolchain.missing_compiler("c"):
        return None
    command = [*toolchain.compiler("c"), f"-print-file-name=lib{name}.a"]
    found = Path(subprocess.run(command, capture_output=True, text=True).stdout.strip())
    return found if found.is_absolute() and found.is_file() else None


def _inputs(
    sources: Sequence[Path], library: Library | None, flags: Sequence[str] = ()
) -> list[str]:
    archives = [str(archive(name)) for name in library.names] if library else []
    objects = guest_cache.objects([*sources, _COMMON / "host.c"], [*_RUNTIME_FLAGS, *flags])
    return [*objects, *_wraps(sources), *archives]


def _wraps(sources: Iterable[Path]) -> list[str]:
    """A source that defines __wrap_NAME stands in for NAME."""
    text = "".join(source.read_text(encoding="utf-8") for source in sources)
    return [f"-Wl,--wrap={name}" for name in sorted(set(re.findall(r"__wrap_(\w+)", text)))]


@functools.cache
def _workload(program: str, library: str | None, design: str) -> Path:
    workloads = runpy.run_path(str(paths.WORKLOAD_CATALOGUE.with_name("sources.py")))
    try:
        own = workloads["programs"]()[program]
    except FileNotFoundError as error:
        raise BadInput(str(error)) from None
    runtime = runtime_inputs(design)
    sources = [*own, *workloads["harness"](), *sorted(paths.RUNTIME.glob("*.c"))]
    inputs = guest_cache.objects(sources, program_flags(design))
    if library is not None:
        inputs += [*_wraps(own), str(archive(library))]
    words = [*toolchain.GUEST_LINK_FLAGS, *inputs, *runtime, "-lm"]
    return guest_cache.program(Path(design, program), words)
