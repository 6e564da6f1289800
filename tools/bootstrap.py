"""Sets up a checkout (a virtual environment, then the build) and starts the command line.

This runs before anything is installed, so it imports the standard library only. Everything that it
or its children print goes to stderr, and none of them reads stdin: both belong to the guest.
"""

import fcntl
import os
import runpy
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
VENV = ROOT / ".venv"
PYTHON = VENV / "bin/python"
CORES = len(os.sched_getaffinity(0))

_INSTALLED = VENV / "installed.txt"
_BUILT = BUILD / "built.txt"
_TOOLCHAIN = runpy.run_path(str(ROOT / "src/sspsim/build/toolchain.py"))
_SOURCE_FOLDERS = ("src", "ssp_isa", "workloads", "runtimes/common")
_SOURCE_SUFFIXES = {".c", ".cc", ".h", ".inc", ".def", ".toml"}


class SetupError(Exception):
    """A step of the set-up failed; the message says which, and what to do."""


def prepare(*, development: bool = False, targets: Sequence[str] = ()) -> None:
    """Install what is missing, and build the SCons targets if any are named."""
    with _lock():
        _install(development)
        if targets:
            _scons(targets)


def _prepare_to_run(*, any_compiler: bool) -> None:
    with _lock():
        _install(development=False)
        # Taken before the build, so that an edit made during it is seen next time.
        sources = _describe(_sources())
        built_with, _, built = _read(_BUILT).partition("\n")
        if built == sources + _describe(_products()) and (
            any_compiler or built_with == _compilers()
        ):
            return
        _say("building")
        _BUILT.unlink(missing_ok=True)
        _scons(["inplace", "workloads"])
        _BUILT.write_text(f"{_compilers()}\n{sources}{_describe(_products())}", encoding="utf-8")


def _compilers() -> str:
    return str([_TOOLCHAIN["compiler"](language) for language in ("c", "c++")])


@contextmanager
def _lock() -> Iterator[None]:
    BUILD.mkdir(exist_ok=True)
    with (BUILD / "lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not _BUILT.exists():
                _say("waiting for another build in this checkout")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _install(development: bool) -> None:
    project = tomllib.loads(_read(ROOT / "pyproject.toml"))
    wanted = {*project["build-system"]["requires"], *project["project"]["dependencies"]}
    if development:
        wanted.update(project["dependency-groups"]["dev"])
    if not (PYTHON.exists() and _INSTALLED.exists()):
        _create_environment()
    installed = set(_read(_INSTALLED).splitlines())
    if wanted <= installed:
        return
    _say("installing Python packages into .venv")
    _step(
        [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *sorted(wanted)],
        "pip could not install the packages; check the network and pip's index, then try again",
    )
    still_declared = installed & set(project["dependency-groups"]["dev"])
    _INSTALLED.write_text("\n".join(sorted(wanted | still_declared)), encoding="utf-8")


def _create_environment() -> None:
    _say("creating .venv")
    _step(
        [Path(sys.executable).resolve(), "-m", "venv", "--clear", VENV],
        "could not create .venv; on Debian and Ubuntu, install python3-venv",
    )
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(VENV)}))
    # A relative path survives a move of the checkout.
    (packages / "sspsim.pth").write_text(os.path.relpath(ROOT / "src", packages) + "\n")
    _INSTALLED.touch()


def _scons(targets: Sequence[str]) -> None:
    _step(
        [PYTHON, "-m", "SCons", "-Q", f"-j{CORES}", *targets],
        "the build failed; the cause is above",
    )


def _sources() -> list[Path]:
    found = [ROOT / "SConstruct", ROOT / "src/sspsim/build/toolchain.py", _INSTALLED]
    found += [*ROOT.glob("src/engine/**/*.py"), ROOT / "workloads/sources.py"]
    for folder in _SOURCE_FOLDERS:
        found += [path for path in (ROOT / folder).rglob("*") if path.suffix in _SOURCE_SUFFIXES]
    return found


def _products() -> list[Path]:
    return [*ROOT.glob("src/sspsim/*.so"), *BUILD.glob("workloads/*")]


def _describe(files: list[Path]) -> str:
    """A text that changes whenever one of the files does. Asking SCons would take a second."""
    states = [(path, path.stat()) for path in sorted(files) if path.exists()]
    return "".join(
        f"{path.relative_to(ROOT)} {state.st_size} {state.st_mtime_ns}\n" for path, state in states
    )


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8") if path.exists() else ""


def _say(message: str) -> None:
    print(f"sspsim: {message}", file=sys.stderr, flush=True)


def _step(command: Sequence[str | Path], failure: str) -> None:
    done = subprocess.run(
        command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=False
    )
    if done.returncode != 0:
        raise SetupError(failure)


def main() -> None:
    if _TOOLCHAIN["PROBE"] in os.environ:
        print(_TOOLCHAIN["PROBE"])
        return
    try:
        # For `cc`, CC and CXX are the guest's compilers: no reason to build sspsim again.
        _prepare_to_run(any_compiler=sys.argv[1:2] == ["cc"])
    except (SetupError, OSError) as error:
        _say(f"error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    # -P keeps a folder named sspsim in the working directory from hiding the package.
    os.execv(PYTHON, [str(PYTHON), "-P", "-m", "sspsim", *sys.argv[1:]])


if __name__ == "__main__":
    main()
