"""What a Dask worker does with one point. It shares no folder with the client.

The point runs under a fresh Python: a worker has threads, so it cannot safely fork, and it outlives
a sweep, so it must not keep a plug-in.
"""

from __future__ import annotations

import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sspsim import extras
from sspsim.build import plugins
from sspsim.execution import run_store, runner
from sspsim.hosts.inputs import FOLDER, Inputs
from sspsim.native import BadInput

_POLL_SECONDS = 0.5


def simulate(
    point: bytes, binary: bytes, libraries: list[bytes], names: str, inputs: list[bytes | str]
) -> str:
    """The run's record. `inputs` stand in for the paths in `names`: bytes, ABSENT or FOLDER.

    `names` gives each file's mode and time.
    The record and `names` are JSON, since Dask's messages cannot hold a path that is not UTF-8.
    """
    with tempfile.TemporaryDirectory(prefix="sspsim-") as name:
        folder = Path(name)
        (folder / "point").write_bytes(point)
        (folder / "binary").write_bytes(binary)
        for index, library in enumerate(libraries):
            (folder / f"plugin-{index:04}.so").write_bytes(library)
        (folder / "names").write_text(names, encoding="utf-8")
        for index, content in enumerate(inputs):
            if isinstance(content, bytes):
                (folder / f"input-{index}").write_bytes(content)
            elif content == FOLDER:
                (folder / f"input-{index}").mkdir()
        command = [sys.executable, "-P", "-m", __name__, name, str(os.getpid())]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as child:
            while child.poll() is None:
                if _cancelled():
                    child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
        if child.returncode != 0:
            reason = f"the worker's process ended with status {child.returncode}"
            return json.dumps({"reason": reason})
        return (folder / "answer").read_text(encoding="utf-8")


def _cancelled() -> bool:
    """Dask only marks a running task whose client has gone."""
    worker = extras.require("distributed", "cluster").get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def _answer(folder: Path) -> run_store.Record:
    name, job, timeout = pickle.loads((folder / "point").read_bytes())
    binary = folder / "guest" / job.target.binary.name
    binary.parent.mkdir()
    (folder / "binary").rename(binary)
    binary.chmod(0o700)
    job = replace(job, target=replace(job.target, binary=binary))
    try:
        for library in sorted(folder.glob("plugin-*.so")):
            plugins.load(library)
        if run_store.key(job) != name:
            raise BadInput(
                "its simulator differs from the client's, or the binary changed during the sweep; "
                "install the same build of sspsim on both"
            )
    except (BadInput, OSError) as error:
        return {"reason": f"the worker on {os.uname().nodename} cannot run this: {error}"}
    names = json.loads((folder / "names").read_text(encoding="utf-8"))
    stand_ins = {path: folder / f"input-{index}" for index, path in enumerate(names)}
    for path, file in stand_ins.items():
        if names[path] and file.is_file():
            mode, time = names[path]
            os.utime(file, ns=(time, time))
            file.chmod(mode & 0o777 | 0o400)
    inputs = Inputs(stand_ins)
    ((_, record),) = runner.locally({name: job}, inputs, 1, timeout)
    return record


def _main(folder: Path, parent: int) -> None:
    def stop_if_orphaned(*_: object) -> None:
        if os.getppid() != parent:
            shutil.rmtree(folder, ignore_errors=True)
            sys.exit(1)

    signal.signal(signal.SIGALRM, stop_if_orphaned)
    signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS, _POLL_SECONDS)
    answer = _answer(folder)
    signal.setitimer(signal.ITIMER_REAL, 0)
    (folder / "answer").write_text(json.dumps(answer), encoding="utf-8")


if __name__ == "__main__":
    _main(Path(sys.argv[1]), int(sys.argv[2]))
