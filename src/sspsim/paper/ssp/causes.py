"""What may set our results apart from the paper's, each with the change that turns it off.

These only explain. No headline figure is taken with any of them.
"""

from sspsim.paper.common.lab import Change
from sspsim.paper.common.verdicts import Cause

OVERLAPPING_WRITES = Cause(
    "our banks overlap a commit's writes, so time follows how often a core waits, where the "
    "paper's speed-ups follow how much is written",
    Change({"nvram.write_queue": 1}),
)
STORES_IN_TURN = Cause(
    "under our undo log stores wait in turn, which the paper's may not; under undo-packed none "
    "waits, and the log is shorter too",
    Change(designs={"undo": "undo-packed"}),
)
LITTLE_OUTSIDE = Cause(
    "our loop has almost no code between sections behind which redo could write its lines home",
    Change({"redo.overlap": "gaps"}),
)
FILLS = Cause(
    "each TLB fill of a heap page waits for the SSP cache",
    Change({"ssp.cache_latency": "0 cycles"}),
)
ONE_SIZE = Cause(
    "all our heaps have one size, near the TLB's reach, and this one of the paper's may be larger",
    Change(size=16),
)
PAST_THE_REACH = Cause(
    "the heap, with the stack and the locks, does not quite fit the TLB", Change(size=3 / 4)
)
SCATTERED_KEYS = Cause(
    "our hot keys are scattered over the trees, where the paper's may lie together",
    Change(flags={"--hot-layout": "contiguous"}),
)
FULL_TREES = Cause(
    "our trees hold thousands of keys, and the paper's may have held far fewer",
    Change(size=1 / 64),
)
ALIGNED = Cause(
    "our journal starts a new line for each commit", Change({"ssp.journal_packing": "packed"})
)

SPEED = (OVERLAPPING_WRITES, STORES_IN_TURN, LITTLE_OUTSIDE, FILLS)
LOGGING = (ALIGNED, PAST_THE_REACH)
WRITES = (SCATTERED_KEYS, PAST_THE_REACH, ONE_SIZE)
WRITE_SETS = (FULL_TREES,)
APPLICATION_WRITES = {"kvcache": (ONE_SIZE, ALIGNED), "vacation": (ALIGNED,)}
