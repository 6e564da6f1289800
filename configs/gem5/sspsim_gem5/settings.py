"""Asks the sspsim command for a machine's description, and this gem5 for what it was built with."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import m5.objects

from .versions import TESTED, version

Machine = dict[str, Any]


class Unusable(Exception):
    """The settings, the System or this gem5 cannot run a design."""

    def __init__(self, why: str) -> None:
        super().__init__(f"sspsim: bad input: {why}")


def resolve(
    config: str | None = None,
    settings: Mapping[str, object] | None = None,
    plugins: Sequence[str] = (),
) -> Machine:
    """The machine for sspsim's `--config`, `--set` and `--plugin`, in gem5's terms."""
    launcher = Path(__file__).resolve().parents[3] / "sspsim"
    command = str(launcher) if launcher.is_file() else shutil.which("sspsim")
    if command is None:
        raise Unusable("the sspsim command, which reads the settings, is not on the PATH")
    words = [f"--set={key}={value}" for key, value in (settings or {}).items()]
    words += [] if config is None else [f"--config={config}"]
    words += [f"--plugin={plugin}" for plugin in plugins]
    done = subprocess.run(
        [command, "gem5-config", *words], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise Unusable(done.stderr.strip().replace("sspsim: error: ", "", 1))
    machine: Machine = json.loads(done.stdout)
    return machine


def has_dramsim3() -> bool:
    return hasattr(m5.objects, "SspMemory")


def build_problem() -> str | None:
    if hasattr(m5.objects, "SspController"):
        return None
    return (
        f"this gem5 {version()} lacks the sspsim extension; it needs an x86 build whose EXTRAS "
        "names sspsim's src/gem5 (see docs/guides/gem5.md)"
    )


def build_warnings() -> list[str]:
    warnings = []
    if version() not in TESTED:
        warnings.append(f"this is gem5 {version()}; only {' and '.join(TESTED)} have been tested")
    if not has_dramsim3():
        warnings.append("this gem5 has no DRAMsim3, so its own DRAM and NVM models keep time")
    return warnings
