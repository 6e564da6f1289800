"""Translates a config into gem5's terms: plain data, which configs/gem5 turns into SimObjects."""

from collections.abc import Iterator, Mapping
from typing import Any

from sspsim.build import plugins
from sspsim.config import Config, parameters, runtimes
from sspsim.hosts import stats
from sspsim.hosts.gem5 import memory
from sspsim.native import BadInput

_LINE = 64
_MOST_WIDTH = 12  # a constant of gem5's O3
_WATCHDOG_MARGIN = 50_000_000  # picoseconds without progress, added to the latencies
_NEVER_AWAITED = ("htm.", "os.", "pmo.", "sim.", "swap.", "trace.", "ssp.promote_after")
# Only the engine models these, and a run without them would be a run of another machine.
_ENGINE_ONLY = (
    "nvram.device",
    "cxl.",
    "optane.",
    "dram.controller_latency",
    "nvram.controller_latency",
    "tlb.heap_tables",
    "dram.channels",
    "cpu.streaming_",
    "cpu.flush_",
    "cpu.clwb_evicts",
    "prefetch.",
    "energy.",
    "os.fault_latency",
    *(f"{level}.replacement" for level in ("l1i", "l1d", "l2", "l3")),
)
_ENGINE_FLAGS = {
    "os.persistent_malloc": "--persistent-malloc",
    "sim.skip": "--skip",
    "sim.measure": "--measure",
}
LACKS_V3 = "x86-64-v3 (AVX2, FMA and BMI), which gem5 lacks; use the engine"

Machine = dict[str, Any]


class _Recorder(Mapping[str, int]):
    """Remembers the keys that were read, so that one which gem5 ignores can be named."""

    def __init__(self, values: Mapping[str, int]) -> None:
        self._values = values
        self.read: set[str] = set()

    def __getitem__(self, key: str) -> int:
        self.read.add(key)
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def translate(config: Config) -> Machine:
    """Raises BadInput for a machine that gem5 cannot build."""
    changed = [key for key, info in parameters().items() if config.values[key] != info["default"]]
    if flags := [flag for key, flag in _ENGINE_FLAGS.items() if key in changed]:
        raise BadInput(f"only the built-in engine has {' and '.join(flags)}; drop --host gem5")
    if _choice(config.values, "cpu.isa") == "x86-64-v3":
        raise BadInput(f"cpu.isa asks for {LACKS_V3}")
    refused = [key for key in changed if key.startswith(_ENGINE_ONLY)]
    if "nvram.refresh_time" in changed and _choice(config.values, "gem5.memory") == "builtin":
        refused.append("nvram.refresh_time")
    if refused:
        raise BadInput(
            f"the gem5 host does not model {', '.join(refused)}: use the engine, or the defaults"
        )
    values = _Recorder(config.values)
    notes: list[str] = []
    period = round(1e12 / values["cpu.frequency"])
    depth = sum(values[f"{level}.latency"] for level in ("l1d", "l2", "l3"))
    link = values["interconnect.latency"]
    slowest = max(
        values[f"{name}.{kind}_latency"] for name in ("dram", "nvram") for kind in ("read", "write")
    )
    # A read may wait, with nothing else moving, for a queue of writes to its bank.
    slowest *= max(values["dram.write_queue"], values["nvram.write_queue"])
    # The persistence hardware may likewise wait for one of its own latencies.
    scales = {"time": 1, "cycles": period}
    waits = (
        value * scales.get(parameters()[key]["kind"], 0)
        for key, value in config.values.items()
        if not key.startswith(_NEVER_AWAITED) and key.split(".")[0] not in runtimes.declared()
    )
    machine: Machine = {
        "clock": f"{period}ps",
        "cores": values["cpu.cores"],
        "cpu": _choice(values, "gem5.cpu"),
        "o3": _o3(values),
        "ports": {
            kind: values[f"cpu.{kind}_ports"] for kind in ("integer", "vector", "load", "store")
        },
        # The reorder buffer is the config's only limit on the window.
        "issue_queue": values["cpu.rob_entries"],
        "predictor_entries": values["cpu.predictor_entries"],
        "caches": {name: _cache(name, values, notes) for name in ("l1i", "l1d", "l2", "l3")},
        "snoop_latency": link,
        "memory": _choice(values, "gem5.memory"),
        "dram": _memory("dram", values),
        "nvram": _memory("nvram", values),
        "controller": {
            "wake_latency": link,
            "recall_latency": depth,
            "watchdog": f"{_WATCHDOG_MARGIN + 4 * (slowest + sum(waits))}ps",
            "max_instructions": values["sim.max_instructions"],
            "seed": values["sim.seed"],
        },
        "core_unit": {"walk_latency": values["tlb.walk_latency"], "walkers": values["tlb.walkers"]},
        "link": {"broadcast_latency": link, "controller_latency": depth},
        "gate": {"write_buffers": values["l3.write_buffers"]},
        "settings": config.values,
        "plugins": [str(library) for library in plugins.loaded()],
    }
    if values["bus.shared"]:
        notes.append("DRAM and NVRAM each have their own bus, although bus.shared is on")
    # The hardware itself reads some of the others; only gem5 can tell which.
    untranslated = sorted(set(changed) - values.read - set(stats.KEYS_READ))
    return machine | {
        "notes": notes,
        "translated": sorted(values.read),
        "untranslated": untranslated,
    }


