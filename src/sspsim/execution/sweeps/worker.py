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
import threading
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from sspsim import extras
from sspsim.build import plugins
from sspsim.execution import run_store, runner, warmup
from sspsim.execution.sweeps.dispatcher import MOST_SENT
from sspsim.hosts import engine, forked, setups
from sspsim.hosts.capture import Capture
from sspsim.hosts.inputs import FOLDER, Inputs
from sspsim.hosts.interface import Job
from sspsim.native import BadInput, RunFailed

_POLL_SECONDS = 0.5
_ADDING = threading.Lock()


def set_up(
    point: bytes, files: list[bytes], libraries: list[bytes], names: str, inputs: list[bytes | str]
) -> list[tuple[str, bytes]]:
    """The files of the point's set-up, by name. With none, each worker will make its own."""
    with suppress(OSError, KeyError):
        made = json.loads(_in_a_process("set-up", point, files, libraries, names, inputs))["files"]
        if sum(Path(file).stat().st_size for file in made) <= MOST_SENT:
            return [(Path(file).name, Path(file).read_bytes()) for file in made]
    return []


def simulate(
    point: bytes,
    files: list[bytes],
    libraries: list[bytes],
    names: str,
    inputs: list[bytes | str],
    setup: list[tuple[str, bytes]],
) -> str:
    """The run's record. `inputs` stand in for the paths in `names`: bytes, ABSENT or FOLDER.

    `files` are the binary and any image. `names` gives each input's mode and time.
    The record and `names` are JSON, since Dask's messages cannot hold a path that is not UTF-8.
    """
    with _ADDING:
        for name, content in setup:
            setups.add(name, content)
    return _in_a_process("point", point, files, libraries, names, inputs)


def _in_a_process(
    task: str,
    point: bytes,
    files: list[bytes],
    libraries: list[bytes],
    names: str,
    inputs: list[bytes | str],
) -> str:
    with tempfile.TemporaryDirectory(prefix="sspsim-") as name:
        folder = Path(name)
        (folder / "point").write_bytes(point)
        for file, data in zip(("binary", "image"), files, strict=True):
            (folder / file).write_bytes(data)
        for index, library in enumerate(libraries):
            (folder / f"plugin-{index:04}.so").write_bytes(library)
        (folder / "names").write_text(names, encoding="utf-8")
        for index, content in enumerate(inputs):
            if isinstance(content, bytes):
                (folder / f"input-{index}").write_bytes(content)
            elif content == FOLDER:
                (folder / f"input-{index}").mkdir()
        command = [sys.executable, "-P", "-m", __name__, name, str(os.getpid()), task]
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


def _answer(folder: Path, task: str) -> run_store.Record:
    name, job, timeout = pickle.loads((folder / "point").read_bytes())
    binary = folder / "guest" / job.target.binary.name
    binary.parent.mkdir()
    (folder / "binary").rename(binary)
    binary.chmod(0o700)
    job = replace(job, target=replace(job.target, binary=binary))
    if (folder / "image").stat().st_size:
        job = replace(job, image=folder / "image")
    try:
        for library in sorted(folder.glob("plugin-*.so")):
            plugins.load(library)
        if run_store.key(job) != name:
            raise BadInput(
                "its simulator differs from the client's, or the binary or the image does; install "
                "the same build of sspsim on both, and keep an image of over 1 GiB in a folder "
                "that they share"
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
    if task == "set-up":
        return {"files": _set_up(job, inputs, timeout)}
    ((_, record),) = runner.locally({name: job}, inputs, 1, timeout)
    return record


def _set_up(job: Job, inputs: Inputs, timeout: float | None) -> list[str]:
    def work() -> list[str]:
        with Capture() as output, inputs.streams(output.descriptor) as streams:
            return list(
                map(str, engine.set_up(warmup.pilot(job) if warmup.is_auto(job) else job, streams))
            )

    child = forked.Child(work)
    try:
        return child.result() if child.connection.poll(timeout) else []
    except RunFailed:
        return []
    finally:
        forked.stop([child])


def _main(folder: Path, parent: int, task: str) -> None:
    def stop_if_orphaned(*_: object) -> None:
        if os.getppid() != parent:
            shutil.rmtree(folder, ignore_errors=True)
            sys.exit(1)

    signal.signal(signal.SIGALRM, stop_if_orphaned)
    signal.setitimer(signal.ITIMER_REAL, _POLL_SECONDS, _POLL_SECONDS)
    answer = _answer(folder, task)
    signal.setitimer(signal.ITIMER_REAL, 0)
    (folder / "answer").write_text(json.dumps(answer), encoding="utf-8")


if __name__ == "__main__":
    _main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
