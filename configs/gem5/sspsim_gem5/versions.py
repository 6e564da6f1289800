"""All that differs between the SimObjects of gem5's versions, found by asking for the feature."""

from __future__ import annotations

from typing import Any

import _m5.core
from m5 import objects

TESTED = ("25.1.0.1", "24.0.0.1")

# The versions' defaults differ for these, so both are given the same.
_SQUASH_WIDTH = 8
_PREDICTOR_SHIFT = 2  # the low bits of a branch's address that the predictor leaves out


def version() -> str:
    return str(_m5.core.gem5Version)


def o3(units: list[Any], queue_entries: int, predictor_entries: int, **options: Any) -> Any:
    """An O3 CPU with one issue queue for these functional units, and a tournament predictor."""
    system_unit = objects.System_Unit if hasattr(objects, "System_Unit") else objects.IprPort
    pool = objects.FUPool(FUList=[*units, system_unit()])
    if hasattr(objects, "IQUnit"):
        options["instQueues"] = [objects.IQUnit(fuPool=pool, numEntries=queue_entries)]
    else:
        options.update(fuPool=pool, numIQEntries=queue_entries)

    predictor = objects.TournamentBP(
        globalPredictorSize=predictor_entries, choicePredictorSize=predictor_entries
    )
    if not isinstance(predictor, objects.BranchPredictor):
        predictor = objects.BranchPredictor(conditionalBranchPred=predictor)
    predictor.instShiftAmt = _PREDICTOR_SHIFT
    return objects.X86O3CPU(branchPred=predictor, squashWidth=_SQUASH_WIDTH, **options)