def _choice(values: Mapping[str, int], key: str) -> str:
    return parameters()[key]["choices"][values[key]]


def _o3(values: Mapping[str, int]) -> dict[str, int]:
    for key in ("cpu.dispatch_width", "cpu.issue_width", "cpu.retire_width"):
        if values[key] > _MOST_WIDTH:
            raise BadInput(f"in gem5, {key} can be at most {_MOST_WIDTH}, not {values[key]}")
    front, window = values["cpu.dispatch_width"], values["cpu.rob_entries"]
    return {
        **dict.fromkeys(("fetchWidth", "decodeWidth", "renameWidth", "dispatchWidth"), front),
        "issueWidth": values["cpu.issue_width"],
        # A narrow write-back stage can overrun O3's time buffers.
        "wbWidth": max(8, values["cpu.issue_width"]),
        "commitWidth": values["cpu.retire_width"],
        "LQEntries": values["cpu.load_queue"],
        "SQEntries": values["cpu.store_queue"],
        "numROBEntries": window,
        **dict.fromkeys(("numPhysIntRegs", "numPhysFloatRegs"), 2 * window + 128),
    }


def _cache(name: str, values: Mapping[str, int], notes: list[str]) -> dict[str, object]:
    """gem5 needs a power of two of sets. The capacity is kept, with the nearest associativity."""
    size, wanted = values[f"{name}.size"], values[f"{name}.ways"]
    lines = size // _LINE
    choices = [lines >> bits for bits in range(lines.bit_length()) if lines % (1 << bits) == 0]
    ways = min(choices, key=lambda ways: (abs(ways - wanted), ways))
    if ways > 4 * wanted:
        raise BadInput(
            f"gem5 needs a power of two of sets, which this {name}.size allows only with {ways} "
            f"ways or more: choose a size that is {name}.ways times a power of two"
        )
    if ways != wanted:
        notes.append(f"{name} has {ways} ways, not {wanted}: gem5 needs a power of two of sets")
    latency, mshrs = values[f"{name}.latency"], values[f"{name}.mshrs"]
    return {
        "size": f"{size}B",
        "assoc": ways,
        "tag_latency": latency,
        "data_latency": latency,
        "response_latency": 1,
        "mshrs": mshrs,
        "tgts_per_mshr": 32,
        "write_buffers": max(mshrs, 8),
    }


def _memory(name: str, values: Mapping[str, int]) -> dict[str, object]:
    device = memory.device(name, values)
    return {
        "size": device.size,
        "ini": memory.ini(device),
        "dramsim3": {
            "read_queue": device.read_queue,
            "write_queue": device.write_queue,
            "write_latency": f"{values[f'{name}.write_latency']}ps",
        },
        "builtin": memory.builtin(device),
    }
