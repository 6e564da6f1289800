"""What a reader needs in order to tell where a result came from."""

import functools
import platform
import subprocess
from datetime import UTC, datetime

from sspsim import paths
from sspsim.build import plugins
from sspsim.hosts import stats
from sspsim.hosts.inputs import digest
from sspsim.hosts.interface import Job
from sspsim.version import __version__

PLUGIN_STATS = "plugin_stats"


def describe(job: Job) -> dict[str, object]:
    read_only = None if job.save_image else job.image
    added = plugins.declared("stats")
    described = [stat for stat in stats.declared() if stat["name"] in added] if added else []
    return {
        "version": __version__,
        "commit": _commit(),
        "simulator_sha256": _simulator_digest(job.host.executable()),
        "plugins_sha256": [digest(library) for library in plugins.loaded()],
        **({PLUGIN_STATS: described} if described else {}),
        "binary_sha256": digest(job.target.binary),
        **({"image_sha256": digest(read_only)} if read_only and read_only.is_file() else {}),
        "arguments": list(job.target.arguments),
        "environment": list(job.target.environment),
        "workload": job.target.options,
        "platform": f"{platform.system()} {platform.release()} {platform.machine()}",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
    }


_simulator_digest = functools.cache(digest)


@functools.cache
def _commit() -> str | None:
    if not (paths.ROOT / ".git").exists():
        return None
    try:
        return subprocess.check_output(
            ["git", "describe", "--always", "--dirty", "--abbrev=12"],
            cwd=paths.ROOT,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            text=True,
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None
