"""A design on a board of gem5's standard library. Copy this script and make it your own:

gem5.opt configs/gem5/board.py [--design ssp] [--image FILE] BINARY [ARGUMENT...]

The hardware's stats are in gem5's stats.txt, under board.ssp.
"""

import argparse
import sys

import sspsim_gem5  # a copy of this script first adds sspsim's configs/gem5 to sys.path
from gem5.components.boards.simple_board import SimpleBoard
from gem5.components.cachehierarchies.classic.private_l1_shared_l2_cache_hierarchy import (
    PrivateL1SharedL2CacheHierarchy,
)
from gem5.components.memory import SingleChannelDDR4_2400
from gem5.components.processors.cpu_types import CPUTypes
from gem5.components.processors.simple_processor import SimpleProcessor
from gem5.isas import ISA
from gem5.resources.resource import BinaryResource
from gem5.simulate.simulator import Simulator

parser = argparse.ArgumentParser(description="A design on a board of gem5's standard library.")
parser.add_argument("--design", default="ssp", help="a name from 'sspsim list designs'")
parser.add_argument("--image", default="", help="a heap to load and recover, and to save")
parser.add_argument("binary", help="a static x86-64 binary")
parser.add_argument("arguments", nargs=argparse.REMAINDER)
options = parser.parse_args()

board = SimpleBoard(
    clk_freq="3GHz",
    processor=SimpleProcessor(cpu_type=CPUTypes.O3, isa=ISA.X86, num_cores=4),
    memory=SingleChannelDDR4_2400(size="2GiB"),
    cache_hierarchy=PrivateL1SharedL2CacheHierarchy(
        l1d_size="32KiB", l1i_size="32KiB", l2_size="2MiB"
    ),
)
board.set_se_binary_workload(BinaryResource(options.binary), arguments=options.arguments)

sspsim_gem5.attach(board, options.design, {"nvram.write_latency": "200ns"}, image=options.image)

simulator = Simulator(board=board)
simulator.run()
sys.exit(sspsim_gem5.finish(board, simulator.get_last_exit_event_cause()).exit_status)
