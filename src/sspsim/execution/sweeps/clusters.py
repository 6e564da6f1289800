"""Runs a sweep's jobs on Dask: on a scheduler that is up, or on a batch system's jobs."""

from __future__ import annotations

import contextlib
import inspect
import os
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from sspsim import extras, paths, spelling
from sspsim.execution import runner
from sspsim.execution.sweeps.dispatcher import Dispatcher
from sspsim.hosts.inputs import Inputs
from sspsim.hosts.interface import Job
from sspsim.messages import warn
from sspsim.native import BadInput

# Each batch system's prefix in dask-jobqueue's class names.
SYSTEMS = {"slurm": "SLURM", "pbs": "PBS", "htcondor": "HTCondor"}

_BATCH_JOBS = 4
_REFILL_SECONDS = 2
_KEY_FILES = ("ca_file", "cert", "key")
_LOOPBACK = "127.0.0.1:0"
_CLUSTER_ONLY = {"scheduler_options", "security", "shared_temp_directory", "silence_logs"}
_NOT_OPTIONS = {"self", "args", "kwargs", "base_class_kwargs", "scheduler", "name"}
_LISTS = ("job_script_prologue", "job_directives_skip", "worker_extra_args", "job_extra_directives")


@dataclass(frozen=True)
class Cluster:
    """A batch system, "slurm", "pbs" or "htcondor", and keywords for dask-jobqueue's class."""

    system: str
    options: Mapping[str, object] = field(default_factory=dict)

    def job_script(self) -> str:
        """What each batch job is sent, with the words SCHEDULER and KEYS. It starts nothing."""
        chosen = _options(self)
        options = {key: value for key, value in chosen.items() if key not in _CLUSTER_ONLY}
        if chosen.get("security") is not False:
            keys = _quoted({part: f"KEYS/{part}" for part in _KEY_FILES})
            options = {"protocol": "tls://", **options, "security": keys}
        with _reporting_bad_options(self):
            return str(_class(self, "Job")("SCHEDULER", name="WORKER", **options).job_script())


def _class(cluster: Cluster, kind: str) -> Any:
    system = spelling.choose("batch system", cluster.system, SYSTEMS)
    return getattr(extras.require(f"dask_jobqueue.{system}", "cluster"), SYSTEMS[system] + kind)


def _options(cluster: Cluster) -> dict[str, Any]:
    """The user's options override the site's jobqueue.yaml, which overrides our defaults."""
    job = _class(cluster, "Job")
    taken = {name for kind in job.__mro__ for name in inspect.signature(kind.__init__).parameters}
    known = sorted((taken - _NOT_OPTIONS) | _CLUSTER_ONLY)
    given: dict[str, Any] = {
        spelling.choose("cluster option", key.replace("-", "_"), known): value
        for key, value in cluster.options.items()
    }
    site = extras.require("dask", "cluster").config.get(f"jobqueue.{job.config_name}")
    # dask-jobqueue pastes `python` into a shell command.
    defaults = {"cores": 1, "memory": "4GiB", "disk": "1GiB", "python": shlex.quote(sys.executable)}
    options = {key: value for key, value in defaults.items() if key in known and not site.get(key)}
    # A worker's threads each start a process, so one is enough. Dask would not notice the end of a
    # job that has several.
    options |= given | {"processes": 1}

    def chosen(key: str) -> Any:
        return given.get(key) or site.get(key.replace("_", "-"))

    for key in _LISTS:
        if isinstance(given.get(key), str):
            options[key] = given[key] = [given[key]]  # or each letter would be an item
    # Each Dask process would otherwise serve status pages to the whole network.
    quiet = {"dashboard": False, "dashboard_address": _LOOPBACK}
    flags = ["--no-dashboard", "--dashboard-address", _LOOPBACK]
    with _reporting_bad_options(cluster):
        options["scheduler_options"] = quiet | (chosen("scheduler_options") or {})
        options["worker_extra_args"] = [*flags, *(chosen("worker_extra_args") or [])]
    return options


def backend(
    cluster: Cluster | str, jobs: int | None, timeout: float | None, progress: bool
) -> runner.Backend:
    """Checks the options now, and connects only once there is a job to run."""
    dask = extras.require("distributed", "cluster")
    if isinstance(cluster, Cluster):
        cluster.job_script()
        submit = shlex.split(_class(cluster, "Job").submit_command)[0]
        if shutil.which(submit) is None:
            raise BadInput(
                f"{submit} is not on PATH; start the sweep on a node that can submit jobs, "
                "or add --job-script to see what it would send"
            )
    elif jobs is not None:
        raise BadInput("--jobs has no effect with --scheduler: each worker's thread runs one point")
    elif not cluster.strip():
        raise BadInput("--scheduler is empty; give an address, as in tcp://HOST:8786")

    def run(missing: dict[str, Job], inputs: Inputs) -> runner.Ended:
        if not missing:
            return
        with contextlib.ExitStack() as stack:
            address = cluster
            if isinstance(cluster, Cluster):
                count = min(jobs or _BATCH_JOBS, len(missing))
                address = stack.enter_context(_batch_jobs(cluster, count))
            client = stack.enter_context(_connect(dask, address))
            if progress and not client.nthreads():
                print(f"sweep: waiting for workers at {client.scheduler.address}", file=sys.stderr)
            yield from Dispatcher(dask, client, inputs, timeout).run(missing)

    return run


