"""Imports what only an optional extra installs."""

import importlib
import shlex
import signal
import sys
from types import ModuleType

from sspsim import paths
from sspsim.native import BadInput

_PACKAGES = {"cluster": "distributed dask-jobqueue", "pandas": "pandas"}


def require(module: str, extra: str) -> ModuleType:
    handler = signal.getsignal(signal.SIGINT)
    try:
        return importlib.import_module(module)
    except ImportError as error:
        pip = f"{shlex.quote(sys.executable)} -m pip install"
        fix = f"run: {pip} {_PACKAGES[extra]}"
        if paths.INSTALLED:
            fix = f"install sspsim again as '.[{extra}]', or {fix}"
        raise BadInput(f"this needs the optional '{extra}' extra ({error}); {fix}") from None
    finally:
        # Importing dask-jobqueue makes Ctrl-C exit with status 0.
        if signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, handler)
