"""Where the data files are: inside an installed package, or else in the checkout around it."""

import os
from pathlib import Path

import platformdirs

PathOrName = str | os.PathLike[str]  # a path, or the name of something bundled

_PACKAGE = Path(__file__).resolve().parent

INSTALLED = (_PACKAGE / "data").is_dir()
ROOT = _PACKAGE / "data" if INSTALLED else _PACKAGE.parent.parent
CONFIGS = ROOT / "configs"
RUNTIME = ROOT / "ssp_isa"
RUNTIMES = ROOT / "runtimes"
WORKLOAD_CATALOGUE = ROOT / "workloads/workloads.toml"
WORKLOAD_BINARIES = ROOT / "build/workloads"


def cache() -> Path:
    """The user's own folder for what sspsim can make again."""
    return platformdirs.user_cache_path("sspsim")
