"""Gives each redo log its best buffer sizes, by set-up and workload, unless the user set them.

The undo log has none to choose: its filter of logged lines is ideal, and a store waits for its
own entry.
"""

import itertools
from collections.abc import Iterable, Mapping

from sspsim.paper.common.lab import Change
from sspsim.paper.common.rows import Row
from sspsim.paper.ssp.lab import REDO_LOGS, SET_UPS, WORKLOADS, SspLab, has_large_heaps

# Each default comes first, and so wins a tie.
_CANDIDATES = {"redo.buffer_entries": (64, 8, 2), "redo.truncate_every": (32, 8, 128)}


def tune(lab: SspLab, setups: Iterable[str] = SET_UPS) -> list[Row]:
    rows, lab.redo_settings = lab.gather("tuning redo", lambda: _sweep(lab, setups))
    return rows


def _sweep(
    lab: SspLab, setups: Iterable[str]
) -> tuple[list[Row], dict[tuple[bool, str, str], Mapping[str, object]]]:
    rows: list[Row] = []
    chosen: dict[tuple[bool, str, str], Mapping[str, object]] = {}
    for setup, workload, design in itertools.product(setups, WORKLOADS, REDO_LOGS):
        bench, best = lab.tuning_bench(SET_UPS[setup]), {}
        for key, values in _CANDIDATES.items():
            if key in lab.user_settings:
                continue
            speeds = {
                value: bench.but(Change({key: value})).run(workload, design)["tx_per_second"]
                for value in (values[:1] if lab.scale.sketch else values)
            }
            best[key] = max(speeds, key=speeds.__getitem__)
            rows += [
                {
                    "setup": setup,
                    "workload": workload,
                    "design": design,
                    "parameter": key,
                    "value": value,
                    "tx_per_second": speed,
                    "chosen": "yes" if value == best[key] else "no",
                }
                for value, speed in speeds.items()
            ]
        chosen[has_large_heaps(bench.change), workload, design] = best
    return rows, chosen
