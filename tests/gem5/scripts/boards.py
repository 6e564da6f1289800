"""gem5 boards.py CASE IMAGE BINARY ARGUMENT...: a standard library board, with one change."""

import importlib
import sys
from pathlib import Path

from gem5.components.boards.simple_board import SimpleBoard
from gem5.components.memory import SingleChannelDDR4_2400
from gem5.components.processors.cpu_types import CPUTypes
from gem5.components.processors.simple_processor import SimpleProcessor
from gem5.components.processors.simple_switchable_processor import SimpleSwitchableProcessor
from gem5.isas import ISA
from gem5.resources.resource import BinaryResource
from gem5.simulate.simulator import Simulator

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "configs/gem5"))
import sspsim_gem5

case, image, binary, *arguments = sys.argv[1:]


def classic(module, name):
    return getattr(importlib.import_module(f"gem5.components.cachehierarchies.{module}"), name)


sizes = {"l1d_size": "8KiB", "l1i_size": "8KiB"}
if case == "private_l2":
    kind = classic(
        "classic.private_l1_private_l2_cache_hierarchy", "PrivateL1PrivateL2CacheHierarchy"
    )
    caches = kind(l2_size="32KiB", **sizes)
elif case == "no_cache":
    caches = classic("classic.no_cache", "NoCache")()
else:
    kind = classic("classic.private_l1_cache_hierarchy", "PrivateL1CacheHierarchy")
    if case == "ruby":  # what a Ruby hierarchy answers, in a gem5 that may have no protocol
        kind.is_ruby = lambda self: True
    caches = kind(**sizes)

cores = {"isa": ISA.X86, "num_cores": 2}
if case == "switchable":
    processor = SimpleSwitchableProcessor(CPUTypes.TIMING, CPUTypes.O3, **cores)
else:
    processor = SimpleProcessor(CPUTypes.ATOMIC if case == "atomic" else CPUTypes.TIMING, **cores)

memory = SingleChannelDDR4_2400(size="1GiB")
if case == "full_system":
    from gem5.components.boards.x86_board import X86Board
    from gem5.resources.resource import DiskImageResource, KernelResource

    board = X86Board("2GHz", processor, memory, caches)
    board.set_kernel_disk_workload(KernelResource(binary), DiskImageResource(binary))
else:
    board = SimpleBoard("2GHz", processor, memory, caches)

settings = {"nvram.size": "512MiB", "sim.check": "on"}
sspsim_gem5.attach(board, "ssp", settings, image=image, crash_at=20 if case == "cut" else 0)
if case != "full_system":
    board.set_se_binary_workload(BinaryResource(binary), arguments=arguments)

simulator = Simulator(board=board)
simulator.run()
print("stopped:", simulator.get_last_exit_event_code(), simulator.get_last_exit_event_cause())
if case in ("cut", "finish"):
    print(sspsim_gem5.finish(board, simulator.get_last_exit_event_cause()))
