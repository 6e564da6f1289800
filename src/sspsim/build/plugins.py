"""Users' own designs: compiled once against src/persist, and loaded by either host."""

import ctypes
import hashlib
import os
import subprocess
from pathlib import Path

from sspsim import config, paths
from sspsim.build import toolchain
from sspsim.native import BadInput, engine

DEBUGGING = "SSPSIM_UNDER_GDB"  # set in the environment by --debug

_FLAGS = ["-std=c++17", "-shared", "-fPIC", "-Wall", "-Wextra"]
_SOURCES = (".cc", ".cpp")
_MOST_FILES = 200

_loaded: dict[Path, Path] = {}  # each library, and what the user named
_declared: dict[str, set[str]] = {"designs": set(), "parameters": set(), "stats": set()}


def load(path: str | os.PathLike[str]) -> None:
    """Compiles it, unless it is a library already, and loads it once."""
    source = Path(path)
    if not source.exists():
        raise BadInput(f"there is no plug-in {os.fspath(path)!r}; name a C++ file or its folder")
    library = source.resolve() if source.suffix == ".so" else _build(source)
    if any(library.read_bytes() == other.read_bytes() for other in _loaded):
        return
    ctypes.CDLL(engine.__file__, os.RTLD_GLOBAL)  # the plug-in links against its symbols
    config.parameters()  # the software designs declare theirs
    before = {kind: _names(kind) for kind in _declared}
    try:
        engine.load_plugin(os.fsencode(library))
    except BadInput as error:
        raise BadInput(f"cannot load the plug-in {source}: {error}") from None
    _loaded[library] = source
    for kind, names in _declared.items():
        names |= _names(kind) - before[kind]
    config.parameters.cache_clear()


def declared(kind: str) -> set[str]:
    """The names of the "designs", "parameters" or "stats" that plug-ins have added."""
    return _declared[kind]


def _names(kind: str) -> set[str]:
    return {entry["name"] for entry in getattr(engine, kind)()}


def loaded() -> list[Path]:
    """The libraries, in the order they were loaded."""
    return list(_loaded)


def need_a_child() -> bool:
    """A plug-in may crash, so a run gets a process of its own, unless gdb is there to see that."""
    return bool(_loaded) and DEBUGGING not in os.environ


def named() -> list[Path]:
    """The path that the user gave for each library."""
    return list(_loaded.values())


def _build(source: Path) -> Path:
    """The library's name is a digest of its inputs, so a stale one is never reused."""
    folder = source if source.is_dir() else source.parent
    beside = sorted(file for file in folder.iterdir() if file.is_file())
    units = [file for file in (beside if source.is_dir() else [source]) if file.suffix in _SOURCES]
    if not 0 < len(units) <= _MOST_FILES:
        raise BadInput(f"a plug-in has 1 to {_MOST_FILES} .cc files, and {source} has {len(units)}")
    if message := toolchain.missing_compiler("c++"):
        raise BadInput(message)
    level = ["-O0", "-g"] if DEBUGGING in os.environ else ["-O2"]
    compiler = [*toolchain.compiler("c++"), *_FLAGS, *level]
    command = [*compiler, f"-I{paths.ROOT / 'src'}", f"-I{paths.RUNTIME}"]
    inputs = [os.fspath(unit.resolve()) for unit in units]

    # Preprocessing takes in every header, ours and the user's, wherever it is. Only a debugger
    # cares for the files' names and lines.
    text = _compile(source, [*command, "-E", *([] if "-g" in level else ["-P"]), *inputs])
    digest = hashlib.sha256(repr(compiler).encode() + text).hexdigest()[:32]
    cache = paths.cache() / "plugins"
    library = cache.resolve() / f"{digest}.so"
    if not library.exists():
        try:
            cache.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(
                f"cannot write to {cache}: {error.strerror}; set XDG_CACHE_HOME"
            ) from None
        draft = library.with_suffix(f".{os.getpid()}.partial")
        _compile(source, [*command, *inputs, "-o", os.fspath(draft)])
        draft.replace(library)
    return library


def _compile(source: Path, command: list[str]) -> bytes:
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 0:
        raise BadInput(f"the plug-in {source} does not compile; see the compiler's message")
    return done.stdout
