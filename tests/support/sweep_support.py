"""What the tests of batches of runs share: local sweeps, clusters and papers."""

import csv
import json
import signal
import subprocess
import time
from contextlib import contextmanager

from commands import COMMAND, HANG_SECONDS

TINY = {"tx": 50, "size": 64}
TINY_FLAGS = ["--tx", "50", "--size", "64"]

# Its argument is a number of sections to commit, "fail", or "spin" to run for ever.
GUEST = r"""
#include <ssp_isa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char** argv) {
  long* root = pm_root(4096);
  if (argc < 2 || !strcmp(argv[1], "fail")) return puts("my last words"), 3;
  for (volatile long spin = !strcmp(argv[1], "spin"); spin;) spin++;
  for (int i = 0; i < atoi(argv[1]); i++) ATOMIC_STORE(&root[i % 512], i);
  return 0;
}
"""


def rows(folder):
    """results.csv without its one column of real time."""
    with (folder / "results.csv").open(newline="") as file:
        return [row | {"host_seconds": ""} for row in csv.DictReader(file)]


def simulated(runs):
    return [row | {"host_seconds": 0} for row in runs.rows()]


def kept(cache):
    """Each finished point's record. A point that ran again would differ in its times."""
    return {file.name: json.loads(file.read_text()) for file in cache.glob("runs/*.json")}


def records(cache):
    """Each finished run, by what would change if it were written again."""
    return {file.name: file.stat().st_ino for file in (cache / "runs").glob("*.json")}


def until(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


@contextmanager
def started(*args, **options):
    """The command line in the background, ended on the way out if it still runs."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job inherits an ignored SIGINT.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *map(str, args)], **streams | options) as process:
        try:
            yield process
        finally:
            process.kill()


def stats_of(result):
    return result.stats | {"host_seconds": 0}
