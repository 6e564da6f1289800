"""A wheel holds all that an installed sspsim needs, and runs with nothing from the checkout."""

import email
import fcntl
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from commands import HANG_SECONDS
from locations import ROOT

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-deps"]


def call(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        command,
        cwd=cwd,
        env=inherited | variables,
        input="",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=HANG_SECONDS,
        check=False,
    )


def succeed(*command, cwd, **variables):
    done = call(*command, cwd=cwd, **variables)
    assert done.returncode == 0, done.stdout
    return done.stdout


def wheel_command(folder):
    return [*PIP, "wheel", *OFFLINE, "--no-build-isolation", "--wheel-dir", folder, ROOT]


def build_wheel(folder):
    """From the objects in build/, under the lock that ./sspsim builds under."""
    with (ROOT / "build/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        succeed(*wheel_command(folder), cwd=folder, SSPSIM_BUILD="build")
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(wheel, environment):
    succeed(sys.executable, "-m", "venv", "--without-pip", environment, cwd=wheel.parent)
    python = environment / "bin/python"
    succeed(*PIP, "--python", python, "install", *OFFLINE, "--no-compile", wheel, cwd=wheel.parent)
    # Borrows the dependencies. The checkout stays hidden, as .pth files there are not followed.
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return packages / "sspsim"


def sources(folder, *patterns):
    found = {file for pattern in patterns for file in (ROOT / folder).rglob(pattern)}
    assert found
    return {file.relative_to(ROOT).as_posix() for file in found}


def test_a_wheel_is_complete_and_runs_from_an_empty_folder(tmp_path):
    """One test, so that parallel workers do not each build a wheel."""
    wheel = build_wheel(tmp_path)
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        (record,) = (name for name in names if name.endswith("/METADATA"))
        metadata = email.message_from_bytes(archive.read(record))
    assert "BSD-3-Clause" in metadata["License-Expression"]
    assert metadata["Description-Content-Type"] == "text/markdown"
    texts = {"LICENSE"} | sources("licenses", "*")
    assert {record.replace("METADATA", f"licenses/{name}") for name in texts} - names == set()
    assert "licenses/LGPL-2.1.txt" in texts
    code = sources("src/sspsim", "*.py", "*.pyi", "*.html", "py.typed")
    assert {name.removeprefix("src/") for name in code} - names == set()
    data = sources("configs", "*.toml", "*.py") | sources("ssp_isa", "*.[ch]")
    data |= sources("runtimes", "*.[ch]", "*.toml") | sources("workloads", "*.[ch]")
    data |= sources("src/persist", "*.h", "*.cc")
    data |= sources("src/gem5", "*.h", "*.cc", "*.py", "SConscript")
    assert {f"sspsim/data/{name}" for name in data} - names == set()
    assert [name for name in names if "__pycache__" in name] == []

    environment, work = tmp_path / "an environment", tmp_path / "empty"
    package = install(wheel, environment)
    work.mkdir()
    where = "import sys, sspsim; print(sspsim.paths.ROOT, *sys.path, sep='\\n')"
    root, *search = succeed(environment / "bin/python", "-c", where, cwd=work).splitlines()
    assert Path(root) == package / "data"
    assert str(ROOT / "src") not in search

    sspsim = environment / "bin/sspsim"
    succeed(sspsim, "compare", "sps", "--tx=50", "--size=64", "--config=tiny", cwd=work)
    assert (work / "sspsim-out/plots/speed-up.pdf").is_file()

    shutil.copy(package / "data/examples/bank.c", work)
    succeed(sspsim, "cc", "bank.c", "-o", "bank", cwd=work)
    plugin = ["--plugin", package / "data/examples/one_trip", "--design", "one-trip"]
    said = succeed(sspsim, "run", "./bank", *plugin, cwd=work, XDG_CACHE_HOME=str(tmp_path))
    assert "1000 moved, 0 lost" in said

    # A software design is built on first use, outside the package.
    shutil.copy(package / "data/examples/bank_runtime.c", work)
    cache, design = {"XDG_CACHE_HOME": str(tmp_path)}, "--design=specpmt"
    succeed(sspsim, "cc", "bank_runtime.c", "-o", "soft", design, cwd=work, **cache)
    assert "100 moved, 0 lost" in succeed(sspsim, "run", "./soft", design, cwd=work, **cache)
    assert not (package / "data/build/software").exists()

    refused = call(sspsim, "cc", "bank.c", "-o", "bank", cwd=work, CC="absent-cc")
    assert refused.returncode == 2
    assert "the C compiler 'absent-cc' was not found" in refused.stdout


@pytest.mark.parametrize(("variable", "language"), [("CC", "C"), ("CXX", "C++")])
def test_a_build_names_a_missing_compiler(tmp_path, variable, language):
    done = call(*wheel_command(tmp_path), cwd=tmp_path, **{variable: "absent-cc"})
    assert done.returncode != 0
    assert f"the {language} compiler 'absent-cc' was not found" in done.stdout
    assert "Traceback" not in done.stdout
