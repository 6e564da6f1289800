"""The memories' dynamic energy, from their operations and an energy for each bit of one."""

from collections.abc import Mapping

from sspsim.config import Config

KEYS = tuple(
    f"energy.{key}"
    for part in ("buffer", "dram_array", "nvram_array")
    for key in (f"{part}_read", f"{part}_write")
)
TOTAL = "energy.total"
MEANINGS = {
    "energy.dram_array": "Opening DRAM's rows, and restoring them.",
    "energy.dram_buffers": "Reads and writes of DRAM's row buffers.",
    "energy.nvram_array_reads": "Reading NVRAM's rows, or Optane's media lines, into a buffer.",
    "energy.nvram_array_writes": "Writing NVRAM's array, or Optane's media.",
    "energy.nvram_buffers": "Reads and writes of NVRAM's buffers.",
    TOTAL: "The sum of the other energy stats. It has no refresh, leakage, bus or core.",
}

_LINE_BITS = 512
_FEMTOJOULES = 10**15


def joules(counts: Mapping[str, float], config: Config) -> dict[str, float]:
    """Each stat of MEANINGS, or none if the host does not count the rows that it opens."""
    if "nvram.row_openings" not in counts:
        return {}
    each = {key.removeprefix("energy."): config.values[key] for key in KEYS}
    dram_row, nvram_row = (8 * config.values[f"{name}.row_size"] for name in ("dram", "nvram"))
    if config.formatted(["nvram.device"])["nvram.device"] == "optane":
        read, written = (counts[f"optane.media_{kind}"] * nvram_row for kind in ("reads", "writes"))
    else:
        read = counts["nvram.row_openings"] * nvram_row
        written = counts["nvram.array_writes"] * _LINE_BITS

    def buffers(memory: str) -> float:
        reads, writes = counts[f"{memory}.reads"], counts[f"{memory}.array_writes"]
        return _LINE_BITS * (reads * each["buffer_read"] + writes * each["buffer_write"])

    opening = each["dram_array_read"] + each["dram_array_write"]
    parts = {
        "energy.dram_array": counts["dram.row_openings"] * dram_row * opening,
        "energy.dram_buffers": buffers("dram"),
        "energy.nvram_array_reads": read * each["nvram_array_read"],
        "energy.nvram_array_writes": written * each["nvram_array_write"],
        "energy.nvram_buffers": buffers("nvram"),
    }
    parts[TOTAL] = sum(parts.values())
    return {name: amount / _FEMTOJOULES for name, amount in parts.items()}
