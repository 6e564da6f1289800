"""gem5 traffic.py MACHINE.json PHASE...: drives NVRAM alone, from a traffic generator.

A phase is read|write:ADDRESS:STRIDE:COUNT. Its requests come as fast as the memory takes them.
"""

import json
import sys
from pathlib import Path

import m5
from m5 import objects

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "configs/gem5"))
from sspsim_gem5 import memories

LINE = 64
LONG_TICKS = 10**10

machine = json.loads(Path(sys.argv[1]).read_text())
system = objects.System(mem_mode="timing", mmap_using_noreserve=True)
system.clk_domain = objects.SrcClockDomain(clock="4GHz", voltage_domain=objects.VoltageDomain())
system.nvram = memories.make(machine, "nvram")
system.nvram.in_addr_map = True  # or the generator would not send to it
system.generator = objects.PyTrafficGen(progress_check="1s")
system.generator.port = system.nvram.port
objects.Root(full_system=False, system=system)
m5.instantiate()


def phases():
    for phase in sys.argv[2:]:
        kind, *numbers = phase.split(":")
        start, stride, count = map(int, numbers)
        end, reads = start + stride * count, 100 if kind == "read" else 0
        yield system.generator.createStrided(
            0, start, end, 0, LINE, LINE, stride, 1, 1, reads, count * LINE
        )
    yield system.generator.createIdle(LONG_TICKS)


system.generator.start(phases())
m5.simulate(LONG_TICKS)
