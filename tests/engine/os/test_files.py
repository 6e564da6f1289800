"""The simulated OS: the DAX folder, mappings and shootdowns, and the host's files."""

from pathlib import Path

import pytest

from locations import GUESTS
from sspsim import BadInput, RunFailed

CYCLES_IN_A_NANOSECOND = 3.7


@pytest.fixture(scope="module")
def files(build, simulate):
    guest = build(GUESTS / "files.c")
    return lambda *words, design="ssp", **options: simulate(
        guest, design, arguments=words, **options
    )


@pytest.mark.parametrize("design", ["ssp", "none"])
def test_files_behave_as_on_linux(files, design):
    assert sorted(files("semantics", design=design).output.split()) == ["b", "d"]


def test_an_image_holds_files_beside_the_heap_under_any_design(files, tmp_path):
    image = tmp_path / "heap.img"
    said = [files("count", design=design, image=image).output for design in ("ssp", "redo", "undo")]
    assert said == ["0 0\n", "1 50\n", "2 100\n"]
    with pytest.raises(BadInput, match=r"raise nvram\.size"):
        files("count", image=image, settings={"nvram.size": "1GiB"})


@pytest.mark.parametrize(("flags", "kept"), [(["synced"], "1"), ([], "0")])
def test_a_store_to_a_mapping_survives_only_after_msync(files, tmp_path, flags, kept):
    image = tmp_path / "heap.img"
    assert files("count", *flags, image=image, crash_at=80).power_cut_at == 80
    assert files("count", image=image).output.split()[0] == kept


def test_a_rename_is_atomic_wherever_the_power_fails(files, tmp_path):
    seen = []
    for write in range(1, int(files("replace", design="none").stats["nvram_writes.total"]) + 1):
        image = tmp_path / f"{write}.img"
        files("replace", design="none", image=image, crash_at=write, seed=write)
        seen.append(int(files("replace", design="none", image=image).output))
    changes = [now for before, now in zip([None, *seen], seen, strict=False) if now != before]
    assert changes[:4] == [0, 1, 2, 3]
    assert changes[4:] in ([], [0])


def test_an_image_keeps_a_files_mode(files, tmp_path):
    said = [files("modes", image=tmp_path / "heap.img").output for _ in range(2)]
    assert said == ["640 opened\n", "400 Permission denied\n"]


def test_a_store_across_pages_follows_its_own_mapping(files):
    assert files("alias").output == "3 6\n"


@pytest.mark.parametrize("flags", [[], ["unmap"]])
def test_a_lost_permission_faults_at_once(files, flags):
    with pytest.raises(RunFailed, match="segmentation fault: write to"):
        files("fault", *flags)


def test_a_shootdown_is_paid_once_for_a_batch_and_only_if_others_run(files):
    one, batch, alone = (
        files("remap", *words).stats for words in ([1, "watched"], [128, "watched"], [1])
    )
    assert [run["os.shootdowns"] for run in (one, batch, alone)] == [1, 1, 0]
    assert [run["os.pages_changed"] for run in (one, batch, alone)] == [1, 128, 1]
    assert one["cycles"] / CYCLES_IN_A_NANOSECOND == pytest.approx(4000, rel=0.1)
    assert 60 < batch["cycles"] / CYCLES_IN_A_NANOSECOND / 128 < 70
    assert alone["cycles"] / CYCLES_IN_A_NANOSECOND < 500


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("open", "opened"):
        Path(folder).mkdir()
    Path("opened/kept").write_text("old")
    Path("open/out").symlink_to("../opened")
    Path("open/link").symlink_to("../opened/kept")
    Path("open/dangling").symlink_to("../opened/made")
    Path("open/twin").hardlink_to("opened/kept")
    return tmp_path


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir() if file.is_file()}


def test_nothing_is_written_unless_it_is_allowed(files, folders):
    said = files("change", "wopen/new", "wopened/kept", "topened/kept", "uopened/kept", "dnew")
    assert said.output.split() == ["refused"] * 5
    assert contents(folders / "opened") == {"kept": "old"}
    with pytest.raises(RunFailed, match=r"not allowed to write 'open/new'.*--allow-write"):
        files("insist", "open/new")


def test_no_path_leads_out_of_an_allowed_folder(files, folders):
    paths = ["opened/kept", "open/../opened/kept", "open/out/kept", "open/out/made", "open/link"]
    paths += ["open/dangling", "open/twin", "open/out/../made", folders / "open/../made"]
    attempts = [[f"w{path}"] for path in paths] + [["uopen/out/kept"], ["topen/link"], ["sopen/up"]]
    attempts += [["ropened/kept", "open/mine"], ["ropen/twin", "opened/made"], ["ropen", "open/x"]]
    said = files("change", *(word for words in attempts for word in words), allow_write=["open"])
    assert said.output.split() == ["refused"] * len(attempts)
    assert contents(folders / "opened") == {"kept": "old"}
    assert contents(folders) == {}


def test_nor_does_a_mode_a_time_a_descriptor_or_the_working_folder(files, folders):
    kept = folders / "opened/kept"
    before = kept.stat()
    paths = ["opened/kept", "open/link", "open/twin", "open/out"]
    attempts = [f"{how}{path}" for how in "mfTp" for path in paths]
    attempts += ["w/proc/self/cwd/opened/kept", "w/pmem/.." + str(kept), "w/dev/.." + str(kept)]
    moved = ["copen/out", "wkept", "w../opened/made"]
    said = files("change", *attempts, *moved, allow_write=["open"]).output.split()
    assert said == ["refused"] * len(attempts) + ["done", "refused", "refused"]
    assert (kept.stat().st_mode, kept.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert contents(folders / "opened") == {"kept": "old"}


def test_an_allowed_folder_can_be_changed(build, cli, folders):
    guest = build(GUESTS / "files.c")
    words = ["dopen/deep", "wopen/deep/../a", "ropen/a", "open/deep/b", "uopen/link"]
    done = cli("run", guest, "--allow-write", "open", "--", "change", *words)
    assert done.stdout.split() == ["done"] * 4
    assert contents(folders / "open/deep") == {"b": "new"}
    assert contents(folders / "opened") == {"kept": "old"}
    refused = cli("run", guest, "--allow-write", "absent")
    assert refused.returncode == 2
    assert "'absent' is not a folder" in refused.stderr
