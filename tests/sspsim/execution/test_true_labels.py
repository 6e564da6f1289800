"""A result comes from the inputs and settings in its label, and a warning names an empty one."""

import json
import os
import re
import shlex
import subprocess
import tracemalloc
from pathlib import Path

import pytest

import sspsim
from commands import COMMAND
from gem5_support import needs_gem5
from locations import GUESTS
from sspsim.hosts import capture, inputs
from sweep_support import TINY, TINY_FLAGS, kept, rows

HOSTS = [
    pytest.param([], id="engine"),
    pytest.param(["--host=gem5", "--set=nvram.size=512MiB"], id="gem5", marks=needs_gem5),
]
TWO = ["--designs=ssp,undo", "--no-report"]
IN_DRAM = """
#include <ssp_isa.h>
int main(void) {
  static volatile long data[64];
  ATOMIC_STORE(&data[8], 1);
  pm_persist((void*)data, sizeof data);
}
"""
CRASHING_DESIGN = """
#include <csignal>
#include "persist/design.h"
using namespace sspsim;
struct Crashing : Design {
  explicit Crashing(const Context& context) : Design(context) {
    if (context.cores == 3) std::raise(SIGSEGV);
  }
  Admission firstStore(CoreId, Line) override { return std::raise(SIGSEGV), Admission::kWait; }
  void commit(CoreId, const std::vector<Line>&, Done) override {}
  void abort(CoreId, const std::vector<Line>&, Done) override {}
};
const DesignInfo kInfo{"crashing", "It crashes.", {makeDesign<Crashing>, nullptr, {}}};
"""


@pytest.fixture
def reader(build):
    return build(GUESTS / "reader.c")


def transactions(tmp_path):
    return [row["transactions"] for row in rows(tmp_path / "sspsim-out")]


@pytest.mark.parametrize("host", HOSTS)
def test_a_point_runs_again_when_a_file_that_it_read_changes(cli, reader, tmp_path, host):
    sweep = ["sweep", reader, "--designs=ssp", "--no-report", *host, "--", "ops.txt"]
    for count in ("3", "5"):
        (tmp_path / "ops.txt").write_text(count)
        assert cli(*sweep).returncode == 0
        assert transactions(tmp_path) == [count]
    before = kept(tmp_path / "sspsim-out/cache")
    assert cli(*sweep, input="unread").returncode == 0
    assert kept(tmp_path / "sspsim-out/cache") == before
    (tmp_path / "ops.txt").unlink()
    assert cli(*sweep).returncode == 1


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("command", ["compare", "sweep"])
def test_every_design_gets_the_same_stdin(cli, reader, tmp_path, command, host):
    for count in ("3", "5"):
        assert cli(command, reader, *TWO, *host, input=count).returncode == 0
        assert transactions(tmp_path) == [count, count]


@pytest.mark.parametrize("command", ["compare", "sweep", "crash"])
def test_a_stdin_that_no_guest_reads_is_left_alone(cli, command):
    ours, theirs = os.pipe()
    os.write(theirs, b"for the next command")
    flags = ["--points=1"] if command == "crash" else TWO
    assert cli(command, "sps", *TINY_FLAGS, *flags, input=None, stdin=ours).returncode == 0
    assert os.read(ours, 100) == b"for the next command"
    os.close(ours), os.close(theirs)


def test_an_endless_stdin_is_refused(reader, monkeypatch):
    monkeypatch.setattr(inputs, "MOST_STDIN", 1 << 20)
    before = os.dup(0)
    with Path("/dev/zero").open() as zeros:
        os.dup2(zeros.fileno(), 0)
    try:
        with pytest.raises(sspsim.BadInput, match="stdin is over the limit"):
            sspsim.compare(reader, ["ssp"], stdin=True)
    finally:
        os.dup2(before, 0)


def test_a_replay_gets_the_stdin_of_its_search(cli, reader, tmp_path):
    assert cli("crash", reader, "--design=none", input="3").returncode == 1
    first = json.loads((tmp_path / "sspsim-out/crash.json").read_text())["examples"][0]
    command = shlex.join(COMMAND) + first["replay"][first["replay"].index(" crash ") :]
    for _ in range(2):
        done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, first["what"] in done.stdout) == (1, True), done.stderr


@pytest.mark.parametrize("flag", ["--tx", "--threads", "--size", "--seed", "--keys"])
def test_a_workload_cannot_be_given_its_label_twice(flag):
    with pytest.raises(sspsim.BadInput, match=flag):
        sspsim.run("hash-rand", **TINY, arguments=[flag, "2"])


def test_the_summary_shows_flags_that_change_a_workload(cli):
    said = cli("run", "ycsb-a", *TINY_FLAGS, "--", "--updates", "10").stderr
    assert "seed 1, --updates 10) under ssp" in said


