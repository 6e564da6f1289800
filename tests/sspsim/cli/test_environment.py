"""--env reaches the guest of every command, and what was not simulated is named once."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

import sspsim

GUEST = """
#include <ssp_isa.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
extern char** environ;
int main(int argc, char** argv) {
  for (char** entry = environ; *entry; entry++) puts(*entry);
  for (int i = 1; i < argc; i++) printf("%ld %d\\n", syscall(atol(argv[i])), fork());
  long* root = pm_root(8);
  for (int i = atoi(getenv("SECTIONS") ?: "0"); i > 0; i--) ATOMIC_STORE(root, i);
  return getenv("FAIL") != NULL;
}
"""


def test_the_guest_has_only_what_it_is_given(build, cli, tmp_path):
    flags = ["--env", "A=1", "--env", "B=x=y z", "--env=A=2", "--env", "C="]
    done = cli("run", build(GUEST), *flags, "--out", "out")
    assert done.stdout.splitlines()[1:] == ["A=2", "B=x=y z", "C="]
    recorded = json.loads((tmp_path / "out/result.json").read_text())["provenance"]
    assert recorded["environment"] == ["A=2", "B=x=y z", "C="]


@pytest.mark.parametrize("env", [["A"], ["=1"], {"A=B": "1"}, {"SSPSIM_HEAP_BYTES": 1}, ["A=\0"]])
def test_what_is_no_variable_is_refused(build, env):
    with pytest.raises(sspsim.BadInput, match="--env"):
        sspsim.run(build(GUEST), env=env)


def test_a_sweep_varies_it_and_never_takes_another_environments_result(build, tmp_path):
    def sections(**options):
        runs = sspsim.sweep(build(GUEST), designs=["ssp"], cache=tmp_path, **options)
        return [run.stats["transactions"] for run in runs]

    assert sections(env={"SECTIONS": "{n}"}, vary={"arg.n": [2, 3]}) == [2, 3]
    experiment = tmp_path / "experiment.toml"
    experiment.write_text('env = ["SECTIONS=4"]')
    assert sections(experiment=experiment) == [4]
    assert sections(experiment=experiment, env={"SECTIONS": 5}) == [5]


def test_a_sweep_runs_again_when_a_file_has_only_another_time(build, tmp_path):
    guest = build(
        "#include <ssp_isa.h>\n#include <sys/stat.h>\n"
        "int main(int count, char** words) {\n  struct stat status;\n  stat(words[1], &status);\n"
        "  for (long i = 0; i < status.st_mtime; i++) ATOMIC_STORE((long*)pm_root(8), i);\n}"
    )
    (file := tmp_path / "file").touch()
    for time in (2, 3):
        os.utime(file, (time, time))
        (run,) = sspsim.sweep(guest, designs=["ssp"], arguments=[str(file)], cache=tmp_path)
        assert run.stats["transactions"] == time


def test_a_replay_keeps_it(build):
    options = {"env": {"SECTIONS": 9, "B": "x y"}, "persistent_malloc": True}
    report = sspsim.crash(build(GUEST), "undo", fault="undo_store_before_log", chains=0, **options)
    words = shlex.split(report.examples[0].replay)
    assert {"--env=SECTIONS=9", "--env=B=x y", "--persistent-malloc"} <= set(words)


def test_an_unknown_call_fails_and_is_named_once(build, cli):
    done = cli("compare", build(GUEST), "--designs", "ssp,none", "--no-report", "--", 41, 41, 9999)
    named = re.findall(r"system call (.*) is not simulated", done.stderr)
    assert (done.returncode, sorted(named)) == (0, ["9999", "fork", "socket (41)"])
    done = cli("run", build(GUEST), "--env", "FAIL=", "--", 41)
    assert done.stdout.endswith("-1 -1\n")
    assert re.search(r"status 1; before that, .* socket \(41\)", done.stderr)


def test_calls_have_the_names_that_linux_gives_them(build, capfd):
    headers = list(Path("/usr/include").glob("**/asm/unistd_64.h"))
    if not headers:
        pytest.skip("Linux's headers are not installed")
    names = dict(re.findall(r"#define __NR_(\w+) (\d+)", headers[0].read_text()))
    wanted = ["shmget", "execve", "ptrace", "reboot", "mbind", "splice", "bpf", "io_uring_setup"]
    sspsim.run(build(GUEST), arguments=[names[name] for name in wanted], capture=True)
    said = re.findall(r"system call (\w+) \((\d+)\)", capfd.readouterr().err)
    assert said == [(name, names[name]) for name in wanted]
