"""Turns the names of keys and stats into the words that label a figure."""

import re

from sspsim.hosts.stats import TOTAL_WRITES

# Words that are abbreviations or proper names, by their lower case.
_PROPER = (
    "ArchTM CPU CXL DIMMs DRAM HTM ISA L1D L1I L2 L3 LPMO MSHRs NVRAM Optane OS PMO ReCoW ROB "
    "SpecPMT SPHT SSP TLB"
)
_SPELLINGS = {word.lower(): word for word in _PROPER.split()}
_KEYS = {"tx": "transactions", "size": "keys or records", "host": "simulator"}
_STATS = {
    "tx_per_second": ("throughput", "transactions/s"),
    "cycles": ("run time", "cycles"),
    "transactions": ("transactions", ""),
    "host_seconds": ("time spent simulating", "s"),
    "lifetime_seconds": ("NVRAM lifetime", "s"),
    TOTAL_WRITES: ("NVRAM writes", "64 B lines"),
    "commit_latency.p50": ("median commit latency", "cycles"),
    "commit_latency.p99": ("99th-percentile commit latency", "cycles"),
    "commit_latency.max": ("longest commit latency", "cycles"),
    "energy.total": ("memory energy", "J"),
    "wear.max_line": ("most writes to one line", ""),
    "wear.max_data_line": ("most writes to one heap line", ""),
}


def of_name(name: str) -> str:
    return " ".join(_SPELLINGS.get(word, word) for word in re.split(r"[._]", name) if word) or name


def of_key(key: str) -> str:
    """Keys that move together say what they share once: "NVRAM read and write latency"."""
    each = [
        (_KEYS.get(name) or of_name(name.removeprefix("arg."))).split(" ")
        for name in key.split(",")
    ]
    before: list[str] = []
    after: list[str] = []
    while min(map(len, each)) > 1 and len({own[0] for own in each}) == 1:
        before, each = [*before, each[0][0]], [own[1:] for own in each]
    while min(map(len, each)) > 1 and len({own[-1] for own in each}) == 1:
        after, each = [each[0][-1], *after], [own[:-1] for own in each]
    *firsts, last = (" ".join(own) for own in each)
    return " ".join([*before, f"{', '.join(firsts)} and {last}" if firsts else last, *after])


def of_stat(name: str, unit: str) -> tuple[str, str]:
    """Its words, and its unit unless they already say it."""
    said = of_name(name)
    return _STATS.get(name, (said, "" if unit == "ratio" or unit in said.split() else unit))


def of_units(top: str, bottom: str) -> str:
    """The unit of a quotient. An empty one is a count that the stat's words name."""
    return f"{top}/{bottom}" if top and bottom and top != bottom else ""


def of_value(value: str) -> str:
    """As print sets it, with a space before the unit."""
    value = re.sub(r"^([0-9.]+)x$", "\\1\N{MULTIPLICATION SIGN}", value)
    value = re.sub(r"(?<![^ ])([0-9.]+)us\b", "\\1 \N{MICRO SIGN}s", value)
    return re.sub(r"(?<![^ ])([0-9.]+)([pnm]?s|(?:[KMGT]i)?B|[kMG]?Hz)\b", r"\1 \2", value)


def label(what: str, unit: str = "") -> str:
    text = what[:1].upper() + what[1:]
    return f"{text} ({unit})" if unit else text