def _connect(dask: Any, address: object) -> Any:
    try:
        return dask.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(
            f"cannot reach a Dask scheduler at {address}: {error}; "
            "give the address that 'dask scheduler' printed, as in tcp://HOST:8786"
        ) from None


@contextlib.contextmanager
def _batch_jobs(cluster: Cluster, count: int) -> Iterator[Any]:
    refusals: list[str] = []
    states = extras.require("distributed", "cluster").Status

    class Watched(_class(cluster, "Job")):  # type: ignore[misc]  # the class is chosen by name
        """Dask only logs a refused job, and then cannot close its cluster."""

        def __init__(self, *arguments: object, security: Any = None, **options: object) -> None:
            keys = security and _quoted(security.get_tls_config_for_role("worker"))
            super().__init__(*arguments, security=keys, **options)

        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:
                refusals.append(str(error).strip())
                self.status = states.running  # Dask asserts it

        async def close(self) -> None:
            await super().close()
            self.status = states.closed

    async def submit() -> None:
        started.scale(jobs=count)
        await started

    def replace_ended_jobs() -> None:
        while not finished.wait(_REFILL_SECONDS):
            started.scale(jobs=count)
            while refusals:
                warn(f"a job was refused: {refusals.pop()}")

    finished = threading.Event()
    with contextlib.ExitStack() as stack:
        # The scheduler's status pages ask for no key.
        settings = extras.require("dask", "cluster").config
        stack.enter_context(settings.set({"distributed.scheduler.http.routes": []}))
        with _reporting_bad_options(cluster):
            options = stack.enter_context(_with_keys(cluster))
            started = stack.enter_context(_class(cluster, "Cluster")(job_cls=Watched, **options))
        started.sync(submit)
        if len(refusals) == count:
            raise BadInput(f"{cluster.system} refused the jobs: {refusals[0]}")
        refiller = threading.Thread(target=replace_ended_jobs)
        refiller.start()
        try:
            yield started
        finally:
            finished.set()
            refiller.join()


@contextlib.contextmanager
def _with_keys(cluster: Cluster) -> Iterator[dict[str, Any]]:
    """The options, with new TLS keys unless the user has some, or has asked for none."""
    options = _options(cluster)
    security = options.pop("security", True)
    if security is not True:
        if isinstance(security, str):
            raise BadInput(f"the cluster option security is true or false, not {security!r}")
        yield options | {"security": security or None}
        return
    section = f"jobqueue.{_class(cluster, 'Job').config_name}"
    site = extras.require("dask", "cluster").config.get(f"{section}.shared-temp-directory", None)
    named = options.get("shared_temp_directory") or site
    shared = Path(os.path.expandvars(named)).expanduser().absolute() if named else paths.cache()
    shared.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="keys-", dir=shared) as private:
        kind = extras.require("distributed", "cluster").Security
        files = {}
        for part, text in kind.temporary().get_tls_config_for_role("worker").items():
            if part in _KEY_FILES:
                files[part] = Path(private, part)
                files[part].touch(mode=0o600)
                files[part].write_text(text, encoding="ascii")
        own = {
            f"tls_{role}_{part}": str(files[part])
            for role in ("client", "scheduler", "worker")
            for part in ("cert", "key")
        }
        keys = kind(require_encryption=True, tls_ca_file=str(files["ca_file"]), **own)
        yield options | {"security": keys}


def _quoted(files: Mapping[str, str | None]) -> object:
    """Stands for a worker's Security, whose paths dask-jobqueue pastes into a shell command."""
    quoted = {part: file and shlex.quote(file) for part, file in files.items()}
    return SimpleNamespace(get_tls_config_for_role=lambda _: quoted)


@contextlib.contextmanager
def _reporting_bad_options(cluster: Cluster) -> Iterator[None]:
    try:
        yield
    except (
        OSError,
        RuntimeError,
        ValueError,
        TypeError,
        AttributeError,
        ArithmeticError,
        ImportError,
    ) as error:
        raise BadInput(f"cannot make {cluster.system} jobs: {str(error).strip()}") from None
