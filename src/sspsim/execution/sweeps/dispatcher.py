"""Sends a sweep's points to Dask's workers, with whatever they need of this machine's files.

A guest first reads the worker's own files, which on most clusters are the same. If one differs from
ours, the point runs again with ours standing in for it.
"""

from __future__ import annotations

import json
import pickle
import uuid
from pathlib import Path
from typing import Any

from sspsim.build import plugins
from sspsim.execution import runner
from sspsim.execution.run_store import Record
from sspsim.hosts.inputs import ABSENT, FOLDER, STDIN, Inputs, attributes
from sspsim.hosts.interface import Job
from sspsim.native import RunFailed

MOST_SENT = 1 << 30  # of one input, image or set-up

_BATCH = 1000  # Dask warns of a larger graph


class Dispatcher:
    def __init__(self, dask: Any, client: Any, inputs: Inputs, timeout: float | None) -> None:
        self._dask, self._client, self._inputs, self._timeout = dask, client, inputs, timeout
        self._files: dict[Path, Any] = {}
        self._stand_ins: dict[str, Any] = {}
        self._given: dict[str, frozenset[str]] = {}  # the stand-ins that each point last had

    def run(self, missing: dict[str, Job]) -> runner.Ended:
        pending = self._dask.as_completed(self._submit(missing), loop=self._client.loop)
        for future in pending:
            name = future.key.rpartition("-")[2]
            record = self._answer(future)
            differing = list(self._inputs.differing(record.get("inputs", {})))
            if reason := self._why_not_resend(name, missing[name], differing):
                yield name, {"reason": reason}
            elif differing:
                self._stand_ins.update({path: self._stand_in(path) for path in differing})
                pending.update(self._submit({name: missing[name]}))
            else:
                yield name, record

    def _submit(self, points: dict[str, Job]) -> Any:
        from sspsim.execution.sweeps import worker  # `python -m` must not find it imported already

        batch = uuid.uuid4().hex[:8]  # or Dask would answer with a failure that it still remembers
        self._given.update(dict.fromkeys(points, frozenset(self._stand_ins)))
        libraries = [self._sent(library) for library in plugins.loaded()]
        names = dict.fromkeys(self._stand_ins) | attributes(self._stand_ins)
        shared = (libraries, json.dumps(names), list(self._stand_ins.values()))
        packed = {name: pickle.dumps((name, job, self._timeout)) for name, job in points.items()}
        files = {
            name: [self._sent(job.target.binary), self._image(job)] for name, job in points.items()
        }
        # One worker sets up for a group, and Dask takes that to the others that need it.
        groups = [group for group in runner.by_setup(points) if len(group) > 1]
        made = self._client.map(
            worker.set_up,
            [packed[group[0]] for group in groups],
            [files[group[0]] for group in groups],
            *([part] * len(groups) for part in shared),
            key=[f"setup-{batch}-{group[0]}" for group in groups],
            batch_size=_BATCH,
        )
        setups = {name: one for group, one in zip(groups, made, strict=True) for name in group}
        return self._client.map(
            worker.simulate,
            list(packed.values()),
            list(files.values()),
            *([part] * len(points) for part in shared),
            [setups.get(name, []) for name in points],
            key=[f"point-{batch}-{name}" for name in points],
            batch_size=_BATCH,
        )

    def _image(self, job: Job) -> Any:
        """A worker must have a larger one at the same path."""
        if job.image is None or job.image.stat().st_size > MOST_SENT:
            return b""
        return self._sent(job.image)

    def _sent(self, path: Path) -> Any:
        # As a task, not scattered: the scheduler can then make it again after a worker dies.
        if path not in self._files:
            key = f"file-{uuid.uuid4().hex}"
            self._files[path] = self._client.submit(bytes, path.read_bytes(), key=key)
        return self._files[path]

    def _stand_in(self, name: str) -> Any:
        file, digest = self._inputs.file(name), self._inputs.digest(name)
        if digest.startswith((ABSENT, FOLDER)):
            return digest.split()[0]
        return b"" if file is None else self._sent(file)

    def _why_not_resend(self, name: str, job: Job, differing: list[str]) -> str | None:
        for path in differing:
            file = self._inputs.file(path)
            if path in self._given[name]:
                return f"{path or 'stdin'} changed during the sweep"
            if path != STDIN and job.host.name != "engine":
                return f"the worker has another {path}, and gem5 needs a folder that both share"
            if file is not None and file.is_file() and file.stat().st_size > MOST_SENT:
                return f"the worker has another {path}, and it is over the 1 GiB that can be sent"
        return None

    def _answer(self, future: Any) -> Record:
        try:
            record: Record = json.loads(future.result())
        except self._dask.KilledWorker:
            record = {"reason": "each worker that ran this point died"}
        except Exception as error:  # whatever the remote side raised, or a lost connection
            cause = "lost the scheduler" if future.cancelled() else f"a worker failed: {error!r}"
            raise RunFailed(f"{cause}; the same command resumes the sweep") from None
        future.release()
        return record
