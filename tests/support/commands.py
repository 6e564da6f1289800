"""Runs the command line, and reads the tables that it writes."""

import csv
import subprocess
import sys

COMMAND = [sys.executable, "-P", "-m", "sspsim"]
HANG_SECONDS = 600  # only turns a hang into a failure


def read_csv(file):
    with file.open(newline="") as stream:
        return list(csv.DictReader(stream))


def run_cli(*args, **options):
    defaults = {"input": "", "capture_output": True, "text": True, "timeout": HANG_SECONDS}
    return subprocess.run([*COMMAND, *map(str, args)], check=False, **defaults | options)
