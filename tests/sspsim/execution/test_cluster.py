"""Sweeps on a real Dask scheduler and workers, all on 127.0.0.1, and on a stand-in for Slurm."""

import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import distributed
import psutil
import pytest

import sspsim
from commands import HANG_SECONDS
from locations import GUESTS, TESTS
from sweep_support import GUEST, TINY, TINY_FLAGS, kept, rows, started, until

QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
LOOPBACK_SLURM = [
    *("--cluster", "slurm"),
    *("--cluster-option", 'scheduler_options={host = "127.0.0.1"}'),
    *("--cluster-option", 'worker_extra_args=["--host", "127.0.0.1"]'),
    *("--cluster-option", "nanny=false"),
]


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(TESTS / "support/loopback"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path / "dask"))


@pytest.fixture
def dask(tmp_path):
    """A scheduler, and `add_worker()`. Each process has a folder of its own, for TMPDIR too."""
    with ExitStack() as stack:

        def start(name, program, *arguments):
            (folder := tmp_path / name).mkdir()
            process = subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *QUIET],
                cwd=folder,
                env=os.environ | {"TMPDIR": str(folder)},
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        def published():
            assert scheduler.status() != psutil.STATUS_ZOMBIE
            with suppress(OSError, ValueError):
                return json.loads((tmp_path / "scheduler/at.json").read_text())["address"]

        scheduler = start("scheduler", "scheduler", "--port=0", "--scheduler-file=at.json")
        address = until(published)
        yield SimpleNamespace(
            address=address,
            scheduler=scheduler,
            add_worker=lambda name: start(name, "worker", address, "--nthreads=1", "--no-nanny"),
        )


def test_a_sweep_survives_a_killed_worker_and_needs_no_shared_folder(dask, build, cli, tmp_path):
    guest = Path(shutil.copy(build(GUEST), tmp_path / "my guest"))
    workers = [dask.add_worker(name) for name in ("first", "second")]
    sweep = ["sweep", guest, "--designs=ssp", "--no-report", "--vary", "arg.n=1..5,fail"]
    # A worker refuses a point unless it has loaded the same plug-ins as the client.
    (plugin := tmp_path / "plugin.cc").write_text("int nothing;")
    sweep += ["--plugin", plugin]
    assert cli(*sweep, "--out", "local", "--", "{n}").returncode == 1

    with started(*sweep, "--scheduler", dask.address, "--", "{n}", cwd=tmp_path) as client:
        until(lambda: kept(tmp_path / "sspsim-out/cache") or client.poll() is not None)
        guest.unlink()  # from here on, only the scheduler can supply it
        victim = until(lambda: next((worker for worker in workers if worker.children()), None))
        victim.kill()
        _, said = client.communicate(timeout=HANG_SECONDS)

    assert client.returncode == 1, said
    assert "my last words" in said
    assert rows(tmp_path / "sspsim-out") == rows(tmp_path / "local")
    assert [row["transactions"] for row in rows(tmp_path / "local")] == [*"12345", ""]


def test_a_guest_reads_the_clients_files_and_stdin(dask, build, cli, tmp_path):
    dask.add_worker("worker")
    (tmp_path / "worker/ops.txt").write_text("9")
    reader = build(GUESTS / "reader.c")
    sweep = ["sweep", reader, "--designs=ssp,undo", "--no-report", "--scheduler", dask.address]
    for count, arguments in [("3", ["ops.txt"]), ("4", ["ops.txt"]), ("5", [])]:
        (tmp_path / "ops.txt").write_text(count)
        done = cli(*sweep, "--", *arguments, input=count)
        assert [row["transactions"] for row in rows(tmp_path / "sspsim-out")] == [count] * 2, done
    (tmp_path / "ops.txt").unlink()
    assert cli(*sweep, "--", "ops.txt").returncode == 1


def test_a_file_that_is_sent_keeps_its_time(dask, build, cli, tmp_path):
    dask.add_worker("worker")
    guest = build(
        "#include <ssp_isa.h>\n#include <sys/stat.h>\n"
        'int main(void) {\n  struct stat status;\n  if (stat("file", &status)) return 1;\n'
        "  for (long i = 0; i < status.st_mtime % 1000; i++) ATOMIC_STORE((long*)pm_root(8), i);\n}"
    )
    (tmp_path / "file").touch()
    os.utime(tmp_path / "file", (7, 7))
    done = cli("sweep", guest, "--designs=ssp", "--no-report", "--scheduler", dask.address)
    assert rows(tmp_path / "sspsim-out")[0]["transactions"] == "7", done


