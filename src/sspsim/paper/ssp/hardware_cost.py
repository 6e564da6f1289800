"""The storage that SSP adds, from a machine's parameters (the paper's section 4.3)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from sspsim import config

PAGE_BYTES = 4096
FRAME_BITS, TAG_BITS = 40, 36  # page numbers of x86-64's 52-bit and 48-bit addresses
BITMAPS = ("current", "updated", "committed")
SLOT_BYTES = 32
COPY_BYTES = 64 + 8  # a line and its address, in redo-async's controller
_WORD_BITS = 64
_RECORD_FIELDS = {"laps": 2, "kind": 2, "end": 1, "slot": 13}


@dataclass(frozen=True)
class Cost:
    bitmap_bits: int
    record_bits: int
    l1_tlb_bytes: float  # these four are for each core
    l2_tlb_bytes: float
    write_set_bytes: float
    core_bytes: float
    l3_percent: float


def of(settings: Mapping[str, object]) -> Cost:
    """For Table 2's machine with these settings."""
    values = config.resolve(None, settings).values
    bitmap = PAGE_BYTES // values["ssp.sub_page"]
    frame = (values["nvram.size"] // PAGE_BYTES - 1).bit_length()
    record = bitmap + 2 * frame + sum(_RECORD_FIELDS.values())
    l1 = values["tlb.entries"] * (bitmap + FRAME_BITS) / 8
    l2 = values["tlb.l2_entries"] * (bitmap + FRAME_BITS) / 8
    write_set = values["ssp.write_set_entries"] * (bitmap + TAG_BITS) / 8
    return Cost(
        bitmap_bits=bitmap,
        record_bits=math.ceil(record / _WORD_BITS) * _WORD_BITS,
        l1_tlb_bytes=l1,
        l2_tlb_bytes=l2,
        write_set_bytes=write_set,
        core_bytes=l1 + l2 + write_set,
        l3_percent=100 * values["ssp.l3_entries"] * SLOT_BYTES / values["l3.size"],
    )
