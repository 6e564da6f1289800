"""Warnings about input that is valid, but seldom what was meant."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from sspsim.build import targets
from sspsim.config import runtimes
from sspsim.hosts import stats
from sspsim.messages import warn

# A section of keys, and how to switch it on.
_SWITCHES = {
    "cxl": "set cxl.memory to dram, nvram or both",
    "optane": "use --config optane",
    "trace": "add --trace FILE",
    "gem5": "add --host gem5",
}
_HARDWARE = "the hardware designs"


def unread_keys(chosen: Collection[str], *read: Iterable[str]) -> list[str]:
    return sorted(set(chosen).difference(stats.KEYS_READ, *read))


def warn_of_unread_keys(chosen: Collection[str], read: Iterable[Iterable[str]]) -> None:
    """Names each key that the user chose, and that none of the finished runs read."""
    runs = list(read)
    used = set[str]().union(*runs)
    for key in unread_keys(chosen, used) if runs else []:
        section = key.partition(".")[0]
        is_off = all(other == "cxl.memory" for other in used if other.startswith(f"{section}."))
        advice = f"; {_SWITCHES[section]}" if section in _SWITCHES and is_off else ""
        nobody = "the run never" if len(runs) == 1 else "no run"
        warn(f"{key} has no effect: {nobody} read it{advice}")


def warn_of_remarks(runs: Iterable[Iterable[str]]) -> None:
    """Each is given once, however many of the runs made it."""
    for remark in dict.fromkeys(remark for remarks in runs for remark in remarks):
        warn(remark)


def persistence_warnings(runs: Iterable[tuple[str, str, Mapping[str, float]]]) -> list[str]:
    """Warnings for runs that persisted nothing. Each run is a target, a design and its stats."""
    found: dict[str, None] = {}
    for target, design, counts in runs:
        transactions, flushes = counts.get("transactions"), counts.get("cpu.heap_flushes")
        if flushes is None or (target in targets.workloads() and not transactions):
            continue  # a result from before this stat, or a heap that is only being built
        if design in runtimes.declared():
            idle = not transactions and not flushes
        else:
            idle = not counts.get("sections.lines") and bool(transactions or not flushes)
        if idle:
            advice = (
                "; only memory from pm_root and pm_alloc, or a file in /pmem, is persistent, and "
                "with --persistent-malloc that from malloc"
            )
            own = "" if target in targets.workloads() else advice
            found[f"no section wrote the persistent heap in {target}{own}"] = None
        if counts.get("cpu.dram_flushes") and not flushes:
            message = f"every flush in {target} went to DRAM, where it makes nothing durable"
            found[f"{message}; if its data comes from malloc, add --persistent-malloc"] = None
    return list(found)


def warn_of_no_persistence(runs: Iterable[tuple[str, str, Mapping[str, float]]]) -> None:
    for message in persistence_warnings(runs):
        warn(message)


def warn_of_unchecked_pages(counts: Mapping[str, float]) -> None:
    if pages := counts.get("recovery.trusted_pages"):
        warn(
            f"recovery took {pages:,} page(s) on trust: a page that was synced since its object's "
            "last detach has no checksum, so a change to it while the power was off goes unseen"
        )


def warn_of_other_designs_data(design: str, found: Sequence[bytes]) -> None:
    """Each software design has its own pool in an image, separate from the hardware's heap."""
    sharers = " and ".join(runtimes.with_objects())
    owners = {f"{name}.pool".encode(): name for name in runtimes.declared()} | {b"": _HARDWARE}
    present = [owner for name, owner in owners.items() if name in found]
    present += [sharers] if any(name.endswith(b".pmo") for name in found) else []
    own = sharers if design in runtimes.with_objects() else design
    if present and (own if design in runtimes.declared() else _HARDWARE) not in present:
        warn(
            f"the image holds data of {' and of '.join(present)}, which {design} does not read; "
            "that data is kept, and this run began without it"
        )