def test_workers_stop_a_point_at_its_timeout_or_when_its_sweep_ends(dask, build, cli, tmp_path):
    worker = dask.add_worker("worker")
    sweep = ["sweep", build(GUEST), "--designs=ssp", "--no-report", "--scheduler", dask.address]
    assert cli(*sweep, "--timeout", "0.1", "--", "spin").returncode == 1
    assert rows(tmp_path / "sspsim-out")[0]["status"] == "failed: timed out after 0.1 s"

    with started(*sweep, "--", "spin", cwd=tmp_path) as client:
        until(lambda: len(worker.children(recursive=True)) == 2)
        running = worker.children(recursive=True)
        client.send_signal(signal.SIGINT)
        assert client.wait(HANG_SECONDS) == 130
    until(lambda: not any(map(alive, running)))

    with started(*sweep, "--", "spin", cwd=tmp_path) as client:
        until(worker.children)
        dask.scheduler.kill()
        _, said = client.communicate(timeout=HANG_SECONDS)
    assert client.returncode == 1
    assert "lost the scheduler; the same command resumes" in said


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """slurm(script): puts that shell script on PATH as sbatch, and an scancel beside it."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(sbatch):
        for name, text in {"sbatch": sbatch, "scancel": 'echo "$1" >> cancelled'}.items():
            (folder / name).write_text(f"#!/bin/sh\n{text}\n")
            (folder / name).chmod(0o755)

    return install


def test_a_batch_system_runs_the_sweep_and_its_jobs_are_cancelled(slurm, cli, tmp_path):
    # The worker leaves by itself when its scheduler closes.
    slurm('cp "$1" job.sh; sh job.sh > job.log 2>&1 & echo "Submitted batch job 77"')
    done = cli(
        "sweep", "sps", *TINY_FLAGS, "--designs=ssp", "--no-report", *LOOPBACK_SLURM, "--jobs=1"
    )
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    cycles = sspsim.run("sps", **TINY, capture=True).stats["cycles"]
    assert [row["cycles"] for row in rows(tmp_path / "sspsim-out")] == [str(cycles)]
    assert (tmp_path / "cancelled").read_text() == "77\n"


PEER = """
import sys
from distributed import Client, Security
address, *own = sys.argv[1:]
keys = dict(zip(["tls_ca_file", "tls_client_cert", "tls_client_key"], own))
Client(address, security=Security(**keys), timeout=1).close()
"""


def test_only_a_peer_with_the_users_keys_can_connect(slurm, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache"))
    slurm('cp "$1" draft.sh; mv draft.sh job.sh; echo "Submitted batch job 77"')
    sweep = ["sweep", "sps", *TINY_FLAGS, "--designs=ssp", "--no-report", *LOOPBACK_SLURM]
    with started(*sweep, cwd=tmp_path) as client:
        until(lambda: (tmp_path / "job.sh").exists() or client.poll() is not None)
        words = shlex.split((tmp_path / "job.sh").read_text(), comments=True)
        (address,) = (word for word in words if word.startswith("tls://127.0.0.1:"))
        keys = [
            Path(words[words.index(f"--tls-{part}") + 1]) for part in ("ca-file", "cert", "key")
        ]
        assert [file.stat().st_mode & 0o077 for file in (*keys, keys[0].parent)] == [0] * 4

        def connects(*arguments):
            command = [sys.executable, "-c", PEER, *arguments]
            return subprocess.run(command, capture_output=True, check=False).returncode == 0

        assert connects(address, *keys)
        assert not connects(address.replace("tls", "tcp"))
        # It trusts the scheduler, so only the scheduler can be the one that refuses.
        stranger = distributed.Security.temporary()
        for name, text in {
            "cert": stranger.tls_client_cert,
            "key": stranger.tls_client_key,
        }.items():
            (tmp_path / name).write_text(text)
        assert not connects(address, keys[0], tmp_path / "cert", tmp_path / "key")
        client.send_signal(signal.SIGINT)
        assert client.wait(HANG_SECONDS) == 130
    assert not keys[0].parent.exists()


def test_a_job_with_several_cores_is_submitted_again_when_it_ends(
    slurm, build, tmp_path, monkeypatch
):
    monkeypatch.setenv("DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT", "0.1s")
    slurm(
        'echo >> submitted; cp "$1" job.sh; sh job.sh > job.log 2>&1 & echo $! > pid; '
        'echo "Submitted batch job 77"'
    )
    sweep = ["sweep", build(GUEST), "--designs=ssp", *LOOPBACK_SLURM, "--cluster-option=cores=2"]
    with started(*sweep, "--", "spin", cwd=tmp_path) as client:
        pid = until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        (worker,) = until(psutil.Process(int(pid)).children)
        # While it registers, a worker has a child that is no point: Dask runs `uname`.
        until(lambda: "Registered to" in (tmp_path / "job.log").read_text())
        until(worker.children)
        worker.kill()
        until(lambda: (tmp_path / "submitted").read_text() == "\n\n")
        client.send_signal(signal.SIGINT)
        assert client.wait(HANG_SECONDS) == 130


def test_a_refused_job_gives_the_batch_systems_words(slurm, cli):
    slurm('echo "invalid partition specified" >&2; exit 1')
    done = cli("sweep", "sps", *TINY_FLAGS, *LOOPBACK_SLURM)
    assert done.returncode == 2
    assert "invalid partition specified" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("system", "options", "expected"),
    [
        ("slurm", {"queue": "short"}, ["#SBATCH -p short", "#SBATCH --mem=8G"]),
        ("PBS", {"walltime": "02:00:00"}, ["#PBS -l walltime=02:00:00", "ncpus=2"]),
        ("htcondor", {}, ["RequestCpus", "RequestDisk", "Queue"]),
    ],
)
def test_job_scripts_need_no_batch_system(system, options, expected):
    shared = {"cores": 2, "memory": "8GiB", "job-script-prologue": "module load gcc"}
    script = sspsim.Cluster(system, options | shared).job_script()
    for part in [*expected, "module load gcc", sys.executable, "--no-dashboard"]:
        assert part in script


def test_the_command_line_prints_a_job_script(cli):
    options = ["--cluster-option=walltime=01:30:00", "--cluster-option=cores=3"]
    done = cli("sweep", "--cluster=slurm", *options, "--job-script")
    assert "#SBATCH -t 01:30:00" in done.stdout
    assert "#SBATCH --cpus-per-task=3" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": sspsim.Cluster("slurn")}, "did you mean 'slurm'"),
        ({"cluster": sspsim.Cluster("pbs", {"qeue": "a"})}, "did you mean 'queue'"),
        ({"cluster": sspsim.Cluster("pbs", {"memory": "lots"})}, "cannot make pbs jobs"),
        ({"cluster": sspsim.Cluster("pbs")}, "qsub is not on PATH"),
        ({"cluster": "tcp://127.0.0.1:1", "jobs": 2}, "--jobs has no effect"),
        ({"cluster": " "}, "--scheduler is empty"),
    ],
)
def test_bad_clusters_are_refused_before_any_connection(options, message, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(sspsim.BadInput, match=message):
        sspsim.sweep("sps", **TINY, **options)


def test_an_absent_scheduler_is_named(cli, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "0.1s")
    with socket.socket() as reserved:  # bound and not listening, so it refuses
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        done = cli("sweep", "sps", *TINY_FLAGS, "--scheduler", address)
    assert done.returncode == 2
    assert f"cannot reach a Dask scheduler at {address}" in done.stderr


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(sspsim.BadInput, match=r"optional 'cluster' extra.*pip install distributed"):
        sspsim.sweep("sps", **TINY, cluster=sspsim.Cluster("slurm"))


def test_one_worker_sets_up_for_all_and_the_image_goes_along(dask, monkeypatch, tmp_path):
    options = {"size": 200_000, "tx": 50, "image": "tree.img", "arguments": ["--preload", "0"]}
    for name in ("first", "second"):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / f"cache of {name}"))
        dask.add_worker(name)
    monkeypatch.chdir(tmp_path)
    sspsim.run("btree-rand", capture=True, **options)
    vary = {"nvram.read_latency,nvram.write_latency": "1x..4x:1x"}
    runs = sspsim.sweep("btree-rand", vary, ["ssp"], cluster=dask.address, **options)
    assert [run.setup["shared"] for run in runs] == [True] * 4
    alone = sspsim.run("btree-rand", settings=runs[3].varied, capture=True, **options)
    assert runs[3].stats["cycles"] == alone.stats["cycles"]
