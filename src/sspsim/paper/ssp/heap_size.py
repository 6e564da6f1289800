"""Shows where the heap size of the paper's set-up comes from: one write count, and no speed."""

from sspsim.paper.common import metrics, scale
from sspsim.paper.common.lab import MICRO, Change, Lab
from sspsim.paper.common.rows import Row

PAPER_SAVING = 45  # percent of undo's writes, over the seven microbenchmarks


def table(lab: Lab) -> list[Row]:
    return [
        {
            "heap_kib": lab.scale.heap_kib * factor,
            "saved_percent": metrics.total_saved(
                lab.spare_bench(Change(size=factor)), MICRO, "undo"
            ),
            "paper": PAPER_SAVING,
            "chosen": "yes" if factor == 1 else "no",
        }
        for kib in lab.scale.along(scale.HEAP_LADDER_KIB)
        for factor in [kib / scale.HEAP_KIB]
    ]
