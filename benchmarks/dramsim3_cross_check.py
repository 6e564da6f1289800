"""Replays the same traces through the engine's memory controller and through DRAMsim3.

Run as `tools/python benchmarks/dramsim3_cross_check.py --dramsim3 PATH`, where PATH is a
dramsim3main. Exits 1 if a mean read latency or a peak bandwidth differs by more than 10%.
"""

import argparse
import functools
import itertools
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from common import table_head, table_row

import sspsim
from sspsim import config as configs
from sspsim.hosts.gem5 import machine, memory
from sspsim.native import engine

LINE = 64
MEMORIES = ("dram", "nvram")
TOLERANCE = 0.10
LOADS = (0.1, 0.3, 0.6)  # of DRAMsim3's peak
MOST_REQUESTS = 1_000_000
DRAIN_CLOCKS = 20_000  # for the reads that are under way when a trace ends

Access = tuple[int, bool]  # address, and whether it writes
Request = tuple[int, bool, int]  # and its time, in cycles of the memory's clock
Pair = tuple[float, float]  # our figure and DRAMsim3's
Pattern = Callable[[memory.Device, random.Random, int], Access]


def anywhere(device: memory.Device, draw: random.Random) -> int:
    return draw.randrange(device.size // LINE) * LINE


def in_one_bank(device: memory.Device, draw: random.Random) -> int:
    address = anywhere(device, draw)
    return address - address % (device.banks * device.row_size) + address % device.row_size


PATTERNS: dict[str, Pattern] = {
    "streaming": lambda _device, _draw, index: (index * LINE, False),
    "random": lambda device, draw, _index: (anywhere(device, draw), False),
    "same-bank": lambda device, draw, _index: (in_one_bank(device, draw), False),
    "mixed": lambda device, draw, _index: (anywhere(device, draw), draw.random() < 1 / 3),
}


class Figures(NamedTuple):
    latency: float  # of a read, in ns
    bandwidth: float  # GB/s


Reference = Callable[[memory.Device, list[Request], int], Figures]  # runs for so many cycles


def timed(accesses: list[Access], per_clock: float, draw: random.Random) -> Iterator[Request]:
    """Poisson arrivals, but at most one in a cycle, which is all that dramsim3main takes."""
    time, clock = 0.0, -1
    for address, write in accesses:
        time += draw.expovariate(per_clock)
        clock = max(clock + 1, int(time))
        yield address, write, clock


def ours(device: memory.Device, values: dict[str, int], trace: list[Request]) -> Figures:
    stats = engine.replay(device.name, values, trace)
    cycle = 1e9 / values["cpu.frequency"]
    latency = stats[f"{device.name}.read_cycles"] / max(stats[f"{device.name}.reads"], 1)
    return Figures(latency * cycle, len(trace) * LINE / (stats["cycles"] * cycle))


def dramsim3(
    program: Path, buffered: bool, device: memory.Device, trace: list[Request], clocks: int
) -> Figures:
    """It calls a write done on taking it, so bandwidth is from the commands that it issued."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ini = memory.ini(device).replace("unified_queue = True", f"unified_queue = {not buffered}")
        (folder / "device.ini").write_text(ini)
        # At the end of the file it would send the last request again.
        lines = [f"{at:#x} {'WRITE' if write else 'READ'} {clock}" for at, write, clock in trace]
        (folder / "requests").write_text("\n".join([*lines, f"0x0 READ {2 * clocks}\n"]))
        command = [str(program), "device.ini", "-t", "requests", "-c", str(clocks)]
        try:
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            stats = json.loads((folder / f"{device.name}.json").read_text())["0"]
        except (OSError, ValueError, KeyError, subprocess.CalledProcessError) as error:
            raise sspsim.BadInput(f"{program} does not work as dramsim3main: {error}") from None
    period = device.period / 1000
    lines_moved = stats["num_read_cmds"] + stats["num_write_cmds"]
    return Figures(stats["average_read_latency"] * period, lines_moved * LINE / (clocks * period))


def compare(
    theirs: Reference, device: memory.Device, values: dict[str, int], pattern: Pattern, count: int
) -> list[Pair]:
    """The peak bandwidth, then the latency at each load."""
    draw = random.Random(values["sim.seed"])
    accesses = [pattern(device, draw, index) for index in range(2 * count)]
    flood = [(address, write, 0) for address, write in accesses]
    our_peak = ours(device, values, flood[:count]).bandwidth
    # It gets as long as we took, and twice the requests, so that it does not run dry.
    clocks = round(count * LINE / our_peak * 1000 / device.period)
    peak = theirs(device, flood, clocks).bandwidth
    pairs = [(our_peak, peak)]
    for load in LOADS:
        trace = list(timed(accesses[:count], load * peak * device.period / 1000 / LINE, draw))
        reference = theirs(device, trace, trace[-1][2] + DRAIN_CLOCKS)
        pairs.append((ours(device, values, trace).latency, reference.latency))
    return pairs


def recorded(file: Path) -> list[Request]:
    """The first requests of a file from --memory-trace, at most one in a cycle."""
    trace: list[Request] = []
    try:
        with file.open(encoding="ascii") as lines:
            for address, kind, clock in map(str.split, itertools.islice(lines, MOST_REQUESTS)):
                earliest = trace[-1][2] + 1 if trace else 0
                trace.append((int(address, 16), kind == "WRITE", max(int(clock), earliest)))
    except (OSError, ValueError) as error:
        raise sspsim.BadInput(f"cannot read the trace {file}: {error}") from None
    return trace


def cell(our: float, their: float) -> str:
    digits = 1 if their > 20 else 2
    return f"{our:.{digits}f} / {their:.{digits}f} ({our / their - 1:+.1%})"


def generated_table(theirs: Reference, values: dict[str, int], count: int) -> list[Pair]:
    loads = [f"Latency at {load:.0%}, ns" for load in LOADS]
    print(table_head(["Memory", "Trace", "Peak, GB/s", *loads], labels=2))
    everything = []
    for name in MEMORIES:
        for title, pattern in PATTERNS.items():
            pairs = compare(theirs, memory.device(name, values), values, pattern, count)
            print(table_row([name.upper(), title, *(cell(*pair) for pair in pairs)]), flush=True)
            everything += pairs
    return everything


def recorded_table(theirs: Reference, values: dict[str, int], folder: Path) -> list[Pair]:
    traces = {name: recorded(folder / f"{name}.trace") for name in MEMORIES}
    print(table_head(["Memory", "Requests", "Latency, ns"]))
    pairs = []
    for name, trace in traces.items():
        if all(write for _, write, _ in trace):
            continue
        device = memory.device(name, values)
        reference = theirs(device, trace, trace[-1][2] + DRAIN_CLOCKS)
        pairs.append((ours(device, values, trace).latency, reference.latency))
        print(table_row([name.upper(), len(trace), cell(*pairs[-1])]))
    return pairs


def report(options: argparse.Namespace) -> bool:
    if not 1000 <= options.requests <= MOST_REQUESTS:
        raise sspsim.BadInput(f"--requests must be from 1000 to {MOST_REQUESTS}")
    config = configs.resolve(options.config, {"sim.seed": options.seed})
    machine.translate(config)  # refuses what DRAMsim3 has no counterpart of
    theirs = functools.partial(dramsim3, options.dramsim3, options.buffer_writes)
    if options.traces is None:
        pairs = generated_table(theirs, config.values, options.requests)
    else:
        pairs = recorded_table(theirs, config.values, options.traces)
    worst = max((abs(our / their - 1) for our, their in pairs), default=0)
    print(f"\nEach cell is engine / DRAMsim3. Largest error: {worst:.1%}")
    return worst <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dramsim3", metavar="PATH", type=lambda path: Path(path).absolute(), required=True
    )
    parser.add_argument("--config", metavar="FILE|NAME", help="the machine (default: table2)")
    parser.add_argument("--requests", type=int, default=20_000, help="in each trace")
    parser.add_argument(
        "--buffer-writes",
        action="store_true",
        help="let DRAMsim3 hold writes back, as it does by default",
    )
    parser.add_argument(
        "--traces", type=Path, metavar="DIR", help="replay a --memory-trace instead"
    )
    parser.add_argument("--seed", type=int, default=1)
    try:
        return 0 if report(parser.parse_args()) else 1
    except sspsim.BadInput as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
