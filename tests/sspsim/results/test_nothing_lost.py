"""No command loses a commit, a result, or a file that it did not write."""

import json
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import sspsim
from commands import HANG_SECONDS
from locations import GUESTS
from sspsim import storage
from sspsim.results.folder import Folder
from sweep_support import TINY_FLAGS, started

QUICK = ["sps", *TINY_FLAGS]
# It commits, says so, and then waits for its stdin to end.
HOLDER = r"""
#include <ssp_isa.h>
#include <stdio.h>
int main(void) {
  long* count = pm_root(64);
  ATOMIC_STORE(count, *count + 1);
  printf("%ld\n", *count);
  while (getchar() != EOF) {}
}
"""


@pytest.fixture
def ledger(build):
    return build(GUESTS / "ledger.c")


def names(folder):
    return sorted(file.name for file in folder.iterdir())


@pytest.mark.parametrize(("outs", "shared"), [("ab", "h.img"), ("aa", "a")])
def test_a_second_run_waits_for_the_image_and_the_folder(build, cli, tmp_path, outs, shared):
    first, second = (["run", build(HOLDER), "--image", "h.img", "--out", out] for out in outs)
    with started(*first, cwd=tmp_path, stdin=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == "1\n"
        piped = cli(*second)  # which the holder could be waiting for
        assert (piped.returncode, f"command is using {shared};" in piped.stderr) == (2, True)
        alone = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        with started(*second, cwd=tmp_path, **alone) as waiter:
            assert waiter.stderr.readline().endswith(f"another command that uses {shared}\n")
            holder.communicate(timeout=HANG_SECONDS)
            waiter.communicate(timeout=HANG_SECONDS)
    assert (holder.returncode, waiter.returncode) == (0, 0)
    assert len(list(tmp_path.glob("?/result.json*"))) == 2
    assert cli(*first).stdout == "3\n"


def test_a_killed_run_leaves_the_image_and_no_litter_after_the_next(build, cli, tmp_path):
    words = ["run", build(HOLDER), "--image", "h.img"]
    assert cli(*words).stdout == "1\n"
    with started(*words, cwd=tmp_path, stdin=subprocess.PIPE) as killed:
        assert killed.stdout.readline() == "2\n"
    (tmp_path / ".h.img.partial").write_bytes(b"half an image" * 10_000)
    assert cli(*words).stdout == "2\n"
    assert cli(*words).stdout == "3\n"
    assert names(tmp_path) == ["h.img", "sspsim-out"]


def test_another_programs_image_is_kept(cli, ledger, tmp_path):
    assert cli("run", *QUICK, "--image", "h.img").returncode == 0
    made = (tmp_path / "h.img").read_bytes()
    (tmp_path / "h.img.from-sps").write_text("mine")
    other = shutil.copy(ledger, tmp_path / "other")
    assert cli("run", ledger, "--image", "l.img", "--", "2").returncode == 0
    said = cli("run", other, "--image", "l.img", "--", "1").stderr
    assert "l.img was made by ledger, and other has saved over it" in said
    assert "found 2" in cli("run", ledger, "--image", "l.img.from-ledger").stdout

    nothing = tmp_path / "nothing.c"
    nothing.write_text("int main(void) {}")
    assert cli("cc", nothing, "-o", "nothing").returncode == 0
    assert "kept as" in cli("run", "./nothing", "--image", "h.img").stderr
    assert (tmp_path / "h.img.from-sps.2").read_bytes() == made
    assert (tmp_path / "h.img.from-sps").read_text() == "mine"
    assert "kept as" not in cli("run", "./nothing", "--image", "h.img").stderr


def test_the_image_stays_if_the_result_cannot_be_written(cli, ledger, tmp_path):
    words = ["run", ledger, "--image", "h.img", "--env", "LONG=" + "x" * 30_000, "--", "1"]
    assert cli(*words).returncode == 0
    before = (tmp_path / "h.img").read_bytes()
    room = (len(before) + (tmp_path / "sspsim-out/result.json").stat().st_size) // 2
    assert room > len(before)
    done = cli(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert (done.returncode, "cannot write sspsim-out/res" in done.stderr) == (1, True)
    assert (tmp_path / "h.img").read_bytes() == before
    assert not (tmp_path / "sspsim-out/result.json").exists()


def test_the_result_goes_if_the_image_cannot_follow(tmp_path):
    def fail():
        raise sspsim.RunFailed("no room")

    with Folder(tmp_path) as folder, pytest.raises(sspsim.RunFailed, match="no room"):
        folder.write({"result.json": "{}"}, along_with=fail)
    assert names(tmp_path) == []


def test_ctrl_c_cannot_part_the_result_from_the_image(ledger, tmp_path, monkeypatch):
    place = Folder._place

    def interrupted(*arguments):
        place(*arguments)
        os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(Folder, "_place", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        sspsim.run(ledger, arguments=["1"], image=tmp_path / "h.img", out=tmp_path, capture=True)
    signal.signal(signal.SIGINT, before)
    assert storage.is_heap_image(tmp_path / "h.img")
    assert json.loads((tmp_path / "result.json").read_text())["stats"]["transactions"] == 1


@pytest.mark.parametrize(
    "words",
    [
        ["run", *QUICK, "--image", "o/result.json", "--out", "o"],
        ["run", *QUICK, "--image", "o/nvram.trace", "--memory-trace", "o"],
        ["run", *QUICK, "--trace", "o/result.json"],
        ["run", *QUICK, "--trace", "notes.txt"],
        ["cc", GUESTS / "ledger.c", "-o", "o/result.json"],
    ],
)
def test_no_output_replaces_an_image_or_a_users_file(cli, ledger, tmp_path, words):
    (tmp_path / "o").mkdir()
    (tmp_path / "notes.txt").write_text("mine")
    for name in ("result.json", "nvram.trace"):
        sspsim.run(ledger, image=tmp_path / "o" / name, capture=True)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    done = cli(*words)
    assert done.returncode == 2, done.stderr
    assert {file: file.read_bytes() for file in before} == before


def test_a_users_files_in_the_folder_survive(cli, tmp_path):
    out = tmp_path / "out"
    compare = ["compare", *QUICK, "--designs", "ssp", "--out", out]
    assert cli(*compare, "--no-report").returncode == 0
    mine = ["report.html", "ssp/resolved.toml", "results.csv.previous", "plots/writes.svg"]
    (out / "plots").mkdir()
    for name in mine:
        (out / name).write_text(f"my {name}")
    assert cli(*compare, "--no-report").returncode == 0
    assert (out / "report.html").read_text() == "my report.html"
    assert "so it is now report.html.kept" in cli(*compare).stderr
    assert "kept" not in cli(*compare).stderr
    assert [(out / f"{name}.kept").read_text() for name in mine] == [f"my {name}" for name in mine]


def test_no_result_of_an_earlier_table_lies_beside_a_new_one(cli, tmp_path):
    def results():
        out = tmp_path / "sspsim-out"
        return sorted(str(file.relative_to(out)) for file in out.glob("*/result.json*"))

    cli("compare", *QUICK, "--designs", "ssp,undo", "--no-report")
    cli("compare", *QUICK, "--designs", "ssp", "--no-report")
    assert results() == ["ssp/result.json", "ssp/result.json.previous", "undo/result.json.previous"]
    cli("sweep", *QUICK, "--designs", "ssp", "--no-report")
    assert results() == ["ssp/result.json.previous", "undo/result.json.previous"]


def test_output_that_cannot_be_written_fails_the_run(cli, ledger, tmp_path):
    with Path("/dev/full").open("w") as full:
        streams = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        for words in (["run", ledger, "--image", "h.img"], ["list", "designs"]):
            done = cli(*words, **streams)
            assert (done.returncode, "No space left" in done.stderr) == (1, True), done.stderr
        assert not (tmp_path / "h.img").exists()
        # Without its summary, a run has still succeeded.
        streams |= {"stdout": subprocess.PIPE, "stderr": full}
        assert cli("run", ledger, "--image", "h.img", "--", "1", **streams).returncode == 0


def test_names_need_not_be_utf_8(cli, ledger, tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    shutil.copy(ledger, tmp_path / odd)
    options = {"errors": "surrogateescape"}
    for command in ("run", "compare", "sweep", "crash"):
        flags = ["--image", f"{odd}.img"] if command == "run" else []
        done = cli(command, f"./{odd}", "--out", f"{odd}.out", *flags, "--", f"2{odd}", **options)
        assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr
    assert "found 2" in cli("run", f"./{odd}", "--image", f"{odd}.img", **options).stdout
    refused = cli("run", "sps", "--image", odd, **options)
    assert (refused.returncode, "is not a heap image" in refused.stderr) == (2, True)
