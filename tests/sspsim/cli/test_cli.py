"""The command line, as a user meets it."""

import csv
import json
import os
import pty
import select
import shutil
import signal
import subprocess
import termios
from contextlib import contextmanager

import pytest

import sspsim
from commands import COMMAND, HANG_SECONDS
from locations import ROOT
from sspsim.cli import main
from sspsim.config import dotted
from sspsim.execution import jobs
from sspsim.hosts.engine import EngineHost

SMALL = ["--size", "64", "--tx", "20"]

# Commits one section, copies its arguments and input to its output, and does what argv[1] says.
GUEST = r"""
#include <ssp_isa.h>
#include <stdio.h>
#include <string.h>
int main(int argc, char** argv) {
  long* root = (long*)pm_root(64);
  ATOMIC_STORE(root, 1);
  for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
  for (int c; (c = getchar()) != EOF;) putchar(c);
  fflush(stdout);
  fputs("guest's stderr\n", stderr);
  const char* action = argc > 1 ? argv[1] : "";
  if (!strcmp(action, "spin")) for (volatile long n = 0;; n = n + 1) {}
  return strcmp(action, "fail") ? 0 : 2;
}
"""


@pytest.fixture
def guest(build):
    return build(GUEST)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "sspsim-out"


def read_json(file):
    return json.loads(file.read_text())


