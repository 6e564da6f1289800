"""Keeps finished runs and built heaps.

A result is filed under a digest of all that decides it: the simulator, the guest binary, its
arguments and environment, the design, every parameter, the starting heap, and for a plug-in's
design the plug-ins. Its record adds a digest of any stdin and of each file that the guest read,
with that file's mode and time. So resuming needs no record of its own, and a change to any of these
finds nothing.
"""

from __future__ import annotations

import functools
import hashlib
import json
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from sspsim import paths, storage
from sspsim.build import plugins
from sspsim.hosts import engine, gem5, stats
from sspsim.hosts.inputs import Inputs, attributes, digest
from sspsim.hosts.interface import Host, Job
from sspsim.native import BadInput

Record = dict[str, Any]  # a finished run, as JSON holds it


@dataclass(frozen=True)
class Finished:
    stats: dict[str, float]
    cpu_seconds: float  # of the whole run, set-up included
    provenance: dict[str, object] = field(default_factory=dict)  # what the host reported
    read: frozenset[str] = frozenset()  # the parameters that it read
    remarks: tuple[str, ...] = ()
    setup: dict[str, float] | None = field(default=None, compare=False)  # as Result.setup


class Store:
    """A folder of finished runs and built heaps. Any of its files may be deleted at any time."""

    def __init__(self, folder: Path) -> None:
        self._runs, self._heaps = folder / "runs", folder / "heaps"
        try:
            for part in (self._runs, self._heaps):
                part.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=part).close()
        except OSError as error:
            raise BadInput(
                f"cannot write to {folder}: {error.strerror}; choose another --cache"
            ) from None

    def builder(self, job: Job) -> Job:
        """A copy of the job that saves its heap in this store, for other jobs to start from."""
        return replace(job, image=self._heaps / f"{key(job)}.img", save_image=True)

    def find(self, job: Job, inputs: Inputs | None = None) -> Finished | None:
        if job.image is not None and not job.image.exists():
            return None
        try:
            record = json.loads(self._file(key(job)).read_text(encoding="utf-8"))
            stale = any(True for _ in (inputs or Inputs()).differing(record["inputs"]))
            stale = stale or record["attributes"] != attributes(record["inputs"])
            return None if stale else finished(record, job, cached=True)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None  # a damaged record costs one run

    def keep(self, name: str, record: Record) -> None:
        text = json.dumps(record | {"attributes": attributes(record["inputs"])})
        # Waiting for the disk would hold up the next job, and `find` survives a damaged record.
        storage.write(self._file(name), text, sync=False, shared=True)

    def _file(self, name: str) -> Path:
        return self._runs / f"{name}.json"


def key(job: Job) -> str:
    """A job that saves its image starts without one, so only a loaded image counts."""
    loaded = None if job.save_image else job.image
    plugged = job.design in plugins.declared("designs")
    unused = set() if plugged else plugins.declared("parameters")
    identity = [
        job.host.name,
        _simulator_digests(job.host),
        sorted(map(digest, plugins.loaded())) if plugged else [],
        digest(job.target.binary),
        job.target.installed_as or job.target.binary.name,  # argv[0], which moves the guest's stack
        job.target.arguments,
        job.target.environment,
        job.design,
        sorted(item for item in job.config.values.items() if item[0] not in unused),
        loaded and digest(loaded),
        job.crash_at,
    ]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]


def finished(record: Record, job: Job, cached: bool = False) -> Finished:
    outcome = record["outcome"]
    origin = outcome.get("provenance", {}) | {"started": record["started"]}
    if job.design not in plugins.declared("designs"):
        # Other plug-ins may have been loaded when it ran.
        own = outcome["stats"].keys() - record["plugin_stats"]
        counts = {name: count for name, count in outcome["stats"].items() if name in own}
        outcome = outcome | {"stats": counts | dict.fromkeys(plugins.declared("stats"), 0)}
    counts = stats.complete(outcome, job.config)
    read, remarks = _shared(frozenset(outcome["read"])), tuple(outcome.get("remarks", ()))
    setup = None if cached else outcome.get("setup", {})
    return Finished(counts, record["cpu_seconds"], origin, read, remarks, setup)


@functools.cache
def _shared(keys: frozenset[str]) -> frozenset[str]:
    """Thousands of runs read the same keys, and one copy will do."""
    return keys


def _simulator_digests(host: Host) -> list[str]:
    if host.name == "gem5":
        return [digest(file) for file in (host.executable(), *_gem5_scripts())]
    return [digest(engine.LOADED)]


@functools.cache
def _gem5_scripts() -> list[Path]:
    """They build gem5's machine and read its stats, so they are part of that simulator."""
    folders = (paths.CONFIGS / "gem5", Path(gem5.__file__).parent)
    return [file for folder in folders for file in sorted(folder.rglob("*.py"))]
