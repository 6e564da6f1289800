"""Shows where the heap size of the paper's set-up comes from: one write count, and no speed."""

from sspsim.paper.common.lab import Change
from sspsim.paper.common.rows import Row
from sspsim.paper.ssp import metrics, scale
from sspsim.paper.ssp.lab import MICRO, SspLab

PAPER_SAVING = 45  # percent of undo's writes, over the seven microbenchmarks


def table(lab: SspLab) -> list[Row]:
    return [
        {
            "heap_kib": lab.scale.heap_kib * factor,
            "saved_percent": metrics.total_saved(
                lab.tuning_bench(Change(size=factor)), MICRO, "undo"
            ),
            "paper": PAPER_SAVING,
            "chosen": "yes" if factor == 1 else "no",
        }
        for kib in lab.scale.sample(scale.HEAP_LADDER_KIB)
        for factor in [kib / scale.HEAP_KIB]
    ]
