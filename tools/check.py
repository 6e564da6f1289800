"""Sets up the checkout, then lints, type-checks and tests it."""

import argparse
import compileall
import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bootstrap
from bootstrap import BUILD, CORES, ROOT, VENV

_C_FOLDERS = ("src", "ssp_isa", "workloads", "runtimes", "tests", "tools", "examples", "benchmarks")
# What SCons does not build is a guest or a plug-in.
_GUEST_FLAGS = ["-Issp_isa", "-Isrc", "-Iruntimes", "-pthread", "-Wall", "-Wextra"]
_GUEST_FLAGS += ["-mclwb", "-mclflushopt", "-mrtm"]
# Each optional package, a file that needs it, and how all those that do include it.
_OPTIONAL = {
    "libpmemobj-dev": ("examples/bank_pmemobj.c", "<libpmem"),
    "liblmdb-dev": ("workloads/lmdb/main.c", "<lmdb.h>"),
}


def _tool(name: str, *arguments: str | Path) -> bool:
    print(f"== {name}", flush=True)
    return subprocess.run([VENV / "bin" / name, *arguments], check=False).returncode == 0


def _c_files(*suffixes: str) -> list[Path]:
    files = (file for folder in _C_FOLDERS for file in Path(folder).rglob("*"))
    return sorted(file for file in files if file.suffix in suffixes)


def _clang_tidy() -> bool:
    print("== clang-tidy", flush=True)
    bootstrap.prepare(development=True, targets=["compile-commands"])
    database = json.loads((BUILD / "compile_commands.json").read_text(encoding="utf-8"))
    built = {Path(entry["file"]) for entry in database}

    def tidy(file: Path) -> bool:
        standard = "-std=gnu11" if file.suffix == ".c" else "-std=gnu++17"
        flags = [f"-p={BUILD}"] if file in built else ["--", standard, *_GUEST_FLAGS]
        done = subprocess.run(
            [VENV / "bin/clang-tidy", "--quiet", file, *flags],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            print(done.stdout or done.stderr, flush=True)
        return done.returncode == 0

    # src/gem5 needs gem5's headers.
    files = [file for file in _c_files(".c", ".cc") if not file.is_relative_to("src/gem5")]
    # The build joins most of the engine's folders into a file each, and so does this, to save time.
    joined = {file: BUILD.relative_to(ROOT) / f"folders/{file.parent}.cc" for file in files}
    files = sorted({whole if whole in built else file for file, whole in joined.items()})
    for package, (example, include) in _OPTIONAL.items():
        command = [str(VENV / "bin/clang-tidy"), "--quiet", example, "--", *_GUEST_FLAGS]
        probe = subprocess.run(command, capture_output=True, text=True, check=False)
        if ".h' file not found" in probe.stdout:
            print(f"{package} is not installed, so the files that need it are skipped")
            files = [file for file in files if include not in file.read_text(encoding="utf-8")]
    with ThreadPoolExecutor(CORES) as pool:
        return all(list(pool.map(tidy, files)))


def lint(_: list[str]) -> bool:
    passed = [
        _tool("ruff", "check"),
        _tool("ruff", "format", "--check"),
        _tool(
            "clang-format",
            "--dry-run",
            "--Werror",
            "--ferror-limit=3",
            *_c_files(".c", ".cc", ".h"),
        ),
        _clang_tidy(),
    ]
    return all(passed)


def types(_: list[str]) -> bool:
    return _tool("mypy")


def tests(arguments: list[str]) -> bool:
    bootstrap.prepare(
        development=True, targets=["inplace", "workloads", "unit", "compile-commands"]
    )
    # Under PYTHONDONTWRITEBYTECODE, each command that a test runs would compile the package again.
    compileall.compile_dir("src/sspsim", quiet=1)
    return _tool("pytest", "-q", f"-n{min(CORES, 8)}", "--dist=worksteal", *arguments)


def update_docs(_: list[str]) -> bool:
    bootstrap.prepare(development=True, targets=["inplace"])
    return _tool("python", "tools/reference.py")


def main() -> int:
    checks: dict[str, Callable[[list[str]], bool]] = {"lint": lint, "types": types, "tests": tests}
    parts = checks | {"update-docs": update_docs}
    parser = argparse.ArgumentParser(prog="./check", description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="run only this part")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for pytest, after `tests`")
    options = parser.parse_args()
    if options.arguments and options.part != "tests":
        parser.error("only `tests` takes arguments")

    os.chdir(ROOT)
    try:
        bootstrap.prepare(development=True)
        chosen = [options.part] if options.part else checks
        failed = [name for name in chosen if not parts[name](options.arguments)]
    except bootstrap.SetupError as error:
        print(f"check: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f"check: FAILED: {', '.join(failed)}" if failed else "check: passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
