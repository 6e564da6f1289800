"""Starts gem5 on configs/gem5/run.py, and passes the guest's output and the progress through."""

from __future__ import annotations

import contextlib
import functools
import json
import mmap
import os
import runpy
import select
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sspsim import paths
from sspsim.build import targets
from sspsim.hosts.engine import EngineHost
from sspsim.hosts.gem5 import log, machine, stats_file
from sspsim.hosts.gem5.pipes import Pipes
from sspsim.hosts.interface import Job, Phase, Progress, Streams
from sspsim.messages import warn
from sspsim.native import BadInput, RunFailed

if TYPE_CHECKING:
    from sspsim._engine import Outcome

SCRIPT = paths.CONFIGS / "gem5/run.py"
FOLDER = "m5out"

_PROBE_SECONDS = 120
_PROBE_MARK = "sspsim-probe "


class Gem5Host:
    name = "gem5"

    def __init__(self, binary: str | os.PathLike[str]) -> None:
        found = shutil.which(binary)
        if found is None:
            raise BadInput(f"--gem5 {os.fspath(binary)!r} is not a program; name a gem5 binary")
        self._binary = Path(found).absolute()

    def executable(self) -> Path:
        return self._binary

    def validate(self, job: Job) -> None:
        EngineHost().validate(job)
        machine.translate(job.config)
        if targets.inspect(job.target.binary)["needs_v3"]:
            raise BadInput(f"{job.target.name} needs {machine.LACKS_V3}")
        _probe(self._binary)

    def simulate(self, job: Job, streams: Streams, progress: Progress | None) -> Outcome:
        with contextlib.ExitStack() as stack:
            if job.folder is None:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            else:
                folder = job.folder / FOLDER
                folder.mkdir(parents=True, exist_ok=True)
            end = self._run(job, folder, streams, progress)
            text = (folder / "stats.txt").read_text(encoding="utf-8", errors="replace")
        outcome, note = stats_file.outcome(text, end["exit_status"])
        if note is not None:
            warn(note)
            end["gem5"]["notes"].append(note)
        outcome["read"] = end["read"]
        outcome["remarks"] = end["remarks"]
        outcome["power_cut"] = end["power_cut"]
        end["gem5"]["notes"] += _version_warnings(self._binary)
        outcome["provenance"] = {"gem5": end["gem5"]}
        return outcome

    def _run(
        self, job: Job, folder: Path, streams: Streams, progress: Progress | None
    ) -> dict[str, Any]:
        plan = folder / "machine.json"
        plan.write_text(json.dumps(machine.translate(job.config), indent=2), encoding="utf-8")
        events: dict[str, Any] = {}
        log_lines: list[str] = []

        def handle_event(line: str) -> None:
            events.update(event := json.loads(line))
            if progress is not None and "progress" in event:
                measuring, *counts = event["progress"]
                progress(Phase.MEASURING if measuring else Phase.STARTING, *counts)

        with Pipes() as pipes:
            # gem5 opens the guest's streams by name, which would truncate a file: hence the pipes.
            out = pipes.add(functools.partial(_write_all, streams.stdout))
            same = streams.stderr == streams.stdout
            err = out if same else pipes.add(functools.partial(_write_all, streams.stderr))
            report, log_pipe = pipes.add_lines(handle_event), pipes.add_lines(log_lines.append)
            request_pipe = None if streams.locate is None else pipes.add_requests(streams.locate)
            flags = {
                "machine": plan,
                "design": job.design,
                "output": f"/dev/fd/{out}",
                "errout": f"/dev/fd/{err}",
                "report": f"/dev/fd/{report}",
                "inputs": request_pipe,
                "image": job.image,
                "save-as": job.save_as,
                "crash-at": job.crash_at,
            }
            command = [
                *_start(self._binary, folder),
                *(f"--{flag}={value}" for flag, value in flags.items() if value is not None),
                *(f"--env={entry}" for entry in job.target.environment),
                *([] if job.save_as else ["--keep-image"]),
                str(job.target.binary.absolute()),
                *job.target.arguments,
            ]
            for word in command:
                if os.fsencode(word).decode(errors="replace") != word:
                    raise BadInput(f"gem5 takes only names and arguments in UTF-8, not {word!r}")
            stdin = subprocess.DEVNULL if streams.stdin < 0 else streams.stdin
            passed = {end for end in (out, err, report, request_pipe) if end is not None}
            with subprocess.Popen(
                command, stdin=stdin, stdout=log_pipe, stderr=log_pipe, pass_fds=passed
            ) as gem5:
                try:
                    pipes.pump()
                except BaseException:
                    gem5.kill()
                    raise
                finally:
                    (folder / "gem5.log").write_text("\n".join([*log_lines, ""]), encoding="utf-8")
        if "exit_status" not in events or gem5.returncode != events["exit_status"]:
            raise log.failure("\n".join(log_lines), gem5.returncode)
        return events | {"remarks": log.remarks("\n".join(log_lines))}


def _start(binary: Path, folder: Path) -> list[str]:
    options = ["--quiet", "--listener-mode=off", f"--outdir={folder}", "--dot-config="]
    return [str(binary), *options, str(SCRIPT)]


@functools.cache
def _probe(binary: Path) -> None:
    """Raise BadInput unless this is a gem5 with the extension. It warns only once."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                [*_start(binary, Path(folder)), "--probe"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=_PROBE_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BadInput(f"cannot run {binary}: {error}") from None
    _, mark, answer = done.stdout.partition(_PROBE_MARK)
    if not mark:
        last = "".join(f" (it said: {line})" for line in done.stdout.strip().splitlines()[-1:])
        raise BadInput(f"{binary} does not behave like gem5{last}; give --gem5 a gem5 binary")
    build = json.loads(answer.splitlines()[0])
    if build["problem"]:
        raise BadInput(f"{binary}: {build['problem']}")
    for warning in [*build["warnings"], *_version_warnings(binary)]:
        warn(warning)


@functools.cache
def _version_warnings(binary: Path) -> list[str]:
    """A warning if gem5 was built from other sspsim sources. A wrapper script is not checked."""
    sources = runpy.run_path(str(paths.ROOT / "src/gem5/sources.py"))
    wanted = sources["stamp"](paths.ROOT / "src").encode()
    with binary.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as image:
        at = image.find(sources["MARK"].encode())
        if at < 0 or image[at : at + len(wanted)] == wanted:
            return []
    return ["this gem5 was built from another version of sspsim's hardware; build it again"]


def _write_all(descriptor: int, data: bytes) -> None:
    try:
        while data:
            select.select([], [descriptor], [])
            data = data[os.write(descriptor, data[: select.PIPE_BUF]) :]
    except BrokenPipeError:
        pass  # a reader that has gone must not change what is simulated
    except OSError as error:
        raise RunFailed(f"cannot write the guest's output: {error.strerror}") from None
