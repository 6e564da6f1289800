"""What several benchmarks share."""

import csv
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from resource import struct_rusage

from sspsim import storage

MICROBENCHMARKS = (
    "sps",
    *(f"{name}-{keys}" for name in ("hash", "btree", "rbtree") for keys in ("rand", "zipf")),
)
SSPSIM = (sys.executable, "-P", "-m", "sspsim")


def usage_of(command: Sequence[str | Path]) -> struct_rusage:
    """What a command used. Its peak memory is at least this process's size."""
    with tempfile.TemporaryFile("w+") as errors:
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            errors.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
    return usage


def save_csv(file: Path, rows: Sequence[Mapping[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    with storage.reporting_write_errors(file):
        file.parent.mkdir(parents=True, exist_ok=True)
    storage.write(file, text.getvalue())


def table_row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def table_head(names: Sequence[str], labels: int = 1) -> str:
    """A Markdown table's first two lines. The columns after the first `labels` hold figures."""
    return table_row(names) + "\n|" + "---|" * labels + "--:|" * (len(names) - labels)
