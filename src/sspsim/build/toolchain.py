"""The system's compilers and the flags that every guest is built with.

SConstruct reads this file before the engine exists, so it imports the standard library only.
"""

import functools
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

Language = Literal["c", "c++"]

# Baseline x86-64, because some distributions' compilers default to AVX, which gem5 lacks.
GUEST_COMPILE_FLAGS = ["-O2", "-pthread", "-march=x86-64"]
GUEST_LINK_FLAGS = ["-static", "-pthread"]

# Detects a CC that is really sspsim: with this variable set, sspsim prints its name and exits.
PROBE = "SSPSIM_ASKED_IF_COMPILER"

_VARIABLE = {"c": "CC", "c++": "CXX"}
_CANDIDATES = {"c": ("gcc", "clang", "cc"), "c++": ("g++", "clang++", "c++")}
_STATIC_PACKAGES = {
    "c": "libc6-dev on Debian and Ubuntu, glibc-static on Fedora and RHEL",
    "c++": "g++ on Debian and Ubuntu, glibc-static and libstdc++-static on Fedora and RHEL",
}


def compiler(language: Language) -> list[str]:
    """The command in CC or CXX, unless that is sspsim, or else the first usual one on PATH."""
    chosen = shlex.split(os.environ.get(_VARIABLE[language], ""))
    if chosen and not _is_sspsim(*chosen):
        return chosen
    candidates = _CANDIDATES[language]
    return [next(filter(shutil.which, candidates), candidates[0])]


@functools.cache
def _is_sspsim(*command: str) -> bool:
    """`make CC="sspsim cc"` exports that CC, and so may a build that names a script around it."""
    if any(Path(word).name == "sspsim" for word in command):
        return True
    if shutil.which(command[0]) is None:
        return False
    done = subprocess.run(
        [*command, "--version"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=os.environ | {PROBE: "1"},
        check=False,
    )
    return PROBE.encode() in done.stdout


def missing_compiler(language: Language) -> str | None:
    """A message if there is no compiler for the language."""
    program = compiler(language)[0]
    if shutil.which(program):
        return None
    return (
        f"the {language.upper()} compiler '{program}' was not found; "
        f"install {' or '.join(_CANDIDATES[language][:2])}, or set {_VARIABLE[language]}"
    )


def guest_build_problem(language: Language) -> str | None:
    """A message if this machine cannot build even an empty static x86-64 program."""
    if message := missing_compiler(language):
        return message
    command = compiler(language)
    name = shlex.join(command)
    if not _builds_empty_program([*command, *GUEST_COMPILE_FLAGS, "-c"], language):
        return f"'{name}' cannot compile for x86-64; set {_VARIABLE[language]} to one that can"
    if not _builds_empty_program([*command, *GUEST_LINK_FLAGS], language):
        return (
            f"'{name}' cannot link a static program; install the static "
            f"{language.upper()} library ({_STATIC_PACKAGES[language]})"
        )
    return None


def _builds_empty_program(command: list[str], language: Language) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [*command, "-x", language, "-", "-o", f"{scratch}/empty"],
            input=b"int main(void) { return 0; }\n",
            capture_output=True,
            check=False,
        )
    return done.returncode == 0
