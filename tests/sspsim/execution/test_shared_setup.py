"""Runs that start from a shared set-up or image give what they would have given alone."""

import os

import pytest

import sspsim
from commands import read_csv
from locations import GUESTS
from sspsim.hosts import setups
from sweep_support import stats_of

SETUPS = GUESTS / "setups.c"
TREE = {"size": 60_000, "tx": 50, "arguments": ["--preload", "0"]}


@pytest.fixture(autouse=True)
def kept(monkeypatch, tmp_path):
    """The set-ups in a cache of the test's own."""
    monkeypatch.setattr(setups, "folder", lambda: tmp_path / "setups")
    return lambda: sorted((tmp_path / "setups").glob("*"))


def shared(runs):
    return [run.setup["shared"] for run in runs]


def assert_as_alone(runs, target, **options):
    for run in runs:
        alone = sspsim.run(target, run.design, settings=run.varied, capture=True, **options)
        assert stats_of(run) == stats_of(alone)
        assert run.output in ("", alone.output)


@pytest.mark.parametrize("ending", ["end", "thread", "region"])
def test_a_programs_own_set_up_is_made_once_for_all_designs(build, kept, ending):
    runs = sspsim.compare(build(SETUPS), ["undo", "ssp"], arguments=[ending, "clock"])
    assert (shared(runs), len(kept())) == ([False, True], 1)
    assert "half way" in runs[1].output
    assert_as_alone(runs, build(SETUPS), arguments=[ending, "clock"])


def test_a_sweep_sets_up_once_for_all_machines_and_the_next_command_not_at_all(kept):
    vary = {"nvram.write_latency": "100ns,400ns", "l2.size": "128KiB,256KiB"}
    runs = sspsim.sweep("btree-rand", vary, ["ssp"], threads=2, jobs=2, **TREE)
    assert (sorted(shared(runs)), len(kept())) == ([False, True, True, True], 1)
    assert_as_alone(runs[::3], "btree-rand", threads=2, **TREE)
    assert shared(sspsim.compare("btree-rand", ["redo"], threads=2, **TREE)) == [True]


@pytest.mark.parametrize("design", ["recow", "spht", "lpmo"])
def test_a_software_designs_set_up_is_shared_with_all_that_the_kernel_did(design):
    options = {"size": 12_000, "tx": 40, "threads": 2, "arguments": ["--preload", "0"]}
    runs = sspsim.sweep("ycsb-a", {"nvram.read_latency": "60ns,300ns"}, [design], jobs=1, **options)
    assert shared(runs) == [False, True]
    assert_as_alone(runs[1:], "ycsb-a", **options)


def test_a_set_up_that_is_told_something_else_is_made_again(build, kept):
    def compare(seed):
        return sspsim.compare(build(SETUPS), ["undo", "ssp"], arguments=["random"], seed=seed)

    first, second = compare(1), compare(2)
    assert (shared(first + second), len(kept())) == ([False, True, False, True], 2)
    assert first[1].output != second[1].output
    assert_as_alone(second, build(SETUPS), arguments=["random"], seed=2)


@pytest.mark.parametrize("when", ["during", "early"])
def test_so_is_one_that_reads_another_input(build, cli, tmp_path, when):
    def cycles(text, command, *flags):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        done = cli(command, build(SETUPS), *flags, "--", when, input=text, env=environment)
        assert done.returncode == 0, done.stderr
        return done.stderr

    flags = ["--designs=ssp", "--no-report"]
    cycles("one", "compare", *flags)
    assert "1 started from a shared set-up" in cycles("one", "compare", *flags)
    assert "shared" not in cycles("two", "compare", *flags)
    (row,) = read_csv(tmp_path / "sspsim-out/results.csv")
    assert f"{int(row['cycles']):,}" in cycles("two", "run")


def test_one_that_takes_a_signal_is_not_shared(build):
    runs = sspsim.compare(build(SETUPS), ["undo", "ssp"], arguments=["signal"])
    assert shared(runs) == [False, False]
    assert_as_alone(runs[1:], build(SETUPS), arguments=["signal"])


@pytest.mark.parametrize("keeps_length", [True, False])
def test_a_damaged_one_is_replaced(kept, keeps_length):
    first = sspsim.compare("btree-rand", ["ssp"], **TREE)
    (file,) = kept()
    data = file.read_bytes()
    file.write_bytes(data[:-5000] + bytes([data[-5000] ^ 1]) + data[-4999:] * keeps_length)
    runs = sspsim.compare("btree-rand", ["ssp", "undo"], **TREE)
    assert (shared(runs), stats_of(runs[0])) == ([False, True], stats_of(first[0]))


def test_the_cache_keeps_to_its_limit(kept, monkeypatch, capfd):
    def compare(seed):
        return shared(sspsim.compare("btree-rand", ["ssp"], seed=seed, **TREE))

    compare(1)
    monkeypatch.setenv(setups.LIMIT_VARIABLE, str(2.5 * kept()[0].stat().st_size / 2**30))
    assert [*compare(2), *compare(1), *compare(3), *compare(1)] == [False, True, False, True]
    assert len(kept()) == 2

    monkeypatch.setenv(setups.LIMIT_VARIABLE, "0")
    assert (compare(1), capfd.readouterr().err) == ([False], "")
    monkeypatch.setenv(setups.LIMIT_VARIABLE, "0.0001")
    assert compare(4) == [False]
    assert "does not fit" in capfd.readouterr().err
    monkeypatch.setenv(setups.LIMIT_VARIABLE, "plenty")
    with pytest.raises(sspsim.BadInput, match="number of GiB"):
        compare(1)


def test_every_run_starts_from_the_image_and_none_changes_it(tmp_path):
    image = tmp_path / "tree.img"
    sspsim.run("btree-rand", image=image, capture=True, **TREE | {"size": 200_000})
    built, options = image.read_bytes(), TREE | {"size": 200_000, "seed": 5, "image": image}
    runs = sspsim.compare("btree-rand", ["undo", "ssp"], **options)
    (swept,) = sspsim.sweep("btree-rand", designs=["ssp"], cache=tmp_path, **options)
    assert image.read_bytes() == built
    assert shared([*runs, swept]) == [False, True, True]

    alone = sspsim.run("btree-rand", capture=True, **options)  # it changes the image
    assert (stats_of(runs[1]), runs[1].output) == (stats_of(alone), alone.output)
    assert stats_of(swept) == stats_of(alone)
    (later,) = sspsim.sweep("btree-rand", designs=["ssp"], cache=tmp_path, **options)
    assert stats_of(later) != stats_of(swept)
    with pytest.raises(sspsim.BadInput, match="does not exist"):
        sspsim.compare("btree-rand", image=tmp_path / "none.img")


def test_a_run_stopped_while_it_makes_a_setup_leaves_no_draft(kept):
    with pytest.raises(SystemExit), setups.Setups("a program") as store:
        store.find(0)
        assert len(kept()) == 1
        raise SystemExit
    assert kept() == []
