"""The tables that `sspsim list` prints and the docs include. A row starts with its name."""

from collections.abc import Callable

from sspsim import config
from sspsim.build import targets
from sspsim.config import units
from sspsim.hosts import stats
from sspsim.native import engine

Rows = list[list[str]]


def workloads() -> Rows:
    return [
        [name, f"--size {workload.size}", f"--tx {workload.tx}", workload.meaning]
        for name, workload in targets.workloads().items()
    ]


def designs() -> Rows:
    return [[design["name"], design["meaning"]] for design in engine.designs()]


def parameters() -> Rows:
    return [
        [name, units.show(info, info["default"]), units.allowed(info), info["meaning"]]
        for name, info in config.parameters().items()
    ]


def statistics() -> Rows:
    return [[stat["name"], stat["unit"], stat["meaning"]] for stat in stats.declared()]


def faults() -> Rows:
    return [[fault["name"], fault["design"], fault["meaning"]] for fault in engine.faults()]


TOPICS: dict[str, Callable[[], Rows]] = {
    "workloads": workloads,
    "designs": designs,
    "params": parameters,
    "stats": statistics,
    "faults": faults,
}
