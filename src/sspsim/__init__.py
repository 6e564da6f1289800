"""A cycle-level simulator for failure-atomic persistent memory."""

from sspsim.api.crashes import crash
from sspsim.api.plugins import load_plugin
from sspsim.api.runs import compare, run
from sspsim.api.sweeps import sweep
from sspsim.config import runtimes
from sspsim.execution.sweeps.clusters import Cluster
from sspsim.native import BadInput, RunFailed
from sspsim.report import report
from sspsim.results import Failure, Result, Runs
from sspsim.results.crash_report import CrashReport
from sspsim.version import __version__

runtimes.declared()

__all__ = [
    "BadInput",
    "Cluster",
    "CrashReport",
    "Failure",
    "Result",
    "RunFailed",
    "Runs",
    "__version__",
    "compare",
    "crash",
    "load_plugin",
    "report",
    "run",
    "sweep",
]
