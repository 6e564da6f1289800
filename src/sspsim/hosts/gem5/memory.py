"""A memory's latencies, split into the timing rules that DRAMsim3 and gem5's own models take."""

from collections.abc import Mapping
from dataclasses import dataclass

from sspsim.native import BadInput

_LINE = 64
_BURST = 4  # clock cycles for a line: eight beats, at two a cycle
_MIB = 1 << 20
_MOST_ROWS = 1 << 30  # DRAMsim3 counts them in an int
_RANK_BANKS = 32  # gem5's own DRAM scheduler never serves a bank beyond these
_NEVER = 2_000_000_000  # DRAMsim3 has no switch for refresh


@dataclass(frozen=True)
class Device:
    """Sizes are in bytes and `period` in picoseconds; the other times are in cycles of it."""

    name: str
    size: int
    banks: int
    row_size: int
    by_line: bool  # consecutive lines go to consecutive banks; otherwise consecutive rows do
    read_queue: int
    write_queue: int
    period: int
    column: int  # CL
    activate: int  # tRCD
    precharge: int  # tRP
    write_column: int  # CWL
    recovery: int  # tWR
    refresh_interval: int  # tREFI
    refresh_time: int  # tRFC; 0 for no refresh

    @property
    def read_latency(self) -> int:
        return self.precharge + self.activate + self.column + _BURST

    @property
    def write_latency(self) -> int:
        return self.precharge + self.activate + self.write_column + _BURST + self.recovery


def device(name: str, values: Mapping[str, int]) -> Device:
    """Splits the config's total latencies, which are those of a row conflict, into timings."""
    for key in (f"{name}.banks", f"{name}.row_size"):
        if values[key].bit_count() != 1:
            raise BadInput(f"gem5's memories need {key} to be a power of two, not {values[key]}")
    period = round(values["bus.line_time"] / _BURST)

    def cycles(key: str) -> int:
        return round(values[f"{name}.{key}"] / period)

    read, write = cycles("read_latency"), cycles("write_latency")
    hit = min(cycles("row_hit_latency"), read)
    opening = read - hit
    in_row = write - opening - _BURST
    if in_row < 0:
        raise BadInput(
            f"in gem5 a write opens its row as a read does, so {name}.write_latency must be at "
            f"least {(opening + _BURST) * period / 1000:g}ns: raise it or {name}.row_hit_latency"
        )
    write_column = min(hit - _BURST, in_row // 2)
    return Device(
        name=name,
        size=values[f"{name}.size"] // 4096 * 4096,
        banks=values[f"{name}.banks"],
        row_size=values[f"{name}.row_size"],
        by_line=values[f"{name}.mapping"] != 0,
        read_queue=values[f"{name}.read_queue"],
        write_queue=values[f"{name}.write_queue"],
        period=period,
        column=hit - _BURST,
        activate=opening - opening // 2,
        precharge=opening // 2,
        write_column=write_column,
        recovery=in_row - write_column,
        refresh_interval=cycles("refresh_interval"),
        refresh_time=cycles("refresh_time"),
    )


def ini(memory: Device) -> str:
    """DRAMsim3's file: one channel of one rank."""
    # It computes a bank's size in whole MiB, from whole units of 1024 rows.
    least = max(-(-memory.size // (memory.banks * memory.row_size)), 1024, _MIB // memory.row_size)
    rows = 1 << (least - 1).bit_length()
    if rows > _MOST_ROWS:
        raise BadInput(f"DRAMsim3 cannot count so many rows: raise {memory.name}.row_size")
    sections: dict[str, dict[str, object]] = {
        "dram_structure": {
            "protocol": "DDR4",
            "bankgroups": 1,
            "banks_per_group": memory.banks,
            "rows": rows,
            "columns": memory.row_size // 8,
            "device_width": 64,
            "BL": 8,
        },
        "timing": {
            "tCK": memory.period / 1000,
            "AL": 0,
            "CL": memory.column,
            "CWL": memory.write_column,
            "tRCD": memory.activate,
            "tRP": memory.precharge,
            "tRAS": memory.read_latency - memory.precharge,
            "tWR": memory.recovery,
            # The config has no such limits, so each is as loose as the bus allows.
            **dict.fromkeys(("tRTP", "tCCD_S", "tCCD_L", "tRRD_S", "tRRD_L"), _BURST),
            **dict.fromkeys(("tWTR_S", "tWTR_L", "tRTRS"), 1),
            "tFAW": 4 * _BURST,
            "tRFC": memory.refresh_time or 1,
            "tREFI": memory.refresh_interval if memory.refresh_time else _NEVER,
        },
        "system": {
            "channels": 1,
            "channel_size": rows * memory.banks * memory.row_size // _MIB,
            "bus_width": 64,
            "address_mapping": "rochcorababg" if memory.by_line else "rochrababgco",
            "queue_structure": "PER_BANK",
            "row_buf_policy": "OPEN_PAGE",
            # Its write buffer would keep up to eight writes for ever, and their commits waiting.
            "unified_queue": True,
            "cmd_queue_size": memory.read_queue + 1,
        },
        "other": {"output_prefix": memory.name},
    }
    return "\n".join(
        f"[{title}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
        for title, keys in sections.items()
    )


def builtin(memory: Device) -> dict[str, object]:
    """The parameters of gem5's own DRAMInterface or NVMInterface."""
    ranks = -(-memory.banks // _RANK_BANKS)
    times = {"tCK": 1, "tBURST": _BURST, "tWTR": 1, "tRTW": 1, "tCS": 1}
    limits: dict[str, object] = {}
    if memory.name == "dram":
        times |= {
            "tCL": memory.column,
            "tCWL": memory.write_column,
            "tRCD": memory.activate,
            "tRP": memory.precharge,
            "tRAS": memory.read_latency - memory.precharge,
            "tWR": memory.recovery,
            "tRTP": _BURST,
            "tRRD": _BURST,
            "tXAW": 4 * _BURST,
            "tRFC": memory.refresh_time or 1,
            "tREFI": memory.refresh_interval if memory.refresh_time else _NEVER,
        }
    else:
        times |= {
            "tREAD": memory.precharge + memory.activate,
            "tSEND": memory.column,
            "tWRITE": memory.write_latency,
        }
        limits = {"max_pending_reads": memory.read_queue, "max_pending_writes": memory.write_queue}
    return {name: f"{cycles * memory.period}ps" for name, cycles in times.items()} | {
        **limits,
        "addr_mapping": "RoCoRaBaCh" if memory.by_line else "RoRaBaCoCh",
        "device_size": f"{memory.size // ranks}B",
        "device_bus_width": 64,
        "burst_length": _LINE // 8,
        "devices_per_rank": 1,
        "ranks_per_channel": ranks,
        "banks_per_rank": memory.banks // ranks,
        "device_rowbuffer_size": f"{memory.row_size}B",
        "read_buffer_size": memory.read_queue,
        "write_buffer_size": memory.write_queue,
    }
