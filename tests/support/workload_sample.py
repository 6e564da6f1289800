"""The workloads that the simulated tests loop over, and how long each runs."""

from sspsim.build.targets import workloads

# These run only code that ycsb-a, ycsb-e and varmail also run, but for choosing keys and files.
_ALIKE = ("ycsb-b", "ycsb-c", "ycsb-d", "webproxy")
_FILES = ("fileserver", "varmail", "webserver")
NAMES = [name for name, entry in workloads().items() if name not in _ALIKE and not entry.library]


def transactions(name, usual):
    """Fewer where a transaction is long."""
    longer = dict.fromkeys(("ycsb-e", "labyrinth", "yada", "conv"), 5) | {"bayes": 2, "tpcc": 10}
    longer |= dict.fromkeys(_FILES, 8)
    return usual // longer.get(name, 1)


def small(name, keys):
    """The options for a run of about that many keys. tpcc's size counts warehouses instead."""
    if name == "tpcc":
        return {"size": 2, "arguments": ["--items", "20", "--customers", "2"]}
    if name in _FILES:
        return {"size": 3, "arguments": ["--file-kib", "2", "--room-kib", "0", "--warmup", "0"]}
    return {"size": keys}