@needs_gem5
def test_gem5_sees_a_guest_measure_stdin_and_list_a_folder(build, cli, tmp_path):
    source = """
    #include <dirent.h>
    #include <ssp_isa.h>
    #include <sys/stat.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(void) {
      struct stat input;
      long* root = pm_root(64);
      for (int i = syscall(SYS_fstat, 0, &input); i < input.st_size; i++) ATOMIC_STORE(root, i);
      for (DIR* folder = opendir("inputs"); readdir(folder);) ATOMIC_STORE(root, 0);
    }
    """
    (tmp_path / "inputs").mkdir()
    for name, count in [("a", "6"), ("b", "7")]:
        (tmp_path / "inputs" / name).touch()
        cli("sweep", build(source), *TWO, *HOSTS[1].values[0], input="abc")
        assert transactions(tmp_path) == [count, count]


@pytest.mark.parametrize(
    ("design", "setting"),
    [
        ("shadow", "ssp.sub_page=256B"),
        ("gpmo", "lpmo.depth=64"),
        ("ssp", "undo.log_size=1MiB"),
        ("ssp", "ssp.shootdown_latency=1us"),
        ("ssp", "pmo.hash_cycles=1 cycles"),
        ("ssp", "swap.bandwidth=1GiB"),
        ("ssp", "trace.length=1us"),
        ("ssp", "gem5.cpu=timing"),
    ],
)
def test_a_key_that_the_run_never_read_is_named(design, setting, capfd):
    key, value = setting.split("=")
    settings = {key: value, "nvram.write_latency": "1us", "nvram.endurance": 5}
    result = sspsim.run("sps", design, **TINY, settings=settings, capture=True)
    assert result.provenance["unread"] == [key]
    assert re.findall(r"warning: (\S+) has no effect", capfd.readouterr().err) == [key]


def test_a_key_is_named_only_if_no_design_read_it(cli, tmp_path):
    (tmp_path / "my.toml").write_text('extends = "tiny"\nredo.log_size = "2KiB"')
    flags = ["sps", *TINY_FLAGS, *TWO, "--config=my.toml", "--set=undo.log_size=1MiB"]
    for words, also in [(["compare"], []), (["sweep", "--vary=lpmo.depth=1,2"], ["lpmo.depth"])]:
        for _ in range(2):  # a sweep that resumes knows too
            said = cli(*words, *flags).stderr
            assert re.findall(r"(\S+) has no effect", said) == [*also, "redo.log_size"]


def test_work_that_never_reaches_nvram_is_named_everywhere(build, cli, reader, tmp_path):
    for command in ("run", "crash", "sweep", "compare"):
        said = cli(command, build(IN_DRAM)).stderr
        assert said.count("no section wrote the persistent heap") == 1, command
        assert said.count("went to DRAM") == 1, command
    page = (tmp_path / "sspsim-out/report.html").read_text()
    assert "no section wrote the persistent heap" in page
    assert "went to DRAM" in page
    assert "warning" not in cli("run", reader, input="1").stderr


def test_sections_that_fell_back_are_counted_everywhere(build, cli, tmp_path):
    guest = [build(GUESTS / "ledger.c"), "--", "3", "70"]
    assert re.search(r"fell back +3 section", cli("run", *guest).stderr)
    for command in ("sweep", "compare"):
        table = cli(command, "--designs=ssp,undo", *guest).stdout
        assert re.search(r"fell back\n.*ssp .* 3\n.*undo .* 0\n", table)
    assert "sections that fell back" in (tmp_path / "sspsim-out/report.html").read_text()


def test_a_design_that_crashes_is_a_failed_row(cli, tmp_path):
    (tmp_path / "crashing.cc").write_text(CRASHING_DESIGN)
    options = {"env": os.environ | {"XDG_CACHE_HOME": str(tmp_path)}}
    words = ["sps", *TINY_FLAGS, "--plugin=crashing.cc"]
    for command, cores in [("compare", 4), ("sweep", 3)]:
        flags = ["--designs=crashing,ssp", "--no-report", f"--set=cpu.cores={cores}"]
        assert cli(command, *words, *flags, **options).returncode == 1
        crashed, fine = (row["status"] for row in rows(tmp_path / "sspsim-out"))
        assert (crashed, fine) == (
            "failed: the simulator's process ended with signal SIGSEGV; "
            "if a plug-in crashed it, `run --debug` shows where",
            "ok",
        )


def test_a_talkative_guest_takes_bounded_memory(build):
    source = r"""
    #include <unistd.h>
    int main(void) {
      static char text[1 << 20];
      for (int i = 0; i < 64; i++) if (write(1, text, sizeof text) < 0) return 1;
      return write(1, "the end", 7) < 0;
    }
    """
    guest = build(source)
    tracemalloc.start()
    (result,) = sspsim.compare(guest, ["none"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.output.startswith("[the first ")
    assert result.output.endswith("the end")
    assert peak < 5 * capture.MOST_BYTES
