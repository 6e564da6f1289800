"""gem5 own_system.py dramsim3|hidden BINARY ARGUMENT...: a gem5 user's System, and one call.

With `hidden`, this gem5 looks like one that was built without DRAMsim3.
"""

import sys
from pathlib import Path

import m5
from m5 import objects

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "configs/gem5"))
import sspsim_gem5

if sys.argv[1] == "hidden":
    vars(objects).pop("SspMemory", None)


def cache():
    latencies = dict.fromkeys(("tag_latency", "data_latency", "response_latency"), 2)
    return objects.Cache(size="8KiB", assoc=2, mshrs=4, tgts_per_mshr=8, **latencies)


system = objects.System(mem_mode="timing", mem_ranges=[objects.AddrRange("512MiB")])
system.clk_domain = objects.SrcClockDomain(clock="2GHz", voltage_domain=objects.VoltageDomain())
system.workload = objects.SEWorkload.init_compatible(sys.argv[2])
system.bus = objects.SystemXBar()
system.system_port = system.bus.cpu_side_ports
system.memory = objects.MemCtrl(dram=objects.DDR4_2400_8x8(range=system.mem_ranges[0]))
system.memory.port = system.bus.mem_side_ports
process = objects.Process(cmd=sys.argv[2:])
system.cpu = [objects.X86TimingSimpleCPU(cpu_id=number) for number in range(2)]
for cpu in system.cpu:
    cpu.addPrivateSplitL1Caches(cache(), cache())
    cpu.createInterruptController()
    cpu.connectBus(system.bus)
    cpu.workload = process
    cpu.createThreads()

sspsim_gem5.attach(system, "ssp", {"nvram.size": "512MiB", "sim.check": "on"})

objects.Root(full_system=False, system=system)
m5.instantiate()
sys.exit(sspsim_gem5.simulate(system).exit_status)
