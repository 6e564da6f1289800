"""Every command in an `sh` block of the README and the manual runs, at small scale.

A page's commands run in order, in one shell, in a folder that looks like the checkout.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from commands import COMMAND, HANG_SECONDS
from locations import ROOT
from sspsim.cli import _parsers, listings

# Copied, not linked, so that no command can write into the checkout.
FOLDERS = ("configs", "examples", "results", "ssp_isa", "tests/guests", "workloads")
SKIPPED = {
    "needs gem5": r"--host[ =]gem5|--gem5\b|\bhost=\S*gem5|\bgem5\.(opt|fast|debug)\b|\bGEM5\b",
    "needs a batch system": r"^(?!.*--job-script).*--cluster[ =]|\b(sbatch|qsub|condor_submit)\b",
    "needs a Dask scheduler, as in test_cluster.py": r"--scheduler\b|\bdask[ -](scheduler|worker)",
    "installs, as in test_install.py": r"\bpipx? (install|wheel)\b|-m venv\b|\bgit clone\b|\bapt",
    "is this check": r"(^|\s)\./check\b",
    "is a benchmark, run at its smallest in test_benchmarks.py": r"\bbenchmarks/\w+\.py\b",
    "is a paper's study, run at its smallest in test_paper_*.py": r"\bsspsim paper\b",
}
MOST = {"tx": 100, "size": 500}
CRASH_POINTS = 40

SIMULATION = re.compile(r"\bsspsim (run|compare|sweep|crash)\b")
# Where sspsim's own flags end: at the guest's arguments, a shell operator or a comment.
END_OF_FLAGS = re.compile(r"\s+(--(\s|$)|[0-9]?[<>]|[|&#])|;|$")


def commands(text):
    """A command goes on until the shell finds it complete."""
    found = []
    for block in re.findall(r"^ *```(?:sh|bash|shell)\n(.*?)^ *```", text, re.M | re.S):
        command = ""
        for line in re.sub(r" *\\\n\s*", " ", textwrap.dedent(block)).splitlines():
            if not command and line.strip()[:1] in ("", "#"):
                continue
            command += line + "\n"
            parsed = subprocess.run(["bash", "-nc", command], capture_output=True, check=False)
            if not parsed.stderr:
                found.append(command.rstrip())
                command = ""
        assert not command, f"not valid shell: {command}"
    return found


def skipped(command):
    code = re.sub(r"\s#.*", "", command)
    return next((why for why, pattern in SKIPPED.items() if re.search(pattern, code)), None)


def split(command, start):
    """The command up to the end of sspsim's flags, and the rest."""
    end = END_OF_FLAGS.search(command, start).start()
    return command[:end], command[end:]


def scaled_down(command, *, report):
    """Appends flags, since the last of a repeated flag wins."""
    found = SIMULATION.search(command)
    if not found or re.search(r"--(fault|replay|help)\b", command):
        return command  # a smaller run might miss the fault
    head, tail = split(command, found.end())
    words = set(head.split())
    workloads = {row[0] for row in listings.TOPICS["workloads"]()} & words
    if workloads or "--experiment" in words:
        most = MOST | ({"size": 1} if "tpcc" in workloads else {})
        for option, limit in most.items():
            given = re.search(rf"--{option}[ =]([0-9]+)", head)
            varied = re.search(rf"--vary[ =]['\"]?{option}=", head)
            needed = option == "tx" and given and "--crash-at" in head  # to reach the cut
            if not (varied or needed or (given and int(given[1]) <= limit)):
                head += f" --{option} {limit}"
    if found[1] == "crash":
        head += f" --points {CRASH_POINTS}"
    if found[1] in ("compare", "sweep") and not report:
        head += " --no-report"
    return head + tail


def expected_status(command):
    return 1 if re.search(r"\bsspsim crash\b.*--fault\b|# exits 1", command) else 0


def run_in_order(wanted, folder):
    for name in FOLDERS:
        if (ROOT / name).exists():
            shutil.copytree(ROOT / name, folder / name)
    launcher = folder / "sspsim"
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    launcher.chmod(0o755)
    script = "set -o pipefail\n" + "".join(
        f"printf '$ %s\\n' {shlex.quote(command)}\n{command}\n"
        f"status=$?; [ $status = {expected_status(command)} ] || {{ echo exit $status; exit 1; }}\n"
        for command in wanted
    )
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        input="",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=HANG_SECONDS,
        check=False,
    )


PAGES = {
    str(page.relative_to(ROOT)): text
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if re.search(r"```(sh|bash|shell)\n", text := page.read_text(encoding="utf-8"))
}


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page_run(page, tmp_path):
    shown = commands(PAGES[page])
    assert shown
    for command in filter(skipped, shown):
        # What cannot run here must at least have flags that exist.
        if found := re.search(r"\bsspsim (run|compare|sweep|crash|paper)\b", command):
            flags = split(command, found.end())[0][found.end() :]
            _parsers()[1][found[1]].parse(shlex.split(flags))

    # Drawing takes longer than these runs, so only the README's commands do it unasked.
    wanted = [
        scaled_down(command, report=page == "README.md")
        for command in shown
        if not skipped(command)
    ]
    done = run_in_order(wanted, tmp_path)
    assert done.returncode == 0, done.stdout


def test_commands_are_found_whole():
    page = "```sh\n# a remark\na \\\n  b\n\nfor x in 1; do\n  c\ndone\n```\n```c\nd\n```\n"
    assert commands(page) == ["a b", "for x in 1; do\n  c\ndone"]


def test_a_wrong_command_fails_its_page(tmp_path):
    done = run_in_order(["./sspsim run sps --no-such-flag", "touch reached"], tmp_path)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "exit 2")
    assert not (tmp_path / "reached").exists()


@pytest.mark.parametrize(
    ("shown", "run"),
    [
        ("run sps --tx 9 -- x # y", "run sps --tx 9 --size 500 -- x # y"),
        ("sweep sps --vary size=8,9 > log", "sweep sps --vary size=8,9 --tx 100 > log"),
        ("crash ./bank", "crash ./bank --points 40"),
    ],
)
def test_commands_are_scaled_down(shown, run):
    assert scaled_down(f"./sspsim {shown}", report=True) == f"./sspsim {run}"
