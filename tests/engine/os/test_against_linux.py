"""The simulated kernel answers system calls as the host's does."""

import subprocess

import pytest

from locations import GUESTS

IN_ANY_FOLDER = ["files", "random_files", "locks", "mappings"]
OTHERS = ["folders", "devices", "memory", "pipes", "polling", "signals", "timers", "threads"]


@pytest.fixture(scope="module")
def guest(build):
    main, *parts = sorted((GUESTS / "linux_calls").glob("*.c"), key=lambda c: c.stem != "main")
    return build(main, *parts, "-lm", "-O1")


def folder_with_links(parent, name):
    folder = parent / name
    folder.mkdir()
    (folder / "link").symlink_to("g")
    (folder / "dangling").symlink_to("nowhere")
    return folder


@pytest.mark.parametrize(
    ("part", "in_dax"),
    [(part, False) for part in [*IN_ANY_FOLDER, *OTHERS, "process"]]
    + [(part, True) for part in IN_ANY_FOLDER],
)
def test_each_answer_is_linuxs(guest, simulate, tmp_path, part, in_dax):
    theirs, ours = (folder_with_links(tmp_path, name) for name in ("theirs", "ours"))
    native = subprocess.run(
        [guest, part, theirs], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert len(native) > 10
    result = simulate(guest, arguments=[part, "/pmem" if in_dax else ours], allow_write=[ours])
    assert result.output.splitlines() == native
    if not in_dax:
        found, wanted = (
            {file.relative_to(top): file.lstat().st_mode for file in top.rglob("*")}
            for top in (ours, theirs)
        )
        assert found == wanted
