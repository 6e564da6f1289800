"""A result says how far it drifted, and --warmup leaves the drifting part out."""

import json

import pytest

import sspsim
from locations import GUESTS
from sspsim.execution import warmup
from sweep_support import stats_of


@pytest.fixture
def phases(build):
    guest = build(GUESTS / "phases.c")
    return lambda *counts, **options: sspsim.run(guest, "undo", arguments=counts, **options)


def test_the_drift_is_that_of_the_second_half_from_the_first(phases):
    slow, fast, both = (phases(*counts).stats for counts in ((512, 0), (0, 512), (512, 512)))
    for steady in (slow, fast):
        assert abs(steady["drift.throughput"]) < 0.01 > abs(steady["drift.writes"])
    fewer = fast["nvram_writes.total"] / slow["nvram_writes.total"] - 1
    assert both["drift.writes"] == pytest.approx(fewer, abs=0.01)
    assert both["drift.throughput"] == pytest.approx(slow["cycles"] / fast["cycles"] - 1, abs=0.03)


@pytest.mark.parametrize(
    ("counts", "said"),
    [((512, 512), "not reached: throughput +"), ((0, 100), "unknown"), ((0, 1024), None)],
)
def test_the_summary_says_when_it_is_too_far_or_too_short(cli, build, counts, said):
    done = cli("run", build(GUESTS / "phases.c"), "--design=undo", "--", *counts)
    assert done.returncode == 0, done.stderr
    assert (f"steady state  {said}" in done.stderr) if said else "steady" not in done.stderr


def test_a_programs_first_transactions_are_left_out(phases):
    fixed, steady = phases(700, 300, warmup=700), phases(0, 300)
    assert fixed.provenance["warmup"] == 700
    assert fixed.stats["transactions"] == 300
    assert fixed.stats["nvram_writes.total"] == steady.stats["nvram_writes.total"]

    # The quarter before the last half is the first to lie wholly after the slow part.
    auto = phases(1000, 4000, warmup="auto")
    assert (auto.provenance["warmup"], auto.stats["transactions"]) == (4096, 904)


def test_one_that_ends_too_soon_is_counted_whole(phases, capfd):
    assert phases(700, 1500, warmup="auto").stats["transactions"] == 2200
    assert "before its throughput and writes had settled" in capfd.readouterr().err
    with pytest.raises(sspsim.RunFailed, match="left none to measure"):
        phases(0, 300, warmup=300)
    with pytest.raises(sspsim.BadInput, match="drop --warmup"):
        phases(0, 300, warmup=10, skip=1000)


def test_a_pilot_that_fails_is_named():
    with pytest.raises(sspsim.RunFailed, match=r"pilot of --warmup auto.*max_instructions"):
        sspsim.run("sps", size=100, tx=9, warmup="auto", settings={"sim.max_instructions": 10**6})


def test_a_workloads_warm_up_is_found_and_can_be_given_again(cli, tmp_path):
    done = cli("run", "hash-rand", "--size=2000", "--tx=100", "--warmup", " Auto")
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "sspsim-out/result.json").read_text())
    found = result["provenance"]["warmup"]
    assert result["provenance"]["arguments"][-2:] == ["--warmup", str(found)]
    assert warmup.LEAST <= found < warmup.MOST

    again = sspsim.run("hash-rand", size=2000, tx=100, warmup=found, capture=True)
    (swept,) = sspsim.sweep("hash-rand", designs=["ssp"], size=2000, tx=100, warmup="auto")
    assert stats_of(swept) == stats_of(again)
    assert again.stats["cycles"] == result["stats"]["cycles"]


def test_writes_that_gather_in_the_caches_are_no_steady_state():
    """Under `none` nothing is written, steadily, until L3 is full of dirty lines."""
    options = {"size": 400_000, "tx": 1000, "settings": {"l3.size": "512KiB"}, "capture": True}
    options["arguments"] = ["--check", "0", "--preload", "0"]
    cold, warm = (sspsim.run("sps", "none", warmup=n, **options).stats for n in (1024, "auto"))
    assert cold["nvram_writes.total"] < 100
    assert warm["nvram_writes.total"] > 1500


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "sps", "--warmup", "soon"], "a number of transactions, or auto"),
        (["run", "sps", "--warmup", "5", "--", "--warmup", "6"], "given twice"),
        (["crash", "sps", "--warmup", "auto"], "give --warmup a number"),
    ],
)
def test_a_warm_up_that_cannot_be_used_is_refused(cli, words, message):
    done = cli(*words)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
