"""The guest that measures latency and bandwidth."""

import sspsim
from locations import ROOT

PROBE = ROOT / "benchmarks/guests/memory_probe.c"
KIB = 1024
# As the real DIMM was measured.
ONE_DIMM = {"optane.dimms": 1, "prefetch.stream": False, "prefetch.adjacent": False}


def measure(binary, words, threads=1, total=256 * KIB, machine="optane", settings=None):
    """The figure that the guest prints, and the run's stats."""
    result = sspsim.run(
        binary,
        "none",
        arguments=[*words.split(), threads, total],
        config=machine,
        settings={"cpu.cores": threads} | (ONE_DIMM if machine else {}) | (settings or {}),
        capture=True,
    )
    return float(result.output), result.stats