def read_rows(out):
    with (out / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@contextmanager
def started(*args, **streams):
    process = subprocess.Popen(
        [*COMMAND, *map(str, args)],
        stdin=subprocess.DEVNULL,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **streams,
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def read_until(descriptor, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([descriptor], [], [], HANG_SECONDS)[0], seen
        chunk = os.read(descriptor, 4096)
        assert chunk, seen
        seen += chunk
    return seen


def test_run_writes_a_whole_result(cli, out):
    done = cli("run", "sps", *SMALL, "--design", "undo", "--seed", 7, "--set", "cpu.frequency=2GHz")
    assert done.returncode == 0, done.stderr
    result = read_json(out / "result.json")
    labels = [result[key] for key in ("schema", "target", "design", "host")]
    assert labels == [1, "sps", "undo", "engine"]
    assert result["config"]["cpu"]["frequency"] == "2GHz"
    assert result["config"]["sim"]["seed"] == 7
    assert result["provenance"]["workload"] == {"threads": 1, "tx": 20, "size": 64, "seed": 7}

    stats = result["stats"]
    assert stats["transactions"] == 20
    assert stats["tx_per_second"] == pytest.approx(20 / (stats["cycles"] / 2e9))
    assert stats["host_seconds"] > 0
    writes = stats["nvram_writes"]
    assert writes.pop("total") == sum(writes.values()) > 0
    assert {"data", "log", "journal", "consolidation", "checkpoint"} <= set(writes)


@pytest.mark.parametrize("saved", ["resolved.toml", "result.json"])
def test_a_saved_config_repeats_the_run(cli, out, saved):
    cli("run", "sps", *SMALL, "--config", "tiny", "--seed", 3, "--set", "l3.latency=9ns")
    cli("run", "sps", *SMALL, "--config", out / saved, "--out", out / "again")
    first, second = read_json(out / "result.json"), read_json(out / "again/result.json")
    assert first["config"] == second["config"]
    assert first["stats"] | {"host_seconds": 0} == second["stats"] | {"host_seconds": 0}


def test_run_gives_the_guest_its_streams_and_arguments(cli, guest):
    done = cli("run", guest, "--", "--out", "two words", "--", input="typed")
    assert (done.returncode, done.stdout) == (0, "[--out][two words][--]typed")
    assert done.stderr.startswith("guest's stderr\n")
    assert "NVRAM writes" in done.stderr


def test_more_threads_than_the_default_cores_add_cores(cli, out):
    assert cli("run", "sps", *SMALL, "--threads", 5).returncode == 0
    assert read_json(out / "result.json")["config"]["cpu"]["cores"] == 5


def test_failed_runs_set_the_older_result_aside(cli, guest, out):
    cli("run", guest)
    older = (out / "result.json").read_text()
    for _ in range(2):
        done = cli("run", guest, "--", "fail")
        assert done.returncode == 1
        assert "exited with status 2" in done.stderr
    assert not (out / "result.json").exists()
    assert (out / "result.json.previous").read_text() == older


def test_a_mistyped_option_leaves_the_older_result_alone(cli, guest, out):
    cli("run", guest)
    assert cli("run", guest, "--set", "tlb.entriez=8").returncode == 2
    assert sorted(file.name for file in out.glob("[!.]*")) == ["resolved.toml", "result.json"]


def test_an_unusable_out_is_found_before_simulating(cli, guest, out):
    out.write_text("mine")
    done = cli("run", guest, "--", "started")
    assert (done.returncode, done.stdout, out.read_text()) == (2, "", "mine")
    assert "choose another --out" in done.stderr


def test_ctrl_c_exits_130_without_a_result(guest, out):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with started("run", guest, "--out", out, "--", "spin", **pipes) as process:
        read_until(process.stderr.fileno(), b"guest's stderr\n")
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=HANG_SECONDS)
    assert (process.returncode, errors) == (130, b"sspsim: interrupted\n")
    assert list(out.iterdir()) == []


def test_a_long_run_draws_progress_on_a_terminal(guest, out):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with started("compare", guest, "--out", out, "--", "spin", stderr=terminal):
        os.close(terminal)
        assert b"ssp: " in read_until(screen, b" instructions")
    os.close(screen)


def test_compare_prints_and_saves_every_design(cli, out):
    done = cli("compare", "sps", *SMALL)
    said = [line.split()[0] for line in done.stderr.splitlines()]
    assert (done.returncode, said) == (0, ["steady", "wall", "wrote"])
    rows = read_rows(out)
    assert [row["design"] for row in rows] == ["ssp", "undo", "redo", "redo-async", "none"]
    for row, line in zip(rows, done.stdout.splitlines()[2:], strict=True):
        assert (row["target"], row["status"], row["schema"]) == ("sps", "ok", "1")
        stats = dict(dotted.flatten(read_json(out / row["design"] / "result.json")["stats"]))
        assert {name: float(row[name]) for name in stats} == stats
        assert line.split()[:4] == [
            row["design"],
            f"{stats['tx_per_second']:,.0f}",
            f"{int(rows[1]['cycles']) / stats['cycles']:.2f}x",
            f"{stats['nvram_writes.total']:,}",
        ]


def test_compare_shows_a_failed_guest(cli, guest, out):
    cli("compare", guest, "--designs", "ssp")
    done = cli("compare", guest, "--designs", "ssp", "--", "fail")
    assert done.returncode == 1
    assert "failed" in done.stdout
    assert "[fail]guest's stderr" in done.stderr
    (row,) = read_rows(out)
    assert (row["status"], row["cycles"]) == ("failed: the guest exited with status 2", "")
    assert not (out / "ssp/result.json").exists()


def test_compare_goes_on_after_one_design_fails(guest, out, monkeypatch, capsys):
    class BrokenUndo(EngineHost):
        def simulate(self, job, streams, progress):
            if job.design == "undo":
                raise sspsim.RunFailed("planted")
            return super().simulate(job, streams, progress)

    monkeypatch.setattr(jobs, "EngineHost", BrokenUndo)
    assert main(["compare", str(guest), "--designs", "undo,ssp", "--out", str(out)]) == 1
    assert [row["status"] for row in read_rows(out)] == ["failed: planted", "ok"]
    title, _, undo, ssp = capsys.readouterr().out.splitlines()
    assert "speed-up over ssp" in title
    assert undo.split()[:2] == ["undo", "failed"]
    assert "1.00x" in ssp


def test_a_target_named_like_a_formula_stays_text(cli, guest, out, tmp_path):
    shutil.copy(guest, tmp_path / '=SUM(1,"2")')
    cli("compare", '=SUM(1,"2")', "--designs", "none")
    assert read_rows(out)[0]["target"] == '\'=SUM(1,"2")'


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "name a command"),
        ("comapre sps", "did you mean 'compare'"),
        ("run", "TARGET"),
        ("run btree-rnd", "did you mean 'btree-rand'"),
        ("run ./absent", "no file './absent'"),
        ("run .", "not a readable file"),
        ("run notes.c", "notes.c"),
        ("run notes.c --tx 5", "--tx is for the bundled workloads"),
        ("run sps extra", "follow --"),
        ("run sps --desing ssp", "did you mean '--design'"),
        ("run sps --design sssp", "did you mean 'ssp'"),
        ("run sps --config tinny", "did you mean 'tiny'"),
        ("run sps --config .", "cannot read config"),
        ("run sps --config tiny --config table2", "given twice"),
        ("run sps --set tlb.entriez=8", "did you mean 'tlb.entries'"),
        ("run sps --set tlb.entries", "KEY=VALUE"),
        ("run sps --set nvram.read_latency=50", "needs a unit"),
        ("run sps --set l3.size=1000001B", "l3.size"),
        ("run sps --tx many", "'many'"),
        ("run sps --threads 0", "at least 1"),
        ("run sps --threads 65", "at most 64"),
        ("run sps --threads 3 --set cpu.cores=2", "cpu.cores is set to 2"),
        ("run sps --seed -1", "sim.seed"),
        ("compare sps --designs ssp,ssp", "only once"),
        ("compare sps --designs ssp,redoo", "did you mean 'redo'"),
        ("list param", "did you mean 'params'"),
        ("cc -o binary", "at least one source"),
        ("cc absent.c -o binary", "no file 'absent.c'"),
        ("cc notes.c -o ./notes.c", "would overwrite"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, tmp_path, line, message):
    (tmp_path / "notes.c").write_text("/* no binary */\n")
    done = cli(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    (only,) = done.stderr.splitlines()
    assert only.startswith("sspsim: error: ")
    assert message in only
    assert list(tmp_path.rglob("result*")) == []


@pytest.mark.parametrize("command", ["run", "compare"])
def test_arguments_that_a_workload_refuses_are_bad_input(cli, command):
    done = cli(command, "sps", "--", "--colour", "red")
    assert done.returncode == 2
    assert "unknown option '--colour'" in done.stderr


@pytest.mark.parametrize(
    ("topic", "names"),
    [
        ("workloads", {"sps", "btree-rand", "rbtree-zipf"}),
        ("designs", {"ssp", "undo", "redo", "none"}),
        ("params", {"nvram.write_latency", "ssp.cache_latency"}),
        ("stats", {"cycles", "tx_per_second", "host_seconds", "nvram_writes.total"}),
    ],
)
def test_list_starts_each_line_with_a_name(cli, topic, names):
    assert names <= {line.split()[0] for line in cli("list", topic).stdout.splitlines()}


def test_cc_mixes_languages_and_lets_flags_win(cli, tmp_path):
    (tmp_path / "a part.c").write_text(
        "#include <math.h>\n"
        "#ifdef __OPTIMIZE__\n#error -O0 lost\n#endif\n"
        "int part(double class) { return (int)cbrt(class) + EXTRA; }\n"
    )
    (tmp_path / "main.cpp").write_text(
        "#include <ssp_isa.h>\n#include <iostream>\n"
        'extern "C" int part(double);\n'
        "int main() {\n"
        "  auto* root = static_cast<int*>(pm_root(64));\n"
        "  ATOMIC_STORE(root, part(9));\n"
        "  std::cout << *root << ' ' << (__cplusplus > 201703L);\n"
        "}\n"
    )
    flags = ["-O0", "-D", "EXTRA=40", "-std=c++20", "-Werror", "-lm"]
    done = cli("cc", *flags, "a part.c", "main.cpp", "-o", "mixed")
    assert (done.returncode, done.stderr) == (0, "")
    assert subprocess.check_output([tmp_path / "mixed"], text=True) == "42 1"
    assert cli("run", "mixed").stdout == "42 1"


def test_cc_links_objects_that_it_compiled(cli, tmp_path):
    (tmp_path / "guest.c").write_text(GUEST)
    assert cli("cc", "-c", "guest.c").returncode == 0
    assert cli("cc", "guest.o", "-oguest").returncode == 0
    assert cli("run", "guest", "--", "linked").stdout == "[linked]"


def test_cc_passes_on_a_compile_error(cli, tmp_path):
    (tmp_path / "bad.c").write_text("int main(void) { return undeclared; }")
    done = cli("cc", "bad.c", "-o", "bad")
    assert done.returncode == 2
    assert "undeclared" in done.stderr
    assert not (tmp_path / "bad").exists()


@pytest.mark.parametrize(
    ("compiler", "message"),
    [("absent-cc", "'absent-cc' was not found"), ("sh shared-only", "static C library")],
)
def test_cc_names_what_the_machine_lacks(cli, tmp_path, compiler, message):
    (tmp_path / "guest.c").write_text(GUEST)
    (tmp_path / "shared-only").write_text('case "$*" in *-static*) exit 1;; esac\n')
    done = cli("cc", "guest.c", "-o", "guest", env=os.environ | {"CC": compiler})
    assert done.returncode == 2
    assert message in done.stderr


def test_the_launcher_works_through_a_symlink_and_twice_at_once(tmp_path):
    (tmp_path / "link").symlink_to(ROOT / "sspsim")
    both = [
        subprocess.Popen(["./link", "--version"], cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    assert [process.communicate()[0] for process in both] == [f"sspsim {sspsim.__version__}\n"] * 2


def test_python_takes_numpy_numbers_and_words_that_are_not_text(tmp_path):
    numpy = pytest.importorskip("numpy")
    (run,) = sspsim.compare(
        "sps",
        "ssp",
        tx=numpy.int64(20),
        size=64,
        seed=numpy.int32(2),
        arguments=["--check", 0],
        settings={"tlb.entries": numpy.int64(8)},
        out=tmp_path,
    )
    assert (run.stats["transactions"], run.config["tlb.entries"]) == (20, 8)
    with pytest.raises(sspsim.BadInput, match="whole number"):
        sspsim.run("sps", tx=2.5)


def test_an_image_and_a_trace_may_go_into_a_new_out_folder(cli):
    files = ["--out", "new", "--trace", "new/t.json", "--image", "new/heap"]
    assert cli("run", "sps", "--tx", 5, "--size", 64, *files).returncode == 0
